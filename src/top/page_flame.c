/* The flame graph, with its root at the top. Only the boxes that are a cell wide are ever looked at. */
#include <math.h>
#include <string.h>

#include "top/pages.h"

struct box {
    uint32_t node;
    int parent; /* an index; -1 for the root */
    int depth;
    double left, right; /* in cells */
};

/* The boxes are in order of depth, and then from left to right. */
struct flame {
    struct display *view;
    const struct digest *digest;
    GArray *boxes;
};

#define box_at(flame, index) (&g_array_index((flame)->boxes, struct box, index))

static const struct known_frame *frame_of(const struct digest *digest, uint32_t node)
{
    return catalog_frame(digest->catalog, digest_node(digest, node)->frame);
}

static double weight_of(const struct flame *flame, uint32_t node)
{
    return (double)sort_weight(flame->view->sort, digest_node(flame->digest, node)->total);
}

static uint64_t path_key(const struct display *view, int depth)
{
    return g_array_index(view->flame_path, uint64_t, depth - 1);
}

static int by_label(const void *left, const void *right, void *digest)
{
    return strcmp(frame_of(digest, ((const struct box *)left)->node)->label,
                  frame_of(digest, ((const struct box *)right)->node)->label);
}

/* Down to the zoom, the one child on the cursor's path has the whole width. */
static void add_children(struct flame *flame, int index)
{
    const struct digest *digest = flame->digest;
    struct box parent = *box_at(flame, index);
    double scale = (parent.right - parent.left) / weight_of(flame, parent.node), left = parent.left;
    bool is_zoomed = parent.depth < (int)flame->view->zoom;
    guint first = flame->boxes->len;

    for (uint32_t id = parent.node + 1; id < digest_node(digest, parent.node)->end;
         id = digest_node(digest, id)->end) {
        double weight = weight_of(flame, id), width = is_zoomed ? parent.right : weight * scale;

        if (is_zoomed ? weight > 0 && frame_of(digest, id)->key == path_key(flame->view, parent.depth + 1)
                      : width >= 1)
            g_array_append_vals(flame->boxes, &(struct box){id, index, parent.depth + 1, 0, width}, 1);
    }
    qsort_r(box_at(flame, first), flame->boxes->len - first, sizeof parent, by_label, (void *)digest);
    for (guint i = first; i < flame->boxes->len; i++) {
        box_at(flame, i)->left = left;
        left = box_at(flame, i)->right += left;
    }
}

/* The last box of the cursor's path that still shows. */
static int find_cursor(const struct flame *flame)
{
    int cursor = 0;

    for (int i = 1; i < (int)flame->boxes->len; i++) {
        const struct box *box = box_at(flame, i);

        if (box->parent == cursor && box->depth <= (int)flame->view->flame_path->len &&
            frame_of(flame->digest, box->node)->key == path_key(flame->view, box->depth))
            cursor = i;
    }
    return cursor;
}

/* The child under `column`, or else the widest; or the box itself if it has none. */
static int child_of(const struct flame *flame, int parent, int column)
{
    int best = parent;

    for (int i = parent + 1; i < (int)flame->boxes->len && box_at(flame, i)->parent <= parent; i++) {
        const struct box *box = box_at(flame, i);

        if (box->parent != parent)
            continue;
        if (column >= lround(box->left) && column < lround(box->right))
            return i;
        if (best == parent || weight_of(flame, box->node) > weight_of(flame, box_at(flame, best)->node))
            best = i;
    }
    return best;
}

/* Where most of the time still is in one box. */
static int end_of_trunk(const struct flame *flame)
{
    int box = 0;

    for (int child; (child = child_of(flame, box, -1)) != box &&
                    weight_of(flame, box_at(flame, child)->node) > weight_of(flame, 0) * TRUNK_SHARE;)
        box = child;
    return box;
}

static int move_cursor(const struct flame *flame, int cursor, int key)
{
    struct display *view = flame->view;
    int steps =
        key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN ? MAX(view->lists[PAGE_FLAME].height - 1, 1) : 1;
    int beside = cursor + (key == PRESS_RIGHT) - (key == PRESS_LEFT);

    if (beside != cursor && beside >= 0 && beside < (int)flame->boxes->len &&
        box_at(flame, beside)->depth == box_at(flame, cursor)->depth) {
        view->flame_column = -1;
        return beside;
    }
    if (key == PRESS_HOME || key == PRESS_END)
        steps = box_at(flame, flame->boxes->len - 1)->depth;
    for (; steps > 0; steps--) {
        const struct box *box = box_at(flame, cursor);

        if (key == PRESS_UP || key == PRESS_PAGE_UP || key == PRESS_HOME) {
            if (view->flame_column < 0)
                view->flame_column = (int)((box->left + box->right) / 2);
            cursor = MAX(box->parent, 0);
        } else if (key == PRESS_DOWN || key == PRESS_PAGE_DOWN || key == PRESS_END) {
            cursor = child_of(flame, cursor, view->flame_column);
        }
    }
    return cursor;
}

/* Moving above the zoom widens it. */
static void keep_cursor(const struct flame *flame, int cursor)
{
    struct display *view = flame->view;

    g_array_set_size(view->flame_path, box_at(flame, cursor)->depth);
    view->zoom = MIN(view->zoom, view->flame_path->len);
    for (const struct box *box = box_at(flame, cursor); box->depth; box = box_at(flame, box->parent))
        g_array_index(view->flame_path, uint64_t, box->depth - 1) = frame_of(flame->digest, box->node)->key;
}

