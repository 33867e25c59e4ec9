#include "compare/function_key.h"

#include <string.h>

#include "base/text.h"

enum pattern {
    PATTERN_ANYWHERE,
    PATTERN_FILE,
    PATTERN_LIBRARY,
    PATTERN_JIT_NAME,
    PATTERNS,
};

/* What is cut out, because it differs between machines, runs or edits. */
static const char *const unstable[PATTERNS] = {
    /* Directories of an absolute path, and addresses. */
    [PATTERN_ANYWHERE] = "(?<=^|[\\s:<('\"=])/([^/\\s]+/)+|(\\+| at |@)?\\b0x[0-9a-fA-F]{4,}|\\+0x[0-9a-f]+",
    /* The directories of a file that is not on the import path, and the numbers of generated files. */
    [PATTERN_FILE] = "^.*/(site|dist)-packages/|^\\.{0,2}/(.*/)?|[-_.:#][0-9][-0-9a-f]*(?=>$)|(?<=>)\\.\\d+$",
    /* The directory, the interpreter's tag, the hash that a wheel adds, and the version. */
    [PATTERN_LIBRARY] = "^.*/|\\.cpython-[^.]*|-[0-9a-f]{8}(?=\\.)|(?<=\\.so)[.0-9]+$",
    [PATTERN_JIT_NAME] = "(:\\d+)+$",
};

static char *without(enum pattern pattern, const char *text)
{
    static GRegex *compiled[PATTERNS];

    if (g_once_init_enter(&compiled[pattern]))
        g_once_init_leave(&compiled[pattern], g_regex_new(unstable[pattern], 0, 0, NULL));
    return g_regex_replace_literal(compiled[pattern], text, -1, 0, "", 0, NULL) ?: g_strdup(text);
}

char *function_key(const struct frame *frame)
{
    /* Whether native code has a source file depends on the debug files installed. */
    bool by_library = frame->kind == FRAME_NATIVE && *frame->module;
    g_autofree char *place =
        by_library ? without(PATTERN_LIBRARY, frame->module) : without(PATTERN_FILE, frame->file);
    g_autofree char *name =
        frame->kind == FRAME_JIT ? without(PATTERN_JIT_NAME, frame->name) : g_strdup(frame->name);
    g_autofree char *label = *place ? g_strdup_printf("%s (%s)", name, place) : g_strdup(name);
    g_autofree char *stable = without(PATTERN_ANYWHERE, label);

    return text_printable(stable);
}

size_t function_key_name_length(const char *key)
{
    const char *place = g_str_has_suffix(key, ")") ? g_strrstr(key, " (") : NULL;

    return place ? (size_t)(place - key) : strlen(key);
}
