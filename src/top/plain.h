/* The functions page as plain text, for pipes and logs. */
#pragma once

#include "profile/selection.h"
#include "top/ledger.h"

/* Of the newest slice, or else of the whole run. */
char *plain_table(const struct ledger *ledger, const struct selection *selection, bool is_whole);