static enum style style_of(const struct flame *flame, int index)
{
    const struct box *box = box_at(flame, index);
    const struct node *node = digest_node(flame->digest, box->node);
    enum time_kind kind = index ? time_kind_of_frame(frame_of(flame->digest, box->node)->frame) : TIME_KINDS;
    enum sort sort = flame->view->sort;

    if (index && flame->digest->matches && flame->digest->matches[node->frame])
        return STYLE_MATCHING_BOX;
    if (sort_weight(sort, (struct amount){.wait = node->total.wait}) >
        3 * sort_weight(sort, (struct amount){.cpu = node->total.cpu}))
        kind = TIME_WAITING;
    return (index % 2 ? STYLE_BOX : STYLE_OTHER_BOX) + (kind == TIME_KINDS ? TIME_INTERPRETED : kind);
}

static void draw_box(const struct flame *flame, int index, struct pen pen, enum style style)
{
    const struct box *box = box_at(flame, index);
    const struct known_frame *frame = index ? frame_of(flame->digest, box->node) : NULL;

    pen_take(&pen, (int)lround(box->left));
    pen = pen_take(&pen, (int)lround(box->right) - pen.x);
    pen_paint(pen, style);
    if (style == STYLE_CURSOR_BOX)
        pen_text(&pen, style, "▸");
    else if (pen_room(&pen) > 1 || !pen.canvas->has_colour)
        pen_text(&pen, style, "▏");
    if (pen_room(&pen) < 2)
        return;

    bool all_fits = !frame || canvas_text_width(pen.canvas, frame->label) <= pen_room(&pen);
    pen_printf(&pen, style, "%.*s", all_fits ? G_MAXINT : (int)frame->name_length,
               frame ? frame->label : "all");
}

static void draw_chosen(const struct flame *flame, uint32_t node, struct pen pen)
{
    struct amount total = digest_node(flame->digest, node)->total;

    pen_printf(&pen, STYLE_CPU, " CPU %s%%", columns_percent(flame->digest, total.cpu).text);
    pen_printf(&pen, STYLE_WAIT, "  wait %s%%  ", columns_percent(flame->digest, total.wait).text);
    if (node) {
        columns_draw_mark(&pen, frame_of(flame->digest, node));
        columns_draw_label(&pen, flame->digest, digest_node(flame->digest, node)->frame);
    }
}

/* Shows as much below the cursor as there is, but for one line above it. */
static void draw_boxes(const struct flame *flame, int cursor, struct area area, bool rescrolls)
{
    struct list *list = &flame->view->lists[PAGE_FLAME];
    int depth = box_at(flame, cursor)->depth,
        last_top = box_at(flame, flame->boxes->len - 1)->depth + 1 - area.height;

    if (rescrolls)
        list->top = depth - 1;
    list->height = area.height;
    list->top = CLAMP(list->top, depth - area.height + 1, depth);
    list->top = MAX(MIN(list->top, last_top), 0);
    for (int i = 0; i < (int)flame->boxes->len; i++) {
        int line = box_at(flame, i)->depth - list->top;

        if (line >= 0 && line < area.height)
            draw_box(flame, i, pen_at(area.canvas, area.y + line),
                     i == cursor ? STYLE_CURSOR_BOX : style_of(flame, i));
    }
}

static void draw(struct display *view, struct area area)
{
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(struct box));
    struct flame flame = {view, view->digest, boxes};
    bool was_moved = view->lists[PAGE_FLAME].was_moved;
    int key = view->flame_move;

    view->flame_move = 0;
    if (weight_of(&flame, 0) == 0) {
        display_draw_emptiness(view, area);
        return;
    }
    g_array_append_vals(boxes, &(struct box){.parent = -1, .right = area.canvas->width}, 1);
    for (int i = 0; i < (int)boxes->len; i++)
        add_children(&flame, i);
    if (!was_moved)
        view->flame_column = -1;

    int cursor = move_cursor(&flame, was_moved ? find_cursor(&flame) : end_of_trunk(&flame), key);
    if (key || !was_moved)
        keep_cursor(&flame, cursor);
    if (key)
        view->lists[PAGE_FLAME].was_moved = true;
    if (cursor)
        view->chosen_function =
            display_function_key(view, digest_node(view->digest, box_at(&flame, cursor)->node)->frame);
    if (area.height > 1)
        draw_chosen(&flame, box_at(&flame, cursor)->node, pen_at(area.canvas, area.y + --area.height));
    draw_boxes(&flame, cursor, area, !was_moved || key == PRESS_ENTER);
}

static bool press(struct display *view, int key)
{
    key = key == 'j' ? PRESS_DOWN : key == 'k' ? PRESS_UP : key;
    if (key == PRESS_ENTER) {
        view->zoom = view->flame_path->len;
        view->flame_column = -1;
    } else if ((key == PRESS_ESCAPE || key == PRESS_BACKSPACE) && view->zoom) {
        view->zoom = 0;
    } else if (key < PRESS_UP || key == PRESS_BACK_TAB) {
        return false;
    }
    view->flame_move = key;
    return true;
}

const struct page page_flame = {"Flame", "zoom", draw, press};
