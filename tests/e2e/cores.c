/* A core reads as the process did. */
#include <elf.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/dumps.h"

#define VALUES "tests/targets/values.py"

/* Thread stacks and malloc's arenas would make a core large. */
static struct child *start_small(const char *interpreter, const char *script, const char *argument)
{
    return start_ready(
        WORDS("env", "MALLOC_ARENA_MAX=1", "prlimit", "--stack=524288", interpreter, script, argument));
}

static json_t *python_frames(const json_t *thread)
{
    json_t *frames = json_array(), *frame;
    size_t i;

    json_array_foreach(at(thread, "frames"), i, frame) if (!strcmp(text_at(frame, "kind"), "python"))
        json_array_append(frames, frame);
    return keep(frames);
}

static void shows_the_same_deadlock(const char *interpreter)
{
    struct child *target = start_small(interpreter, "tests/targets/deadlocks.py", "rlocks");

    dump_until(target, "rlock", WORDS("threads", "a", "waits_for", "kind"));

    const json_t *live = dump_until(target, "rlock", WORDS("threads", "b", "waits_for", "kind"));
    const char *core = gcore(target);
    finish(target);

    const json_t *dead = dump_json("--core", core);
    cr_expect_eq(json_array_size(at(dead, "deadlocks")), 1);
    cr_expect_eq(json_array_size(at(dead, "threads")), 23);
    cr_expect_str_eq(json_shown(at(dead, "core")), "{\"truncated\": false, \"signal\": null}");
    for (const char *const *name = WORDS("a", "b"); *name; name++) {
        cr_expect_str_eq(json_shown(python_frames(at(dead, "threads", *name))),
                         json_shown(at(live, "threads", *name, "frames")));
        cr_expect(
            json_equal(at(dead, "threads", *name, "waits_for"), at(live, "threads", *name, "waits_for")));
        cr_expect_str_eq(text_at(json_array_get(at(dead, "threads", *name, "frames"), 0), "kind"), "native");
        cr_expect_null(at(dead, "threads", *name, "frames", "[unwind failed]"));
    }
}

/* clang-format off */
ON_PYTHON(cores, shows_the_same_deadlock, 2_7, "2.7")
ON_PYTHON(cores, shows_the_same_deadlock, 3_8, "3.8")
ON_PYTHON(cores, shows_the_same_deadlock, system, "system")
ON_PYTHON(cores, shows_the_same_deadlock, 3_12, "3.12")
ON_PYTHON(cores, shows_the_same_deadlock, 3_15, "3.15")
/* clang-format on */

Test(cores, has_the_same_tasks)
{
    struct child *target = start_small(python("3.14"), "tests/targets/tasks.py", "plain");
    const json_t *live = at(dump_process(target), "tasks");

    cr_expect_gt(json_array_size(live), 60);
    cr_expect(json_equal(at(dump_json("--core", gcore(target)), "tasks"), live));
}

/* The kernel's own core where it writes one into the working directory; elsewhere gdb's, of the same crash.
 */
static const char *crash(const char *interpreter, const char *target, const char *how)
{
    const char *pattern = read_file("/proc/sys/kernel/core_pattern");
    const char *script = keep(g_canonicalize_filename(target, NULL)), *directory = scratch(how);
    struct rlimit limit;

    cr_assert(getrlimit(RLIMIT_CORE, &limit) == 0 && mkdir(directory, 0700) == 0);
    interpreter = keep(g_canonicalize_filename(interpreter, NULL));
    if (!strpbrk(pattern, "|/@") && *pattern != '\n' && limit.rlim_max == RLIM_INFINITY)
        cr_assert_eq(
            run(WORDS("env", "-C", directory, "prlimit", "--core=unlimited", interpreter, script, how))
                .status,
            128 + SIGSEGV);
    else
        run(WORDS("env", "-C", directory, "gdb", "-nx", "-batch", "-readnever", "-iex",
                  "set debuginfod enabled off", "-ex", "run", "-ex", "gcore", "--args", interpreter, script,
                  how));

    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    const char *name = g_dir_read_name(listing);
    cr_assert(name, "the crash left no core");
    return format("%s/%s", directory, name);
}

static void of_a_crash_has_the_signal_and_the_values(const char *interpreter)
{
    const char *core = crash(interpreter, VALUES, "crash");
    const json_t *process = dump_json("-l", "--core", core), *thread = at(process, "threads", "MainThread");

    cr_expect_str_eq(text_at(process, "core", "signal", "name"), "SIGSEGV");
    cr_expect_str_eq(text_at(process, "core", "signal", "address"), "0x8");
    cr_expect_str_eq(text_at(thread, "frames", "as_repr", "locals", "nested", "value"),
                     "[1, (2, {'three': 3.0}), []]");
    cr_expect_not_null(at(thread, "frames", "ffi_call"), "%s", json_shown(thread));
    expect_contains(pyframetop("dump", "--core", core).out,
                    "\nEnded by SIGSEGV (Segmentation fault) in thread ");
}

