/* Damage in a target costs the samples of the thread that has it, and nothing else. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "cpython/roster.h"
#include "support/dumps.h"
#include "support/native.h"
#include "target/memory.h"

#define HUGE (UINT64_C(1) << 62)
#define WILD UINT64_C(0xdead000)
#define LOST "cycle", "wild_caller", "wild_code", "not_code", "wild_name", "huge_table"

enum {
    MEGABYTES = 512,
    SECONDS = 5,
};

struct patient {
    const struct child *child;
    struct process *process;
    struct runtime *runtime;
    const struct layout *layout;
    const json_t *before;
};

static struct patient admit(const struct child *child)
{
    g_autoptr(KnownFiles) known = known_files_new();
    struct patient patient = {child, process_open(child->pid, NULL), .before = dump_process(child)};

    patient.runtime = runtime_find(patient.process, known, NULL);
    cr_assert(patient.runtime);
    patient.layout = &patient.runtime->layout;
    return patient;
}

static void discharge(struct patient *patient)
{
    runtime_free(patient->runtime);
    process_close(patient->process);
}

static void poke(const struct patient *patient, uint64_t address, uint64_t word)
{
    CLEANUP(close_fd) int memory = open(format("/proc/%d/mem", patient->child->pid), O_WRONLY | O_CLOEXEC);

    cr_assert_eq(pwrite(memory, &word, sizeof word, (off_t)address), sizeof word);
}

static uint64_t peek(const struct patient *patient, uint64_t address)
{
    return memory_read_word(patient->process, address) & ~(uint64_t)REFERENCE_TAGS;
}

/* That of the function that its thread is named after. */
static uint64_t frame_of(const struct patient *patient, const char *name)
{
    return strtoull(text_at(patient->before, "threads", name, "frames", name, "address"), NULL, 16);
}

static uint64_t code_of(const struct patient *patient, const char *name)
{
    return peek(patient, frame_of(patient, name) + patient->layout->frame_code);
}

/* Returns the closing summary. A record so short may get no turn on a crowded machine. */
static const char *expect_main_thread_recorded(const struct child *target, const char *option)
{
    struct outcome outcome;
    int attempts = 20;

    do {
        outcome = capped(MEGABYTES, SECONDS, "record", "-p", target->pid_text, "-d", "0.1", "-it", option,
                         "-f", "folded", "-o", "-");
        cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    } while (!folded_count(outcome.out, "MainThread") && --attempts);
    cr_expect_gt(folded_count(outcome.out, "MainThread"), 0, "%s", outcome.err);
    cr_expect_eq(folded_count(outcome.out, "MainThread"), folded_count(outcome.out, "MainThread;.*spin "),
                 "%.3000s", outcome.out);
    expect_none(outcome.out, "spin .*spin |park .*park ");
    return outcome.err;
}

static void expect_drops(const char *summary)
{
    cr_expect(g_regex_match_simple("[1-9][\\d,]* dropped", summary, 0, 0), "%s", summary);
}

static json_t *dump_capped(const struct child *target)
{
    json_t *process = process_in(capped(MEGABYTES, SECONDS, "dump", "-jln", "-p", target->pid_text));

    cr_expect(at(process, "threads", "MainThread", "frames", "spin"), "%.3000s", json_shown(process));
    return process;
}

static const json_t *thread_with_id(const json_t *process, const json_t *tid)
{
    const json_t *thread;
    size_t i;

    json_array_foreach(at(process, "threads"), i,
                       thread) if (json_equal(at(thread, "tid"), tid)) return thread;
    return NULL;
}

static void damage_frames(const struct patient *patient)
{
    const struct layout *layout = patient->layout;

    poke(patient, frame_of(patient, "cycle") + layout->frame_previous, frame_of(patient, "cycle"));
    poke(patient, frame_of(patient, "wild_caller") + layout->frame_previous, WILD);
    poke(patient, frame_of(patient, "wild_code") + layout->frame_code, WILD);
    poke(patient, frame_of(patient, "not_code") + layout->frame_code, patient->runtime->code_type);
    poke(patient, code_of(patient, "wild_name") + layout->code_name, WILD);
    poke(patient, peek(patient, code_of(patient, "huge_table") + layout->code_lines) + layout->object_length,
         HUGE);
    /* These may still be shown. */
    poke(patient, peek(patient, code_of(patient, "huge_name") + layout->code_name) + layout->object_length,
         HUGE);
    poke(patient, code_of(patient, "wild_variables") + layout->code_variables, WILD);
    poke(patient,
         frame_of(patient, "wild_position") +
             (has(layout->frame_instruction) ? layout->frame_instruction : layout->frame_lasti),
         WILD);
}

static void frames_and_values(const char *interpreter)
{
    CLEANUP(discharge)
    struct patient patient = admit(start_target(interpreter, "corrupt.py", LOST, "huge_name",
                                                "wild_variables", "wild_position", "intact", "values"));

    damage_frames(&patient);
    expect_drops(expect_main_thread_recorded(patient.child, "--native"));
    expect_drops(expect_main_thread_recorded(patient.child, "--nonblocking"));

    const json_t *after = dump_capped(patient.child);
    for (const char *const *name = WORDS(LOST); *name; name++)
        cr_expect(json_is_true(
                      at(thread_with_id(after, at(patient.before, "threads", *name, "tid")), "unreadable")),
                  "%s", *name);
    cr_expect(at(after, "threads", "intact", "frames", "intact"));
    cr_expect_str_eq(text_at(after, "threads", "values", "frames", "values", "locals", "sound", "value"),
                     "'sound'");
    expect_contains(json_shown(at(after, "threads", "values", "frames", "values", "locals")), "<unreadable>");
    expect_contains(capped(MEGABYTES, SECONDS, "dump", "-l", "-p", patient.child->pid_text).out,
                    "its stack could not be read");
}

