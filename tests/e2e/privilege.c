/* We are root, and the target is not. inotify tells which files we open: none in a directory that is closed
 * to the target, and, to show that it does name them, all that we may once the directory is opened. */
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/dumps.h"
#include "support/native.h"

#define SOURCES "linked.py relative.py source.py "

static int watcher;
static char perf_map[64];

static void make_closed_directory(void)
{
    need_root();
    cr_assert(chmod(scratch(""), 0755) == 0 && chown(scratch(""), 12345, 12345) == 0);
    cr_assert_eq(mkdir(scratch("closed"), 0700), 0);
    umask(022);
    for (const char *const *name = WORDS("source.py", "linked.py", "relative.py", "map", "jitdump"); *name;
         name++)
        write_file(scratch(format("closed/%s", *name)), "SECRET\n");
}

static void remove_perf_map(void)
{
    unlink(perf_map);
}

TestSuite(privilege, .init = make_closed_directory, .fini = remove_perf_map);

static void watch(const char *path)
{
    watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    cr_assert_geq(inotify_add_watch(watcher, path, IN_OPEN), 0);
}

static gboolean append_name(void *name, G_GNUC_UNUSED void *value, void *list)
{
    g_string_append_printf(list, "%s ", (char *)name);
    return FALSE;
}

/* The names that were opened since the last call, in order, each followed by a space. */
static const char *opened(void)
{
    g_autoptr(GTree) names = g_tree_new((GCompareFunc)strcmp);
    GString *list = g_string_new(NULL);
    char events[4096] __attribute__((aligned(8)));

    for (ssize_t size; (size = read(watcher, events, sizeof events)) > 0;)
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;

            if (!(event->mask & IN_ISDIR))
                g_tree_insert(names, format("%s", event->len ? event->name : "itself"), NULL);
            at += sizeof *event + event->len;
        }
    g_tree_foreach(names, append_name, list);
    return keep(g_string_free(list, FALSE));
}

static void open_directory(void)
{
    cr_assert_eq(chmod(scratch("closed"), 0755), 0);
}

/* One has a link to its debug file, and two have the name of their supplement. */
static void build_libraries(void)
{
    const char *linked = build_lingering_shapes(), *debug_file = scratch("shapes.debug");

    must_run(WORDS("cp", linked, scratch("libone.so")));
    must_run(WORDS("cp", linked, scratch("libtwo.so")));
    must_run(WORDS("dwz", "-m", scratch("closed/supplement"), scratch("libone.so"), scratch("libtwo.so")));
    must_run(WORDS("objcopy", "--only-keep-debug", linked, scratch("closed/debug")));
    cr_assert(chmod(scratch("closed/supplement"), 0644) == 0 && symlink("closed/debug", debug_file) == 0);
    must_run(WORDS("objcopy", "--strip-all", "--add-gnu-debuglink", debug_file, linked));
}

static struct child *start_schemer(void)
{
    struct child *target = start_ready(WORDS("env", "MALLOC_ARENA_MAX=1", "prlimit", "--stack=524288",
                                             python("system"), "tests/targets/schemer.py", scratch("")));

    g_snprintf(perf_map, sizeof perf_map, "/tmp/perf-%d.map", target->pid);
    must_run(WORDS("sh", "-c",
                   format("until [ $(cat /proc/%d/task/*/syscall | grep -c '^%d ') = $(ls \"$0\"/lib*.so | "
                          "wc -l) ]; do sleep 0.01; done",
                          target->pid, SYS_clock_nanosleep),
                   scratch("")));
    watch(scratch("closed"));
    return target;
}

static void run_every_command(const struct child *target)
{
    const char *pid = target->pid_text;

    cr_expect_eq(pyframetop("record", "-nip", pid, "-d", "0.2", "-o", scratch("page.html")).status, 0);
    cr_expect_eq(pyframetop("top", "-np", pid, "-d", "0.1").status, 0);
    cr_expect_eq(pyframetop("dump", "-nlp", pid).status, 0);
}

Test(privilege, files_that_a_process_names)
{
    build_libraries();

    const struct child *target = start_schemer();
    run_every_command(target);
    cr_expect_str_eq(opened(), "");
    open_directory();
    run_every_command(target);
    /* A link to a perf map or a jitdump is refused wherever it leads. */
    cr_expect_str_eq(opened(), "debug " SOURCES "supplement ");
}

Test(privilege, files_that_a_core_names)
{
    build_libraries();

    const char *core = gcore(start_schemer());
    opened();
    expect_contains(pyframetop("dump", "-n", "--core", core).out, "source.py");
    cr_expect_str_eq(opened(), "");
    pyframetop("dump", "-n", "--core", core, "--sysroot", "/");
    cr_expect_str_eq(opened(), "debug linked.py source.py supplement ");

    /* Its owner could have made it claim any user. */
    cr_assert(chown(scratch("closed"), 12345, 0) == 0 && chown(core, 23456, 0) == 0);
    expect_contains(pyframetop("dump", "-n", "--core", core).out, "source.py");
    cr_expect_str_eq(opened(), "");
}

/* The layout of a debug build comes from its DWARF. */
Test(privilege, the_supplement_that_an_interpreter_names)
{
    const char *program = scratch("python3");

    cr_assert(g_file_set_contents(scratch("link"), format("%s%cid", scratch("closed/map"), 0),
                                  (gssize)strlen(scratch("closed/map")) + 3, NULL));
    must_run(WORDS("objcopy", "--add-section", format(".gnu_debugaltlink=%s", scratch("link")),
                   python("debug"), program));

    const struct child *target =
        start_ready(WORDS(program, "-Suc", "import os; os.setuid(12345); print(); input()"));
    watch(scratch("closed"));
    cr_expect(dump_process(target));
    cr_expect_str_eq(opened(), "");
    open_directory();
    cr_expect(dump_process(target));
    cr_expect_str_eq(opened(), "map ");
    cr_assert(unlink(scratch("closed/map")) == 0 && mkfifo(scratch("closed/map"), 0644) == 0);
    cr_expect(dump_process(target), "a FIFO does not hold us");
}

/* As in a container: without these capabilities, a library can only be found by its path. */
Test(privilege, a_link_in_place_of_a_library)
{
    const char *library = build_lingering_shapes();

    cr_assert_eq(link(library, scratch("closed/library")), 0);

    const struct child *target = start_schemer();
    const char *const *dump = WORDS("setpriv", "--bounding-set=-sys_admin,-cap_40", built("pyframetop"),
                                    "dump", "-np", target->pid_text);
    watch(library);
    must_run(dump);
    cr_expect_str_eq(opened(), "itself ");
    cr_assert(unlink(library) == 0 && symlink(scratch("closed/library"), library) == 0);
    must_run(dump);
    cr_expect_str_eq(opened(), "");
}
