/* Folded stacks: "outer;inner 12", one stack a line. */
#include <inttypes.h>

#include "formats/formats.h"
#include "profile/aggregate.h"

void folded_write(const struct document *document, FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(document->profile, document->selection);
    uint32_t frame_count = profile_frame_count(aggregate->profile);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_full(frame_count, g_free);

    for (frame_id id = 0; id < frame_count; id++) {
        GString *label = g_string_new(aggregate->labels[id]);

        g_string_replace(label, ";", "\\x3b", 0);
        g_ptr_array_add(labels, g_string_free(label, FALSE));
    }
    for (uint32_t i = 0; i < aggregate->stack_count; i++) {
        struct stack stack = aggregate_stack(aggregate, i)->stack;

        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            if (depth)
                putc_unlocked(';', out);
            fputs_unlocked(labels->pdata[stack.frames[depth]], out);
        }
        fprintf(out, " %" PRIu64 "\n", aggregate->stacks[i].samples);
    }
}
