#include "dump_page.h"

#include "base/text.h"

static void group_free(void *data)
{
    struct group *group = data;

    g_free(group->doing);
    g_free(group->body);
    g_ptr_array_unref(group->members);
    g_free(group);
}

static guint group_hash(const void *group)
{
    return g_str_hash(((const struct group *)group)->body) ^ g_str_hash(((const struct group *)group)->doing);
}

static gboolean group_equal(const void *left, const void *right)
{
    const struct group *a = left, *b = right;

    return a->rank == b->rank && g_str_equal(a->doing, b->doing) && g_str_equal(a->body, b->body);
}

struct page page_new(const struct dump *dump)
{
    return (struct page){dump, stack_text_new(dump), g_string_new(NULL),
                         g_ptr_array_new_with_free_func(group_free),
                         g_hash_table_new(group_hash, group_equal)};
}

void page_clear(struct page *page)
{
    g_hash_table_unref(page->alike);
    g_ptr_array_unref(page->groups);
    g_string_free(page->out, TRUE);
    stack_text_free(page->stacks);
}

void page_add(struct page *page, const void *member, int rank, GString *doing, GString *body)
{
    struct group like = {g_string_free(doing, FALSE), g_string_free(body, FALSE), rank, NULL};
    struct group *group = page->dump->options.ungrouped ? NULL : g_hash_table_lookup(page->alike, &like);

    if (group) {
        g_free(like.doing);
        g_free(like.body);
    } else {
        like.members = g_ptr_array_new();
        group = g_memdup2(&like, sizeof like);
        g_ptr_array_add(page->groups, group);
        g_hash_table_add(page->alike, group);
    }
    g_ptr_array_add(group->members, (void *)member);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

    return a->rank != b->rank ? a->rank - b->rank : (int)a->members->len - (int)b->members->len;
}

void page_print_groups(struct page *page, const char *noun,
                       void (*append_heading)(GString *out, const char *noun, const struct group *group))
{
    g_ptr_array_sort(page->groups, compare_groups);
    for (guint i = 0; i < page->groups->len; i++) {
        const struct group *group = page->groups->pdata[i];

        append_heading(g_string_append_c(page->out, '\n'), noun, group);
        g_string_append(page->out, group->body);
    }
    g_hash_table_remove_all(page->alike);
    g_ptr_array_set_size(page->groups, 0);
}

void page_append_quoted(GString *out, const char *name)
{
    text_append_printable(g_string_append_c(out, '"'), name);
    g_string_append_c(out, '"');
}

void page_append_list(GString *out, const GPtrArray *members,
                      void (*append)(GString *out, const void *member))
{
    for (guint i = 0; i < MIN(members->len, MAX_LISTED); i++)
        append(g_string_append(out, i ? ", " : ""), members->pdata[i]);
    if (members->len > MAX_LISTED)
        g_string_append_printf(out, " and %u more", members->len - MAX_LISTED);
}
