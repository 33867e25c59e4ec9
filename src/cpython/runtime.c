#include "cpython/runtime.h"

#include <string.h>

#include "base/text.h"
#include "cpython/objects.h"
#include "cpython/version.h"
#include "target/memory.h"

#define DEBUG_OFFSETS_COOKIE "xdebugpy"

enum {
    DEBUG_OFFSETS_MAX_SIZE = 2048,
    FUNCTION_OPENING = 64, /* bytes */
    MAX_INTERPRETERS = 4096,
};

static bool is_named_like_python(const struct mapping *mapping)
{
    const char *name = strrchr(mapping->path, '/') + 1;

    return g_str_has_prefix(name, "python") || g_str_has_prefix(name, "libpython");
}

static bool refuse_other_program(const struct process *process, const char *unreadable, GError **error)
{
    g_autofree char *name = process_name(process);
    g_autofree char *path = unreadable ? text_printable(unreadable) : NULL;

    if (path)
        return fail_as(
            error, ERROR_NOT_READY,
            "cannot use %s, which process %d runs: it is not an x86-64 program, or it was replaced or "
            "is not readable by this user. In the last two cases, use sudo",
            path, process->pid);
    return fail_as(error, ERROR_NOT_PYTHON, "process %d (%s) is not running Python", process->pid, name);
}

/* Tries the files with Python's name first: a large program has hundreds of others. */
static bool find_binary(struct runtime *runtime, const struct maps *maps, struct known_files *known,
                        struct known_file **file, GError **error)
{
    const char *unreadable = NULL;

    for (int by_name = 1; by_name >= 0; by_name--)
        for (const struct mapping *mapping = maps->mappings; mapping < maps->mappings + maps->count;
             mapping++) {
            if (!mapping->executable || *mapping->path != '/' || is_named_like_python(mapping) != by_name)
                continue;
            *file = known_file_of(known, mapping);
            if ((*file)->is_foreign)
                continue;

            g_autoptr(Binary) binary = binary_open(runtime->process, mapping);
            if (!binary) {
                unreadable = by_name ? mapping->path : unreadable;
            } else if (binary_exported_symbol(binary, "PyInterpreterState_Head")) {
                runtime->binary = g_steal_pointer(&binary);
                return true;
            } else if (binary_exported_symbol(binary, "pypy_main_startup")) {
                return fail(error,
                            "process %d runs PyPy, and pyframetop reads only CPython. Use vmprof for PyPy",
                            runtime->process->pid);
            } else {
                (*file)->is_foreign = true;
            }
        }
    return refuse_other_program(runtime->process, unreadable, error);
}

static struct binary *open_executable(const struct process *process, const struct maps *maps)
{
    const struct mapping *mapping = maps_find(maps, process_auxiliary_value(process, AT_ENTRY));

    return mapping ? binary_open(process, mapping) : NULL;
}

/* A program that uses one of libpython's variables gets its own copy, which is then the only one in use. */
static uint64_t find_variable(const struct runtime *runtime, const struct binary *executable,
                              const char *name)
{
    uint64_t copy = executable ? binary_exported_symbol(executable, name) : 0;

    return copy ? copy : binary_exported_symbol(runtime->binary, name);
}

static uint64_t static_behind(const struct runtime *runtime, const char *function)
{
    uint64_t address = binary_exported_symbol(runtime->binary, function);
    uint8_t code[FUNCTION_OPENING];

    return memory_read(runtime->process, address, code, sizeof code)
               ? arch_first_global(code, sizeof code, address)
               : 0;
}

static void find_variables(struct runtime *runtime, const struct maps *maps)
{
    g_autoptr(Binary) executable = open_executable(runtime->process, maps);
    struct runtime_statics *statics = &runtime->statics;

    runtime->code_type = find_variable(runtime, executable, "PyCode_Type");
    runtime->state = find_variable(runtime, executable, "_PyRuntime");
    if (runtime->state)
        return;
    runtime->interpreters = static_behind(runtime, "PyInterpreterState_Head");
    statics->current_thread = find_variable(runtime, executable, "_PyThreadState_Current");
    statics->collecting = static_behind(runtime, "PyGC_Collect");
    if (runtime->release.major == 2)
        statics->gil_pointer = static_behind(runtime, "PyEval_ThreadsInitialized");
    else
        statics->gil_area = binary_section(runtime->binary, ".bss", &statics->gil_size);
}

enum fit {
    FIT_NO,
    FIT_UNKNOWN, /* no interpreter is up */
    FIT_YES,
};

static enum fit check_layout(const struct runtime *runtime)
{
    const struct layout *layout = &runtime->layout;
    g_autoptr(View) view = view_new(runtime->process);
    uint64_t main = view_word(view, runtime->interpreters);

    if (view_word(view, runtime->code_type + layout->type_basic_size) != (uint64_t)layout->code_size)
        return FIT_NO;
    if (!main)
        return FIT_UNKNOWN;
    for (int i = 0; i < MAX_INTERPRETERS && view_word(view, main + layout->interpreter_next); i++)
        main = view_word(view, main + layout->interpreter_next);

