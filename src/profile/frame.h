/* A named frame, and its label. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum frame_kind {
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_JIT,    /* generated code that is not a Python frame */
    FRAME_MARKER, /* its name is one of those below */
};

#define MARKER_GC "[gc]"
#define MARKER_INLINED_UNKNOWN "[inlined: unknown]"
#define MARKER_JIT_COMPILE "[jit compile]"
#define MARKER_NO_FRAMES "[no frames]"
#define MARKER_TASK_START "[task" /* "[task]", or "[task NAME]" */
#define MARKER_TRUNCATED "[truncated]"
#define MARKER_UNKNOWN_JIT "[unknown jit code]"
#define MARKER_UNWIND_FAILED "[unwind failed]"

/* In a profile the strings are valid UTF-8, "" when unknown, and equal strings are one pointer.
 * They may hold control characters. */
struct frame {
    const char *name;
    const char *file;   /* as labels show it */
    const char *path;   /* the source file, as the target names it */
    const char *module; /* the library of a native frame */
    int line;           /* 0 when unknown */
    int first_line;     /* of the function; 0 when unknown */
    enum frame_kind kind;
    bool jitted;  /* runs as generated code: every FRAME_JIT, and Python frames under a JIT */
    bool inlined; /* into its caller */
};

const char *frame_kind_name(enum frame_kind kind);

/* Appends the label that people see, safe to print. By function, the line is the function's first. */
void frame_append_label(GString *out, const struct frame *frame, bool by_function);

/* The label without its place, for formats that keep the file and line apart. Free it. */
char *frame_short_label(const struct frame *frame);
