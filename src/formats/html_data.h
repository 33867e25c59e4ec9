/* The profile as the page holds it. assets/page/data.js reads it. */
#pragma once

#include "formats/json_rows.h"
#include "formats/sources.h"
#include "profile/aggregate.h"

/* Numbers the profile's strings in order of first use. */
struct page_strings {
    GHashTable *numbers; /* by address: a profile has each string once */
    json_t *texts;
};

/* Writes frames, call tree, stacks and samples as one run of packed numbers. Paths get numbers but no text in
 * `paths`: they stay out of the page. */
void html_write_numbers(const struct aggregate *aggregate, struct page_strings *strings,
                        struct page_strings *paths, FILE *out);

uint32_t html_number_of(struct page_strings *strings, const char *text);

/* The source around the hottest lines: {path's number: {changed, lines: {number: text}}}. */
json_t *html_excerpts(const struct aggregate *aggregate, struct sources *sources, struct page_strings *paths);
