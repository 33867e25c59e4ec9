#include "task_stacks.h"

#include "base/clock.h"
#include "stuck/parked.h"

#define SHORTEST_SEARCH_INTERVAL (2 * NS_PER_MS)
#define LONGEST_SEARCH_INTERVAL (200 * NS_PER_MS)
#define TYPE_LIFETIME NS_PER_S

enum {
    MAX_ANCESTORS = 32,
    REST_FACTOR = 4, /* after reading all tasks, we rest this many times as long */
};

/* Formats that have a time axis need the samples of one thread not to overlap. So a waiting task borrows a
 * thread of its own, which another gets after it. */
struct lane {
    uint64_t task; /* 0 if it is free */
    struct sample run;
    uint64_t first_tick;
};

struct task_stacks {
    struct observer *observer;
    struct symbolizer *symbolizer;
    struct backlog *backlog;
    struct heap *heap;
    struct asyncio *asyncio; /* NULL until it is imported */
    int64_t born, search_due, types_due, listing_due;
    bool is_listed;   /* no thread has run since the tasks were listed */
    GHashTable *held; /* by thread: the running task and its ancestors, as read while it was held */
    GArray *named, *lanes;
};

static guint find_frame(const struct raw_stack *stack, uint64_t address)
{
    guint index = 0;

    while (index < stack->frames->len && raw_frame_at(stack, index)->address != address)
        index++;
    return index;
}

/* The task whose coroutine is on the thread's stack, then the one that awaits it, and so on. May be empty. */
static GPtrArray *read_lineage(struct task_stacks *stacks, const struct observed_thread *thread)
{
    const struct raw_stack *stack = &thread->python.stack;
    GPtrArray *lineage = g_ptr_array_new_with_free_func((GDestroyNotify)parked_free);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    const GArray *states = thread->python.states;
    const struct thread_state *state = &g_array_index(states, struct thread_state, states->len - 1);
    uint64_t task = 0;

    view_clear(stacks->heap->view);
    if (state->interpreter.runtime == stacks->heap->runtime)
        asyncio_list_running(stacks->asyncio, state->address, candidates);
    for (guint i = 0; i < candidates->len; i++)
        if (find_frame(stack, asyncio_root_frame(stacks->asyncio, word_in(candidates, i))) <
            stack->frames->len)
            task = word_in(candidates, i);
    for (struct parked *read; task && lineage->len < MAX_ANCESTORS &&
                              (read = parked_task(stacks->observer, stacks->heap, stacks->asyncio, task));) {
        g_ptr_array_add(lineage, read);
        task = read->awaiters->len ? g_array_index(read->awaiters, struct awaiter, 0).task : 0;
    }
    return lineage;
}

/* A step of a task may last microseconds: afterwards another would be running. */
static void while_held(void *data, G_GNUC_UNUSED struct observer *observer, struct observed_thread *thread)
{
    struct task_stacks *stacks = data;

    if (stacks->asyncio && thread->python.stack.frames->len)
        g_hash_table_insert(stacks->held, thread, read_lineage(stacks, thread));
}

struct task_stacks *task_stacks_new(struct observer *observer, struct symbolizer *symbolizer,
                                    struct backlog *backlog)
{
    struct task_stacks *stacks = g_new(struct task_stacks, 1);

    *stacks = (struct task_stacks){
        observer,
        symbolizer,
        backlog,
        heap_new(observer->runtime),
        .born = clock_now(),
        .held = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .named = g_array_new(FALSE, FALSE, sizeof(struct named_frame)),
        .lanes = g_array_new(FALSE, TRUE, sizeof(struct lane)),
    };
    observer->while_held = while_held;
    observer->held_data = stacks;
    return stacks;
}

void task_stacks_free(struct task_stacks *stacks)
{
    g_array_unref(stacks->lanes);
    g_array_unref(stacks->named);
    g_hash_table_unref(stacks->held);
    g_clear_pointer(&stacks->asyncio, asyncio_free);
    heap_free(stacks->heap);
    g_free(stacks);
}

