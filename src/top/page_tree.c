/* The call tree. It indents only where it forks, so that a deep stack leaves room for names. */
#include "base/hash.h"
#include "top/pages.h"

#define UNFOLDED_SHARE 0.05 /* of all that shows; a smaller branch starts folded */

enum {
    GUIDES = 64
};

struct row {
    uint64_t key, parent_key;
    uint64_t weight;
    uint64_t guides; /* bit n: the fork n levels out has more branches to come */
    uint32_t node, level;
    bool is_branch; /* of a fork */
    bool has_children, is_open;
};

static int lightest_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

/* So that the heaviest comes off first. Returns how many. */
static guint push_children(const struct display *view, const struct row *parent, GArray *pending)
{
    const struct digest *digest = view->digest;
    guint first = pending->len;

    for (uint32_t id = parent->node + 1; id < digest_node(digest, parent->node)->end;
         id = digest_node(digest, id)->end) {
        const struct node *node = digest_node(digest, id);
        struct row row = {.key = hash_mix(parent->key, catalog_frame(digest->catalog, node->frame)->key) | 1,
                          .parent_key = parent->key,
                          .weight = sort_weight(view->sort, node->total),
                          .node = id};

        if (row.weight)
            g_array_append_val(pending, row);
    }

    guint count = pending->len - first;
    if (count)
        qsort(&g_array_index(pending, struct row, first), count, sizeof(struct row), lightest_first);
    for (guint i = first; i < pending->len; i++) {
        struct row *row = &g_array_index(pending, struct row, i);

        row->is_branch = count > 1;
        row->level = parent->level + row->is_branch;
        row->guides = row->is_branch ? parent->guides << 1 | (i > first) : parent->guides;
    }
    return count;
}

static bool has_children(const struct display *view, const struct row *row)
{
    return sort_weight(view->sort, digest_own(view->digest, row->node)) < row->weight;
}

static GArray *list_rows(const struct display *view)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct row));
    double all = (double)sort_weight(view->sort, digest_node(view->digest, 0)->total);

    push_children(view, &(struct row){0}, pending);
    while (pending->len) {
        struct row row = g_array_index(pending, struct row, pending->len - 1);
        void *said;

        g_array_set_size(pending, pending->len - 1);
        row.has_children = has_children(view, &row);
        if (g_hash_table_lookup_extended(view->unfolded, GSIZE_TO_POINTER(row.key), NULL, &said))
            row.is_open = said;
        else
            row.is_open = !row.is_branch || (double)row.weight >= UNFOLDED_SHARE * all;
        row.is_open = row.is_open && push_children(view, &row, pending);
        g_array_append_val(rows, row);
    }
    return rows;
}

/* The last row that has nearly all the time. Above it are the frames that start any program. */
static int end_of_trunk(const struct display *view, const GArray *rows)
{
    double all = (double)sort_weight(view->sort, digest_node(view->digest, 0)->total);
    int row = 0;

    while (row + 1 < (int)rows->len &&
           (double)g_array_index(rows, struct row, row + 1).weight > TRUNK_SHARE * all)
        row++;
    return row;
}

struct drawing {
    struct columns columns;
    uint32_t hidden_levels; /* scrolled off to the left */
};

static void draw_row(struct pen *pen, const void *item, void *data)
{
    const struct row *row = item;
    const struct drawing *drawing = data;
    const struct digest *digest = drawing->columns.digest;
    const struct node *node = digest_node(digest, row->node);

    columns_draw(&drawing->columns, pen,
                 &(struct figures){.own = digest_own(digest, row->node), .total = node->total}, NULL);
    columns_draw_mark(pen, catalog_frame(digest->catalog, node->frame));
    for (uint32_t out = row->level - MIN(row->level, drawing->hidden_levels); out-- > 0 && pen_room(pen);) {
        bool goes_on = out < GUIDES && row->guides >> out & 1;

        pen_text(pen, STYLE_DIM, out || !row->is_branch ? (goes_on ? "│" : " ") : goes_on ? "├" : "└");
    }
    pen_text(pen, STYLE_DIM, row->is_branch ? "─" : row->level ? " " : "");
    if (row->has_children && !row->is_open)
        pen_text(pen, STYLE_LABEL, "▸ ");
    columns_draw_label(pen, digest, node->frame);
}

static void draw(struct display *view, struct area area)
{
    struct drawing drawing = {.columns = {view->digest, sort_as_total(view->sort), false}};
    struct list *list = &view->lists[PAGE_TREE];
    g_autoptr(GArray) rows = list_rows(view);

    columns_draw_heading(&drawing.columns, &area, "    CALL TREE", "Left and Right fold");
    list->start = end_of_trunk(view, rows);

    const struct row *chosen = list_settle(list, rows, area.height);
    if (!chosen) {
        view->tree = (struct tree_cursor){0};
        display_draw_emptiness(view, area);
        return;
    }
    view->chosen_function = display_function_key(view, digest_node(view->digest, chosen->node)->frame);
    view->tree = (struct tree_cursor){chosen->key, chosen->parent_key, chosen->has_children, chosen->is_open};
    drawing.hidden_levels = chosen->level - MIN(chosen->level, (uint32_t)area.canvas->width / 5);
    list_draw(list, rows, area, draw_row, &drawing);
}

static bool press(struct display *view, int key)
{
    struct list *list = &view->lists[PAGE_TREE];
    bool unfolds = key == PRESS_RIGHT || key == '+', folds = key == PRESS_LEFT || key == '-';

    if (folds || unfolds || key == ' ')
        *list = (struct list){list->cursor, list->top, list->height, -1, view->tree.key, .was_moved = true};
    if (key == PRESS_ENTER)
        display_open_chosen(view);
    else if (view->tree.has_children && (key == ' ' || (view->tree.is_open ? folds : unfolds)))
        g_hash_table_insert(view->unfolded, GSIZE_TO_POINTER(view->tree.key),
                            GINT_TO_POINTER(!view->tree.is_open));
    else if (folds && view->tree.parent)
        list->key = view->tree.parent;
    else
        return list_press(list, unfolds && view->tree.is_open ? PRESS_DOWN : key);
    return true;
}

const struct page page_tree = {"Tree", "open", draw, press};
