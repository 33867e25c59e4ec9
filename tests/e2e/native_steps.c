/* --native at one machine instruction after another, some of which a sample meets once in a million. */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "observer.h"
#include "support/native.h"

/* Any number of native frames, which go by their file's name in brackets. */
#define C_FRAMES "(?:;\\[[^;]*)*"

struct stepper {
    int pid;
    struct observer *observer;
    struct native *native;
    struct native_stack stack;
    struct registers registers;
};

static void seize(struct stepper *stepper)
{
    stepper->native->patient = true;
    cr_assert(ptrace(PTRACE_SEIZE, stepper->pid, 0, 0) == 0 &&
              ptrace(PTRACE_INTERRUPT, stepper->pid, 0, 0) == 0);
    waitpid(stepper->pid, NULL, 0);
}

static void step(struct stepper *stepper)
{
    ptrace(PTRACE_SINGLESTEP, stepper->pid, 0, 0);
    waitpid(stepper->pid, NULL, 0);
    ptrace(PTRACE_GETREGS, stepper->pid, 0, &stepper->registers.saved);
}

static void append_merged(GString *text, const GArray *merged, const struct raw_stack *python)
{
    for (guint i = 0; i < merged->len; i++) {
        const struct merged_frame *frame = &g_array_index(merged, struct merged_frame, i);

        if (frame->kind == MERGED_PYTHON)
            g_string_append_printf(text, ";%s", raw_frame_at(python, frame->python)->code->name);
        else if (frame->kind == MERGED_NATIVE)
            g_string_append_printf(text, ";[%s]",
                                   frame->native->site ? frame->native->site->object->name : "");
        else
            g_string_append(text, ";lost");
    }
}

/* A line of folded output, or nothing where the Python frames are refused. */
static void append_stack(GString *folded, struct stepper *stepper)
{
    observer_forget(stepper->observer);
    observer_look(stepper->observer, clock_now());
    if (stepper->observer->dropped)
        return;

    const struct raw_stack *python =
        &((struct observed_thread *)stepper->observer->threads->pdata[0])->python.stack;
    native_capture(stepper->native, &stepper->stack, &stepper->registers);

    struct python_position *positions = native_unwind(stepper->native, &stepper->stack, python->frames->len);
    for (guint i = 0; i < python->frames->len; i++)
        positions[i] =
            (struct python_position){raw_frame_at(python, i)->address, raw_frame_at(python, i)->anchor};
    native_merge(stepper->native, &stepper->stack);
    g_string_append_printf(folded, "%lx", arch_pc(&stepper->registers));
    append_merged(folded, stepper->stack.merged, python);
    g_string_append(folded, " 1\n");
}

/* Goes on until it has long met no new instruction at any depth. Each stack starts with its PC. */
static const char *stacks_of_one_lap(const struct child *target)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(Process) process = process_open(target->pid, NULL);
    g_autoptr(KnownFiles) known = known_files_new();
    g_autoptr(Objects) objects = objects_new(&(struct native_options){0});
    g_autoptr(Observer) observer = observer_new(process, NULL, known, NULL);
    struct stepper stepper = {
        .pid = target->pid,
        .observer = observer,
        .native =
            native_new(process, objects, observer->runtime->binary, runtime_eval_loop(observer->runtime)),
    };
    GString *folded = g_string_new(NULL);

    seize(&stepper);
    for (int stale = 0; stale < 3000; stale++) {
        step(&stepper);
        if (g_hash_table_add(seen,
                             (void *)(arch_pc(&stepper.registers) ^ arch_sp(&stepper.registers) << 32))) {
            append_stack(folded, &stepper);
            stale = 0;
        }
    }
    native_stack_clear(&stepper.stack);
    native_free(stepper.native);
    return keep(g_string_free(folded, FALSE));
}

static void no_frame_is_misplaced(const char *interpreter)
{
    const char *folded = stacks_of_one_lap(start_target(interpreter, "native/twins.py", build_shapes()));

    cr_expect_gt(folded_count(folded, ";a_leaf"), 0);
    cr_expect_gt(folded_count(folded, ";b_leaf;.*libshapes"), 0);
    expect_none(folded, ";lost");
    expect_none(folded, "^(?!.*;a" C_FRAMES ";\\[libshapes.so]" C_FRAMES ";a_leaf).*;a_leaf");
    expect_none(folded, "^(?!.*;(a|b_leaf)" C_FRAMES ";\\[libshapes).*libshapes");
    expect_none(folded, "(libffi|libshapes|_ctypes).*;(a|b|b_middle|b_leaf)\\b");
}

static bool unwinds_into(struct stepper *stepper, const char *library)
{
    native_unwind(stepper->native, &stepper->stack, 0);

    const struct native_frame *leaf = (const void *)stepper->stack.frames->data;
    return stepper->stack.frames->len && leaf->site && g_str_equal(leaf->site->object->name, library);
}

/* The thread goes on while its stack is unwound. */
Test(native_steps, a_library_that_came_after_the_copy_is_not_believed)
{
    struct child *target =
        start_target(any_python(), "native/reloads.py", build_library("libone.so", SHAPES_SOURCE),
                     build_library("libtwo.so", SHAPES_SOURCE, "-Wl,--build-id=uuid"));
    g_autoptr(Process) process = process_open(target->pid, NULL);
    g_autoptr(KnownFiles) known = known_files_new();
    g_autoptr(Objects) objects = objects_new(&(struct native_options){0});
    g_autoptr(Runtime) runtime = runtime_find(process, known, NULL);
    struct stepper stepper = {target->pid, .native = native_new(process, objects, runtime->binary, 0)};

    seize(&stepper);
    do {
        step(&stepper);
        native_capture(stepper.native, &stepper.stack, &stepper.registers);
    } while (!unwinds_into(&stepper, "libone.so") || stepper.stack.is_doubtful);
    ptrace(PTRACE_DETACH, target->pid, 0, 0);
    send_line(target, "");
    read_line(target);
    cr_assert(unwinds_into(&stepper, "libtwo.so"), "the second library is to be where the first was");
    cr_expect(stepper.stack.is_doubtful);
    native_stack_clear(&stepper.stack);
    native_free(stepper.native);
}

/* One for each way in which frames are paired. */
/* clang-format off */
ON_PYTHON(native_steps, no_frame_is_misplaced, 3_8, "3.8")
ON_PYTHON(native_steps, no_frame_is_misplaced, system, "system")
ON_PYTHON(native_steps, no_frame_is_misplaced, 3_15, "3.15")
/* clang-format on */
