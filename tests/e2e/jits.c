/* Real JITs and hooks. Each workload spends nearly all its time in a stack that is known beforehand. */
#include <signal.h>

#include "support/jit.h"
#include "support/native.h"

#define MAIN "^<module>;main(_\\[j])?;"
#define GENERATED "_\\[j]|unknown jit|unwind failed"

static struct child *start_traces(const char *version, const char *workload)
{
    g_setenv("PYTHON_JIT", "1", TRUE);
    return start_target(python(format("jit-%s", version)), "traces.py", workload);
}

static struct outcome record_and_end(struct child *target, const char *const *options)
{
    struct outcome outcome = record_names(target, options);

    kill(target->pid, SIGKILL);
    return outcome;
}

/* Once main() is hot too, its own trace runs into the workload. */
static void check_cpython(const char *version)
{
    struct outcome loop = record_and_end(start_traces(version, "loop"), NO_OPTIONS);

    expect_among(loop.out, GENERATED, MAIN "loop_\\[[ji]](;leaf_\\[i])?$", 99);
    expect_among(loop.out, "", "loop_\\[j]", 90);
    expect_among(loop.out, "", "loop_\\[j];leaf_\\[i]$", 5);
    expect_contains(loop.err, "CPython JIT; Python lines in it are approximate");
    expect_among(record_and_end(start_traces(version, "helper"), NO_OPTIONS).out, "", MAIN "helper_\\[j]$",
                 90);
    expect_among(record_and_end(start_traces(version, "helper"), WORDS("--native")).out, "x_mul",
                 MAIN "helper(_\\[[ji]])?;[^[]", 99);
    expect_among(record_and_end(start_traces(version, "callback"), NO_OPTIONS).out, ";loop",
                 MAIN "callback(_\\[[ji]])?;key;loop_\\[j]", 90);
    expect_among(record_and_end(start_traces(version, "fresh"), NO_OPTIONS).out, "jit compile",
                 ";\\[jit compile](;\\[gc])?$", 100);

    struct child *sleeper = start_traces(version, "sleeper");
    read_ready(sleeper);
    expect_among(record_names(sleeper, WORDS("--idle")).out, "", MAIN "sleeper_\\[j];nap$", 99);
    cr_expect(g_regex_match_simple("\\)_\\[j\\]  \\(line approximate\\)\n +\\| .*\n    main \\(",
                                   pyframetop("dump", "-p", sleeper->pid_text).out, 0, 0));
    expect_contains(pyframetop("dump", "--frames", "-p", sleeper->pid_text).out,
                    "evaluated by CPython JIT\n");
    expect_contains(pyframetop("dump", "-jp", sleeper->pid_text).out, "\"line_is_approximate\": true");
    expect_contains(pyframetop("dump", "--nonblocking", "-p", sleeper->pid_text).err, "has JIT code");
}

Test(jits, cpython_3_13)
{
    check_cpython("3.13");
}

Test(jits, cpython_3_14)
{
    check_cpython("3.14");
    expect_among(record_and_end(start_traces("3.14", "grow"), NO_OPTIONS).out, "_\\[j]",
                 "^(?!.*unwind failed)", 97);
}

Test(jits, cpython_3_15)
{
    check_cpython("3.15");
}

Test(jits, none_is_claimed_where_it_is_off)
{
    struct outcome outcome = record_names(start_target(python("jit-3.15"), "traces.py", "loop"), NO_OPTIONS);

    expect_among(outcome.out, "", "^<module>;main;loop(;leaf)?$", 99);
    cr_expect_null(strstr(outcome.err, "JIT"), "%s", outcome.err);
    cr_expect_null(strstr(outcome.err, "hook"), "%s", outcome.err);
}

static void expect_kernel(const char *workload, const char *pattern)
{
    struct child *target = start_target(python("jit-3.13"), "kernels.py", workload);

    expect_among(record_and_end(target, NO_OPTIONS).out, "", format(MAIN "%s", pattern), 99);
}

Test(jits, numba_kernels_have_their_python_names)
{
    expect_kernel("kernel", "kernel_\\[j]$");
    expect_kernel("released", "released_\\[j]$");
    expect_kernel("closure", "make_closure.<locals>.größe_of_face_\\[j]$");
}

Test(jits, numba_calls_c_and_python)
{
    expect_kernel("in_libm", "in_libm_\\[j]$");
    expect_kernel("calls_back", "(calls_back_\\[j];)+in_python");
}

