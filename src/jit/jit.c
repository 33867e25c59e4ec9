#include "jit/jit.h"

#include "base/clock.h"
#include "jit/source.h"
#include "target/memory.h"

#define IDLE_SEARCH_INTERVAL (250 * NS_PER_MS) /* without a sign of a JIT */
#define SEARCH_INTERVAL (50 * NS_PER_MS)
#define LATE_SEARCH_INTERVAL (4 * NS_PER_MS)
#define LATE_PATIENCE (1500 * NS_PER_MS)

enum {
    PROBES_PER_CALL = 16,
    EAGER_GLANCES = 128, /* at first, and after a library is loaded */
    STOPS_PER_GLANCE = 16,
    MAX_CALLS = 1 << 16,
    LATE_NAMES_PER_SEARCH = 64,
};

/* The first that knows an address names it. Those that can tell when code has gone come first. */
static const struct jit_source *const sources[] = {&executor_source, &gdb_source, &jitdump_source,
                                                   &perf_map_source, &pyjion_source};
#define SOURCE_COUNT G_N_ELEMENTS(sources)

struct jit {
    const struct process *process;
    struct jit_store *store;
    void *states[SOURCE_COUNT];
    struct regions regions;
    bool patient, present, has_traces;
    bool has_run; /* since the last search on a tick */
    int64_t now, searched_at;
    unsigned calm_stops;
    GHashTable *calls;      /* how often each was seen running without the GIL */
    GHashTable *late_names; /* by address */
    GQueue awaited;
};

static void search(struct jit *jit, bool patiently)
{
    bool fresh = regions_refresh(&jit->regions, jit->now);

    jit->searched_at = jit->now;
    jit->regions.is_awaited = patiently || jit->patient;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        bool used = sources[i]->search(jit->states[i], fresh ? &jit->regions : NULL);

        jit->present |= used;
        jit->has_traces |= used && sources[i] == &executor_source;
        if (jit->regions.is_awaited && sources[i]->wait) {
            sources[i]->wait(jit->states[i]);
            jit->present |= sources[i]->search(jit->states[i], NULL);
        }
    }
}

struct jit *jit_new(const struct runtime *runtime, struct jit_store *store, bool patient)
{
    struct jit *jit = g_new0(struct jit, 1);

    jit->process = jit->regions.process = runtime->process;
    jit->store = store;
    jit->patient = patient;
    jit->calls = g_hash_table_new(NULL, NULL);
    jit->late_names = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        jit->states[i] = sources[i]->open(runtime, store);
    jit->now = clock_now();
    /* No sample has been taken yet, so none is missed. */
    search(jit, true);
    return jit;
}

void jit_free(struct jit *jit)
{
    jit_give_up(jit);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        sources[i]->close(jit->states[i]);
    regions_clear(&jit->regions);
    g_hash_table_unref(jit->late_names);
    g_hash_table_unref(jit->calls);
    g_free(jit);
}

bool jit_is_present(const struct jit *jit)
{
    return jit->present;
}

bool jit_has_traces(const struct jit *jit)
{
    return jit->has_traces;
}

void jit_mark(struct jit *jit)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (sources[i]->mark)
            sources[i]->mark(jit->states[i]);
}

static const struct jit_code *find(const struct jit *jit, uint64_t address, uint64_t caller)
{
    const struct jit_code *code = NULL;

    for (size_t i = 0; i < SOURCE_COUNT && !code; i++)
        code = sources[i]->find(jit->states[i], address, caller);
    return code;
}

static void look_for_late_names(struct jit *jit, guint most)
{
    jit_mark(jit);
    for (guint left = MIN(jit->awaited.length, most); left > 0; left--) {
        struct late_name *name = g_queue_pop_head(&jit->awaited);
        const struct jit_code *code = find(jit, name->address, 0);

        name->awaited = !code && jit->now < name->deadline;
        if (code) {
            name->code = code;
            g_hash_table_remove(jit->late_names, (void *)name->address);
        } else if (name->awaited) {
            g_queue_push_tail(&jit->awaited, name);
        }
    }
}

void jit_give_up(struct jit *jit)
{
    if (!jit->awaited.length)
        return;

    jit->regions.read_at = 0;
    search(jit, true);
    for (GList *link = jit->awaited.head; link; link = link->next)
        ((struct late_name *)link->data)->deadline = 0;
    look_for_late_names(jit, G_MAXUINT);
}

void jit_tick(struct jit *jit, int64_t now, bool any_ran)
{
    bool suspects = jit->present || jit->regions.any_generated || jit->regions.wanted;
    int64_t interval = jit->awaited.length ? LATE_SEARCH_INTERVAL
                       : suspects          ? SEARCH_INTERVAL
                                           : IDLE_SEARCH_INTERVAL;

    jit->now = now;
    jit->has_run |= any_ran;
    if ((!jit->has_run && !jit->awaited.length) || now < jit->searched_at + interval)
        return;
    jit->has_run = false;
    search(jit, false);
    if (jit->awaited.length)
        look_for_late_names(jit, LATE_NAMES_PER_SEARCH);
}

