/* CPython's own JIT, from 3.13. It announces nothing, but each interpreter lists its executors: one for each
 * trace, with the range of its machine code. */
#include "base/clock.h"
#include "cpython/identify.h"
#include "jit/announced.h"
#include "jit/source.h"
#include "target/memory.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_EXECUTORS = 1 << 18,
    MAX_EXITS = 4096,
    MAX_HEAD_SIZE = 256,    /* of an executor, before its exits */
    MAX_TRACE_FRAME = 1024, /* bytes of stack */
    MAX_LOOP_FRAME = 4096,
    STACK_ALIGNMENT = 16,
    REST_FACTOR = 20, /* reading the lists takes at most this fraction of our time */
};

struct executor {
    uint64_t address, start, size;
    uint64_t body; /* up to 3.14: what precedes it saves registers and calls it */
    uint64_t code; /* 0 for one that continues another from a side exit */
    uint64_t root; /* the code of the one that it continues, in the end */
    bool root_known;
};

struct executors {
    const struct runtime *runtime;
    struct jit_store *store;
    struct layout layout;
    bool tried_dwarf;
    GHashTable *by_address;
    struct announced *ranges; /* each with the address of its executor */
    guint announced_count;
    int64_t rest_until;
    struct executor *confirmed; /* since the last mark */
};

static void *open_executors(const struct runtime *runtime, struct jit_store *store)
{
    struct executors *executors = g_new0(struct executors, 1);

    executors->runtime = runtime;
    executors->store = store;
    executors->layout = runtime->layout;
    executors->by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    executors->ranges = announced_new();
    return executors;
}

static void close_executors(void *self)
{
    struct executors *executors = self;

    announced_free(executors->ranges);
    g_hash_table_unref(executors->by_address);
    g_free(executors);
}

static uint64_t field(const uint8_t *head, int32_t offset)
{
    uint64_t value = 0;

    if (has(offset) && offset + WORD <= MAX_HEAD_SIZE)
        memcpy(&value, head + offset, WORD);
    return value;
}

/* All zeros if it cannot be read. */
static struct executor read_executor(const struct executors *executors, uint64_t address, uint64_t *next)
{
    const struct layout *layout = &executors->layout;
    uint8_t head[MAX_HEAD_SIZE] = {0};

    *next = 0;
    if (!memory_read(executors->runtime->process, address, head,
                     MIN(layout->executor_first_exit, MAX_HEAD_SIZE)))
        return (struct executor){0};
    *next = field(head, layout->executor_next);
    return (struct executor){.address = address,
                             .start = field(head, layout->executor_start),
                             .size = field(head, layout->executor_length),
                             .body = field(head, layout->executor_body),
                             .code = field(head, layout->executor_code)};
}

/* An executor that is taken out of its code object may go on running. */
static bool is_same(const struct executor *known, const struct executor *now)
{
    return known && known->start == now->start && known->size == now->size &&
           (known->code == now->code || !now->code);
}

/* False if it was known already. */
static bool learn(struct executors *executors, uint64_t address, uint64_t *next)
{
    struct executor now = read_executor(executors, address, next);

    if (!now.size || is_same(g_hash_table_lookup(executors->by_address, (void *)address), &now))
        return false;
    g_hash_table_insert(executors->by_address, (void *)address, g_memdup2(&now, sizeof now));
    announced_add(executors->ranges, now.start, now.size, (void *)address);
    executors->announced_count++;
    return true;
}

/* Newest first. Unless `all`, it stops at those that it knows. */
static void read_list(struct executors *executors, uint64_t interpreter, bool all)
{
    const struct process *process = executors->runtime->process;
    const struct layout *layout = &executors->layout;
    uint64_t first = memory_read_word(process, interpreter + layout->interpreter_executors), next = first;
    bool in_array = has(layout->interpreter_executor_count);
    uint64_t left = in_array ? memory_read_word(process, interpreter + layout->interpreter_executor_count)
                             : MAX_EXECUTORS;

    for (int known = 0; left > 0 && left <= MAX_EXECUTORS && (all || known < 2); left--) {
        uint64_t address = in_array ? memory_read_word(process, first + (left - 1) * WORD) : next;

        if (!address)
            break;
        known = learn(executors, address, &next) ? 0 : known + 1;
    }
}

