#include "native/native.h"

struct native *native_new(const struct process *process, struct objects *objects,
                          const struct binary *interpreter, uint64_t eval_loop)
{
    struct native *native = g_new0(struct native, 1);

    native->process = process;
    native->objects = objects;
    native->map = code_map_new(process, objects, binary_data(interpreter).start);
    native->eval_loop = eval_loop ? eval_loop - interpreter->bias : 0;
    return native;
}

void native_free(struct native *native)
{
    code_map_free(native->map);
    g_free(native);
}

void native_stack_clear(struct native_stack *stack)
{
    snapshot_clear(&stack->snapshot);
    g_clear_pointer(&stack->frames, g_array_unref);
    g_clear_pointer(&stack->python, g_array_unref);
    g_clear_pointer(&stack->merged, g_array_unref);
}

static void capture(struct native *native, struct native_stack *stack, const struct register_set *registers)
{
    snapshot_take(&stack->snapshot, native->process, code_map_maps(native->map), registers);
    stack->captured = true;
}

void native_capture(struct native *native, struct native_stack *stack, const struct registers *registers)
{
    struct register_set set = arch_register_set(registers);

    capture(native, stack, &set);
}

void native_capture_asleep(struct native *native, struct native_stack *stack, const struct activity *activity)
{
    struct register_set set = {0};

    register_put(&set, ARCH_PC, activity->pc);
    register_put(&set, ARCH_SP, activity->sp);
    /* vfork keeps its return address in one of these. */
    for (int i = 0; activity->syscall >= 0 && i < ARCH_SYSCALL_ARGUMENTS; i++)
        register_put(&set, arch_syscall_arguments[i], activity->arguments[i]);
    /* Both are 0 for a thread that has ended, or that only ever runs in the kernel. */
    if (activity->pc)
        capture(native, stack, &set);
}

/* A running thread's stack cannot be had again, and most symbols load within a tick or two. So a run spends a
 * little time, in all, waiting for those that an unwind depends on. No thread is held meanwhile. */
enum {
    NAP_US = 500,
    MAX_NAPS = 80,
};

static enum unwind_result unwind_captured(struct native *native, struct native_stack *stack)
{
    const struct unwind_helper *helper = native->helper.describe ? &native->helper : NULL;
    enum unwind_result result;

    while ((result = unwind(native->map, &stack->snapshot, helper, stack->frames)) == UNWIND_NEEDS_NAMES) {
        if (native->patient)
            objects_wait(native->objects);
        else if (native->naps == MAX_NAPS)
            break;
        else {
            native->naps++;
            g_usleep(NAP_US);
        }
    }
    return result;
}

struct python_position *native_unwind(struct native *native, struct native_stack *stack, size_t python_count)
{
    if (!stack->frames) {
        stack->frames = g_array_new(FALSE, FALSE, sizeof(struct native_frame));
        stack->python = g_array_new(FALSE, FALSE, sizeof(struct python_position));
    }
    g_array_set_size(stack->frames, 0);

    unsigned discoveries = code_map_discoveries(native->map);
    enum unwind_result result = stack->captured ? unwind_captured(native, stack) : UNWIND_FAILED;
    stack->is_doubtful = code_map_discoveries(native->map) != discoveries && !native->process->core;
    stack->failed = result != UNWIND_COMPLETE && (stack->captured || python_count);
    stack->worth_retrying = result == UNWIND_NEEDS_NAMES;
    return (void *)g_array_set_size(stack->python, python_count)->data;
}

void native_merge(const struct native *native, struct native_stack *stack)
{
    struct merge_input input = {
        .python = (void *)stack->python->data,
        .python_count = stack->python->len,
        .native = stack->frames,
        .stack = &stack->snapshot,
        .complete = !stack->failed,
        .eval_loop = native->eval_loop,
        .show_plumbing = objects_options(native->objects)->show_plumbing,
    };

    if (!stack->merged)
        stack->merged = g_array_new(FALSE, FALSE, sizeof(struct merged_frame));
    merge_stacks(&input, stack->merged);
}
