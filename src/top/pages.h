/* The view's state, and the pages that share it. They remember frames by key, which outlasts a catalog. */
#pragma once

#include "top/columns.h"
#include "top/display.h"

#define TRUNK_SHARE 0.9

enum page_id {
    PAGE_FUNCTIONS,
    PAGE_TREE,
    PAGE_FLAME,
    PAGE_THREADS,
    PAGE_OUTPUT,
    /* Those above are tabs. */
    PAGE_DETAIL,
    PAGE_HELP,
    PAGES,
};

struct prompt {
    char *question; /* NULL when there is none */
    GString *answer;
    enum display_request request; /* DISPLAY_NOTHING for the filter */
};

struct visit {
    uint64_t function;
    struct list list;
    bool shows_all; /* of its callers and callees */
};

struct display {
    struct display_options options;
    struct history *history;
    struct ledger *frozen; /* or NULL */
    struct scope scope;    /* without its filter */
    char *filter;          /* or NULL */
    enum sort sort;
    enum page_id tab;
    bool shows_help;
    struct prompt prompt;
    char *message, *ending;
    int message_slices; /* until it goes */

    /* Made when they are needed. */
    struct digest *digest;
    bool digest_is_for_detail;
    GArray *ranked;

    /* Of the pages. What the cursor is on is set by drawing. */
    struct list lists[PAGES];
    uint64_t chosen_function; /* or 0 */
    GArray *visits;           /* struct visit: the functions opened, the one that shows last */
    GHashTable *unfolded;     /* by the key of a row of the tree: whether it is, if the user has said */
    struct tree_cursor {
        uint64_t key, parent;
        bool has_children, is_open;
    } tree;
    GArray *flame_path; /* the keys of the frames from the root to the cursor */
    guint zoom;         /* how many of them lead to the box that has the whole width */
    int flame_move;     /* a key that is yet to be acted on */
    int flame_column;   /* that moves up and down keep to */
    struct scope chosen_threads;
};

struct page {
    const char *title;
    const char *enter; /* what Enter does, for the footer; or NULL */
    void (*draw)(struct display *view, struct area area);
    bool (*press)(struct display *view, int key); /* false if the key is not the page's */
};

extern const struct page page_functions, page_tree, page_flame, page_threads, page_output, page_detail,
    page_help;
extern const struct page *const display_pages[PAGES];

/* The page that shows, and how many tabs there are. */
enum page_id display_page(const struct display *view);
int display_tab_count(const struct display *view);

/* Takes its lines off the area. */
void header_draw(struct display *view, struct area *area);

/* "last 10 s", "all 4m10s", for headings. */
char *header_describe_time(const struct display *view);

/* Call when the scope changes. */
void display_forget_digest(struct display *view);

/* Opens the function that the cursor is on. */
void display_open_chosen(struct display *view);

/* Says why there is nothing to show. */
void display_draw_emptiness(const struct display *view, struct area area);

uint64_t display_function_key(const struct display *view, frame_id frame);
