#include "stuck/waits.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "target/syscalls.h"

enum {
    MUTEX_CONTENDED = 2,
    MUTEX_KINDS = 3 | 128 | 256 | 512, /* the four types; shared; with and without elision */
    MAX_MANAGERS = 256,                /* of one frame */
    GIL_GLANCES = 20,
    GIL_GLANCE_INTERVAL = 100, /* microseconds */
};

/* How glibc's pthread_mutex_t begins. */
struct mutex {
    uint32_t lock, count, owner, users, kind;
};

struct search {
    struct observer *observer;
    struct heap *heap;
    struct waits *waits;
    struct locks *locks;
    GHashTable *by_pthread, *by_inner_tid, *by_gil;
};

static const struct thread_state *state_of(const struct wait *wait)
{
    const GArray *states = wait->thread->python.states;

    return states->len ? &g_array_index(states, struct thread_state, 0) : NULL;
}

static struct wait *lookup(GHashTable *table, uint64_t key)
{
    return key ? g_hash_table_lookup(table, (void *)key) : NULL;
}

/* A timed wait that was stopped and continued goes on under another number, with the same arguments. */
static bool is_futex(const struct activity *activity)
{
    return activity->syscall == SYS_futex ||
           (activity->syscall == SYS_restart_syscall &&
            (activity->arguments[1] & ~(uint64_t)FUTEX_CLOCK_REALTIME) == FUTEX_WAIT_BITSET_PRIVATE);
}

static void identify_native(const struct search *search, struct wait *wait)
{
    const uint64_t *arguments = wait->thread->activity.arguments;
    unsigned command = arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = arguments[2];
    struct mutex mutex;

    if (!view_read(search->heap->view, arguments[0], &mutex, sizeof mutex))
        return;
    if (command == FUTEX_LOCK_PI)
        wait->owner = lookup(search->by_inner_tid, mutex.lock & FUTEX_TID_MASK);
    else if (expected == MUTEX_CONTENDED && mutex.lock == expected && mutex.users &&
             !(mutex.kind & ~MUTEX_KINDS))
        wait->owner = lookup(search->by_inner_tid, mutex.owner);
    if (wait->owner) {
        wait->lock = (struct lock){LOCK_MUTEX, .address = arguments[0]};
    } else if (!(arguments[1] & FUTEX_PRIVATE_FLAG) && mutex.lock == expected &&
               arguments[0] > ARCH_GLIBC_TID) {
        /* pthread_join() sleeps on the thread's id, in the block that starts with a pointer to itself. */
        uint64_t pthread = arguments[0] - ARCH_GLIBC_TID;

        if (view_word(search->heap->view, pthread) == pthread &&
            (wait->owner = lookup(search->by_inner_tid, expected)))
            wait->lock = (struct lock){LOCK_JOIN, .address = pthread};
    }
}

static struct sleeper sleeper_of(const struct wait *wait)
{
    const struct observed_thread *thread = wait->thread;
    struct sleeper sleeper = {thread->activity.arguments[0], thread->activity.sp,
                              .interpreter = state_of(wait)->interpreter.address};

    for (guint i = 0; i < MIN(thread->python.stack.frames->len, LOCK_FRAMES); i++)
        sleeper.frames[i] = place_of(raw_frame_at(&thread->python.stack, i));
    return sleeper;
}

static void identify(const struct search *search, struct wait *wait)
{
    const struct observed_thread *thread = wait->thread;

    wait->lock = (struct lock){0};
    wait->owner = NULL;
    if (thread->activity.running || !is_futex(&thread->activity))
        return;
    if (thread->state & STATE_WAITS_FOR_GIL) {
        wait->lock = (struct lock){LOCK_GIL, .address = state_of(wait)->interpreter.gil};
        wait->owner = lookup(search->by_gil, wait->lock.address);
        return;
    }
    wait->timed = thread->activity.arguments[3];
    identify_native(search, wait);
    if (!wait->lock.kind && thread->python.stack.frames->len) {
        struct sleeper sleeper = sleeper_of(wait);

        wait->lock = locks_identify(search->locks, &sleeper);
        wait->owner = lookup(search->by_pthread, wait->lock.owner);
    }
}

