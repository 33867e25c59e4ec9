/* Recording a target, and judging where its samples went. */
#pragma once

#include "support/gather.h"

/* Records until there are enough samples to tell 99% from less. Labels are reduced to names and suffixes. */
struct outcome record_names(const struct child *target, const char *const *options);
#define NO_OPTIONS ((const char *const[]){NULL})

/* At least `percent` of the samples that match `among` match `pattern` too; and there are some. */
void expect_among(const char *folded, const char *among, const char *pattern, double percent);
