/* Builds that are not the release's: with other structs, or on another C library. */
#include <unistd.h>

#include "support/dumps.h"
#include "support/hosts.h"
#include "support/profiles.h"

#define MUSL_LOADER "/lib/ld-musl-x86_64.so.1"

/* To a reader, one release that says it is another is a patched build of that other. */
static struct child *start_posing(const char *program, const char *interpreter, int minor)
{
    const char *code = format("import ctypes as c, sys\n"
                              "if sys.version_info >= (3, 11):\n"
                              "    at = c.addressof(c.c_char.in_dll(c.pythonapi, 'Py_Version'))\n"
                              "    c.CDLL(None).mprotect(c.c_void_p(at & ~4095), 1, 3)\n"
                              "    c.c_uint8.from_address(at + 2).value = %d\n"
                              "else:\n"
                              "    c.pythonapi.Py_GetVersion.restype = c.c_void_p\n"
                              "    c.memmove(c.pythonapi.Py_GetVersion(), b'3.%d.0 () []', 12)\n"
                              "%s",
                              minor, minor, embedded_code("main"));

    return start_ready(WORDS("env", format("PYTHONHOME=%s", home_of(interpreter)), program, "-c", code));
}

static void expect_dwarf_or_refusal(const char *interpreter, int posing_as)
{
    const char *program = scratch("bin/python");

    cr_assert_eq(symlink(format("%s/lib", home_of(interpreter)), scratch("lib")), 0);
    must_run(WORDS("install", "-D", "-s", interpreter, program));

    struct child *target = start_posing(program, interpreter, posing_as);
    expect_refusal(pyframetop("dump", "-p", target->pid_text), "whose structs differ");
    expect_embedded(start_posing(interpreter, interpreter, posing_as)->pid);
}

Test(builds, other_structs_of_an_old_kind)
{
    expect_dwarf_or_refusal(python("3.10"), 9);
}

Test(builds, other_structs_that_are_published)
{
    expect_dwarf_or_refusal(python("3.14"), 13);
}

Test(builds, other_structs_from_a_separate_debug_file)
{
    const char *interpreter = python("3.12"), *program = scratch("bin/python");

    cr_assert_eq(symlink(format("%s/lib", home_of(interpreter)), scratch("lib")), 0);
    must_run(WORDS("install", "-D", "-s", interpreter, program));
    copy_to_scratch(interpreter, "bin/.debug/python.debug");
    must_run(WORDS("objcopy", "--add-gnu-debuglink", scratch("bin/.debug/python.debug"), program));
    expect_embedded(start_posing(program, interpreter, 11)->pid);
}

Test(builds, frames_of_another_size_are_refused)
{
    const char *code =
        format("import ctypes, types; ctypes.c_long.from_address(id(types.FrameType) + 32).value += 8; %s",
               embedded_code("main"));

    must_run(WORDS("install", "-s", python("system"), scratch("python")));
    must_run(WORDS("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", scratch("python")));
    expect_refusal(pyframetop("dump", "-p", start_ready(WORDS(scratch("python"), "-c", code))->pid_text),
                   "whose structs differ");
}

/* No distribution of ours has a Python for musl, but musl's loader can run Debian's. */
static struct child *start_on_musl(const char *code)
{
    const char *shim = scratch("shim.so"), *source = "tests/targets/hosts/glibc_on_musl.c";
    const char *const *command = WORDS(MUSL_LOADER, "--library-path", "/usr/lib/x86_64-linux-gnu",
                                       "--preload", shim, python("system"), "-c", code);
    g_autoptr(GRegex) missing = g_regex_new("^.*: (\\w+): symbol not found$", G_REGEX_MULTILINE, 0, NULL);

    must_run(WORDS("musl-gcc", "-shared", "-fPIC", "-o", shim, source));
    write_file(scratch("rest.ld"),
               keep(g_regex_replace(missing, run(command).err, -1, 0, "\\1 = missing;", 0, NULL)));
    must_run(WORDS("musl-gcc", "-shared", "-fPIC", "-o", shim, source, scratch("rest.ld")));

    struct child *target = start_ready(command);
    cr_assert_null(strstr(read_file(format("/proc/%d/maps", target->pid)), "libc.so.6"));
    return target;
}

Test(builds, musl)
{
    struct child *target = start_on_musl(embedded_code("main"));

    expect_embedded(target->pid);
    expect_contains(pyframetop("dump", "-p", target->pid_text).out, "forever");
    record_until(target->pid, "main \\(embedded.py:\\d+\\);spin \\(", "--native");
}

/* The interpreter's own record of the thread's id is then its parent's. */
Test(builds, musl_after_a_fork)
{
    const char *code = format("import os\nif os.fork(): os.wait()\nelse: %s", embedded_code("main"));
    int child = child_of(start_on_musl(code)->pid);

    expect_embedded(child);
    kill(child, SIGKILL);
}

Test(builds, musl_threads_are_seen_to_wait_for_the_gil)
{
    struct child *target = start_on_musl("import sys, threading\n"
                                         "gate = threading.Event()\n"
                                         "sys.setswitchinterval(1000)\n"
                                         "for i in range(3): threading.Thread(target=gate.wait).start()\n"
                                         "print(flush=True)\n"
                                         "gate.set()\n"
                                         "while True: pass");
    int waiting = 0;

    for (int attempt = 0; attempt < 200 && waiting < 3; attempt++) {
        const json_t *threads = at(dump_process(target), "threads");

        waiting = 0;
        for (size_t i = 0; i < json_array_size(threads); i++)
            waiting += g_str_equal(text_at(json_array_get(threads, i), "waits_for", "kind"), "gil");
    }
    cr_expect_eq(waiting, 3, "%s", json_shown(dump_process(target)));
}
