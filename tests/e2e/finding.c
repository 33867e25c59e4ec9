/* The interpreter is found however a program has come by it. */
#include <unistd.h>

#include "support/dumps.h"
#include "support/hosts.h"
#include "support/profiles.h"

#define SYSTEM python("system")
#define SPINS "spin \\(embedded.py:\\d+\\)"
#define ARCHIVE_NEEDS "-lm", "-lz", "-lexpat"

static const char *archive(const char *kind)
{
    return format("%s/libpython%s%s.a", config_of(SYSTEM, "LIBPL"), config_of(SYSTEM, "LDVERSION"), kind);
}

static struct child *start_plugin(const char *library, const char *home)
{
    return start_ready(
        as_ordinary_user(WORDS(build_plugin_host(), "run", library, home, embedded_code("main"))));
}

Test(finding, uwsgi)
{
    write_file(scratch("app.py"), embedded_code("main"));

    /* It sends what Python prints to its log. */
    struct child *master = start(WORDS("sh", "-c", "exec \"$@\" 2>&1", "sh", "uwsgi", "--plugin", "python3",
                                       "--master", "--lazy-apps", "--enable-threads", "--no-orphans",
                                       "--socket", scratch("socket"), "--wsgi-file", scratch("app.py")));
    while (!g_str_equal(read_line(master), "ready"))
        continue;

    int worker = child_of(master->pid);
    expect_embedded(worker);
    record_until(master->pid, SPINS, NULL);
    kill(master->pid, SIGKILL);
    kill(worker, SIGKILL);
}

/* Python 2's threading needs extension modules, and those need the library's symbols to be global. */
static void a_renamed_library(const char *interpreter)
{
    const char *library = copy_to_scratch(library_of(interpreter), "bin/engine.dat");
    bool is_python_2 = *evaluate(interpreter, "sys.version") == '2';

    cr_assert_eq(symlink(format("%s/lib", home_of(interpreter)), scratch("lib")), 0);
    expect_embedded(
        start_ready(WORDS("env", format("LD_PRELOAD=%s", is_python_2 ? library : ""), build_plugin_host(),
                          "run", library, home_of(interpreter), embedded_code("main")))
            ->pid);
}

/* clang-format off */
ON_PYTHON(finding, a_renamed_library, 2_7, "2.7") ON_PYTHON(finding, a_renamed_library, 3_6, "3.6")
ON_PYTHON(finding, a_renamed_library, 3_9, "3.9") ON_PYTHON(finding, a_renamed_library, 3_14t, "3.14t")
    /* clang-format on */

    Test(finding, a_library_that_is_never_started_is_no_interpreter)
{
    struct child *host = start_ready(WORDS(build_plugin_host(), "load", library_of(SYSTEM)));

    expect_refusal(pyframetop("dump", "-p", host->pid_text), "has loaded Python but is not running it");
}

Test(finding, a_stripped_program_that_exports_nothing)
{
    const char *program = build_launcher("app", "-no-pie", "-s", archive(""), ARCHIVE_NEEDS);
    struct child *target = start_ready(WORDS(program, EMBEDDED));

    cr_assert_null(strstr(must_run(WORDS("nm", "-D", program)), "Py"));
    expect_embedded(target->pid);
    expect_embedded_native(target->pid);
}

/* A stripped copy of a static build, whose exported symbols are not found under their names. */
static struct child *start_without_symbols(const char *interpreter)
{
    const char *program = scratch("bin/app");
    char *bytes;
    size_t size;

    cr_assert_eq(symlink(format("%s/lib", home_of(interpreter)), scratch("lib")), 0);
    must_run(WORDS("install", "-D", "-s", interpreter, program));
    cr_assert(g_file_get_contents(program, &bytes, &size, NULL));
    for (const char *const *name = WORDS("PyInterpreterState_Head", "_PyRuntime", "PyCode_Type",
                                         "PyFrame_Type", "Py_Version", "_PyEval_EvalFrameDefault");
         *name; name++)
        for (char *at = bytes; (at = memmem(at, bytes + size - at, *name, strlen(*name) + 1));)
            at[strlen(*name) - 1] = '_';
    cr_assert(g_file_set_contents_full(program, keep(bytes), (gssize)size, 0, 0755, NULL));
    return start_ready(WORDS("env", format("PYTHONHOME=%s", home_of(interpreter)), program, EMBEDDED));
}