void task_stacks_prepare(struct task_stacks *stacks, int64_t now)
{
    struct heap *heap = stacks->heap;

    g_hash_table_remove_all(stacks->held);
    if (now >= stacks->types_due) { /* a class may be freed, and another take its place */
        heap_forget_types(heap);
        stacks->types_due = now + TYPE_LIFETIME;
    }
    if (stacks->asyncio || now < stacks->search_due)
        return;
    view_clear(heap->view);
    stacks->asyncio = asyncio_find(heap, stacks->observer->rosters[0]->main_interpreter
                                             ?: heap_field(heap, heap->runtime->interpreters, 0));
    stacks->search_due =
        now + CLAMP((now - stacks->born) / 32, SHORTEST_SEARCH_INTERVAL, LONGEST_SEARCH_INTERVAL);
    if (stacks->asyncio)
        observer_forget(stacks->observer);
}

/* The numbers in default names would keep alike tasks apart. */
static void add_marker(struct task_stacks *stacks, struct profile *profile, const char *name)
{
    const char *number = name && g_str_has_prefix(name, "Task-") ? name + strlen("Task-") : NULL;
    bool is_default = !name || (number && !number[strspn(number, "0123456789")]);
    g_autofree char *label =
        g_strconcat(MARKER_TASK_START, is_default ? "" : " ", is_default ? "" : name, "]", NULL);
    struct named_frame marker = {
        .id = profile_intern_frame(profile, &(struct frame){.kind = FRAME_MARKER, .name = label})};

    g_array_append_val(stacks->named, marker);
}

static void add_task(struct task_stacks *stacks, struct profile *profile, const struct parked *task)
{
    const GArray *frames =
        symbolize_parked(stacks->symbolizer, &task->stack, stacks->observer->rosters[0]->main_interpreter);

    add_marker(stacks, profile, task->name);
    g_array_append_vals(stacks->named, frames->data, frames->len);
}

/* The index of the task's outermost frame; the length of the stack if that is better left as it is. An eager
 * task starts on its creator's stack, before anything awaits it. */
static guint find_root(const struct raw_stack *stack, const GPtrArray *lineage)
{
    const struct raw_stack *own = lineage->len ? &((const struct parked *)lineage->pdata[0])->stack : NULL;
    guint root = own && own->frames->len ? find_frame(stack, raw_frame_at(own, own->frames->len - 1)->address)
                                         : stack->frames->len;

    for (guint i = root + 1; i < stack->frames->len && lineage->len == 1; i++)
        if (raw_frame_at(stack, i)->is_generator)
            return stack->frames->len;
    return root;
}

const GArray *task_stacks_symbolize(struct task_stacks *stacks, struct profile *profile,
                                    const struct observed_thread *thread)
{
    const struct raw_stack *stack = &thread->python.stack;

    stacks->is_listed = false;
    if (!stacks->asyncio || !stack->frames->len)
        return symbolize(stacks->symbolizer, &thread->python);
    if (!g_hash_table_contains(stacks->held, thread))
        g_hash_table_insert(stacks->held, (void *)thread, read_lineage(stacks, thread));

    const GPtrArray *lineage = g_hash_table_lookup(stacks->held, thread);
    guint root = find_root(stack, lineage), first = 0;
    if (root == stack->frames->len)
        return symbolize(stacks->symbolizer, &thread->python);
    g_array_set_size(stacks->named, 0);
    for (guint i = lineage->len; i-- > 1;)
        add_task(stacks, profile, lineage->pdata[i]);
    add_marker(stacks, profile, ((const struct parked *)lineage->pdata[0])->name);

    const GArray *named = symbolize(stacks->symbolizer, &thread->python);
    while (first < named->len &&
           g_array_index(named, struct named_frame, first).raw != raw_frame_at(stack, root))
        first++;
    return first == named->len
               ? named
               : g_array_append_vals(stacks->named, &g_array_index(named, struct named_frame, first),
                                     named->len - first);
}

