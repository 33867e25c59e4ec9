/* Which of the interpreter's functions only carry a call from one place to another. */
#pragma once

#include <stdbool.h>

bool plumbing_has(const char *name);
