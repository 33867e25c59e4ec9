#include "support/hosts.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/dumps.h"

enum {
    ATTEMPTS = 50,
    ENOUGH_SAMPLES = 20,
};

static bool looks_as_ordinary_user;

const char *config_of(const char *interpreter, const char *name)
{
    return evaluate(interpreter, format("sysconfig.get_config_var('%s')", name));
}

const char *home_of(const char *interpreter)
{
    return evaluate(interpreter, "sys.prefix");
}

const char *library_of(const char *interpreter)
{
    return evaluate(interpreter, "'{LIBDIR}/libpython{LDVERSION}.so.1.0'.format("
                                 "**dict({'LDVERSION': '2.7'}, **sysconfig.get_config_vars()))");
}

const char *copy_to_scratch(const char *path, const char *name)
{
    must_run(WORDS("install", "-D", "-m", "755", path, scratch(name)));
    return scratch(name);
}

const char *build_plugin_host(void)
{
    must_run(WORDS("cc", "-D_GNU_SOURCE", "-pthread", "-o", scratch("host"), "tests/targets/hosts/plugins.c",
                   "-ldl"));
    return scratch("host");
}

const char *embedded_code(const char *function)
{
    copy_to_scratch(EMBEDDED, "embedded.py");
    return format("import sys; sys.path.append('%s'); import embedded; embedded.%s()", scratch(""), function);
}

const char *const *as_ordinary_user(const char *const *argv)
{
    cr_assert_eq(chmod(scratch(""), 01777), 0);
    if (getuid() != 0)
        return joined(argv, (const char *const[]){NULL});
    return joined(WORDS("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"),
                  argv);
}

void look_as_ordinary_user(void)
{
    copy_to_scratch(built("pyframetop"), "pyframetop");
    looks_as_ordinary_user = true;
}

static const char *const *look_command(const char *const *arguments)
{
    return joined(looks_as_ordinary_user ? as_ordinary_user(WORDS(scratch("pyframetop")))
                                         : WORDS(built("pyframetop")),
                  arguments);
}

struct outcome look_with(const char *const *arguments)
{
    return run(look_command(arguments));
}

const char *record_until(int pid, const char *awaited, const char *option)
{
    struct quota quota = {ENOUGH_SAMPLES, awaited, .excuse_late_stops_at = 500};

    return gather(quota, look_command(WORDS("record", "-f", "folded", "-o", "-", "-r", "500", "-d", "0.1",
                                            "-p", format("%d", pid), option)))
        .out;
}

int child_of(int pid)
{
    return (int)strtol(read_file(format("/proc/%d/task/%d/children", pid, pid)), NULL, 10);
}

static json_t *thread_in(const json_t *process, const char *function)
{
    const json_t *threads = at(process, "threads");

    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!g_strcmp0(string_member(json_array_get(at(json_array_get(threads, i), "frames"), 0), "name"),
                       function))
            return json_array_get(threads, i);
    return NULL;
}

static char state_of(int pid, const json_t *thread)
{
    return strrchr(read_file(format("/proc/%d/task/%ld/stat", pid, number_member(thread, "tid"))), ')')[2];
}

/* The sleeper may have yet to get the GIL back on its way to sleep. */
static bool has_settled(int pid, const json_t *spinner, const json_t *sleeper)
{
    return spinner && sleeper && json_is_true(at(spinner, "holds_gil")) &&
           g_str_equal(text_at(sleeper, "state"), "sleeping") && state_of(pid, spinner) == 'R' &&
           state_of(pid, sleeper) == 'S';
}

void expect_embedded(int pid)
{
    json_t *process = NULL;

    for (int i = 0; !has_settled(pid, thread_in(process, "spin"), thread_in(process, "nap")); i++) {
        cr_assert_lt(i, ATTEMPTS, "%s", json_shown(process));
        process = process_in(look("dump", "--json", "-p", format("%d", pid)));
    }
    cr_expect_str_eq(text_at(thread_in(process, "nap"), "name"), "sleeper");
    cr_expect_null(json_string_value(at(process, "eval_hook", "symbol")));

    const char *spins = format("(^|;)main \\(embedded.py:%d\\);spin \\(embedded.py:\\d+\\)$",
                               line_with(EMBEDDED, "    work()"));
    const char *naps = format(";nap \\(embedded.py:%d\\)$", line_with(EMBEDDED, "forever.acquire()"));
    if (!folded_count(record_until(pid, spins, "--idle"), naps))
        record_until(pid, naps, "--idle");
}

/* On a busy machine some threads stop too late to be unwound. */
void expect_embedded_native(int pid)
{
    const char *folded = record_until(pid, "^(?!.*unwind failed).*;spin \\(", "--native");

    cr_expect_eq(folded_count(folded, "main \\(embedded.py:\\d+\\);spin \\("),
                 folded_count(folded, ";spin \\("), "%s", folded);
}
