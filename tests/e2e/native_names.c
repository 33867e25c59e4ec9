/* --native: where names come from. */
#include <sys/stat.h>
#include <unistd.h>

#include "support/debuginfod.h"
#include "support/faults.h"
#include "support/native.h"

#define WITH_DWARF ";hidden_neighbour \\(shapes\\.c:\\d+\\)$"
#define NAMELESS "spin_hidden \\(libshapes\\.so\\);\\[libshapes\\.so\\+0x[0-9a-f]+\\]$"

Test(native_names, have_lines_and_inlined_calls)
{
    expect_share(record_native(start_calling(build_shapes(), "spin_inlined")),
                 format(";spin_inlined \\(shapes.c:%d\\);outer_inline \\(shapes.c:%d\\)_\\[i\\];inner_inline "
                        "\\(shapes.c:\\d+\\)_\\[i\\]$",
                        line_with(SHAPES_SOURCE, "outermost"), line_with(SHAPES_SOURCE, "middle")),
                 90);
}

Test(native_names, of_a_nameless_function_is_its_library_and_offset)
{
    const char *symbols = must_run(WORDS("nm", build_shapes()));
    unsigned long start = strtoul(strstr(symbols, " t hidden_neighbour") - 16, NULL, 16);

    must_run(WORDS("strip", scratch("libshapes.so")));
    expect_share(record_native(start_calling(scratch("libshapes.so"), "spin_hidden")),
                 format(";spin_hidden \\(libshapes.so\\);\\[libshapes.so\\+0x%lx\\]$", start), 90);
}

/* Leaves the library stripped, with a link to the debug file. */
static const char *split_off(const char *library, const char *debug_file)
{
    must_run(WORDS("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug_file));
    must_run(WORDS("objcopy", "--strip-all", "--add-gnu-debuglink", debug_file, library));
    return library;
}

Test(native_names, come_from_a_debug_file_only_if_it_is_the_right_one)
{
    for (const char *const *id = WORDS("-Wl,--build-id", "-Wl,--build-id=none"); *id; id++) {
        const char *debug_file = scratch("shapes.debug");
        const char *library = split_off(build_library("libshapes.so", SHAPES_SOURCE, "-g", *id), debug_file);
        const struct child *target = start_calling(library, "spin_hidden");

        expect_share(record_native(target), WITH_DWARF, 90);
        split_off(build_library("libother.so", SHAPES_SOURCE, "-g", "-O1", *id), debug_file);
        expect_share(record_native(target), NAMELESS, 90);
        cr_assert(unlink(debug_file) == 0 && mkfifo(debug_file, 0600) == 0);
        expect_share(record_native(target), NAMELESS, 90);
        cr_assert(unlink(debug_file) == 0 && unlink(library) == 0 && kill(target->pid, SIGKILL) == 0);
    }
}

Test(native_names, come_from_the_systems_debug_files_by_build_id)
{
    python("debug"); /* its package has the debug file of the system's interpreter too */
    expect_share(record_native(start_target(python("system"), "native/mixed.py")),
                 ";map_next \\(bltinmodule\\.c:\\d+\\);descend ", 90);
}

Test(native_names, come_from_a_supplement_made_by_dwz)
{
    const char *other = build_library("libother.so", SHAPES_SOURCE, "-g", "-DOTHER");

    must_run(WORDS("dwz", "-m", scratch("common.debug"), "-M", "common.debug", build_shapes(), other));

    const struct child *target = start_calling(scratch("libshapes.so"), "spin_inlined");
    expect_share(record_native(target), ";outer_inline [^;]*;inner_inline ", 90);
    cr_assert(unlink(scratch("common.debug")) == 0 && mkfifo(scratch("common.debug"), 0600) == 0);
    expect_share(record_native(target), ";spin_inlined \\(shapes\\.c", 90);
}

Test(native_names, survive_the_deletion_of_the_library)
{
    const struct child *target = start_calling(build_shapes(), "spin_hidden");

    cr_assert_eq(unlink(scratch("libshapes.so")), 0);
    /* Only root can still open it. Others read its unwind tables from memory. */
    expect_share(record_native(target), geteuid() ? "^<module> .*ffi_call.*;\\[libshapes" : WITH_DWARF, 90);
}

Test(native_names, follow_a_library_that_takes_anothers_place)
{
    const char *one = build_library("libone.so", SHAPES_SOURCE);
    const char *two = build_library("libtwo.so", SHAPES_SOURCE, "-Wl,--build-id=uuid");
    struct child *profiler = start_pyframetop("record", "-n", "-r", "500", "-o", recording(), "--",
                                              any_python(), "tests/targets/native/reloads.py", one, two);

    await_samples();
    for (const char *const *function = WORDS("first", "second"); *function; function++) {
        await_gain(*function, 100);
        send_line(profiler, "");
    }

    g_auto(GStrv) addresses = g_strsplit(output_of(finish(profiler)), "\n", 0);
    const char *folded = report(recording(), "-f", "folded");

    cr_assert_str_eq(addresses[0], addresses[1], "the second library is to be where the first was");
    cr_expect_gt(folded_count(folded, ";first .*;spin_inlined \\(libone.so\\)$"), 20, "%s", folded);
    cr_expect_gt(folded_count(folded, ";second .*;spin_inlined \\(libtwo.so\\)$"), 20, "%s", folded);
    expect_none(folded, ";first .*libtwo|;second .*libone");
}

Test(native_names, of_cpp_are_demangled)
{
    expect_share(
        record_native(start_calling(build_library("libcircle.so", "tests/targets/native/circle.cc", "-g"),
                                    "spin_in_template")),
        ";shapes::Circle<long>::grow[^;]* \\(circle\\.cc:\\d+\\)$", 90);
}

Test(native_names, of_cython_are_as_in_its_source)
{
    const char *interpreter = python("system"),
               *include = evaluate(interpreter, "sysconfig.get_path('include')");

    must_run(WORDS("cython3", "-3", "-o", scratch("crunch.c"), "tests/targets/native/crunch.pyx"));
    build_library("crunch.so", scratch("crunch.c"), "-O0", "-I", include);
    g_setenv("PYTHONPATH", scratch(""), TRUE);
    expect_share(record_native(start_ready(
                     WORDS(interpreter, "-uc", "import crunch\nprint()\nwhile True: crunch.Grid().step()"))),
                 ";crunch\\.Grid\\.step \\(.*;crunch\\.do_work \\(crunch\\.so\\);crunch\\.add_up \\(", 90);
}

Test(native_names, come_from_debuginfod_only_when_asked)
{
    const struct child *target = start_debuginfod_and_target(0);

    expect_share(record_native(target), NAMELESS, 90);
    cr_expect_eq(debuginfod_requests(), 0);
    expect_share(record_enough(target, 500, NULL, "-n", "--debuginfod", "-r", "500", "-d", "1.2"), WITH_DWARF,
                 90);
}

/* The names take longer than the whole run, and than several of the batches in which it is written. */
Test(native_names, that_are_slow_to_come_cost_no_samples)
{
    const char *folded =
        record_folded(start_debuginfod_and_target(3000000), "-n", "--debuginfod", "-r", "200", "-d", "2.5");

    expect_share(folded, "^<module> .*;drive .*" WITH_DWARF, 90);
    cr_expect_geq(folded_count(folded, ""), 300);
}
