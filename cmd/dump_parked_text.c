/* The tasks and greenlets of a dump, as text. */
#include <inttypes.h>

#include "base/text.h"
#include "dump_page.h"

enum {
    MAX_ANCESTORS = 64
};

static void append_parked(GString *out, const void *data)
{
    const struct parked *parked = data;

    if (parked->name)
        page_append_quoted(out, parked->name);
    else
        g_string_append_printf(out, "0x%" PRIx64, parked->address);
}

static void append_parked_heading(GString *out, const char *noun, const struct group *group)
{
    const GPtrArray *members = group->members;

    if (members->len == 1) {
        append_parked(g_string_append_c(g_string_append(out, noun), ' '), members->pdata[0]);
        g_string_append_printf(out, ": %s\n", group->doing);
        return;
    }
    g_string_append_printf(out, "%u %c%ss: %s\n  ", members->len, g_ascii_tolower(*noun), noun + 1,
                           group->doing);
    page_append_list(out, members, append_parked);
    g_string_append_c(out, '\n');
}

/* Of a thousand alike pairs, each child has a parent of its own: that one goes by its coroutine's name. */
static void append_awaiters(GString *doing, const struct parked_list *list, const struct parked *task,
                            GHashTable *by_code)
{
    const struct parked *parent = parked_parent(list, task);
    const GArray *frames = parent->stack.frames;
    const struct code *code = frames->len ? raw_frame_at(&parent->stack, frames->len - 1)->code : NULL;

    g_string_append(doing, ", awaited by ");
    if (code && by_code && GPOINTER_TO_UINT(g_hash_table_lookup(by_code, code)) > MAX_LISTED)
        text_append_printable(g_string_append(doing, "a task of "), code->name);
    else
        append_parked(doing, parent);
    if (task->awaiters->len > 1)
        g_string_append_printf(doing, " and %u more", task->awaiters->len - 1);
}

static GHashTable *count_by_code(const struct parked_list *list)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < list->all->len; i++) {
        const struct raw_stack *stack = &((const struct parked *)list->all->pdata[i])->stack;
        void *code = stack->frames->len ? (void *)raw_frame_at(stack, stack->frames->len - 1)->code : NULL;

        g_hash_table_insert(counts, code,
                            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, code)) + 1));
    }
    return counts;
}

void page_print_parked(struct page *page, const struct parked_list *list, const char *noun, const char *state)
{
    g_autoptr(GHashTable) by_code = page->dump->options.ungrouped ? NULL : count_by_code(list);

    for (guint i = 0; i < list->all->len; i++) {
        const struct parked *parked = list->all->pdata[i];
        GString *doing = g_string_new(parked->running ? "running" : state), *body = g_string_new(NULL);
        int depth = 0;

        for (const struct parked *at = parked; depth < MAX_ANCESTORS && (at = parked_parent(list, at));)
            depth++;
        if (parked->awaited)
            g_string_append_printf(doing, ", awaits %u task%s", parked->awaited,
                                   parked->awaited > 1 ? "s" : "");
        if (depth)
            append_awaiters(doing, list, parked, by_code);
        stack_text_append(page->stacks, body, dump_parked_frames(page->dump, parked), NULL);
        if (!parked->stack.frames->len)
            g_string_append(body, parked->unreadable ? "    (its stack could not be read)\n"
                                                     : "    (no Python frames)\n");
        page_add(page, parked, parked->running ? -1 : depth, doing, body);
    }
    page_print_groups(page, noun, append_parked_heading);
}
