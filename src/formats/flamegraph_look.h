/* How the SVG and the page show a frame. */
#pragma once

#include <stdio.h>

#include "profile/frame.h"

enum frame_color {
    COLOR_PYTHON,
    COLOR_NATIVE,
    COLOR_JIT,
    COLOR_INLINED,
    COLOR_COMPILE,
    COLOR_GC,
    COLOR_OTHER,
    COLORS,
};

struct color_names {
    const char *style; /* its class in assets/palette.css */
    const char *legend;
};

extern const struct color_names color_names[COLORS];

enum frame_color frame_color(const struct frame *frame);

/* From 0 to 3, the same for all frames of a file. */
unsigned frame_shade(const struct frame *frame);

/* For a graph whose colours tell something other than the kind of frame. */
struct recoloring {
    const struct color_names *colors;
    int color_count;
    /* An index into `colors`. It may add printable lines to the frame's tooltip. The root's frame is NULL. */
    int (*color_of)(const struct frame *frame, GString *note, const void *data);
    const void *data;
    const char *facts; /* the line below the title */
    bool is_embedded;  /* in an HTML page */
};

struct document;
void flamegraph_write_recolored(const struct document *document, const struct recoloring *recoloring,
                                FILE *out);
