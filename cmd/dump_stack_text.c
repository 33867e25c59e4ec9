#include "dump_stack_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "stuck/source_lines.h"

enum {
    MAX_PERIOD = 16, /* frames in one turn of a recursion */
    MIN_REPEATS = 3,
};

struct stack_text {
    const struct dump *dump;
    struct source_lines *sources;
    GPtrArray *plain; /* each frame's label and source line, by its id */
};

struct stack_text *stack_text_new(const struct dump *dump)
{
    struct stack_text text = {dump,
                              source_lines_new(dump->heap, dump->observer->rosters[0]->main_interpreter),
                              g_ptr_array_new_with_free_func(g_free)};

    return g_memdup2(&text, sizeof text);
}

void stack_text_free(struct stack_text *text)
{
    g_ptr_array_unref(text->plain);
    source_lines_free(text->sources);
    g_free(text);
}

/* A frame that a JIT runs has an id of its own. */
static const char *plain_text(struct stack_text *text, const struct named_frame *named)
{
    if (named->id >= text->plain->len)
        g_ptr_array_set_size(text->plain, (int)named->id + 1);
    if (text->plain->pdata[named->id])
        return text->plain->pdata[named->id];

    const struct frame *frame = profile_frame(text->dump->profile, named->id);
    bool has_source = frame->kind == FRAME_PYTHON && !text->dump->options.in_detail;
    const char *source = has_source ? source_line(text->sources, frame->path, frame->line) : NULL;
    GString *out = g_string_new("    ");
    frame_append_label(out, frame, false);
    g_string_append(out, named->jit ? "  (line approximate)\n" : "\n");
    if (source)
        g_string_append_printf(out, "      | %s\n", source);
    return text->plain->pdata[named->id] = g_string_free(out, FALSE);
}

static void append_detail(const struct dump *dump, GString *out, const struct named_frame *named,
                          const struct observed_thread *thread)
{
    if (!named->raw) {
        if (named->pc)
            g_string_append_printf(out, "        pc 0x%" PRIx64 "\n", named->pc);
        return;
    }
    g_string_append_printf(out, "        frame 0x%" PRIx64 ", code 0x%" PRIx64 ", lasti %d, line %d",
                           named->raw->address, named->raw->code_address, named->raw->lasti,
                           profile_frame(dump->profile, named->id)->line);
    if (thread) {
        g_autofree char *evaluator = dump_evaluator(dump, thread, named);

        text_append_printable(g_string_append(out, ", evaluated by "), evaluator);
    }
    g_string_append_c(out, '\n');
}

static void append_locals(GString *out, const GArray *locals)
{
    if (!locals)
        g_string_append(out, "        (it moved on before its variables were read)\n");
    for (guint i = 0; locals && i < locals->len; i++) {
        const struct local *local = &g_array_index(locals, struct local, i);

        g_string_append_printf(out, "        %s = %s\n", local->name, local->value);
    }
}

static const struct named_frame *from_inside(const GArray *named, guint index)
{
    return &g_array_index(named, struct named_frame, named->len - 1 - index);
}

/* How many more times the `period` frames from `first` on come right after themselves. */
static guint count_repeats(const GArray *named, guint first, guint period)
{
    guint end = first + period;

    while (end < named->len && from_inside(named, end)->id == from_inside(named, end - period)->id)
        end++;
    return (end - first) / period - 1;
}

static void append_frame(struct stack_text *text, GString *out, const struct named_frame *named,
                         const struct observed_thread *thread)
{
    g_string_append(out, plain_text(text, named));
    if (text->dump->options.in_detail)
        append_detail(text->dump, out, named, thread);
    if (text->dump->locals && named->raw)
        append_locals(out, locals_of(text->dump->locals, named->raw));
}

void stack_text_append(struct stack_text *text, GString *out, const GArray *named,
                       const struct observed_thread *thread)
{
    bool folds = !text->dump->options.ungrouped && !text->dump->locals;

    for (guint i = 0; i < named->len;) {
        guint period = 1, repeats = 0;

        while (folds && period <= MAX_PERIOD && (repeats = count_repeats(named, i, period)) < MIN_REPEATS)
            period++;
        if (repeats < MIN_REPEATS) {
            append_frame(text, out, from_inside(named, i++), thread);
            continue;
        }
        for (guint j = 0; j < period; j++)
            append_frame(text, out, from_inside(named, i + j), thread);
        if (period == 1)
            g_string_append_printf(out, "    (that frame %u more times)\n", repeats);
        else
            g_string_append_printf(out, "    (those %u frames %u more times)\n", period, repeats);
        i += period * (repeats + 1);
    }
}
