#include "read_moving.h"

enum {
    MOVING_READS = 32,
    AGREEMENTS = 5,
    AGREEMENTS_ON_HEAP =
        11, /* up to 3.10 a dead frame keeps its links, and agrees by chance far more often */
};

struct moving_reader {
    struct frame_reader *frames;
    struct raw_stack candidate, witness;
    int agreements_needed;
};

struct moving_reader *moving_reader_new(struct frame_reader *frames, const struct runtime *runtime)
{
    struct moving_reader *reader = g_new0(struct moving_reader, 1);

    reader->frames = frames;
    reader->candidate.frames = g_array_new(FALSE, FALSE, sizeof(struct raw_frame));
    reader->witness.frames = g_array_new(FALSE, FALSE, sizeof(struct raw_frame));
    while (runtime && has(runtime->layout.frame_function))
        runtime = runtime->next;
    reader->agreements_needed = runtime ? AGREEMENTS_ON_HEAP : AGREEMENTS;
    return reader;
}

void moving_reader_free(struct moving_reader *reader)
{
    g_array_unref(reader->witness.frames);
    g_array_unref(reader->candidate.frames);
    g_free(reader);
}

/* How many of the outer frames rest on calls that the copy itself does not prove. */
static guint doubtful_depth(const struct raw_stack *stack)
{
    guint proven = 0;

    while (proven < stack->frames->len && raw_frame_at(stack, proven)->call_is_verified)
        proven++;
    return stack->frames->len - proven;
}

/* Whether the outer `depth` frames are the same ones, making the same calls. */
static bool same_outer_frames(const struct raw_stack *a, const struct raw_stack *b, guint depth)
{
    if (b->frames->len < depth || (!depth && b->frames->len))
        return false;
    for (guint i = 1; i <= depth; i++) {
        const struct raw_frame *x = raw_frame_at(a, a->frames->len - i),
                               *y = raw_frame_at(b, b->frames->len - i);

        if (x->address != y->address || x->code_address != y->code_address ||
            (x->position != y->position && (i < depth || !a->holds_gil)))
            return false;
    }
    return true;
}

static void swap_stacks(struct raw_stack *a, struct raw_stack *b)
{
    struct raw_stack held = *a;

    *a = *b;
    *b = held;
}

/* A copy taken on the move can join frames from different moments. Each call in it must be proven by the
 * caller's own frame, or be in the last stack that was accepted, or be seen again and again. */
enum read_status read_moving(struct moving_reader *reader, struct python_thread *thread)
{
    struct raw_stack *candidate = &reader->candidate, *witness = &reader->witness;
    int needed = reader->agreements_needed, agreements = -1;
    guint depth = 0;

    for (int i = 0; i < MOVING_READS; i++) {
        bool in_one_piece;
        enum read_status status = read_frames_once(reader->frames, thread, witness, &in_one_piece);

        if (status == READ_UNSETTLED)
            continue;
        if (status == READ_STALE)
            return status;
        if (agreements >= 0 && same_outer_frames(candidate, witness, depth)) {
            agreements++;
        } else {
            swap_stacks(candidate, witness);
            depth = in_one_piece ? doubtful_depth(candidate) : candidate->frames->len;
            agreements = in_one_piece && same_outer_frames(candidate, &thread->stack, depth) ? needed : 0;
        }
        if (agreements == needed) {
            swap_stacks(candidate, &thread->stack);
            return READ_OK;
        }
    }
    return READ_UNSETTLED;
}
