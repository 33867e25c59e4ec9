/* Own and total time by frame, added up over a run. */
#pragma once

#include <stdio.h>

#include "profile/selection.h"

struct table;

struct table *table_new(void);
void table_free(struct table *table);
typedef struct table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Adds the profile's samples. The profile can go afterwards. */
void table_add(struct table *table, const struct profile *profile, const struct selection *selection);

/* A heading and at most `rows` rows, the most own time first. */
void table_print(const struct table *table, FILE *out, unsigned rows);
