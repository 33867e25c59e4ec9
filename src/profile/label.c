#include "profile/label.h"

#include <stdlib.h>
#include <string.h>

static bool take_suffix(char *text, const char *suffix)
{
    bool found = g_str_has_suffix(text, suffix);

    if (found)
        text[strlen(text) - strlen(suffix)] = '\0';
    return found;
}

void label_take_suffix(char *name, struct frame *frame)
{
    frame->inlined = take_suffix(name, "_[i]");
    frame->jitted = !frame->inlined && take_suffix(name, "_[j]");
}

static bool is_python_file(const char *file)
{
    return *file == '<' || g_str_has_suffix(file, ".py");
}

static bool is_native_file(const char *file)
{
    static const char *const suffixes[] = {".c",   ".h",   ".cc", ".cpp", ".cxx", ".hh",  ".hpp", ".tcc",
                                           ".inc", ".src", ".rs", ".go",  ".pyx", ".pxd", ".pxi", ".f",
                                           ".f90", ".s",   ".S",  ".cu",  ".zig", NULL};
    const char *suffix = strrchr(file, '.');

    return suffix && g_strv_contains(suffixes, suffix);
}

enum frame_kind label_guess_kind(const struct frame *frame)
{
    static const char *const markers[] = {
        MARKER_GC,        MARKER_INLINED_UNKNOWN, MARKER_JIT_COMPILE,   MARKER_NO_FRAMES,
        MARKER_TRUNCATED, MARKER_UNKNOWN_JIT,     MARKER_UNWIND_FAILED, NULL};

    if (frame->file && *frame->file) {
        if (!is_native_file(frame->file))
            return FRAME_PYTHON; /* scripts and templates go by any name */
        return frame->jitted ? FRAME_JIT : FRAME_NATIVE;
    }
    if (g_strv_contains(markers, frame->name) || g_str_has_prefix(frame->name, MARKER_TASK_START))
        return FRAME_MARKER;
    /* "py::f:m.py" is from CPython's perf trampoline, "m.py:f:3" from Austin and Tachyon. */
    if (g_str_has_prefix(frame->name, "py::") || strstr(frame->name, ".py:"))
        return FRAME_PYTHON;
    return frame->jitted || (frame->inlined && !frame->module) ? FRAME_JIT : FRAME_NATIVE;
}

/* Cuts "name (place)" in two. Either part may hold parentheses of its own. */
static char *take_place(char *label)
{
    size_t length = strlen(label), open = 0;

    if (!g_str_has_suffix(label, ")"))
        return NULL;
    for (char *at = label + length - 1; at > label; at--) {
        open += (*at == ')') - (*at == '(');
        if (open)
            continue;
        if (at[-1] != ' ' || at[1] == ')')
            return NULL;
        at[-1] = label[length - 1] = '\0';
        return at + 1;
    }
    return NULL;
}

struct frame label_parse(char *label)
{
    struct frame frame = {.name = label};

    label_take_suffix(label, &frame);

    char *place = take_place(label);
    char *colon = place ? strrchr(place, ':') : NULL;
    guint64 line = 0;
    bool has_line = colon && g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXINT, &line, NULL);

    if (has_line)
        *colon = '\0';
    if (place && (has_line || is_python_file(place) || is_native_file(place)))
        frame.file = frame.path = place;
    else
        frame.module = place;
    frame.line = (int)line;
    frame.kind = label_guess_kind(&frame);
    frame.jitted |= frame.kind == FRAME_JIT || (frame.kind == FRAME_PYTHON && frame.inlined);
    return frame;
}

char *label_of_process(int pid)
{
    return g_strdup_printf("process %d", pid);
}

char *label_of_thread(int tid, const char *name)
{
    return g_strdup_printf("thread (%d)%s%s", tid, *name ? ": " : "", name);
}

bool label_take_root(char *label, struct profile_thread *thread)
{
    char *rest;

    if (g_str_has_prefix(label, "process ") && g_ascii_isdigit(label[strlen("process ")])) {
        long pid = strtol(label + strlen("process "), &rest, 10);

        if ((*rest && *rest != ':') || pid > G_MAXINT)
            return false;
        thread->pid = (int)pid;
        return true;
    }
    if (g_str_has_prefix(label, "thread (") && g_ascii_isdigit(label[strlen("thread (")])) {
        char *id = label + strlen("thread (");
        long tid = strtol(id, &rest, 0);

        if (!g_str_equal(rest, ")") && !g_str_has_prefix(rest, "): "))
            return false;
        thread->name = rest[1] ? rest + strlen("): ") : NULL;
        thread->tid = tid <= G_MAXINT ? (int)tid : 0;
        *rest = '\0';
        if (!thread->tid && !thread->name)
            thread->name = id; /* a pthread_t is all that tells it apart */
        return true;
    }
    return false;
}