static void without_symbols(const char *interpreter)
{
    struct child *target = start_without_symbols(interpreter);

    expect_embedded(target->pid);
    expect_embedded_native(target->pid);
    cr_expect(
        g_str_has_prefix(evaluate(interpreter, "sys.version"), text_at(dump_process(target), "python")));
}

/* clang-format off */
ON_PYTHON(finding, without_symbols, 3_7, "3.7") ON_PYTHON(finding, without_symbols, 3_8, "3.8")
ON_PYTHON(finding, without_symbols, 3_9, "3.9") ON_PYTHON(finding, without_symbols, 3_10, "3.10")
ON_PYTHON(finding, without_symbols, 3_12, "3.12") ON_PYTHON(finding, without_symbols, 3_13t, "3.13t")
ON_PYTHON(finding, without_symbols, 3_14, "3.14") ON_PYTHON(finding, without_symbols, 3_15, "3.15")
    /* clang-format on */

    Test(finding, an_old_python_without_symbols_is_refused)
{
    expect_refusal(pyframetop("dump", "-p", start_without_symbols(python("3.6"))->pid_text), "-rdynamic");
}

Test(finding, an_old_python_that_has_local_symbols)
{
    const char *interpreter = python("3.6");
    const char *program = scratch("bin/app");

    cr_assert_eq(symlink(format("%s/lib", home_of(interpreter)), scratch("lib")), 0);
    copy_to_scratch(interpreter, "bin/app");
    /* The first of the name's two places is among the exported symbols. */
    must_run(WORDS("sed", "-i", "0,/PyInterpreterState_Head/s//PyInterpreterState_Hea_/", program));
    expect_embedded(
        start_ready(WORDS("env", format("PYTHONHOME=%s", home_of(interpreter)), program, EMBEDDED))->pid);
}

Test(finding, a_program_with_copies_of_the_variables_run_by_the_loader)
{
    const char *program = build_launcher("app", library_of(SYSTEM));

    expect_contains(must_run(WORDS("readelf", "-rW", program)), "R_X86_64_COPY");
    expect_embedded(start_ready(WORDS("/lib64/ld-linux-x86-64.so.2", program, EMBEDDED))->pid);
}

/* The second copy cannot have the address that it was linked for. */
Test(finding, a_library_linked_at_an_address_and_then_deleted)
{
    const char *library = scratch("libfixed.so");

    must_run(WORDS("cc", "-fno-lto", "-shared", "-s", "-o", library, "-Wl,-Ttext-segment=0x20000000",
                   "-Wl,--whole-archive", archive("-pic"), "-Wl,--no-whole-archive", ARCHIVE_NEEDS));

    struct child *in_place = start_plugin(library, home_of(SYSTEM));
    struct child *moved =
        start_ready(as_ordinary_user(WORDS(scratch("host"), "load", copy_to_scratch(library, "libfirst.so"),
                                           "run", library, home_of(SYSTEM), embedded_code("main"))));

    read_ready(moved);
    look_as_ordinary_user();
    expect_embedded(moved->pid);
    cr_assert_eq(unlink(library), 0);
    expect_embedded(moved->pid);
    expect_embedded(in_place->pid);
}

/* As after an upgrade. Root could still open the old file; this user has only the process's memory. */
Test(finding, a_library_replaced_by_another_build)
{
    const char *library = copy_to_scratch(library_of(SYSTEM), "libpython3.so");
    struct child *target = start_plugin(library, home_of(SYSTEM));

    copy_to_scratch(library_of(python("debug")), "libpython3.so");
    expect_embedded(target->pid);
    look_as_ordinary_user();
    expect_embedded(target->pid);
    expect_embedded_native(target->pid);
    expect_contains(look("dump", "--native", "-p", target->pid_text).out, "PyThread_acquire_lock_timed");
}

/* Root is as an ordinary user in this once it lacks these capabilities, and can reach its own interpreters.
 */
Test(finding, tasks_of_an_asyncio_that_is_deleted)
{
    const char *interpreter = python("3.14");
    const char *module = evaluate(interpreter, "__import__('_asyncio').__file__");
    const char *copy = copy_to_scratch(module, strrchr(module, '/') + 1);
    struct child *target =
        start(WORDS("env", format("PYTHONPATH=%s", scratch("")), interpreter, "tests/targets/tasks.py"));
    size_t count = json_object_size(parse_json(read_line(target)));
    const char *const *dump = WORDS("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore",
                                    built("pyframetop"), "dump", "--json", "-p", target->pid_text);

    cr_assert_eq(unlink(copy), 0);
    expect_contains(read_file(format("/proc/%d/maps", target->pid)), ".so (deleted)");
    cr_expect_eq(json_array_size(at(process_in(run(dump + (getuid() ? 2 : 0))), "tasks")), count);
}