static void name_lock(const struct search *search, struct wait *wait)
{
    if (wait->lock.kind == LOCK_PLAIN || wait->lock.kind == LOCK_RECURSIVE) {
        struct sleeper sleeper = sleeper_of(wait);

        wait->lock_name = g_strdup(locks_name(search->locks, &sleeper, wait->lock.address));
    } else if (wait->lock.module) {
        g_autofree char *module = object_text(&search->heap->objects, wait->lock.module);

        wait->lock_name = module ? text_printable(module) : NULL;
    }
    if (wait->lock.kind == LOCK_PLAIN) {
        wait->inside = g_hash_table_lookup(search->waits->inside, (void *)wait->lock.address);
        if (!wait->inside)
            g_hash_table_insert(search->waits->inside, (void *)wait->lock.address,
                                wait->inside = g_ptr_array_new());
    }
}

static uint64_t lock_of_condition(struct heap *heap, uint64_t condition)
{
    return heap_attribute(heap, condition, "_lock") ?: heap_attribute(heap, condition, "_Condition__lock");
}

/* Condition.wait() lets go of the lock in the middle of the block. */
static uint64_t lock_let_go(struct heap *heap, const struct raw_frame *frame)
{
    if (!g_str_has_suffix(frame->code->file, "threading.py") || !g_str_has_suffix(frame->code->name, "wait"))
        return 0;

    return lock_of_condition(heap, frame_variable(heap, place_of(frame), "self"));
}

static void add_managers_of_generator(const struct search *search, uint64_t generator, GArray *managers)
{
    uint64_t frame = frame_of_generator(search->heap, generator);
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof frame);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct raw_frame));
    struct raw_stack stack = {.frames = frames};

    g_array_append_val(addresses, frame);
    if (frame &&
        read_frames_at(search->observer->reader, search->heap->view,
                       search->observer->rosters[0]->main_interpreter, addresses, &stack) &&
        frames->len) {
        g_autoptr(GArray) more = frame_managers(search->heap, place_of(raw_frame_at(&stack, 0)));

        g_array_append_vals(managers, more->data, more->len);
    }
}

/* A Condition stands for its lock, and a @contextmanager for the blocks that its generator has entered. */
static GArray *entered_by(const struct search *search, const struct raw_frame *frame)
{
    struct heap *heap = search->heap;
    GArray *managers = frame_managers(heap, place_of(frame));

    for (guint i = 0; i < MIN(managers->len, MAX_MANAGERS); i++) {
        uint64_t manager = word_in(managers, i);
        const char *type = heap_type_of(heap, manager)->name;

        if (g_str_equal(type + (*type == '_'), "Condition"))
            g_array_index(managers, uint64_t, i) = lock_of_condition(heap, manager);
        else if (g_str_equal(type + (*type == '_'), "GeneratorContextManager"))
            add_managers_of_generator(search, heap_attribute(heap, manager, "gen"), managers);
    }
    return managers;
}

static void find_blocks(const struct search *search, struct wait *wait)
{
    const struct raw_stack *stack = &wait->thread->python.stack;
    uint64_t let_go = wait->lock.inner;

    for (guint i = 0; i < stack->frames->len; i++) {
        g_autoptr(GArray) managers = entered_by(search, raw_frame_at(stack, i));

        if (!let_go)
            let_go = lock_let_go(search->heap, raw_frame_at(stack, i));
        for (guint j = 0; j < managers->len; j++) {
            GPtrArray *inside = g_hash_table_lookup(search->waits->inside, (void *)word_in(managers, j));

            if (inside && word_in(managers, j) != let_go &&
                (!inside->len || inside->pdata[inside->len - 1] != wait)) {
                g_ptr_array_add(inside, wait);
                wait->is_awaited = true;
            }
        }
    }
}

/* Whom it will wait for without end; or NULL. */
static struct wait *blocker_of(const struct wait *wait)
{
    if (wait->timed)
        return NULL;
    return wait->inside && wait->inside->len == 1 ? wait->inside->pdata[0] : wait->owner;
}

/* One that waits for the GIL wakes every few milliseconds to ask again. */
static bool still_waits(const struct search *search, struct wait *wait)
{
    const struct activity *before = &wait->thread->activity;
    bool for_gil = wait->lock.kind == LOCK_GIL;
    struct wait again = *wait;
    struct activity now;

    for (int i = 0; task_activity(search->observer->tasks, wait->thread->task, &now) && now.running &&
                    for_gil && i < GIL_GLANCES;
         i++)
        g_usleep(GIL_GLANCE_INTERVAL);
    if (now.syscall != before->syscall)
        return false;
    if (for_gil)
        return now.arguments[0] - wait->lock.address < state_of(wait)->interpreter.gil_size;
    identify(search, &again);
    return now.arguments[0] == before->arguments[0] && again.owner == wait->owner;
}