Test(jits, numba_with_debug_information_has_lines_and_inlines)
{
    struct child *target = start_target(python("jit-3.13"), "kernels.py", "with_lines");
    int line = line_with("tests/targets/kernels.py", "x = step(x, i)");

    expect_among(record_names(target, NO_OPTIONS).out, "", MAIN "with_lines_\\[j](;step_\\[i])?$", 99);
    expect_among(record_enough(target, 30, NULL, "-d", "0.5"), "step \\(kernels.py:\\d+\\)_\\[i]",
                 format("with_lines \\(kernels.py:%d\\)_\\[j];", line), 100);
}

Test(jits, numba_compiles_under_the_marker)
{
    struct outcome outcome =
        record_names(start_target(python("jit-3.13"), "kernels.py", "compiles"), NO_OPTIONS);

    expect_among(outcome.out, "_compile_for_args", MAIN "compiles;\\[jit compile];[\\w.]*_compile_for_args",
                 100);
    expect_none(outcome.out, "jit compile.*jit compile");
    expect_contains(outcome.err, "% JIT compile");
}

static struct outcome record_pyjion(const char *workload)
{
    return record_and_end(start_ready(WORDS(python("pyjion"), "tests/targets/traces.py", workload, "pyjion")),
                          NO_OPTIONS);
}

Test(jits, pyjion)
{
    struct outcome loop = record_pyjion("loop");

    expect_among(loop.out, "", "^<module>;main_\\[j];loop_\\[j](;leaf_\\[j])?$", 99);
    expect_contains(loop.err, "eval hook: PyJit_EvalFrame (_pyjion.");
    expect_among(record_pyjion("helper").out, "", "^<module>;main_\\[j];helper_\\[j]$", 99);
    expect_among(record_pyjion("callback").out, ";loop", ";callback_\\[j];key_\\[j];loop_\\[j]", 99);
    expect_among(record_pyjion("fresh").out, "", ";fresh(_\\[j])?;\\[jit compile]$", 50);
}

static void check_hook(const char *version)
{
    struct child *target = start_ready(WORDS(python(version), "examples/eval_hook.py", "600"));
    const char *pid = target->pid_text, *recording = scratch("hook.pb.gz");

    expect_among(record_names(target, NO_OPTIONS).out, "", "^<module>;main;outer(;inner)?$", 99);
    expect_among(record_names(target, WORDS("--native")).out, ";inner",
                 "^<module>;main;counting_hook;outer;counting_hook;inner", 99);
    expect_contains(pyframetop("dump", "-p", pid).out, "\nEval hook: counting_hook (eval_hook.so)\n");
    expect_contains(pyframetop("dump", "-jp", pid).out,
                    "\"eval_hook\": {\"symbol\": \"counting_hook\", \"module\": \"eval_hook.so\"}");
    cr_expect(g_regex_match_simple(
        "outer .*\n +frame 0x\\w+, code 0x\\w+, lasti \\d+, line \\d+, evaluated by interpreter, through "
        "counting_hook \\(eval_hook.so\\)\n +main .*\n.* evaluated by interpreter\n",
        pyframetop("dump", "--frames", "-p", pid).out, 0, 0));
    expect_contains(pyframetop("top", "-p", pid, "-d", "0.3").err, "counting_hook (eval_hook.so)");
    pyframetop("record", "-p", pid, "-d", "0.2", "-o", recording);
    expect_contains(pyframetop("report", recording).out, "counting_hook (eval_hook.so)");
    kill(target->pid, SIGINT);
    finish(target);
}

Test(jits, hook_on_3_6)
{
    check_hook("3.6");
}

Test(jits, hook_on_a_stripped_interpreter)
{
    check_hook("system");
}

Test(jits, hook_on_3_15)
{
    check_hook("3.15");
}

static void check_trampolines(const char *version, const char *option)
{
    struct child *target =
        start_ready(WORDS(python(version), "-X", option, "tests/targets/traces.py", "loop"));
    struct outcome outcome = record_names(target, NO_OPTIONS);

    expect_among(outcome.out, "", "^<module>;main;loop(;leaf)?$", 99);
    cr_expect_null(strstr(outcome.err, "JIT"), "%s", outcome.err);
    expect_contains(outcome.err, "eval hook: py_trampoline_evaluator");
    cr_expect_eq(folded_count(record_names(target, WORDS("--native")).out, "_\\[j]|unknown jit|py::"), 0);
    expect_contains(pyframetop("dump", "--frames", "-p", target->pid_text).out, "through a perf trampoline");
    kill(target->pid, SIGKILL);
}

Test(jits, perf_trampolines_are_not_jit_code)
{
    check_trampolines("3.12", "perf");
    check_trampolines("3.14", "perf_jit");
}