Test(finding, a_program_that_is_deleted)
{
    const char *program = build_launcher("app", "-no-pie", "-rdynamic", archive(""), ARCHIVE_NEEDS);
    struct child *target = start_ready(as_ordinary_user(WORDS(program, "-c", embedded_code("main"))));

    cr_assert_eq(unlink(program), 0);
    look_as_ordinary_user();
    expect_embedded(target->pid);
    expect_embedded_native(target->pid);
}

Test(finding, a_library_that_is_also_mapped_as_a_file_and_loaded_unused)
{
    const char *library = library_of(SYSTEM);
    struct child *target = start_ready(WORDS(build_plugin_host(), "map", library, "run", library,
                                             home_of(SYSTEM), embedded_code("main"), "map", library, "load",
                                             copy_to_scratch(library, "libpython.so")));

    read_ready(target);
    expect_embedded(target->pid);
}

static const json_t *dump_all(const struct child *target)
{
    return at(parse_json(output_of(pyframetop("dump", "--json", "-p", target->pid_text))), "processes");
}

static void expect_only_one(const struct child *target)
{
    const json_t *processes = dump_all(target);

    cr_expect_eq(json_array_size(processes), 1);
    cr_expect_eq(json_array_size(at(json_array_get(processes, 0), "warnings")), 0);
    expect_embedded(target->pid);
}

/* Extension modules that are linked with libpython bring one into a static interpreter. */
Test(finding, a_library_that_is_bound_to_the_program_is_no_second_interpreter)
{
    const char *code =
        format("import ctypes; ctypes.CDLL('%s'); %s", library_of(SYSTEM), embedded_code("main"));
    struct child *target = start_ready(WORDS(SYSTEM, "-c", code));

    expect_only_one(target);
}

Test(finding, a_library_whose_every_part_is_executable)
{
    expect_only_one(start_ready(WORDS(build_plugin_host(), "loose", "run", library_of(SYSTEM),
                                      home_of(SYSTEM), embedded_code("main"))));
}

/* It has CPython's banner, a type's shape, and as much data. */
Test(finding, a_program_that_only_looks_like_python)
{
    write_file(scratch("python.c"), "#include <stdio.h>\n"
                                    "void *data[1 << 14] = {(void *)1, data, 0, \"type\"};\n"
                                    "char banner[64];\n"
                                    "int main(void) { sprintf(banner, \"3.8.1 (default) [GCC]\"); "
                                    "puts(banner); fflush(stdout); getchar(); }");
    must_run(WORDS("cc", "-o", scratch("python3"), scratch("python.c")));
    expect_refusal(pyframetop("dump", "-p", start_ready(WORDS(scratch("python3")))->pid_text),
                   "is not running Python");
}

#define OTHER_SPINNER "def other():\n print('ready', flush=True)\n while True: pass\nother()"

static void expect_two_runtimes(const struct child *target, const char *first, const char *second)
{
    const json_t *processes = dump_all(target);

    cr_assert_eq(json_array_size(processes), 2, "%s", json_shown(processes));
    for (size_t i = 0; i < 2; i++) {
        const json_t *process = json_array_get(processes, i);

        cr_expect_eq(number_member(process, "pid"), target->pid);
        cr_expect(g_str_has_prefix(evaluate(i ? second : first, "sys.version"), text_at(process, "python")));
    }
}

static void expect_both_spin(const struct child *target, const char *first, const char *second)
{
    expect_two_runtimes(target, first, second);
    expect_contains(pyframetop("dump", "-p", target->pid_text).out, "other (<string>:");
    record_until(target->pid, SPINS "$", NULL);
    record_until(target->pid, "^<module> \\(<string>:4\\);other \\(<string>:3\\)$", NULL);
}

Test(finding, two_versions_side_by_side)
{
    const char *first = python("3.8"), *second = python("3.14");
    struct child *target =
        start_ready(WORDS(build_plugin_host(), "run", library_of(first), home_of(first),
                          embedded_code("spin"), "run", library_of(second), home_of(second), OTHER_SPINNER));

    read_ready(target);
    expect_both_spin(target, first, second);
}

