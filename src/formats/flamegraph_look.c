#include "formats/flamegraph_look.h"

#include <string.h>

const struct color_names color_names[COLORS] = {
    [COLOR_PYTHON] = {"python", "Python"},
    [COLOR_NATIVE] = {"native", "Native"},
    [COLOR_JIT] = {"jit", "JIT code"},
    [COLOR_INLINED] = {"inlined", "Inlined"},
    [COLOR_COMPILE] = {"compile", "JIT compile"},
    [COLOR_GC] = {"gc", "GC"},
    [COLOR_OTHER] = {"other", "Other"},
};

static enum frame_color marker_color(const char *name)
{
    if (!strcmp(name, MARKER_GC))
        return COLOR_GC;
    if (!strcmp(name, MARKER_JIT_COMPILE))
        return COLOR_COMPILE;
    if (!strcmp(name, MARKER_INLINED_UNKNOWN))
        return COLOR_INLINED;
    return strcmp(name, MARKER_UNKNOWN_JIT) ? COLOR_OTHER : COLOR_JIT;
}

enum frame_color frame_color(const struct frame *frame)
{
    if (frame->kind == FRAME_MARKER)
        return marker_color(frame->name);
    if (frame->inlined)
        return COLOR_INLINED;
    if (frame->jitted)
        return COLOR_JIT;
    return frame->kind == FRAME_NATIVE ? COLOR_NATIVE : COLOR_PYTHON;
}

unsigned frame_shade(const struct frame *frame)
{
    return g_str_hash(*frame->file ? frame->file : frame->module) * 0x9e3779b1U >> 30;
}
