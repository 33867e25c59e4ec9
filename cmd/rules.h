/* Budgets as people write them: "parse*<15%". `budgets` is an array of struct budget. */
#pragma once

#include "base/error.h"

bool rules_add(GArray *budgets, const char *rule, GError **error);

/* One a line; # starts a comment. */
bool rules_add_file(GArray *budgets, const char *path, GError **error);
