/* The unwinder on real processes, against libunwind-ptrace. */
#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "native/slow_path.h"
#include "native/unwind.h"
#include "support/native.h"

struct subject {
    int pid;
    struct process *process;
    struct objects *objects;
    struct code_map *map;
    struct snapshot stack;
    struct register_set registers;
    GArray *frames;
    unw_addr_space_t space;
    void *oracle;
};

static struct subject watch(const struct child *child)
{
    struct subject subject = {
        .pid = child->pid,
        .process = process_open(child->pid, NULL),
        .objects = objects_new(&(struct native_options){0}),
        .frames = g_array_new(FALSE, FALSE, sizeof(struct native_frame)),
        .space = unw_create_addr_space(&_UPT_accessors, 0),
        .oracle = _UPT_create(child->pid),
    };

    cr_assert(subject.process && ptrace(PTRACE_SEIZE, child->pid, 0, 0) == 0);
    subject.map = code_map_new(subject.process, subject.objects, 0);
    unw_set_caching_policy(subject.space, UNW_CACHE_GLOBAL);
    return subject;
}

static void release(struct subject *subject)
{
    _UPT_destroy(subject->oracle);
    unw_destroy_addr_space(subject->space);
    g_array_unref(subject->frames);
    snapshot_clear(&subject->stack);
    code_map_free(subject->map);
    objects_free(subject->objects);
    process_close(subject->process);
}

/* Lets it run a little, and stops it wherever it then is. */
static void stop_somewhere(struct subject *subject)
{
    struct registers registers;
    int status;

    ptrace(PTRACE_CONT, subject->pid, 0, 0);
    for (int64_t until = g_get_monotonic_time() + g_random_int_range(50, 400);
         g_get_monotonic_time() < until;) {
        g_usleep(20);
        if (waitpid(subject->pid, &status, WNOHANG) > 0)
            ptrace(PTRACE_CONT, subject->pid, 0, (long)WSTOPSIG(status));
    }
    do
        ptrace(PTRACE_INTERRUPT, subject->pid, 0, 0);
    while (waitpid(subject->pid, &status, 0) > 0 && status >> 16 != PTRACE_EVENT_STOP &&
           ptrace(PTRACE_CONT, subject->pid, 0, (long)WSTOPSIG(status)) == 0);
    cr_assert_eq(ptrace(PTRACE_GETREGS, subject->pid, 0, &registers.saved), 0);
    subject->registers = arch_register_set(&registers);
}

static bool unwind_now(struct subject *subject, const struct unwind_helper *helper)
{
    snapshot_take(&subject->stack, subject->process, code_map_maps(subject->map), &subject->registers);
    if (unwind(subject->map, &subject->stack, helper, subject->frames) == UNWIND_NEEDS_NAMES)
        objects_wait(subject->objects);
    return unwind(subject->map, &subject->stack, helper, subject->frames) == UNWIND_COMPLETE;
}

static const struct native_frame *frame_at(const struct subject *subject, guint index)
{
    return &g_array_index(subject->frames, struct native_frame, index);
}

static int count_found_by(const struct subject *subject, enum found_by found_by)
{
    int count = 0;

    for (guint i = 0; i < subject->frames->len; i++)
        count += frame_at(subject, i)->found_by == found_by;
    return count;
}

/* Ours may stop short only if it says so. */
static void expect_as_libunwind(const struct subject *subject, bool complete)
{
    unw_cursor_t cursor;
    unw_word_t pc, sp;
    int more = 1;

    /* libunwind-ptrace reads tables from files only, and guesses its way out of the vDSO. */
    if (g_str_equal(frame_at(subject, 0)->site->object->name, "[vdso]"))
        return;
    cr_assert_eq(unw_init_remote(&cursor, subject->space, subject->oracle), 0);
    for (guint i = 0; i < subject->frames->len; i++, more = unw_step(&cursor)) {
        const struct native_frame *callee = frame_at(subject, i - (i > 0));

        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        unw_get_reg(&cursor, UNW_REG_SP, &sp);
        if (more <= 0 || pc != frame_at(subject, i)->pc || sp != frame_at(subject, i)->sp)
            cr_assert_fail(
                "frame %u has PC %lx and SP %lx, for libunwind %lx and %lx; the way out of %s+%lx was "
                "found by %d",
                i, frame_at(subject, i)->pc, frame_at(subject, i)->sp, pc, sp, callee->site->object->name,
                callee->site->address, callee->found_by);
    }
    if (complete && more > 0)
        cr_assert_fail("libunwind has more frames");
}

