#include "cpython/identify.h"

#include <elfutils/libdwelf.h>

#include "cpython/fit.h"
#include "cpython/objects.h"
#include "cpython/unnamed.h"
#include "cpython/version.h"
#include "native/debug_file.h"
#include "target/arch.h"
#include "target/memory.h"

enum {
    DEBUG_OFFSETS_MAX_SIZE = 2048,
    FUNCTION_OPENING = 64, /* bytes */
    TYPE_NAME_REACH = 6,   /* in any build, a type's name is among this many of its first words */
};

/* The one that the binary's own code uses. */
static uint64_t find_variable(const struct runtime *runtime, const char *name)
{
    uint64_t own = binary_symbol(runtime->binary, name);
    uint64_t slot = own ? binary_variable_slot(runtime->binary, own) : 0;

    return slot ? memory_read_word(runtime->process, slot) ?: own : own;
}

static uint64_t static_behind(const struct runtime *runtime, const char *function, const char *variable)
{
    uint64_t address = binary_exported_symbol(runtime->binary, function);
    uint8_t code[FUNCTION_OPENING];

    return memory_read(runtime->process, address, code, sizeof code)
               ? arch_first_global(code, sizeof code, address)
               : binary_symbol(runtime->binary, variable);
}

static bool find_statics(struct runtime *runtime)
{
    struct runtime_statics *statics = &runtime->statics;
    struct binary_data data = binary_data(runtime->binary);

    runtime->interpreters = static_behind(runtime, "PyInterpreterState_Head", "interp_head");
    statics->current_thread = find_variable(runtime, "_PyThreadState_Current");
    statics->collecting = static_behind(runtime, "PyGC_Collect", "collecting");
    if (runtime->release.major == 2) {
        statics->gil_pointer = static_behind(runtime, "PyEval_ThreadsInitialized", "interpreter_lock");
    } else {
        statics->gil_area = data.zeroed;
        statics->gil_size = data.end - data.zeroed;
    }
    return runtime->interpreters && statics->current_thread;
}

static void find_types(struct runtime *runtime)
{
    if (runtime->code_type)
        return;
    runtime->code_type = find_variable(runtime, "PyCode_Type");
    runtime->frame_type = find_variable(runtime, "PyFrame_Type");
    if (!runtime->code_type || !runtime->frame_type)
        unnamed_find_types(runtime);
}

/* A program's copy of a type still has the name that lies in the library. */
static bool is_bound_elsewhere(const struct runtime *runtime)
{
    uint64_t start[TYPE_NAME_REACH] = {0};
    bool is_own = binary_holds(runtime->binary, runtime->code_type);

    if (is_own || !memory_read(runtime->process, runtime->code_type, start, sizeof start))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        is_own |= binary_holds(runtime->binary, start[i]);
    return !is_own;
}

static bool apply_debug_offsets(struct runtime *runtime, const struct layout *published)
{
    char offsets[DEBUG_OFFSETS_MAX_SIZE];

    return memory_read(runtime->process, runtime->state, offsets, sizeof offsets) &&
           strncmp(offsets, DEBUG_OFFSETS_COOKIE, strlen(DEBUG_OFFSETS_COOKIE)) == 0 &&
           layout_apply_debug_offsets(&runtime->layout, published, offsets, sizeof offsets);
}

static enum fit try_layout(struct runtime *runtime, const struct layout *published)
{
    bool publishes = has(published->runtime_interpreters);

    if (!runtime->state && has(runtime->layout.runtime_interpreters) &&
        !unnamed_find_state(runtime, publishes))
        return fit_of_types(runtime) ? FIT_UNKNOWN : FIT_NO;
    if (publishes && !apply_debug_offsets(runtime, published))
        return FIT_NO;
    if (runtime->state)
        runtime->interpreters = runtime->state + runtime->layout.runtime_interpreters;
    return fit_check(runtime);
}

/* These structs also have members that we need and that no release publishes. */
static bool has_shape_of(const struct layout *layout, const struct layout *table)
{
    return layout->code_size == table->code_size && layout->frame_locals == table->frame_locals &&
           layout->thread_pthread == table->thread_pthread;
}

/* Takes the table that fits and knows the most: patch releases differ in the deep fields alone. */
static enum fit try_tables(struct runtime *runtime)
{
    struct layout table, published, best = {0};
    enum fit best_fit = FIT_NO;

    for (size_t i = 0; layout_from_table(runtime->release, i, &table, &published); i++) {
        runtime->layout = table;

        enum fit fit = try_layout(runtime, &published);
        if (!has_shape_of(&runtime->layout, &table))
            continue;
        if (fit == FIT_YES && runtime->layout.interpreter_size == table.interpreter_size)
            return fit;
        if (fit > best_fit) {
            best_fit = fit;
            best = runtime->layout;
        }
    }
    runtime->layout = best;
    return best_fit;
}