static void read_lists(struct executors *executors, bool all)
{
    const struct process *process = executors->runtime->process;
    uint64_t interpreter = memory_read_word(process, executors->runtime->interpreters);

    executors->confirmed = NULL;
    if (executors->announced_count > MAX_EXECUTORS) {
        g_hash_table_remove_all(executors->by_address);
        announced_free(executors->ranges);
        executors->ranges = announced_new();
        executors->announced_count = 0;
    }
    for (int i = 0; interpreter && i < MAX_INTERPRETERS && has(executors->layout.interpreter_executors);
         i++) {
        read_list(executors, interpreter, all);
        interpreter = memory_read_word(process, interpreter + executors->layout.interpreter_next);
    }
}

/* The list moves between patch releases, and is not among the offsets that they publish. */
static void find_list(struct executors *executors)
{
    struct layout layout, published;

    if (has(executors->layout.interpreter_executors) || executors->tried_dwarf)
        return;
    executors->tried_dwarf = true;
    if (identify_described_layout(executors->runtime, &layout, &published) && has(layout.executor_first_exit))
        executors->layout = layout;
}

static const struct jit_code *trace_from(const struct executors *executors, uint64_t root)
{
    return jit_store_intern(executors->store,
                            &(struct jit_code){.role = JIT_TRACE, .jit = CPYTHON_JIT, .trace_root = root});
}

static bool search(void *self, const struct regions *regions)
{
    struct executors *executors = self;

    if (regions && regions->any_generated && has(executors->layout.executor_first_exit))
        read_lists(executors, false);
    /* So that the user is told about lines, even if no thread is ever stopped. */
    return executors->announced_count && trace_from(executors, 0);
}

static struct executor *known_at(const struct executors *executors, uint64_t address)
{
    const struct announcement *range = announced_find(executors->ranges, address);
    struct executor *executor = range ? g_hash_table_lookup(executors->by_address, range->what) : NULL;

    return executor && address - executor->start < executor->size ? executor : NULL;
}

static struct executor *confirmed_at(struct executors *executors, uint64_t address)
{
    struct executor *executor = known_at(executors, address);
    uint64_t next;

    if (!executor || executor == executors->confirmed)
        return executor;

    struct executor now = read_executor(executors, executor->address, &next);
    return executors->confirmed = is_same(executor, &now) ? executor : NULL;
}

/* Hands the root of `parent` to those that its exits lead to, and queues them. */
static void adopt_exits(struct executors *executors, const struct executor *parent, GQueue *queue)
{
    const struct process *process = executors->runtime->process;
    const struct layout *layout = &executors->layout;
    size_t count = (uint32_t)memory_read_word(process, parent->address + layout->executor_exit_count);
    size_t size = count && count <= MAX_EXITS ? (count - 1) * layout->exit_size + WORD : 0;
    g_autofree uint8_t *exits = g_malloc(size);

    if (!size || !memory_read(process, parent->address + layout->executor_first_exit, exits, size))
        return;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = field(exits + i * layout->exit_size, 0), next;

        /* In 3.13 those for exits that are still cold are on no list. */
        if (address && !g_hash_table_contains(executors->by_address, (void *)address))
            learn(executors, address, &next);

        struct executor *child = g_hash_table_lookup(executors->by_address, (void *)address);
        if (child && !child->root) {
            child->root_known = true;
            child->root = parent->root;
            g_queue_push_tail(queue, child);
        }
    }
}