struct tally {
    int stops, whole, whole_when_asleep;
};

/* Unwinds twice: with every register, and with only those known of a sleeping thread. */
static void compare_here(struct subject *subject, struct tally *tally)
{
    bool complete = unwind_now(subject, NULL);

    tally->stops++;
    tally->whole += complete;
    expect_as_libunwind(subject, complete);
    subject->registers.known = 1 << ARCH_PC | 1 << ARCH_SP;
    complete = unwind_now(subject, NULL);
    tally->whole_when_asleep += complete;
    expect_as_libunwind(subject, complete);
}

static void compare_with_libunwind(const struct child *child, int samples, int least_whole_when_asleep)
{
    struct subject subject = watch(child);
    struct tally tally = {0};

    for (int i = 0; i < samples; i++) {
        stop_somewhere(&subject);
        compare_here(&subject, &tally);
    }
    cr_expect_eq(tally.whole, samples, "%d of %d stacks are whole", tally.whole, samples);
    cr_expect_geq(tally.whole_when_asleep, least_whole_when_asleep, "%d of %d", tally.whole_when_asleep,
                  samples);
    release(&subject);
}

/* Sampling meets the instructions of a prologue once in a million stops. This meets each one. */
static void compare_at_each_instruction(const struct child *child, int steps)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct subject subject = watch(child);
    struct tally tally = {0};
    int status = W_STOPCODE(SIGTRAP);

    stop_somewhere(&subject);
    for (int i = 0; i < steps; i++) {
        struct registers registers;

        ptrace(PTRACE_SINGLESTEP, subject.pid, 0, (long)(WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
        waitpid(subject.pid, &status, 0);
        ptrace(PTRACE_GETREGS, subject.pid, 0, &registers.saved);
        subject.registers = arch_register_set(&registers);
        if (g_hash_table_add(seen, (void *)(arch_pc(&registers) ^ arch_sp(&registers) << 32)))
            compare_here(&subject, &tally);
    }
    cr_expect_gt(tally.stops, 1000);
    cr_expect_eq(tally.whole, tally.stops, "%d of %d stacks are whole", tally.whole, tally.stops);
    release(&subject);
}

#define AGREES_ON(name, interpreter)                                                                         \
    Test(unwind, agrees_with_libunwind_on_##name)                                                            \
    {                                                                                                        \
        compare_with_libunwind(start_target(python(interpreter), "native/mixed.py"), 1000, 850);             \
    }
AGREES_ON(a_stripped_interpreter, "system")
AGREES_ON(python_2, "2.7")
AGREES_ON(an_optimized_interpreter, "3.13")
AGREES_ON(frame_pointers, "3.15")

static struct child *start_shapes(const char *function)
{
    return start_calling(build_shapes(), function);
}

Test(unwind, agrees_with_libunwind_on_signals_stubs_realigned_stacks_and_the_vdso)
{
    const struct child *child =
        start_ready(WORDS(any_python(), "tests/targets/native/calls.py", build_shapes(), "spin_in_handler",
                          "spin_realigned", "spin_in_vdso"));

    compare_with_libunwind(child, 1000, 300);
}

Test(unwind, agrees_with_libunwind_at_each_instruction_of_those_and_of_libffi)
{
    const char *library = build_library("libshapes.so", SHAPES_SOURCE, "-DTURNS(usually)=3");

    compare_at_each_instruction(start_ready(WORDS(any_python(), "tests/targets/native/calls.py", library,
                                                  "spin_in_handler", "spin_realigned", "spin_in_vdso")),
                                30000);
}

/* The share, in percent, of whole stacks that have a frame found in this way. */
static int share_found_by(const struct child *child, const struct unwind_helper *helper,
                          enum found_by found_by)
{
    struct subject subject = watch(child);
    int count = 0;

    for (int i = 0; i < 300; i++) {
        stop_somewhere(&subject);
        count += unwind_now(&subject, helper) && count_found_by(&subject, found_by);
    }
    release(&subject);
    return count / 3;
}

Test(unwind, passes_both_shapes_of_perf_trampoline)
{
    for (const char *const *version = WORDS("3.12", "3.14"); *version; version++)
        cr_expect_eq(
            share_found_by(start_ready(WORDS(python(*version), "-Xperf", "tests/targets/native/mixed.py")),
                           NULL, FOUND_BY_TRAMPOLINE),
            100, "%s", *version);
}

Test(unwind, reads_the_prologue_of_assembler_without_cfi)
{
    cr_expect_geq(share_found_by(start_shapes("spin_without_cfi"), NULL, FOUND_BY_CODE), 80);
}

Test(unwind, follows_frame_pointers_in_generated_code)
{
    cr_expect_geq(share_found_by(start_shapes("spin_generated"), NULL, FOUND_BY_FRAME_POINTER), 80);
}

static void expect_slow_steps(const char *library)
{
    struct subject subject = watch(start_calling(library, "odd_chain"));
    const int slow_steps = 4;

    for (int seen = 0; seen < 50;) {
        stop_somewhere(&subject);

        bool complete = unwind_now(&subject, NULL);
        if (!g_str_has_prefix(frame_at(&subject, 0)->site->object->name, "libodd"))
            continue;
        cr_assert(complete, "lost after %u frames", subject.frames->len);
        cr_assert_leq(count_found_by(&subject, FOUND_BY_LIBUNWIND), slow_steps);
        cr_assert_gt(count_found_by(&subject, FOUND_BY_CFI), 5);
        seen += count_found_by(&subject, FOUND_BY_LIBUNWIND) == slow_steps;
    }
    release(&subject);
}

Test(unwind, libunwind_steps_only_the_frames_with_odd_rules, .timeout = 30)
{
    expect_slow_steps(build_library("libodd.so", ODD_RULES_SOURCE));
}

Test(unwind, libunwind_steps_through_a_table_without_an_index, .timeout = 30)
{
    expect_slow_steps(build_library("libodd.so", ODD_RULES_SOURCE, "-Wl,--no-eh-frame-hdr"));
}

/* A frame pointer leads to a caller here, but no FDE covers the PC. */
Test(unwind, libunwind_never_guesses_from_the_frame_pointer)
{
    uint64_t words[] = {0x7000, 0x1234, 0, 0}, description = 0x1000;
    struct snapshot stack = {.start = 0x6000, .size = sizeof words, .bytes = (uint8_t *)words};
    struct slow_path *path = slow_path_new((struct eh_frame){(const uint8_t[64]){0}, 64, description});
    struct slow_step step = {.address = 0x1020, .descriptions = &description, .description_count = 1};
    struct register_set set = {0};

    register_put(&set, ARCH_SP, stack.start);
    register_put(&set, ARCH_FP, stack.start);
    cr_expect_not(slow_path_step(path, &step, &stack, &set));
    slow_path_free(path);
}

static void describe(void *context, const struct native_frame *frame,
                     G_GNUC_UNUSED const struct snapshot *stack, struct unwind_hint *hint)
{
    /* A CIE with absolute addresses, and an FDE for 12 bytes: the CFA is rsp + 48, and rbp 16 below that. The
     * second table has that sum as an expression. */
    uint8_t eh_frame[] = "\x10\0\0\0\0\0\0\0\1\0\1\x78\x10\x0c\7\x30\x90\1\x86\2"
                         "\x14\0\0\0\x18\0\0\0ADDRESS.\x0c\0\0\0\0\0\0\0\0\0\0";
    uint8_t slow_frame[] = "\x14\0\0\0\0\0\0\0\1\0\1\x78\x10\x0f\2\x77\x30\x90\1\x86\2\0\0\0"
                           "\x14\0\0\0\x1c\0\0\0ADDRESS.\x0c\0\0\0\0\0\0\0\0\0\0";
    static struct cfi *cfi, *slow_cfi;
    uint64_t function = frame->pc - frame->pc % ARCH_PAGE_SIZE;
    enum found_by wanted = GPOINTER_TO_INT(context);

    memcpy(eh_frame + 28, &function, sizeof function);
    memcpy(slow_frame + 32, &function, sizeof function);
    if (!cfi) {
        cfi = cfi_of_eh_frame(eh_frame, sizeof eh_frame, 0x1000);
        slow_cfi = cfi_of_eh_frame(slow_frame, sizeof slow_frame, 0x2003);
    }
    *hint = (struct unwind_hint){
        .cfi = wanted == FOUND_BY_CFI         ? cfi
               : wanted == FOUND_BY_LIBUNWIND ? slow_cfi
                                              : NULL,
        .has_rule = wanted == FOUND_BY_RULE,
        .rule = arch_frame_pointer_rule,
        .function = wanted == FOUND_BY_CODE ? function : 0,
    };
}

Test(unwind, takes_each_kind_of_hint_before_guessing)
{
    struct subject subject = watch(start_shapes("spin_generated"));

    do
        stop_somewhere(&subject);
    while (!unwind_now(&subject, NULL) || frame_at(&subject, 1)->site);

    struct native_frame guessed = *frame_at(&subject, 1);
    const enum found_by ways[] = {FOUND_BY_CFI, FOUND_BY_LIBUNWIND, FOUND_BY_RULE, FOUND_BY_CODE};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        cr_assert(unwind_now(&subject, &(struct unwind_helper){describe, GINT_TO_POINTER(ways[i])}));
        cr_expect_eq(frame_at(&subject, 1)->found_by, ways[i]);
        cr_expect_eq(frame_at(&subject, 1)->cfa, guessed.cfa);
    }
    release(&subject);
}

/* The kernel stops both where clone() returns. */
Test(unwind, tells_a_new_thread_from_its_parent, .timeout = 30)
{
    struct subject subject = watch(start_shapes("start_brief_thread"));
    struct registers registers;
    unsigned long born;
    int status;

    stop_somewhere(&subject);
    ptrace(PTRACE_SETOPTIONS, subject.pid, 0, PTRACE_O_TRACECLONE);
    ptrace(PTRACE_CONT, subject.pid, 0, 0);
    cr_assert(waitpid(subject.pid, &status, 0) > 0 && status >> 16 == PTRACE_EVENT_CLONE);
    ptrace(PTRACE_GETEVENTMSG, subject.pid, 0, &born);
    cr_assert_gt(waitpid((int)born, &status, __WALL), 0);

    const int threads[] = {(int)born, subject.pid};
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        cr_assert_eq(ptrace(PTRACE_GETREGS, threads[i], 0, &registers.saved), 0);
        subject.registers = arch_register_set(&registers);
        cr_expect(unwind_now(&subject, NULL));
        cr_expect(threads[i] == subject.pid ? subject.frames->len > 5 : subject.frames->len == 1);
        ptrace(PTRACE_DETACH, threads[i], 0, 0);
    }
    release(&subject);
}

