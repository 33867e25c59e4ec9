#include "native/merge.h"

enum {
    WORD = sizeof(uint64_t),
    NOWHERE = -1,
    MAX_PASSED_OVER = 2, /* eval loops that run no frame: one may be starting, one ending */
    MAX_DISTANCE = 256,  /* native frames, within which a hook's frame is looked for */
};

struct placement {
    int native;   /* the Python frame goes at this native frame, or is NOWHERE */
    bool runs_it; /* else it is only passed down from there */
};

static const struct native_frame *native_at(const struct merge_input *input, int index)
{
    return &g_array_index(input->native, struct native_frame, index);
}

static bool exists(const struct merge_input *input, int index)
{
    return index >= 0 && (guint)index < input->native->len;
}

static bool in_interpreter(const struct native_frame *frame)
{
    return frame->site && frame->site->object->is_interpreter;
}

static bool is_eval_loop(const struct merge_input *input, const struct native_frame *frame)
{
    return in_interpreter(frame) && input->eval_loop && frame->site->function == input->eval_loop;
}

static void place_by_anchor(const struct merge_input *input, struct placement *places)
{
    int at = 0, count = (int)input->native->len;

    for (size_t i = 0; i < input->python_count; i++) {
        uint64_t anchor = input->python[i].anchor;
        int owner = at;

        /* An alternate signal stack may lie above the thread's own. */
        while (owner < count && (native_at(input, owner)->cfa <= anchor ||
                                 snapshot_in_handler(input->stack, native_at(input, owner)->sp) >
                                     snapshot_in_handler(input->stack, anchor)))
            owner++;
        if (owner < count && native_at(input, owner)->sp <= anchor)
            places[i] = (struct placement){at = owner, true};
    }
}

/* In its registers, or its own part of the stack. What is unknown counts if `benefit_of_doubt`. */
static bool holds(const struct merge_input *input, int index, uint64_t value, bool benefit_of_doubt)
{
    const struct native_frame *frame = native_at(input, index);
    uint64_t word;

    if (frame->preserved_lost && benefit_of_doubt)
        return true;
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++)
        if (frame->preserved[i] == value)
            return true;
    for (unsigned i = 0; index == 0 && i < ARCH_REGISTER_COUNT; i++)
        if (register_known(&input->stack->registers, i) && input->stack->registers.value[i] == value)
            return true;
    /* A signal frame's CFA may be on another stack, any distance away. */
    for (uint64_t slot = frame->sp;
         slot + (frame->saved_count + 1) * WORD < frame->cfa && snapshot_word(input->stack, slot, &word);
         slot += WORD)
        if (word == value)
            return true;
    return false;
}

/* The compiler may move parts of the eval loop away from it, where nothing but their frame's size tells. */
static uint64_t eval_frame_size(const struct merge_input *input)
{
    for (int i = (int)input->native->len - 1; i > 0; i--)
        if (is_eval_loop(input, native_at(input, i)) && native_at(input, i)->cfa)
            return native_at(input, i)->cfa - native_at(input, i)->sp;
    return 0;
}

static struct placement find_holder(const struct merge_input *input, uint64_t address, int from, int step,
                                    uint64_t eval_size)
{
    struct placement passer = {NOWHERE, false};

    for (int i = from, passed = 0; exists(input, i) && passed <= MAX_PASSED_OVER; i += step) {
        const struct native_frame *frame = native_at(input, i);
        bool is_eval = is_eval_loop(input, frame);
        bool may_run = is_eval || (in_interpreter(frame) && frame->cfa - frame->sp == eval_size) ||
                       (!frame->site && frame->found_by != FOUND_BY_TRAMPOLINE);

        if (may_run && holds(input, i, address, is_eval))
            return (struct placement){i, true};
        passed += is_eval;
        if (passer.native == NOWHERE && !passed && abs(i - from) < MAX_DISTANCE &&
            holds(input, i, address, false))
            passer.native = i;
    }
    return passer;
}

/* Whatever runs a frame keeps its address at hand. Functions further in may have it too, as a leftover, so
 * this works inwards from the outermost frame, if that is known. */
static void place_by_address(const struct merge_input *input, struct placement *places)
{
    int step = input->complete ? -1 : 1, from = input->complete ? (int)input->native->len - 1 : 0;
    uint64_t eval_size = eval_frame_size(input);

    for (size_t done = 0; done < input->python_count; done++) {
        size_t i = input->complete ? input->python_count - 1 - done : done;

        places[i] = find_holder(input, input->python[i].address, from, step, eval_size);
        if (places[i].native != NOWHERE)
            from = places[i].native + step;
    }
}

static void add(GArray *merged, struct merged_frame frame)
{
    g_array_append_val(merged, frame);
}

/* Adds the Python frames that belong at native frame `index`, and those after them that belong nowhere. */
static void add_python(const struct merge_input *input, const struct placement *places, int index,
                       size_t *left, GArray *merged)
{
    for (; *left && (places[*left - 1].native == index || places[*left - 1].native == NOWHERE); --*left)
        add(merged, (struct merged_frame){MERGED_PYTHON, *left - 1,
                                          places[*left - 1].runs_it ? native_at(input, index) : NULL});
}

static int skip_thread_start(const struct merge_input *input, const struct placement *places)
{
    int index = (int)input->native->len - 1;

    if (input->complete && input->python_count && !input->show_plumbing)
        while (index > MAX(places[input->python_count - 1].native, 0) && native_at(input, index)->site &&
               native_at(input, index)->site->object->starts_threads)
            index--;
    return index;
}

static void interleave(const struct merge_input *input, const struct placement *places, GArray *merged)
{
    size_t left = input->python_count;

    add_python(input, places, NOWHERE, &left, merged);
    if (!input->complete)
        add(merged, (struct merged_frame){.kind = MERGED_UNWIND_FAILED});
    for (int i = skip_thread_start(input, places); i >= 0; i--) {
        const struct native_frame *frame = native_at(input, i);
        bool runs_python = left && places[left - 1].native == i && places[left - 1].runs_it;
        bool is_plumbing = frame->found_by == FOUND_BY_TRAMPOLINE || is_eval_loop(input, frame) ||
                           (runs_python && in_interpreter(frame));
        bool goes_after = runs_python && !is_plumbing;

        if (!goes_after && (input->show_plumbing || !is_plumbing))
            add(merged, (struct merged_frame){MERGED_NATIVE, 0, frame});
        add_python(input, places, i, &left, merged);
        if (goes_after)
            add(merged, (struct merged_frame){MERGED_NATIVE, 0, frame});
    }
}

void merge_stacks(const struct merge_input *input, GArray *merged)
{
    g_autofree struct placement *places = g_new(struct placement, input->python_count + 1);

    for (size_t i = 0; i <= input->python_count; i++)
        places[i] = (struct placement){NOWHERE, false};
    if (input->python_count && input->python->anchor)
        place_by_anchor(input, places);
    else
        place_by_address(input, places);
    g_array_set_size(merged, 0);
    interleave(input, places, merged);
}
