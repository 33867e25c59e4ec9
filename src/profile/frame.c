#include "profile/frame.h"

#include "base/text.h"

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[] = {
        [FRAME_PYTHON] = "python",
        [FRAME_NATIVE] = "native",
        [FRAME_JIT] = "jit",
        [FRAME_MARKER] = "marker",
    };

    return names[kind];
}

void frame_append_label(GString *out, const struct frame *frame, bool by_function)
{
    const char *place = *frame->file ? frame->file : frame->module;
    int line = by_function ? frame->first_line : frame->line;

    text_append_printable(out, frame->name);
    if (*place) {
        g_string_append(out, " (");
        text_append_printable(out, place);
        if (*frame->file && line > 0)
            g_string_append_printf(out, ":%d", line);
        g_string_append_c(out, ')');
    }
    if (frame->inlined)
        g_string_append(out, "_[i]");
    else if (frame->jitted)
        g_string_append(out, "_[j]");
}

char *frame_short_label(const struct frame *frame)
{
    GString *label = g_string_new(NULL);
    struct frame placeless = *frame;

    placeless.file = placeless.module = "";
    frame_append_label(label, &placeless, false);
    return g_string_free(label, FALSE);
}
