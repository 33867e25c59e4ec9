#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jit/source.h"
#include "support/run.h"

static struct jit_options options;
static struct runtime runtime;
static struct jit_store *store;
static void *dumps;

static void close_source(void)
{
    if (!dumps)
        return;
    jitdump_source.close(g_steal_pointer(&dumps));
    jit_store_free(store);
    process_close((struct process *)runtime.process);
}

TestSuite(jitdump, .fini = close_source);

static bool open_source(int pid)
{
    struct regions regions = {.process = runtime.process = process_open(pid, NULL)};

    regions_refresh(&regions, 0);
    store = jit_store_new(&options, NULL);
    dumps = jitdump_source.open(&runtime, store);

    bool used = jitdump_source.search(dumps, &regions);
    regions_clear(&regions);
    return used;
}

static const struct place *place_at(uint64_t address)
{
    static const struct place nowhere = {.name = ""};
    const struct jit_code *code = jitdump_source.find(dumps, address, 0);

    return code ? code->places : &nowhere;
}

static struct cfi_row row_at(uint64_t address)
{
    struct unwind_hint hint = {0};

    jitdump_source.hint(dumps, &(struct native_frame){.pc = address, .interrupted = true}, NULL, &hint);

    return hint.cfi ? cfi_find_row(hint.cfi, address) : (struct cfi_row){.kind = ROW_NONE};
}

/* Its own perf map is the oracle for the names, and the script for the lines. */
Test(jitdump, reads_what_node_writes)
{
    const char *script = keep(g_canonicalize_filename("tests/targets/hot.js", NULL));
    struct child *node = start_ready(WORDS("env", "-C", scratch(""), "node", "--single-threaded",
                                           "--perf-prof", "--perf-basic-prof", "--perf-prof-unwinding-info",
                                           "--interpreted-frames-native-stack", script));
    const char *map = format("/tmp/perf-%d.map", node->pid);
    const char *text = read_file(map), *line = g_strrstr(text, "*hotLoop");
    unsigned in_loop = 0, with_rule = 0;
    char *rest;

    cr_assert(line && open_source(node->pid));
    while (line > text && line[-1] != '\n')
        line--;

    uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);
    const char *name = keep(g_strndup(rest + 1, strcspn(rest + 1, "\n")));
    for (uint64_t address = start; address < start + size; address++) {
        cr_assert_str_eq(place_at(address)->name, name);
        cr_assert_leq(place_at(address)->line, 9);
        in_loop += place_at(address)->line == 7 && g_str_has_suffix(place_at(address)->path, "hot.js");
        with_rule += row_at(address).rule.cfa_register == ARCH_FP;
    }
    cr_expect_neq(place_at(start + 0x3f)->line, 0, "the lines are still shifted by V8's bias");
    cr_expect(in_loop && with_rule, "%u %u", in_loop, with_rule);
}

/* The file is buffered, so the script makes enough functions to push the early ones out. */
Test(jitdump, reads_what_cpython_writes)
{
    const char *script = "import sys, time\n"
                         "for i in range(500): exec('def f%d(): pass\\nf%d()' % (i, i))\n"
                         "print('ready', flush=True)\n"
                         "time.sleep(600)";
    struct child *target = start_ready(WORDS(python("3.14"), "-X", "perf_jit", "-c", script));
    unsigned found = 0;

    cr_expect(!open_source(target->pid), "trampolines are no JIT");

    g_autoptr(Maps) maps = maps_read(runtime.process);
    for (const struct mapping *mapping = maps->mappings; mapping < maps->mappings + maps->count; mapping++)
        for (uint64_t at = mapping->start; mapping->executable && !*mapping->path && at < mapping->end; at++)
            if (g_str_equal(place_at(at)->name, "py::f7:<string>")) {
                found++;
                cr_expect_eq(jitdump_source.find(dumps, at, 0)->role, JIT_TRAMPOLINE);
                cr_expect_eq(row_at(at).kind, ROW_PLAIN);
            }
    cr_expect_geq(found, 8);
}

static void put(GByteArray *out, uint64_t value, size_t size)
{
    g_byte_array_append(out, (const uint8_t *)&value, size);
}

static void put_record(GByteArray *out, int kind, const uint64_t *words, size_t count, const char *text,
                       size_t rest)
{
    size_t text_size = text ? strlen(text) + 1 : 0;

    put(out, kind, 4);
    put(out, 16 + 8 * count + text_size + rest, 4);
    put(out, 0, 8);
    g_byte_array_append(out, (const uint8_t *)words, 8 * count);
    g_byte_array_append(out, (const uint8_t *)text, text_size);
    while (rest--)
        put(out, 0x90, 1);
}

static GByteArray *empty_dump(void)
{
    return g_byte_array_append(g_byte_array_new(), (const uint8_t *)(uint32_t[10]){0x4a695444, 1, 40, 62},
                               40);
}