/* The threads were read one after another. The cycle is real only if none has run since, while the owners
 * were read again. */
static bool stands_still(const struct search *search, const GPtrArray *cycle)
{
    view_clear(search->heap->view);
    for (guint i = 0; i < cycle->len; i++)
        if (!still_waits(search, cycle->pdata[i]))
            return false;
    for (guint i = 0; i < cycle->len; i++) {
        const struct wait *wait = cycle->pdata[i];

        if (wait->lock.kind != LOCK_GIL && wait->thread->task->arrivals &&
            task_poll(search->observer->tasks, wait->thread->task, 0))
            return false;
    }
    return true;
}

static void add_cycle(const struct search *search, struct wait *first)
{
    g_autoptr(GPtrArray) cycle = g_ptr_array_new();
    bool certain = true;

    for (struct wait *wait = first; !cycle->len || wait != first; wait = blocker_of(wait)) {
        g_ptr_array_add(cycle, wait);
        certain &= wait->lock.kind != LOCK_PLAIN;
    }
    if (!stands_still(search, cycle))
        return;
    for (guint i = 0; i < cycle->len; i++)
        ((struct wait *)cycle->pdata[i])->in_cycle = true;
    g_ptr_array_add(certain ? search->waits->deadlocks : search->waits->suspects, g_steal_pointer(&cycle));
}

static void find_cycles(const struct search *search)
{
    for (guint i = 0; i < search->waits->count; i++) {
        struct wait *wait = &search->waits->all[i];

        for (; wait && !wait->visit; wait = blocker_of(wait))
            wait->visit = i + 1;
        if (wait && wait->visit == i + 1)
            add_cycle(search, wait);
    }
}

static void enlist(const struct search *search, struct wait *wait, struct observed_thread *thread)
{
    wait->thread = thread;
    if (!thread->task) {
        thread->activity = (struct activity){.syscall = -1};
        return;
    }
    g_hash_table_insert(search->by_inner_tid, GINT_TO_POINTER(thread->task->inner_tid), wait);
    if (!state_of(wait)) {
        task_activity(search->observer->tasks, thread->task, &thread->activity);
        thread->state = thread->activity.running ? STATE_RUNNING : 0;
        return;
    }
    g_hash_table_insert(
        search->by_pthread,
        (void *)g_array_index(thread->python.states, struct thread_state, thread->python.states->len - 1)
            .pthread,
        wait);
    if (thread->state & STATE_HOLDS_GIL)
        g_hash_table_insert(search->by_gil, (void *)state_of(wait)->interpreter.gil, wait);
}

static void explain_all(const struct search *search, struct sockets *sockets)
{
    const struct syscalls syscalls = {search->observer->process, sockets};
    struct waits *waits = search->waits;

    for (struct wait *wait = waits->all; wait < waits->all + waits->count; wait++) {
        const struct activity *activity = &wait->thread->activity;

        identify(search, wait);
        name_lock(search, wait);
        if (wait->owner)
            wait->owner->is_awaited = true;
        if (!activity->running && activity->syscall >= 0) {
            wait->call = syscall_name(activity->syscall);
            wait->subject = syscall_subject(&syscalls, activity);
        }
    }
}

struct waits *waits_find(struct observer *observer, struct heap *heap, struct sockets *sockets)
{
    struct waits *waits = g_new0(struct waits, 1);
    g_autoptr(GHashTable) by_pthread = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_inner_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_gil = g_hash_table_new(NULL, NULL);

    view_clear(heap->view);

    const struct search search = {
        observer,   heap,         waits, locks_new(heap, observer->rosters[0]->states),
        by_pthread, by_inner_tid, by_gil};
    waits->count = observer->threads->len;
    waits->all = g_new0(struct wait, waits->count);
    waits->deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    waits->suspects = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    waits->inside = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < waits->count; i++)
        enlist(&search, &waits->all[i], observer->threads->pdata[i]);
    explain_all(&search, sockets);
    for (guint i = 0; i < waits->count && g_hash_table_size(waits->inside); i++)
        find_blocks(&search, &waits->all[i]);
    find_cycles(&search);
    locks_free(search.locks);
    return waits;
}

void waits_free(struct waits *waits)
{
    for (guint i = 0; i < waits->count; i++) {
        g_free(waits->all[i].lock_name);
        g_free(waits->all[i].call);
        g_free(waits->all[i].subject);
    }
    g_hash_table_unref(waits->inside);
    g_ptr_array_unref(waits->deadlocks);
    g_ptr_array_unref(waits->suspects);
    g_free(waits->all);
    g_free(waits);
}
