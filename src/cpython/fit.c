#include "cpython/fit.h"

#include "cpython/objects.h"
#include "target/memory.h"

enum {
    MAX_THREADS_TRIED = 64,
    LOWEST_ADDRESS = 1 << 22,
};

bool fit_of_types(const struct runtime *runtime)
{
    const struct layout *layout = &runtime->layout;
    /* Up to 3.10 a frame is an object with room for one variable; since then an object has room for a frame.
     */
    uint64_t frame_size = layout->frame_locals + (has(layout->frame_object_data) ? layout->frame_object_data
                                                                                 : (int)sizeof(uint64_t));

    return memory_read_word(runtime->process, runtime->code_type + layout->type_basic_size) ==
               (uint64_t)layout->code_size &&
           memory_read_word(runtime->process, runtime->frame_type + layout->type_basic_size) == frame_size;
}

/* This member lies behind those that lead to the frames. The stack of a thread that ended may be gone. */
static bool knows_a_thread(const struct runtime *runtime, struct view *view, uint64_t state)
{
    for (int i = 0; state && i < MAX_THREADS_TRIED; i++) {
        uint64_t pthread = view_word(view, state + runtime->layout.thread_pthread), first;

        if (pthread >= LOWEST_ADDRESS && pthread % sizeof pthread == 0 &&
            (!memory_read(runtime->process, pthread, &first, sizeof first) || first == pthread))
            return true;
        state = view_word(view, state + runtime->layout.thread_next);
    }
    return false;
}

enum fit fit_check(const struct runtime *runtime)
{
    const struct layout *layout = &runtime->layout;
    g_autoptr(View) view = view_new(runtime->process);
    uint64_t main = view_word(view, runtime->interpreters);

    if (!fit_of_types(runtime))
        return FIT_NO;
    if (!main)
        return FIT_UNKNOWN;
    for (int i = 0; i < MAX_INTERPRETERS && view_word(view, main + layout->interpreter_next); i++)
        main = view_word(view, main + layout->interpreter_next);

    uint64_t thread = view_word(view, main + layout->interpreter_threads);
    uint64_t sys = view_word(view, main + layout->interpreter_sys);
    if (!view->failed && (!thread || !sys))
        return FIT_UNKNOWN;

    bool gil_is_in_place = !has(layout->runtime_gil) ||
                           view_word(view, runtime->state + layout->runtime_main_interpreter) == main;
    return gil_is_in_place && view_word(view, thread + layout->thread_interpreter) == main &&
                   object_is_dict(&(struct objects){layout, view}, sys) &&
                   knows_a_thread(runtime, view, thread) && !view->failed
               ? FIT_YES
               : FIT_NO;
}