static void count_lane(struct task_stacks *stacks, struct lane *lane, struct moment moment)
{
    if (!lane->task || lane->first_tick == moment.tick)
        return;
    lane->run.count = moment.tick - lane->first_tick;
    backlog_add(stacks->backlog, &lane->run, NULL);
    lane->first_tick = moment.tick;
    lane->run.time = moment.time;
}

void task_stacks_count_waiting(struct task_stacks *stacks, struct moment moment)
{
    for (guint i = 0; i < stacks->lanes->len; i++)
        count_lane(stacks, &g_array_index(stacks->lanes, struct lane, i), moment);
}

void task_stacks_forget(struct task_stacks *stacks)
{
    g_array_set_size(stacks->lanes, 0);
    stacks->is_listed = false;
    stacks->listing_due = 0;
}

static bool is_waiting(const struct parked *task)
{
    return task && !task->running && !task->awaited && !task->unreadable;
}

static stack_id stack_of(struct task_stacks *stacks, struct profile *profile, const struct parked_list *list,
                         const struct parked *task)
{
    const struct parked *lineage[MAX_ANCESTORS];
    size_t count = 0;
    stack_id stack = 0;

    for (; task && count < MAX_ANCESTORS; task = parked_parent(list, task))
        lineage[count++] = task;
    g_array_set_size(stacks->named, 0);
    while (count)
        add_task(stacks, profile, lineage[--count]);
    backlog_intern(stacks->backlog, stacks->named, &stack); /* Python frames never wait for names */
    return stack;
}

/* Frees the lanes of tasks that have moved on, and puts the others in `stayers`. */
static void update_lanes(struct task_stacks *stacks, struct profile *profile, const struct parked_list *list,
                         GHashTable *stayers, struct moment moment)
{
    for (guint i = 0; i < stacks->lanes->len; i++) {
        struct lane *lane = &g_array_index(stacks->lanes, struct lane, i);
        const struct parked *task = g_hash_table_lookup(list->by_address, (void *)lane->task);

        if (is_waiting(task) && stack_of(stacks, profile, list, task) == lane->run.stack) {
            g_hash_table_add(stayers, (void *)task);
        } else {
            count_lane(stacks, lane, moment);
            lane->task = 0;
        }
    }
}

void task_stacks_find_waiting(struct task_stacks *stacks, struct profile *profile, struct moment moment)
{
    int64_t start = clock_now();

    if (!stacks->asyncio || stacks->is_listed || start < stacks->listing_due)
        return;

    struct parked_list *list = parked_tasks(stacks->observer, stacks->heap, stacks->asyncio);
    g_autoptr(GHashTable) stayers = g_hash_table_new(NULL, NULL);
    update_lanes(stacks, profile, list, stayers, moment);
    for (guint i = 0, vacant = 0; i < list->all->len; i++) {
        const struct parked *task = list->all->pdata[i];

        if (!is_waiting(task) || g_hash_table_contains(stayers, task))
            continue;
        while (vacant < stacks->lanes->len && g_array_index(stacks->lanes, struct lane, vacant).task)
            vacant++;
        g_array_set_size(stacks->lanes, MAX(stacks->lanes->len, vacant + 1));

        g_autofree char *name = g_strdup_printf("waiting task %u", vacant + 1);
        struct sample run = {.time = moment.time,
                             .thread = profile_intern_thread(
                                 profile, &(struct profile_thread){stacks->observer->process->pid, 0, name}),
                             .stack = stack_of(stacks, profile, list, task)};
        g_array_index(stacks->lanes, struct lane, vacant) = (struct lane){task->address, run, moment.tick};
    }
    parked_list_free(list);
    stacks->is_listed = true;
    stacks->listing_due = clock_now() + REST_FACTOR * (clock_now() - start);
}