/* Unless it is given one, libdw opens the supplement itself, by a name that the target chose. */
static bool names_supplement(Dwarf *dwarf)
{
    return dwelf_dwarf_gnu_debugaltlink(dwarf, &(const char *){NULL}, &(const void *){NULL});
}

bool identify_described_layout(const struct runtime *runtime, struct layout *layout, struct layout *published)
{
    g_autoptr(Confined) target = process_files(runtime->process, NULL);
    g_autoptr(Confined) own = confined_to_user(CONFINED_NOBODY, NULL);
    struct elf_files files = {.main = runtime->binary->elf};

    debug_file_find(&files, runtime->binary->path, &(struct debug_search){.target = target, .own = own});

    Dwarf *dwarf = dwarf_begin_elf(files.debug ?: files.main, DWARF_C_READ, NULL);
    Dwarf *supplement = files.supplement ? dwarf_begin_elf(files.supplement, DWARF_C_READ, NULL) : NULL;
    bool is_whole = dwarf && !names_supplement(supplement ?: dwarf);
    if (is_whole && supplement)
        dwarf_setalt(dwarf, supplement);

    bool described = is_whole && layout_from_dwarf(dwarf, layout, published);
    dwarf_end(dwarf);
    dwarf_end(supplement);
    elf_end(files.debug);
    elf_end(files.supplement);
    return described;
}

static enum fit try_debug_information(struct runtime *runtime, struct known_file *file)
{
    if (!file->dwarf_was_read)
        file->dwarf_has_layout = identify_described_layout(runtime, &file->layout, &file->published);
    file->dwarf_was_read = true;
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

    /* The second look is for an interpreter that was just shutting down: debug information is slow to read.
     */
    if (fit == FIT_NO)
        fit = try_tables(runtime);
    return fit == FIT_NO && !is_debug ? try_debug_information(runtime, file) : fit;
}

static bool refuse_version(const struct runtime *runtime, GError **error)
{
    struct release newest = layout_newest_release();

    return fail(error,
                "process %d runs Python %s, which this pyframetop cannot read: it knows 2.7 and 3.6 to "
                "%d.%d. For a later Python, upgrade pyframetop",
                runtime->process->pid, runtime->version, newest.major, newest.minor);
}

static bool refuse_misfit(const struct runtime *runtime, enum fit fit, GError **error)
{
    if (fit == FIT_UNKNOWN)
        return fail_as(error, ERROR_NOT_READY,
                       "process %d has loaded Python but is not running it: the interpreter is starting, has "
                       "shut down or was never used. Try again once it runs",
                       runtime->process->pid);
    return fail_as(
        error, ERROR_NOT_READY,
        "process %d runs a patched or pre-release Python %s, whose structs differ from the "
        "release's, or its memory is damaged. Install its debug information, or use a released build",
        runtime->process->pid, runtime->version);
}

/* Without it, to find a module takes a look at every name in sys.modules. */
static void learn_hash_secret(struct runtime *runtime)
{
    struct layout *layout = &runtime->layout;
    struct hash_secret *secret = &layout->hash_secret;
    g_autoptr(View) view = view_new(runtime->process);
    uint64_t sys = view_word(view, view_word(view, runtime->interpreters) + layout->interpreter_sys);

    secret->is_proven = view_read(view, binary_exported_symbol(runtime->binary, "_Py_HashSecret"),
                                  secret->key, sizeof secret->key) &&
                        object_proves_secret(&(struct objects){layout, view}, sys, secret);
}

bool identify_runtime(struct runtime *runtime, struct known_file *file, GError **error)
{
    struct layout published;

    find_types(runtime);
    if (is_bound_elsewhere(runtime))
        return false;
    if (!version_read(runtime))
        return refuse_misfit(runtime, FIT_UNKNOWN, error);
    if (!layout_from_table(runtime->release, 0, &runtime->layout, &published))
        return refuse_version(runtime, error);
    if (has(runtime->layout.runtime_interpreters))
        runtime->state = find_variable(runtime, "_PyRuntime");
    else if (!find_statics(runtime))
        return fail(error,
                    "process %d has Python %s linked in without any symbols, and only 3.7 and later can be "
                    "read so. Link it with -rdynamic, or do not strip it",
                    runtime->process->pid, runtime->version);

    enum fit fit = choose_layout(runtime, file);
    /* The width is in the name of every function, so that an extension for the other one fails to load. */
    runtime->layout.unicode_is_utf16 =
        runtime->release.major == 2 && binary_symbol(runtime->binary, "PyUnicodeUCS2_FromUnicode");
    if (has(runtime->layout.function_version) && !has(runtime->layout.code_version))
        runtime->function_type = find_variable(runtime, "PyFunction_Type");
    runtime->layout.hash_secret = (struct hash_secret){0};
    if (fit == FIT_YES && has(runtime->layout.keys_kind))
        learn_hash_secret(runtime);
    return fit == FIT_YES || refuse_misfit(runtime, fit, error);
}