Test(unwind, survives_a_damaged_stack)
{
    struct subject subject = watch(start_target(any_python(), "native/mixed.py"));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int failed = 0;

    stop_somewhere(&subject);
    for (int i = 0; i < 2000; i++) {
        subject.registers.known = i % 2 ? 1 << ARCH_PC | 1 << ARCH_SP : (1 << ARCH_REGISTER_COUNT) - 1;
        snapshot_take(&subject.stack, subject.process, code_map_maps(subject.map), &subject.registers);

        uint64_t *words = (void *)subject.stack.bytes;
        int count = (int)(subject.stack.size / sizeof *words);
        for (int swaps = 0; words && swaps < 100; swaps++)
            words[g_rand_int_range(random, 0, count)] = words[g_rand_int_range(random, 0, count)];
        failed += unwind(subject.map, &subject.stack, NULL, subject.frames) != UNWIND_COMPLETE;
        cr_assert_leq(subject.frames->len, (guint)count);
    }
    cr_expect_gt(failed, 0);
    release(&subject);
}

Test(unwind, reads_random_bytes_as_code_safely)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (int i = 0; i < 20000; i++) {
        size_t size = g_rand_int_range(random, 2 * ARCH_TRAMPOLINE_REACH, 80);
        g_autofree uint8_t *code = g_malloc(size);
        struct prologue prologue;
        uint64_t target;

        for (size_t at = 0; at < size; at++)
            code[at] = g_rand_boolean(random) ? "\x55\x48\x83\xec\x89\xe5\x41\x5d"[g_rand_int(random) % 8]
                                              : (char)g_rand_int(random);
        if (arch_analyze_prologue(code, size, &prologue) && prologue.size < prologue.rule.cfa_offset)
            cr_assert_fail("a frame is smaller than its rule");
        arch_may_vary_frame(code, size);
        arch_rule_at_edge(code, size, &prologue.rule);
        arch_rule_in_trampoline(code, &prologue.rule);
        arch_decode_call(code, 0, &target);
    }
}