static GByteArray *sample_dump(size_t big_code)
{
    GByteArray *out = empty_dump();

    put_record(out, 0, (uint64_t[]){0, 0, 0x900000, big_code, 0}, 5, "big", big_code);
    put_record(out, 2, (uint64_t[]){0x1000, 1, 0x1010, 12}, 4, "a.lua", 0);
    put_record(out, 4, (uint64_t[]){8, 0, 8, 4}, 4, NULL, 0);
    put_record(out, 0, (uint64_t[]){0, 0, 0x1000, 0x40, 1}, 5, "mover", 0x40);
    put_record(out, 99, NULL, 0, "of a later version", 0);
    put_record(out, 1, (uint64_t[]){0, 0, 0x1000, 0x5000, 0x40, 1}, 6, NULL, 0);
    return out;
}

static int map_dump(const char *directory, int pid)
{
    g_mkdir_with_parents(scratch(directory), 0700);

    int fd = open(scratch(format("%s/jit-%d.dump", directory, pid)), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    cr_assert_neq(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0), MAP_FAILED);
    return fd;
}

static int open_own_dump(const char *directory)
{
    int fd = map_dump(directory, getpid());

    open_source(getpid());
    return fd;
}

static void append(int fd, const uint8_t *bytes, size_t size)
{
    cr_assert_eq(write(fd, bytes, size), (ssize_t)size);
    jitdump_source.mark(dumps);
}

Test(jitdump, follows_a_move_once_its_record_is_whole)
{
    g_autoptr(GByteArray) dump = sample_dump(3 << 20);
    int fd = open_own_dump(".");

    append(fd, dump->data, dump->len - 1);
    cr_expect_str_eq(place_at(0x900000 + (2 << 20))->name, "big");
    cr_expect_str_eq(place_at(0x1020)->name, "mover");
    cr_expect_str_eq(place_at(0x5020)->name, "");
    append(fd, dump->data + dump->len - 1, 1);
    cr_expect_str_eq(place_at(0x1020)->name, "");
    cr_expect_str_eq(place_at(0x5020)->name, "mover");
    cr_expect_str_eq(place_at(0x5020)->path, "a.lua");
    cr_expect_eq(place_at(0x5010)->line, 12);
    cr_expect_eq(place_at(0x500f)->line, 0);
    cr_expect_eq(store->complaints->len, 0);
}

Test(jitdump, takes_the_bias_off_the_lines_of_llvm)
{
    g_autoptr(GByteArray) dump = empty_dump();

    put_record(dump, 2, (uint64_t[]){0x1000, 1, 0x1010 + 0x40, 12}, 4, "a.jl", 0);
    put_record(dump, 0, (uint64_t[]){0, 0, 0x1000, 0x80, 0}, 5, "kernel", 0x80);
    append(open_own_dump(".debug/jit/llvm-IR-jit-20250101-5e1f0c"), dump->data, dump->len);
    cr_expect_eq(place_at(0x1010)->line, 12);
    cr_expect_eq(place_at(0x100f)->line, 0);
}

/* With an inherited dump on either side of it in the maps. */
Test(jitdump, prefers_its_own_dump_to_an_inherited_one)
{
    g_autoptr(GByteArray) inherited = empty_dump(), own = empty_dump();
    int fds[] = {map_dump("a", getppid()), map_dump("b", getpid()), map_dump("c", getppid())};

    open_source(getpid());
    put_record(inherited, 0, (uint64_t[]){0, 0, 0x1000, 0x40, 0}, 5, "before the fork", 0x40);
    put_record(inherited, 0, (uint64_t[]){0, 0, 0x2000, 0x40, 1}, 5, "the parent's", 0x40);
    put_record(own, 0, (uint64_t[]){0, 0, 0x2000, 0x40, 1}, 5, "the child's", 0x40);
    append(fds[0], inherited->data, inherited->len);
    append(fds[1], own->data, own->len);
    append(fds[2], inherited->data, inherited->len);
    cr_expect_str_eq(place_at(0x1020)->name, "before the fork");
    cr_expect_str_eq(place_at(0x2020)->name, "the child's");
}

Test(jitdump, survives_damage)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int fd = open_own_dump("."), named = 0;

    for (int round = 0; round < 2000; round++) {
        g_autoptr(GByteArray) dump = sample_dump(16);

        for (int i = 0; i <= round % 8; i++)
            dump->data[g_rand_int_range(random, 0, (int)dump->len)] = g_rand_int(random);
        lseek(fd, 0, SEEK_SET);
        append(fd, dump->data, dump->len);
        named += g_str_equal(place_at(0x5020)->name, "mover");
        row_at(0x5020);
    }
    cr_expect(named > 100 && named < 1900, "%d", named);
    expect_contains(store->complaints->pdata[0], "is damaged");
}