/* Nothing leads from a side exit's executor back to its parent, so this goes down from every root. */
static void read_everything(struct executors *executors)
{
    g_auto(GQueue) queue = G_QUEUE_INIT;
    int64_t start = clock_now();
    GHashTableIter all;

    if (start < executors->rest_until)
        return;
    read_lists(executors, true);
    g_hash_table_iter_init(&all, executors->by_address);
    for (struct executor *executor; g_hash_table_iter_next(&all, NULL, (void **)&executor);) {
        executor->root_known = true;
        executor->root = executor->code;
        if (executor->code)
            g_queue_push_tail(&queue, executor);
    }
    for (struct executor *parent; (parent = g_queue_pop_head(&queue));)
        adopt_exits(executors, parent, &queue);
    executors->rest_until = start + MAX(REST_FACTOR * (clock_now() - start), NS_PER_MS);
}

static struct executor *look_up(struct executors *executors, uint64_t address)
{
    struct executor *executor = confirmed_at(executors, address);

    if (executor || !has(executors->layout.executor_first_exit))
        return executor;
    /* Another JIT's code should not pay for a search on every frame. */
    if (!executors->announced_count && clock_now() < executors->rest_until)
        return NULL;
    find_list(executors);
    read_lists(executors, false);
    if (!confirmed_at(executors, address))
        read_everything(executors);
    return confirmed_at(executors, address);
}

static const struct jit_code *find(void *self, uint64_t address, G_GNUC_UNUSED uint64_t caller)
{
    struct executors *executors = self;
    const struct executor *executor = look_up(executors, address);

    if (!executor)
        return NULL;

    uint64_t root = executor->code ? executor->code : executor->root;
    if (!root && !executor->root_known) {
        read_everything(executors);
        executor = known_at(executors, address);
        root = executor ? executor->root : 0;
    }
    return trace_from(executors, root);
}

static bool is_in_entry(const struct executors *executors, uint64_t address)
{
    const struct executor *executor = known_at(executors, address);

    return executor && address < executor->body;
}

/* A piece that uses the frame pointer for something else has pushed the eval loop's first. It may have set
 * only the low byte, as a flag. */
static bool has_pushed_frame_pointer(const struct native_frame *frame, const struct snapshot *stack,
                                     uint64_t cfa)
{
    uint64_t now = frame->preserved[0], pushed;

    return !frame->preserved_lost && snapshot_word(stack, cfa - WORD - WORD, &pushed) &&
           (now - cfa > MAX_LOOP_FRAME || now % STACK_ALIGNMENT || now == pushed - pushed % 256);
}

/* A trace has no unwind table, and its pieces have frames of any size. It was called by the entry code of
 * some executor, and no deeper call on this stack has returned there lately: those lie a whole eval loop
 * away.
 */
static bool find_entry(const struct executors *executors, const struct native_frame *frame,
                       const struct snapshot *stack, struct unwind_rule *rule)
{
    uint64_t word;

    for (int32_t size = WORD; size <= MAX_TRACE_FRAME && snapshot_word(stack, frame->sp + size - WORD, &word);
         size += WORD) {
        if (!is_in_entry(executors, word) || word == known_at(executors, word)->start)
            continue;

        uint64_t cfa = frame->sp + size;
        *rule = arch_rule_for_size(size);
        rule->clobbers = false;
        if (size > WORD && has_pushed_frame_pointer(frame, stack, cfa))
            rule->saved_at[0] = -2 * WORD;
        return true;
    }
    return false;
}

/* From 3.15 traces leave the frame pointer alone, and need no hint. */
static bool hint(void *self, const struct native_frame *frame, const struct snapshot *stack,
                 struct unwind_hint *hint)
{
    struct executors *executors = self;
    uint64_t address = native_frame_address(frame);
    const struct executor *executor = frame->interrupted || !is_in_entry(executors, address)
                                          ? look_up(executors, address)
                                          : known_at(executors, address);

    if (!executor || !executor->body)
        return executor;
    if (address < executor->body) {
        hint->function = executor->start;
        return true;
    }
    hint->has_rule = find_entry(executors, frame, stack, &hint->rule);
    if (!hint->has_rule) {
        read_lists(executors, false);
        hint->has_rule = find_entry(executors, frame, stack, &hint->rule);
    }
    return true;
}

static void mark(void *self)
{
    ((struct executors *)self)->confirmed = NULL;
}

const struct jit_source executor_source = {open_executors, close_executors, search, find, hint, mark, NULL};