Test(finding, one_library_loaded_twice)
{
    const char *library = library_of(SYSTEM), *home = home_of(SYSTEM);
    struct child *target = start_ready(WORDS(build_plugin_host(), "run", library, home, embedded_code("spin"),
                                             "apart", library, home, OTHER_SPINNER));

    read_ready(target);
    expect_both_spin(target, SYSTEM, SYSTEM);
}

static void expect_one_stack(const char *host, const char *guest)
{
    const char *whole = "^<module> \\(guest.py:\\d+\\);call_guest \\(guest.py:\\d+\\);%s<module> "
                        "\\(<string>:1\\);%s" SPINS "%s$";
    struct child *target = start_target(host, "guest.py", library_of(guest), home_of(guest));
    g_autoptr(GString) pattern = g_string_new(whole);

    expect_two_runtimes(target, host, guest);
    g_string_replace(pattern, "%s", "", 0);
    expect_share(record_until(target->pid, SPINS, "--idle"), pattern->str, 100);
    g_string_replace(g_string_assign(pattern, whole), "%s", ".*", 0);
    expect_share(record_until(target->pid, SPINS, "--native"), pattern->str, 100);
}

Test(finding, one_runtime_calls_another)
{
    expect_one_stack(SYSTEM, python("3.13"));
}

Test(finding, an_old_runtime_calls_another)
{
    expect_one_stack(python("3.9"), python("3.10"));
}

/* A recording that has got as far as the first interpreter, and goes on until it is interrupted. */
static struct child *start_recording(const struct child *target)
{
    return start_pyframetop("top", "--batch", "--idle", "--interval", "0.1", "-p", target->pid_text);
}

static void await_row(struct child *top, const char *part)
{
    while (!strstr(read_line(top), part))
        continue;
}

Test(finding, a_second_runtime_that_starts_during_the_run)
{
    const char *library = library_of(SYSTEM), *home = home_of(SYSTEM);
    struct child *target =
        start_ready(WORDS(build_plugin_host(), "run", library, home, embedded_code("spin"), "wait", "run",
                          copy_to_scratch(library, "second.so"), home, OTHER_SPINNER));
    struct child *top = start_recording(target);

    await_row(top, "spin");
    send_line(target, "");
    await_row(top, "other");
}

/* strace holds the loader between the library's code and its variables. */
Test(finding, a_second_runtime_that_is_slow_to_load)
{
    const char *library = library_of(SYSTEM), *home = home_of(SYSTEM),
               *second = copy_to_scratch(library, "second.so");
    struct child *target =
        start_ready(WORDS("strace", "-Dfqq", "-o/dev/null", "-P", second,
                          "-einject=mmap:delay_enter=450000:when=4", build_plugin_host(), "run", library,
                          home, embedded_code("spin"), "wait", "run", second, home, OTHER_SPINNER));
    struct child *top = start_pyframetop("top", "--batch", "--idle", "--nonblocking", "--interval", "0.1",
                                         "-p", target->pid_text);

    await_row(top, "spin");
    send_line(target, "");
    await_row(top, "other");
}

static void await_zombie(const struct child *target)
{
    while (!strstr(read_file(format("/proc/%d/status", target->pid)), "(zombie)"))
        g_usleep(1000);
}

Test(finding, the_main_thread_has_ended)
{
    struct child *target = start_ready(as_ordinary_user(WORDS(
        build_plugin_host(), "run", library_of(SYSTEM), home_of(SYSTEM), embedded_code("main"), "leave")));

    await_zombie(target);
    for (int user = 0; user < 2; user++, look_as_ordinary_user()) {
        expect_embedded(target->pid);
        expect_embedded_native(target->pid);
        expect_contains(look("dump", "-p", target->pid_text).out, "forever.acquire()");
    }
}

/* It leaves its thread state and frames behind. */
Test(finding, the_main_thread_ends_inside_python_during_the_run)
{
    const char *code = "import ctypes, sys, threading, time\n"
                       "def later():\n"
                       "    while True: pass\n"
                       "def outlive():\n"
                       "    while 'zombie' not in open('/proc/self/status').read(): time.sleep(0.01)\n"
                       "    later()\n"
                       "def leave():\n"
                       "    print(flush=True); sys.stdin.readline(); ctypes.CDLL(None).pthread_exit(0)\n"
                       "threading.Thread(target=outlive).start()\n"
                       "leave()";
    struct child *target = start_ready(WORDS(any_python(), "-c", code));
    struct child *top = start_recording(target);

    await_row(top, "outlive");
    send_line(target, "");
    await_row(top, "later");
    expect_share(record_until(target->pid, "later", "--idle"), ";later ", 100);
}