/* clang-format off */
ON_PYTHON(cores, of_a_crash_has_the_signal_and_the_values, 3_6, "3.6")
ON_PYTHON(cores, of_a_crash_has_the_signal_and_the_values, 3_10, "3.10")
ON_PYTHON(cores, of_a_crash_has_the_signal_and_the_values, 3_13, "3.13")
ON_PYTHON(cores, of_a_crash_has_the_signal_and_the_values, 3_14t, "3.14t")
/* clang-format on */

Test(cores, of_a_stack_overflow_has_its_native_frames)
{
    for (const char *const *where = WORDS("main", "thread"); *where; where++) {
        const char *core = crash(python("3.10"), "tests/targets/overflow.py", *where);
        const json_t *frames = at(dump_json("--core", core), "threads", "deep", "frames");

        cr_expect_not_null(at(frames, "descend"), "%s", *where);
        cr_expect_not_null(at(frames, "map_next"), "%s", *where);
        cr_expect_gt(json_array_size(frames), 1000, "%s", *where);
    }
}

static void expect_refusal(struct outcome outcome, const char *cause)
{
    cr_expect_eq(outcome.status, 2);
    expect_contains(outcome.err, cause);
}

static uint64_t notes_at(int fd, uint64_t *size)
{
    Elf64_Phdr first;

    cr_assert(pread(fd, &first, sizeof first, sizeof(Elf64_Ehdr)) == sizeof first && first.p_type == PT_NOTE);
    *size = first.p_filesz;
    return first.p_offset;
}

Test(cores, that_is_cut_short_gives_what_it_can)
{
    const char *core = crash(python("3.13"), VALUES, "crash");
    int fd = open(core, O_RDWR);
    uint64_t size = lseek(fd, 0, SEEK_END), notes_size, notes = notes_at(fd, &notes_size);

    /* The end of a kernel's core is the main thread's stack; that of gdb's is its notes. */
    cr_assert_eq(ftruncate(fd, notes < size / 2 ? size - 65536 : notes + notes_size - 1), 0);
    if (notes < size / 2) {
        const json_t *process = dump_json("--core", core);

        cr_expect(json_is_true(at(process, "core", "truncated")));
        cr_expect_not_null(at(process, "threads", "MainThread", "frames", "bounded"));
        expect_contains(pyframetop("dump", "--core", core).out, "The core is truncated");
    }
    cr_assert_eq(ftruncate(fd, size / 4), 0);
    expect_refusal(pyframetop("dump", "--core", core), notes < size / 2 ? "truncated" : "cut short");
    cr_assert_eq(ftruncate(fd, 200), 0);
    expect_refusal(pyframetop("dump", "--core", core), "cut short");
    close(fd);
}

Test(cores, from_elsewhere_needs_the_same_build)
{
    const char *program = keep(realpath(python("system"), NULL)), *moved = scratch("python3"),
               *root = scratch("root");

    cr_assert_eq(run(WORDS("cp", program, moved)).status, 0);

    const char *core = crash(moved, VALUES, "crash");
    cr_assert_eq(run(WORDS("install", "-D", moved, format("%s%s", root, moved))).status, 0);
    cr_assert_eq(unlink(moved), 0);
    expect_refusal(pyframetop("dump", "--core", core), "with --exe");
    expect_refusal(pyframetop("dump", "--core", core, "--exe", python("debug")), "its build id is");
    expect_contains(pyframetop("dump", "--core", core, "--exe", program).out, "    bounded (");

    const char *text = pyframetop("dump", "--core", core, "--sysroot", root).out;
    expect_contains(text, "    bounded (");
    expect_contains(text, "Native frames may be missing");
    expect_refusal(pyframetop("dump", "--core", program), "is not a core file");
    expect_refusal(pyframetop("dump", "--core", core, "-p", "1"), "Leave out -p");
}

/* Seeded. Each round spoils the headers, the notes and the memory some more. */
Test(cores, that_is_damaged_is_read_or_refused)
{
    const char *core = gcore(start_small(python("system"), "tests/targets/tasks.py", "plain"));
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    int fd = open(core, O_RDWR);
    uint64_t size = lseek(fd, 0, SEEK_END), notes_size, notes = notes_at(fd, &notes_size);

    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 300; i++) {
            uint64_t place = i == 0  ? g_rand_int(random) % 4096
                             : i < 4 ? notes + g_rand_int(random) % notes_size
                                     : g_rand_int(random) % size;

            cr_assert_eq(pwrite(fd, &(uint8_t){g_rand_int(random)}, 1, (off_t)place), 1);
        }

        struct outcome outcome =
            pyframetop("dump", "-l", round % 2 ? "--json" : "--no-grouping", "--core", core);
        cr_assert(outcome.status == 0 || outcome.status == 2, "%d: %s", outcome.status, outcome.err);
    }
    close(fd);
}
