#include "jit/compilers.h"

#include <fnmatch.h>
#include <glib.h>

/* A function that goes on to run what it has compiled must not be here. */
static const struct {
    const char *place, *function;
} markers[] = {
    {"numba/core/dispatcher.py", "_compile_for_args"},
    {"numba/core/dispatcher.py", "compile"},
    {"numba/core/ccallback.py", "compile"},
    {"numba/core/caching.py", "load_overload"},
    {"numba/core/compiler.py", "compile_extra"},
    {"numba/np/ufunc/ufuncbuilder.py", "compile"},
    {"numba/np/ufunc/ufuncbuilder.py", "build_ufunc"},
    {"numba/np/ufunc/dufunc.py", "_compile_for_argtys"},
    {"torch/_dynamo/convert_frame.py", "_compile"},
    {"torch/_dynamo/convert_frame.py", "compile_inner"},
    {"_pyjion*", "AbstractInterpreter::compile*"},
    {"libclrjit.so", "*"},
    /* CPython, in any program that embeds it */
    {"*", "_PyOptimizer_Optimize"},
    {"*", "uop_optimize"},
    {"*", "_PyJIT_Compile"},
    {"*", "_PyJit_translate_single_bytecode_to_trace"},
    {"*", "stop_tracing_and_jit"},
};

/* The whole text, or what follows any of its separators. */
static bool matches_end(const char *pattern, const char *text, char separator)
{
    while (fnmatch(pattern, text, 0) != 0) {
        text = strchr(text, separator);
        if (!text++)
            return false;
    }
    return true;
}

static bool matches(const char *place_pattern, const char *function_pattern, const char *place,
                    const char *function)
{
    return matches_end(function_pattern, function, '.') && matches_end(place_pattern, place, '/');
}

static bool names_a_file(const char *pattern)
{
    static const char *const suffixes[] = {".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".rs"};
    bool names = strchr(pattern, '/') || strstr(pattern, ".py") || strstr(pattern, ".so");

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        names |= g_str_has_suffix(pattern, suffixes[i]);
    return names;
}

/* FUNCTION, PLACE or PLACE:FUNCTION. A C++ name has colons too, so every reading is tried. */
static bool matches_user_pattern(const char *pattern, const char *place, const char *function)
{
    const char *colon = strchr(pattern, ':');
    g_autofree char *before = colon ? g_strndup(pattern, colon - pattern) : NULL;

    return matches("*", pattern, place, function) ||
           (names_a_file(pattern) && matches(pattern, "*", place, function)) ||
           (colon && matches(before, colon + 1, place, function));
}

bool compilers_include(char *const *extra, const char *place, const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
        if (matches(markers[i].place, markers[i].function, place, function))
            return true;
    for (; extra && *extra; extra++)
        if (matches_user_pattern(*extra, place, function))
            return true;
    return false;
}

bool compilers_may_be_in(char *const *extra, const char *library)
{
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
        if (*markers[i].place == *library && fnmatch(markers[i].place, library, 0) == 0)
            return true;
    return extra && *extra;
}