    uint64_t thread = view_word(view, main + layout->interpreter_threads);
    uint64_t sys = view_word(view, main + layout->interpreter_sys);
    if (!view->failed && (!thread || !sys))
        return FIT_UNKNOWN;

    bool gil_is_in_place = !has(layout->runtime_gil) ||
                           view_word(view, runtime->state + layout->runtime_main_interpreter) == main;
    return gil_is_in_place && view_word(view, thread + layout->thread_interpreter) == main &&
                   object_is_dict(&(struct objects){layout, view}, sys) && !view->failed
               ? FIT_YES
               : FIT_NO;
}

static enum fit try_layout(struct runtime *runtime, const struct layout *published)
{
    char offsets[DEBUG_OFFSETS_MAX_SIZE];

    if (has(published->runtime_interpreters) &&
        (!memory_read(runtime->process, runtime->state, offsets, sizeof offsets) ||
         strncmp(offsets, DEBUG_OFFSETS_COOKIE, strlen(DEBUG_OFFSETS_COOKIE)) != 0 ||
         !layout_apply_debug_offsets(&runtime->layout, published, offsets, sizeof offsets)))
        return FIT_NO;
    if (runtime->state)
        runtime->interpreters = runtime->state + runtime->layout.runtime_interpreters;
    return check_layout(runtime);
}

/* Takes the table that fits and knows the most: patch releases differ in the deep fields alone. */
static enum fit try_tables(struct runtime *runtime)
{
    struct layout published, best = {0};
    enum fit best_fit = FIT_NO;

    for (size_t i = 0; layout_from_table(runtime->release, i, &runtime->layout, &published); i++) {
        int32_t expected_size = runtime->layout.interpreter_size;
        enum fit fit = try_layout(runtime, &published);

        if (fit == FIT_YES && runtime->layout.interpreter_size == expected_size)
            return fit;
        if (fit > best_fit) {
            best_fit = fit;
            best = runtime->layout;
        }
    }
    runtime->layout = best;
    return best_fit;
}

static enum fit try_debug_information(struct runtime *runtime, struct known_file *file)
{
    if (!file->dwarf_was_read) {
        Dwarf *dwarf = dwarf_begin_elf(runtime->binary->elf, DWARF_C_READ, NULL);

        file->dwarf_was_read = true;
        file->dwarf_has_layout = dwarf && layout_from_dwarf(dwarf, &file->layout, &file->published);
        dwarf_end(dwarf);
    }
    if (!file->dwarf_has_layout)
        return FIT_NO;
    runtime->layout = file->layout;
    return try_layout(runtime, &file->published);
}

static enum fit choose_layout(struct runtime *runtime, struct known_file *file)
{
    if (version_is_unstable(runtime))
        return try_debug_information(runtime, file);

    /* A debug build has members of its own, in places that no check reaches. */
    bool is_debug = binary_exported_symbol(runtime->binary, "_Py_NegativeRefcount");
    enum fit fit = is_debug ? try_debug_information(runtime, file) : try_tables(runtime);
    if (fit == FIT_NO)
        fit = is_debug ? try_tables(runtime) : try_debug_information(runtime, file);
    return fit;
}

static bool refuse_version(const struct runtime *runtime, GError **error)
{
    struct release newest = layout_newest_release();

    return fail(error,
                "process %d runs Python %s, which this pyframetop cannot read: it knows 2.7 and 3.6 to "
                "%d.%d. For a later Python, upgrade pyframetop",
                runtime->process->pid, runtime->version, newest.major, newest.minor);
}

static bool identify(struct runtime *runtime, const struct maps *maps, struct known_file *file,
                     GError **error)
{
    int pid = runtime->process->pid;
    struct layout published;
    enum fit fit = FIT_UNKNOWN;

    if (version_read(runtime)) {
        if (!layout_from_table(runtime->release, 0, &runtime->layout, &published))
            return refuse_version(runtime, error);
        find_variables(runtime, maps);
        fit = choose_layout(runtime, file);
    }
    if (fit == FIT_UNKNOWN)
        return fail_as(error, ERROR_NOT_READY,
                       "process %d has loaded Python but is not running it: the interpreter is starting, has "
                       "shut down or was never used. Try again once it runs",
                       pid);
    if (fit == FIT_NO)
        return fail_as(error, ERROR_NOT_READY,
                       "process %d runs a patched or pre-release Python %s, whose structs differ from the "
                       "release's. Use a build that has its debug information, or a released one",
                       pid, runtime->version);
    return true;
}

struct runtime *runtime_find(const struct process *process, struct known_files *known, GError **error)
{
    g_autoptr(Runtime) runtime = g_new0(struct runtime, 1);
    g_autoptr(Maps) maps = maps_read(process);
    struct known_file *file = NULL;

    runtime->process = process;
    return find_binary(runtime, maps, known, &file, error) && identify(runtime, maps, file, error)
               ? g_steal_pointer(&runtime)
               : NULL;
}

void runtime_free(struct runtime *runtime)
{
    g_clear_pointer(&runtime->binary, binary_close);
    g_free(runtime);
}