/* Generated code is most often entered from a call that has not been seen before. Executable memory alone
 * proves little: ctypes makes some. */
bool jit_wants_pc(struct jit *jit, uint64_t call)
{
    guint seen = GPOINTER_TO_UINT(g_hash_table_lookup(jit->calls, (void *)call));

    if (seen == PROBES_PER_CALL || (seen && !jit->regions.any_generated))
        return false;
    if (g_hash_table_size(jit->calls) == MAX_CALLS)
        g_hash_table_remove_all(jit->calls);
    g_hash_table_insert(jit->calls, (void *)call, GUINT_TO_POINTER(seen + 1));
    if (!seen) {
        jit->regions.wanted |= jit->regions.read_at < jit->now && !jit->patient;
        search(jit, false);
    }
    return jit->present || jit->regions.any_generated;
}

bool jit_wants_glance(struct jit *jit)
{
    return jit->calm_stops++ < EAGER_GLANCES || jit->calm_stops % STOPS_PER_GLANCE == 0 ||
           jit->regions.any_generated;
}

static bool is_in_trampoline(const struct jit *jit, uint64_t pc)
{
    uint8_t code[2 * ARCH_TRAMPOLINE_REACH] = {0};
    size_t before = MIN(ARCH_TRAMPOLINE_REACH, pc % ARCH_PAGE_SIZE);

    if (!memory_read(jit->process, pc - ARCH_TRAMPOLINE_REACH, code, sizeof code))
        memory_read(jit->process, pc - before, code + ARCH_TRAMPOLINE_REACH - before,
                    before + ARCH_TRAMPOLINE_REACH);
    return arch_rule_in_trampoline(code, &(struct unwind_rule){0});
}

void jit_notice_pc(struct jit *jit, uint64_t pc)
{
    enum region_kind kind = regions_find(&jit->regions, pc);

    jit->regions.wanted |= kind == REGION_UNKNOWN;
    if (jit->present)
        return;
    if (kind == REGION_UNKNOWN) {
        jit->calm_stops = 0;
        search(jit, false);
        kind = regions_find(&jit->regions, pc);
    }
    if (kind == REGION_GENERATED && !is_in_trampoline(jit, pc)) {
        jit->present = true;
        search(jit, false);
    }
}

static void give_hint(void *self, const struct native_frame *frame, const struct snapshot *stack,
                      struct unwind_hint *hint)
{
    const struct jit *jit = self;

    for (size_t i = 0; i < SOURCE_COUNT && !sources[i]->hint(jit->states[i], frame, stack, hint); i++)
        continue;
}

struct unwind_helper jit_unwind_helper(struct jit *jit)
{
    return (struct unwind_helper){give_hint, jit};
}

/* An address that was awaited in vain is not awaited again. */
static struct late_name *await_name(struct jit *jit, uint64_t address)
{
    struct late_name *name = g_hash_table_lookup(jit->late_names, (void *)address);

    if (name || jit->patient)
        return name && name->awaited ? name : NULL;
    name = jit_store_new_late_name(jit->store);
    if (!name)
        return NULL;
    name->awaited = jit->regions.wanted = true;
    name->address = address;
    name->deadline = jit->now + LATE_PATIENCE;
    g_hash_table_insert(jit->late_names, (void *)address, name);
    g_queue_push_tail(&jit->awaited, name);
    return name;
}

static struct jit_frame describe(struct jit *jit, const struct native_frame *frame, uint64_t caller)
{
    static const struct jit_code trampoline = {.role = JIT_TRAMPOLINE};

    if (frame->site)
        return (struct jit_frame){0};
    if (frame->found_by == FOUND_BY_TRAMPOLINE)
        return (struct jit_frame){&trampoline, NULL};

    const struct jit_code *code = find(jit, native_frame_address(frame), caller);
    jit->present = true;
    jit->has_traces |= code && code->role == JIT_TRACE;
    return code ? (struct jit_frame){code, NULL}
                : (struct jit_frame){&jit_unknown_code, await_name(jit, native_frame_address(frame))};
}

void jit_describe(struct jit *jit, const GArray *native, GArray *frames)
{
    const struct native_frame *found = (const void *)native->data;

    g_array_set_size(frames, native->len);
    for (guint i = 0; i < native->len; i++)
        g_array_index(frames, struct jit_frame, i) =
            describe(jit, &found[i], i + 1 < native->len ? found[i + 1].pc : 0);
}
