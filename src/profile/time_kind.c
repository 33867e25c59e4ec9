#include "profile/time_kind.h"

#include <string.h>

const char *time_kind_name(enum time_kind kind)
{
    static const char *const names[TIME_KINDS] = {
        [TIME_INTERPRETED] = "interpreted",
        [TIME_JIT_CODE] = "JIT code",
        [TIME_JIT_COMPILE] = "JIT compile",
        [TIME_NATIVE] = "native",
        [TIME_GC] = "GC",
        [TIME_WAITING] = "waiting",
    };

    return names[kind];
}

bool time_kind_hides_native(enum time_kind kind, const struct run_facts *facts)
{
    return kind == TIME_INTERPRETED && !facts->native && !facts->untimed;
}

const char *time_kind_name_in(enum time_kind kind, const struct run_facts *facts)
{
    return time_kind_hides_native(kind, facts) ? "interpreted or native" : time_kind_name(kind);
}

enum time_kind time_kind_of_frame(const struct frame *frame)
{
    if (frame->kind == FRAME_NATIVE && !frame->jitted)
        return TIME_NATIVE;
    if (frame->kind == FRAME_PYTHON && !frame->jitted && !frame->inlined)
        return TIME_INTERPRETED;
    if (frame->kind != FRAME_MARKER || !strcmp(frame->name, MARKER_UNKNOWN_JIT) ||
        !strcmp(frame->name, MARKER_INLINED_UNKNOWN))
        return TIME_JIT_CODE;
    if (!strcmp(frame->name, MARKER_GC))
        return TIME_GC;
    return strcmp(frame->name, MARKER_JIT_COMPILE) ? TIME_KINDS : TIME_JIT_COMPILE;
}

enum time_kind time_kind_of_stack(const struct profile *profile, stack_id stack)
{
    struct stack frames = profile_stack(profile, stack);
    enum time_kind leaf = TIME_KINDS;

    for (uint32_t i = frames.depth; i-- > 0;) {
        enum time_kind kind = time_kind_of_frame(profile_frame(profile, frames.frames[i]));

        if (kind == TIME_GC || kind == TIME_JIT_COMPILE)
            return kind;
        if (leaf == TIME_KINDS)
            leaf = kind;
    }
    return leaf == TIME_KINDS ? TIME_NATIVE : leaf; /* it runs, and not Python code */
}

void time_kind_count(const struct profile *profile, const struct sample *sample, GArray *known,
                     uint64_t samples[TIME_KINDS])
{
    if (!(sample->state & STATE_RUNNING)) {
        samples[TIME_WAITING] += sample->count;
        return;
    }
    if (sample->stack >= known->len)
        g_array_set_size(known, sample->stack + 1);

    uint8_t *kind = &g_array_index(known, uint8_t, sample->stack); /* plus 1 */
    if (!*kind)
        *kind = 1 + time_kind_of_stack(profile, sample->stack);
    samples[*kind - 1] += sample->count;
}

void time_kind_split(const struct profile *profile, uint64_t samples[TIME_KINDS])
{
    g_autoptr(GArray) known = g_array_new(FALSE, TRUE, sizeof(uint8_t));
    size_t count;
    const struct sample *runs = profile_samples(profile, &count);

    for (size_t i = 0; i < count; i++)
        time_kind_count(profile, &runs[i], known, samples);
}
