/* The text of a dump in the making, in which stacks that read the same are printed once. */
#pragma once

#include "dump_stack_text.h"

enum {
    MAX_LISTED = 4 /* members of a group that are named */
};

/* Stacks that read the same. */
struct group {
    char *doing, *body;
    int rank; /* the lowest come first */
    GPtrArray *members;
};

struct page {
    const struct dump *dump;
    struct stack_text *stacks;
    GString *out;
    GPtrArray *groups;
    GHashTable *alike;
};

struct page page_new(const struct dump *dump);
void page_clear(struct page *page);

/* Takes the two texts. */
void page_add(struct page *page, const void *member, int rank, GString *doing, GString *body);

/* Prints, and forgets, what was added. */
void page_print_groups(struct page *page, const char *noun,
                       void (*append_heading)(GString *out, const char *noun, const struct group *group));

/* Tasks or greenlets. `state` is the word for those that do not run. */
void page_print_parked(struct page *page, const struct parked_list *list, const char *noun,
                       const char *state);

void page_append_quoted(GString *out, const char *name);
void page_append_list(GString *out, const GPtrArray *members,
                      void (*append)(GString *out, const void *member));
