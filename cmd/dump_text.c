#include <inttypes.h>

#include "base/text.h"
#include "dump_stack_text.h"

enum {
    MAX_LISTED = 4,   /* members of a group that are named */
    MAX_SUBJECTS = 8, /* the same, where each has a file of its own */
    MAX_ANCESTORS = 64,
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

/* Takes the two texts. */
static void add_member(struct page *page, const void *member, int rank, GString *doing, GString *body)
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

static void print_groups(struct page *page, const char *noun,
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

static void append_quoted(GString *out, const char *name)
{
    text_append_printable(g_string_append_c(out, '"'), name);
    g_string_append_c(out, '"');
}

static void append_thread(GString *out, const void *wait)
{
    const struct observed_thread *thread = ((const struct wait *)wait)->thread;

    g_string_append_printf(out, "%d", thread->tid);
    if (thread->name)
        append_quoted(g_string_append_c(out, ' '), thread->name);
}

static void append_parked(GString *out, const void *data)
{
    const struct parked *parked = data;

    if (parked->name)
        append_quoted(out, parked->name);
    else
        g_string_append_printf(out, "0x%" PRIx64, parked->address);
}

static void append_list(GString *out, const GPtrArray *members,
                        void (*append)(GString *out, const void *member))
{
    for (guint i = 0; i < MIN(members->len, MAX_LISTED); i++)
        append(g_string_append(out, i ? ", " : ""), members->pdata[i]);
    if (members->len > MAX_LISTED)
        g_string_append_printf(out, " and %u more", members->len - MAX_LISTED);
}

static void append_lock(GString *out, const struct wait *wait)
{
    static const char *const kinds[] = {
        [LOCK_PLAIN] = "Lock", [LOCK_RECURSIVE] = "RLock", [LOCK_MUTEX] = "pthread mutex"};

    if (wait->lock.kind == LOCK_GIL)
        g_string_append(out, "the GIL");
    else if (wait->lock.kind == LOCK_IMPORT)
        g_string_append_printf(out, "the import lock%s%s", wait->lock_name ? " of " : "",
                               wait->lock_name ?: "");
    else
        g_string_append_printf(out, "%s%s%s at 0x%" PRIx64, kinds[wait->lock.kind],
                               wait->lock_name ? " " : "", wait->lock_name ?: "", wait->lock.address);
}

static void append_wait(GString *out, const struct wait *wait)
{
    enum lock_kind kind = wait->lock.kind;

    g_string_append(out, wait->timed ? "waits, with a timeout, " : "waits ");
    if (kind == LOCK_CONDITION || kind == LOCK_QUEUE) {
        g_string_append(out, kind == LOCK_QUEUE ? "on a SimpleQueue" : "on a Condition");
    } else if (kind == LOCK_JOIN) {
        g_string_append(out, wait->owner ? "for the end of thread " : "for the end of a thread");
    } else {
        append_lock(g_string_append(out, "for "), wait);
        g_string_append(out, wait->owner        ? ", held by thread "
                             : wait->lock.owner ? ", held by a thread that is gone"
                                                : "");
    }
    if (wait->owner)
        append_thread(out, wait->owner);
    if (wait->inside && wait->inside->len)
        append_list(g_string_append(out, "; in a `with` on it: thread "), wait->inside, append_thread);
}

static GString *describe_thread(const struct dump *dump, const struct wait *wait)
{
    GString *doing = g_string_new(NULL);

    if (wait->thread->tid == dump_fatal_tid(dump))
        g_string_append(doing, "got the signal, ");
    if (wait->lock.kind)
        append_wait(doing, wait);
    else
        g_string_append(doing, dump_state_name(wait->thread));
    if (wait->thread->state & STATE_HOLDS_GIL)
        g_string_append(doing, wait->lock.kind ? "; holds the GIL" : ", holds the GIL");
    if (wait->call && !wait->lock.kind)
        g_string_append_printf(doing, "%s in %s", wait->thread->state & STATE_HOLDS_GIL ? "," : "",
                               wait->call);
    return doing;
}

static int rank_of_thread(const struct dump *dump, const struct wait *wait)
{
    enum lock_kind kind = wait->lock.kind;
    const bool reasons[] = {
        wait->thread->tid == dump_fatal_tid(dump),
        wait->in_cycle,
        wait->thread->state & (STATE_RUNNING | STATE_HOLDS_GIL),
        wait->is_awaited,
        kind != LOCK_NONE && kind != LOCK_CONDITION && kind != LOCK_QUEUE && kind != LOCK_JOIN,
        wait->thread->tid == dump->process->pid,
        true,
    };
    int rank = 0;

    while (!reasons[rank])
        rank++;
    return rank;
}

static void append_thread_heading(GString *out, const char *noun, const struct group *group)
{
    const GPtrArray *members = group->members;
    const char *subject = ((const struct wait *)members->pdata[0])->subject;
    bool differ = false;

    for (guint i = 1; i < members->len; i++)
        differ |= g_strcmp0(((const struct wait *)members->pdata[i])->subject, subject) != 0;
    if (members->len == 1)
        append_thread(g_string_append_c(g_string_append(out, noun), ' '), members->pdata[0]);
    else
        g_string_append_printf(out, "%u threads", members->len);
    g_string_append_printf(out, ": %s%s%s\n", group->doing, subject && !differ ? " on " : "", differ ? "" : subject ?: "");
    if (members->len > 1 && !differ) {
        append_list(g_string_append(out, "  "), members, append_thread);
        g_string_append_c(out, '\n');
    }
    for (guint i = 0; differ && i < MIN(members->len, MAX_SUBJECTS); i++) {
        append_thread(g_string_append(out, "  "), members->pdata[i]);
        g_string_append_printf(out, " on %s\n",
                               ((const struct wait *)members->pdata[i])->subject ?: "nothing");
    }
    if (differ && members->len > MAX_SUBJECTS)
        g_string_append_printf(out, "  and %u more\n", members->len - MAX_SUBJECTS);
}

static void print_threads(struct page *page)
{
    const struct dump *dump = page->dump;

    for (const struct wait *wait = dump->waits->all; wait < dump->waits->all + dump->waits->count; wait++) {
        if (!dump_shows(wait))
            continue;

        const GArray *named = dump_frames(dump, wait->thread);
        const char *exception = g_hash_table_lookup(dump->exceptions, wait);
        GString *body = g_string_new(NULL);
        if (exception)
            g_string_append_printf(body, "  Handling %s\n", exception);
        stack_text_append(page->stacks, body, named, wait->thread);
        if (wait->thread->unreadable)
            g_string_append(body, wait->thread->python.stack.frames->len
                                      ? "    (the rest of its stack could not be read)\n"
                                      : "    (its stack could not be read)\n");
        else if (!named->len)
            g_string_append(body, "    (no Python frames)\n");
        add_member(page, wait, rank_of_thread(dump, wait), describe_thread(dump, wait), body);
    }
    print_groups(page, "Thread", append_thread_heading);
}

static void print_cycles(GString *out, const GPtrArray *cycles, const char *heading)
{
    for (guint i = 0; i < cycles->len; i++) {
        const GPtrArray *cycle = cycles->pdata[i];

        g_string_append_printf(out, "\n%s\n", heading);
        for (guint j = 0; j < cycle->len; j++) {
            append_thread(g_string_append(out, "    Thread "), cycle->pdata[j]);
            append_wait(g_string_append_c(out, ' '), cycle->pdata[j]);
            g_string_append_c(out, '\n');
        }
    }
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
    append_list(out, members, append_parked);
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

static void print_parked(struct page *page, const struct parked_list *list, const char *noun,
                         const char *state)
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
        add_member(page, parked, parked->running ? -1 : depth, doing, body);
    }
    print_groups(page, noun, append_parked_heading);
}

static void print_process(const struct dump *dump, GString *out)
{
    const struct observer *observer = dump->observer;
    const struct core *core = dump->process->core;
    g_autofree char *name = process_name(dump->process);

    g_string_append_printf(out, "%s %d (%s), Python %s\n", core ? "Core of process" : "Process",
                           dump->process->pid, name, observer->runtime->version);
    if (core && core->signal) {
        g_autofree char *signal = dump_signal_name(core);

        g_string_append_printf(out, "Ended by %s (%s) in thread %d", signal, g_strsignal(core->signal),
                               dump_fatal_tid(dump));
        if (core->has_fault_address)
            g_string_append_printf(out, ", at address 0x%" PRIx64, core->fault_address);
        g_string_append_c(out, '\n');
    }
    if (observer->hook) {
        g_autofree char *hook =
            g_strdup_printf("Eval hook: %s (%s)", observer->hook->places->name, observer->hook->object->name);
        g_autofree char *shown = text_printable(hook);

        g_string_append_printf(out, "%s\n", shown);
    }
    for (guint i = 0; i < dump->warnings->len; i++)
        g_string_append_printf(out, "%s\n", (char *)dump->warnings->pdata[i]);
}

void dump_print_text(const struct dump *dump, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) alike = g_hash_table_new(group_hash, group_equal);
    struct page page = {dump, stack_text_new(dump), text, groups, alike};

    print_process(dump, text);
    print_cycles(text, dump->waits->deadlocks, "Deadlock");
    print_cycles(text, dump->waits->suspects,
                 "Probable deadlock (a plain Lock has no owner, so another thread could yet release it)");
    print_threads(&page);
    if (dump->tasks)
        print_parked(&page, dump->tasks, "Task", "suspended");
    if (dump->greenlets)
        print_parked(&page, dump->greenlets, "Greenlet", "parked");
    stack_text_free(page.stacks);
    fputs(text->str, out);
}
