/* What a JIT says of its code. The fuzzer stands in for the JIT's process. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "fuzz/fuzz.h"
#include "jit/source.h"
#include "native/line_table.h"

enum {
    SEEDED_CODE = 0x1000, /* where the seeds have theirs */
    PROBES = 16,
    PROBE_STEP = 0x18,
    STACK = 0x7000000,
};

struct entry {
    uint64_t next, previous;
    const void *image;
    uint64_t size;
};

struct {
    uint32_t version, action;
    const struct entry *relevant, *first;
    /* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the interface's name */
} __jit_debug_descriptor = {.version = 1};

struct session {
    const struct jit_source *source;
    struct jit_store *store;
    void *self;
};

static const struct runtime *own_runtime(void)
{
    static struct runtime runtime;

    if (!runtime.process)
        runtime.process = process_open(getpid(), NULL);
    return &runtime;
}

static struct session session_open(const struct jit_source *source, const struct jit_options *options,
                                   struct mapping mapping)
{
    struct session session = {source, jit_store_new(options, NULL), NULL};
    struct maps maps = {.mappings = &mapping, .count = 1};

    session.self = source->open(own_runtime(), session.store);
    /* Awaited, so in this thread: LeakSanitizer can take GLib's block for a pool's thread for lost. */
    source->search(session.self, &(struct regions){.maps = &maps, .any_generated = true, .is_awaited = true});
    source->mark(session.self);
    return session;
}

static void session_close(struct session *session)
{
    session->source->close(session->self);
    jit_store_free(session->store);
}

static void step(struct cfi *cfi, uint64_t pc)
{
    static uint64_t words[64] = {STACK + 0x40, SEEDED_CODE, STACK + 0x80, SEEDED_CODE};
    struct snapshot stack = {.start = STACK, .size = sizeof words, .bytes = (uint8_t *)words};
    struct cfi_row row = cfi_find_row(cfi, pc);
    struct register_set set = {0};

    for (unsigned i = 0; i < ARCH_REGISTER_COUNT; i++)
        register_put(&set, i, i == ARCH_PC ? pc : STACK + 0x10);
    cfi_function_start(cfi, pc);
    if (row.kind == ROW_PLAIN)
        cfi_apply_rule(&row.rule, &stack, &set);
    else if (row.kind == ROW_SLOW)
        cfi_apply_slowly(&row, pc, 0, &stack, &set);
}

static void probe(const struct session *session, uint64_t address)
{
    struct unwind_hint hint = {0};

    session->source->find(session->self, address, 0);
    session->source->hint(session->self, &(struct native_frame){.pc = address, .interrupted = true}, NULL,
                          &hint);
    if (hint.cfi)
        step(hint.cfi, address);
}

static void probe_all(const struct session *session)
{
    probe(session, 0);
    probe(session, UINT64_MAX);
    for (uint64_t i = 0; i < PROBES; i++)
        probe(session, SEEDED_CODE + i * PROBE_STEP);
}

/* The second half is appended after the first has been read. */
static void follow(const struct jit_source *source, struct cursor input)
{
    const char *path = scratch_file(cursor_over(input.next, cursor_left(&input) / 2));
    struct jit_options options = {.perf_map = (char *)path};
    CLEANUP(session_close)
    struct session session = session_open(source, &options, (struct mapping){.path = path});

    probe(&session, SEEDED_CODE);
    scratch_file(input);
    source->mark(session.self);
    probe_all(&session);
}

void fuzz_perf_map(struct cursor input)
{
    follow(&perf_map_source, input);
}

void fuzz_jitdump(struct cursor input)
{
    follow(&jitdump_source, input);
}

static struct mapping own_code(void)
{
    static struct maps *maps;

    if (!maps)
        maps = maps_read(own_runtime()->process);
    return *maps_find(maps, (uint64_t)own_code);
}

/* An object is read as a JIT registers it, and then for its unwind table as a library is. */
void fuzz_jit_objects(struct cursor input)
{
    static const struct jit_options options;
    static struct entry entry;

    entry = (struct entry){.image = input.next, .size = cursor_left(&input)};
    __jit_debug_descriptor.first = &entry;

    CLEANUP(session_close) struct session session = session_open(&gdb_source, &options, own_code());
    probe_all(&session);

    g_autofree char *copy = g_memdup2(entry.image, entry.size);
    Elf *elf = elf_memory(copy, entry.size);
    struct cfi *cfi = cfi_of_elf(elf);
    for (uint64_t i = 0; i < PROBES; i++)
        step(cfi, SEEDED_CODE + i * PROBE_STEP);
    cfi_free(cfi);
    elf_end(elf);
}

/* A .debug_line, which serves as the sections of strings too. */
void fuzz_dwarf_lines(struct cursor input)
{
    struct line_table *table = line_table_new(&(struct line_sections){input, input, input}, 0, "/src");
    uint64_t file;
    int line;

    for (uint64_t i = 0; i < PROBES; i++) {
        line_table_path(table, i);
        if (line_table_find(table, SEEDED_CODE + i * PROBE_STEP, &file, &line))
            line_table_path(table, file);
    }
    line_table_free(table);
}