/* One of each way that frames are laid out. */
ON_PYTHON(corrupt, frames_and_values, 2_7, "2.7")
ON_PYTHON(corrupt, frames_and_values, system, "system")
ON_PYTHON(corrupt, frames_and_values, 3_13, "3.13")
ON_PYTHON(corrupt, frames_and_values, 3_14t, "3.14t")

Test(corrupt, lists_of_threads_and_interpreters)
{
    CLEANUP(discharge) struct patient patient = admit(start_target(any_python(), "corrupt.py", "intact"));
    const struct layout *layout = patient.layout;
    uint64_t interpreter = peek(&patient, patient.runtime->interpreters);
    uint64_t newest = peek(&patient, interpreter + layout->interpreter_threads);
    uint64_t oldest = peek(&patient, newest + layout->thread_next);
    const uint64_t damage[][2] = {{oldest + layout->thread_next, newest},
                                  {oldest + layout->thread_next, WILD},
                                  {interpreter + layout->interpreter_next, interpreter}};

    for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
        poke(&patient, damage[i][0], damage[i][1]);
        expect_main_thread_recorded(patient.child, "-F");
        cr_expect(at(dump_capped(patient.child), "threads", "intact", "frames", "intact"), "damage %zu", i);
        poke(&patient, damage[i][0], 0);
    }
    /* Then no layout can be confirmed. */
    poke(&patient, interpreter + layout->interpreter_next, WILD);
    cr_expect_eq(capped(MEGABYTES, SECONDS, "dump", "-p", patient.child->pid_text).status, 2);
}

Test(corrupt, line_tables_of_gigabytes)
{
    const struct child *target = start_target(any_python(), "corrupt.py", "tables");

    expect_drops(expect_main_thread_recorded(target, "-F"));
    dump_capped(target);
}

Test(corrupt, unwind_rules_that_loop)
{
    const char *library = build_library("libodd.so", ODD_RULES_SOURCE);

    for (const char *const *name = WORDS("bad_loop", "bad_standstill", "bad_signal"); *name; name++) {
        const struct child *target = start_calling(library, *name);
        const json_t *frames = NULL;

        /* The thread is now and then between two calls. */
        for (int i = 0; i < 20 && !at(frames, "[unwind failed]"); i++)
            frames = at(process_in(capped(MEGABYTES, SECONDS, "dump", "-jn", "-p", target->pid_text)),
                        "threads", "MainThread", "frames");
        cr_expect(at(frames, "[unwind failed]") && at(frames, "drive") && json_array_size(frames) < 30,
                  "%s: %.3000s", *name, json_shown(frames));
        cr_expect_eq(capped(MEGABYTES, SECONDS, "record", "-n", "-d", "0.1", "-p", target->pid_text, "-f",
                            "text", "-o", "-")
                         .status,
                     0);
        kill(target->pid, SIGSTOP);
    }
}

static bool has_mapped(const struct child *child, const char *path)
{
    return strstr(read_file(format("/proc/%d/maps", child->pid)), path);
}

/* The target moves on to another function, so that more has to be looked up in the file. */
static void expect_to_outlive(const char *library, const char *file, const char *change)
{
    struct child *target = start_target(any_python(), "native/moves_on.py", library);
    struct child *profiler =
        start_pyframetop("record", "-n", "-r", "500", "-p", target->pid_text, "-o", scratch("out.folded"));

    while (!has_mapped(profiler, file))
        g_usleep(1000);
    must_run(WORDS("sh", "-c", change, file));
    send_line(target, "");
    read_line(target);
    kill(profiler->pid, SIGINT);

    struct outcome outcome = finish(profiler);
    cr_assert_eq(outcome.status, 0, "%s: %s", change, outcome.err);
    cr_expect_gt(folded_count(read_file(scratch("out.folded")), "second .*shapes"), 0, "%s", change);
    finish(target);
}

Test(corrupt, a_library_that_is_truncated_in_place)
{
    /* To its loaded part, which the target needs. */
    expect_to_outlive(build_shapes(), scratch("libshapes.so"),
                      "truncate -s $((0x$(objdump -h $0 | awk '/ .comment /{print $6}'))) $0");
}

Test(corrupt, a_debug_file_that_is_truncated_or_rewritten)
{
    for (const char *const *change = WORDS(": >$0", "cat /bin/sh >$0"); *change; change++) {
        const char *library = build_shapes(), *debug_file = scratch("shapes.debug");

        must_run(WORDS("objcopy", "--only-keep-debug", library, debug_file));
        must_run(WORDS("objcopy", "--strip-all", "--add-gnu-debuglink", debug_file, library));
        expect_to_outlive(library, debug_file, *change);
    }
}
