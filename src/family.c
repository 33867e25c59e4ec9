#include "family.h"

#include <unistd.h>

#include "base/clock.h"
#include "startup.h"
#include "target/children.h"

/* A thread that sleeps can still be given a child, and a zombie's id can be reused. */
#define AUDIT_INTERVAL NS_PER_S

enum {
    MAX_MEMBERS = 4096
};

static void leave_out(struct family *family, int pid, const GError *cause)
{
    if (!g_hash_table_size(family->left_out))
        g_clear_error(&family->left_out_because);
    g_hash_table_add(family->left_out, GINT_TO_POINTER(pid));
    startup_keep_most_telling(&family->left_out_because, cause);
    startup_keep_most_telling(&family->failure, cause);
}

static void admit(struct family *family, struct process *process, int parent)
{
    struct subject *subject = subject_new(family->sampling, process, parent);

    g_ptr_array_add(family->subjects, subject);
    g_hash_table_add(family->members, GINT_TO_POINTER(process->pid));
}

/* May add to `family->children`. */
static void consider(struct family *family, int pid, const struct subject *parent)
{
    g_autoptr(GError) cause = NULL;
    void *key = GINT_TO_POINTER(pid);

    if (g_hash_table_contains(family->members, key) || g_hash_table_contains(family->passed_over, key) ||
        pid == getpid())
        return;

    struct process *process = NULL;
    if (family->subjects->len < MAX_MEMBERS)
        process = process_open(pid, &cause);
    else
        fail(&cause, "there are more than %d processes. Name a part of them with -p", MAX_MEMBERS);
    if (process) {
        admit(family, process, parent->process->pid);
        return;
    }
    g_hash_table_add(family->passed_over, key);
    if (error_is(cause, ERROR_GONE))
        return;
    if (child_may_be_python(parent->observer ? parent->process->pid : 0, pid))
        leave_out(family, pid, cause);
    children_of(pid, family->children); /* a Python may run under sudo */
}

static void admit_children(struct family *family, struct subject *parent, int64_t now)
{
    if (family->sampling->options.no_subprocesses || !subject_tasks(parent))
        return;
    g_array_set_size(family->children, 0);
    children_since(subject_tasks(parent), parent->children_listed, now >= family->audit_due,
                   family->children);
    /* An observer learns of its threads in its first look. */
    if (subject_tasks(parent)->version)
        parent->children_listed = now;
    for (guint i = 0; i < family->children->len; i++)
        consider(family, g_array_index(family->children, int, i), parent);
}

/* One that is only starting, or that runs something else, is not missed by anybody. */
static void take_stock(struct family *family, const struct subject *subject, int64_t now)
{
    const GError *cause = subject->failure;

    family->any_observed |= subject->was_observed;
    if (subject->observer && g_hash_table_size(family->left_out))
        g_hash_table_remove(family->left_out, GINT_TO_POINTER(subject->process->pid));
    if (!cause || subject->program_was_observed)
        return;
    if (error_is(cause, ERROR_FAILED) ||
        (error_is(cause, ERROR_NOT_READY) && now - subject->program_since > STARTUP_TIME))
        leave_out(family, subject->process->pid, cause);
    else if (!family->any_observed)
        startup_keep_most_telling(&family->failure, cause);
}

static bool find_python(void *data, GError **error)
{
    struct family *family = data;
    int64_t now = clock_now();

    g_clear_error(&family->failure);
    for (guint i = 0; i < family->subjects->len; i++) {
        struct subject *subject = family->subjects->pdata[i];

        subject_search(subject, now);
        take_stock(family, subject, now);
        subject_forget_children(subject);
        admit_children(family, subject, now);
    }
    if (!family->any_observed)
        g_propagate_error(error, g_steal_pointer(&family->failure));
    return family->any_observed;
}

struct family *family_new(struct sampling *sampling, int pid, bool launched, GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct process *process = process_open(pid, &cause);

    if (!process && !(launched && error_is(cause, ERROR_GONE))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }

    struct family *family = g_new0(struct family, 1);
    family->sampling = sampling;
    family->launched = launched;
    family->subjects = g_ptr_array_new_with_free_func((GDestroyNotify)subject_free);
    family->members = g_hash_table_new(NULL, NULL);
    family->passed_over = g_hash_table_new(NULL, NULL);
    family->left_out = g_hash_table_new(NULL, NULL);
    family->children = g_array_new(FALSE, FALSE, sizeof(int));
    if (process) {
        admit(family, process, 0);
        family->root = family->subjects->pdata[0];
    }
    if (launched)
        fail_as(&family->failure, ERROR_GONE, "the command ended before it could be sampled");
    else if (!startup_await(process, !sampling->options.no_subprocesses, find_python, family, error))
        g_clear_pointer(&family, family_free);
    return family;
}

void family_free(struct family *family)
{
    g_array_unref(family->children);
    g_hash_table_unref(family->left_out);
    g_hash_table_unref(family->passed_over);
    g_hash_table_unref(family->members);
    g_ptr_array_unref(family->subjects);
    g_clear_error(&family->left_out_because);
    g_clear_error(&family->failure);
    g_free(family);
}

static void dismiss(struct family *family, guint index)
{
    struct subject *subject = family->subjects->pdata[index];

    if (subject == family->root)
        family->root = NULL;
    /* Whoever has it now was taken for a member when its parent's children were listed. */
    if (process_id_is_reused(subject->process))
        family_for_each(family, subject_forget_children);
    g_hash_table_remove(family->members, GINT_TO_POINTER(subject->process->pid));
    g_ptr_array_remove_index(family->subjects, index);
}

/* A new member goes to the end, and so has its first sample in the tick that finds it. */
bool family_tick(struct family *family, int64_t now)
{
    bool any_python = false;

    if (now >= family->audit_due)
        g_hash_table_remove_all(family->passed_over);
    for (guint i = 0; i < family->subjects->len;) {
        struct subject *subject = family->subjects->pdata[i];
        bool lives = subject_tick(subject, now);

        take_stock(family, subject, now);
        if (!lives) {
            dismiss(family, i);
            continue;
        }
        any_python |= subject_is_awaited(subject, now);
        admit_children(family, subject, now);
        i++;
    }
    if (now >= family->audit_due)
        family->audit_due = now + AUDIT_INTERVAL;
    return family->root || (any_python && !family->launched);
}

void family_for_each(const struct family *family, void (*visit)(struct subject *subject))
{
    for (guint i = 0; i < family->subjects->len; i++)
        visit(family->subjects->pdata[i]);
}
