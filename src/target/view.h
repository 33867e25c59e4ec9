/* A local copy of the parts of a process's memory that a reader walks through.
 *
 * A system call costs as much as copying several pages, and a chain of pointers would need one a link.
 * So a view fetches in one call what is likely to be needed, and reads whole pages for the rest. */
#pragma once

#include <string.h>

#include "target/arch.h"
#include "target/process.h"

struct view_page {
    uint64_t address;
    uint16_t valid_start, valid_end; /* what was fetched */
    uint16_t used_start, used_end;   /* what was looked at */
    uint8_t history;                 /* a bit for each of the last walks that used it */
    uint8_t *bytes;
};

struct view {
    bool failed;     /* something could not be read, and gave zeros; stays set until the next fetch */
    unsigned misses; /* reads since the fetch */
    struct view_page *recent;
    struct view_store *store;
};

/* What past walks over one structure looked at. Start with {0}. */
struct view_plan {
    GArray *pages;
};

struct view *view_new(const struct process *process);
void view_free(struct view *view);
typedef struct view View;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

const struct process *view_process(const struct view *view);

/* Forgets everything. Then, optionally, view_want() some ranges and view_fetch() them. */
void view_clear(struct view *view);
void view_want(struct view *view, uint64_t address, size_t size);
void view_fetch(struct view *view);

/* Clears and wants what the plan has; after the walk, view_learn() updates the plan. */
void view_want_plan(struct view *view, const struct view_plan *plan);
void view_learn(struct view *view, struct view_plan *plan);
void view_plan_clear(struct view_plan *plan);

bool view_read(struct view *view, uint64_t address, void *buffer, size_t size);

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t view_uint(struct view *view, uint64_t address, size_t size)
{
    struct view_page *page = view->recent;
    uint64_t value = 0, at = address - page->address;

    if (at >= page->valid_start && at < page->valid_end && at + size <= page->valid_end) {
        page->used_start = MIN(page->used_start, at);
        page->used_end = MAX(page->used_end, at + size);
        memcpy(&value, page->bytes + at, size);
        return value;
    }
    return view_read(view, address, &value, size) ? value : 0;
}

static inline uint64_t view_word(struct view *view, uint64_t address)
{
    return view_uint(view, address, sizeof(uint64_t));
}

static inline int32_t view_int(struct view *view, uint64_t address)
{
    return (int32_t)view_uint(view, address, sizeof(int32_t));
}
