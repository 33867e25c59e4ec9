/* Several profiles as one. */
#pragma once

#include "profile/profile.h"

/* Adds `from` to `into`. Their times line up by the wall clock. If their rates differ, the counts of the
 * slower are scaled up to the faster, so that equal times weigh the same. */
void profile_merge(struct profile *into, const struct profile *from);
