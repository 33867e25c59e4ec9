/* A dump as text: the process, its deadlocks, and what each thread waits for. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "dump_page.h"

enum {
    MAX_SUBJECTS = 8 /* members of a group that are named, where each has a file of its own */
};

static void append_thread(GString *out, const void *wait)
{
    const struct observed_thread *thread = ((const struct wait *)wait)->thread;

    g_string_append_printf(out, "%d", thread->tid);
    if (thread->name)
        page_append_quoted(g_string_append_c(out, ' '), thread->name);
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
        page_append_list(g_string_append(out, "; in a `with` on it: thread "), wait->inside, append_thread);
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
        page_append_list(g_string_append(out, "  "), members, append_thread);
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
        page_add(page, wait, rank_of_thread(dump, wait), describe_thread(dump, wait), body);
    }
    page_print_groups(page, "Thread", append_thread_heading);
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
    CLEANUP(page_clear) struct page page = page_new(dump);
    GString *text = page.out;

    print_process(dump, text);
    print_cycles(text, dump->waits->deadlocks, "Deadlock");
    print_cycles(text, dump->waits->suspects,
                 "Probable deadlock (a plain Lock has no owner, so another thread could yet release it)");
    print_threads(&page);
    if (dump->tasks)
        page_print_parked(&page, dump->tasks, "Task", "suspended");
    if (dump->greenlets)
        page_print_parked(&page, dump->greenlets, "Greenlet", "parked");
    fputs(text->str, out);
}
