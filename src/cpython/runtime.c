/* Which of a process's files hold CPython. Names say nothing: any program may link it in, under any name. */
#include "cpython/runtime.h"

#include "base/text.h"
#include "cpython/identify.h"
#include "cpython/unnamed.h"
#include "target/memory.h"

enum {
    /* CPython's static types and method tables take several times this. Few other files come near. */
    MIN_DATA_SIZE = 64 << 10,
    MAX_PARTS = 32, /* mappings of one file */
};

struct search {
    const struct process *process;
    const struct maps *maps;
    struct known_files *known;
    struct runtime *found;
    unsigned count;
    GError *failure;
    const char *unusable; /* a file with Python's name */
};

/* The variables of a file follow its code. */
static uint64_t data_behind(const struct maps *maps, const struct mapping *code)
{
    const struct mapping *end = code + MIN(maps->mappings + maps->count - code, MAX_PARTS);
    uint64_t size = 0;

    for (const struct mapping *part = code + 1;
         part < end && (!part->inode || (part->inode == code->inode && part->offset)); part++)
        size += part->writable && part->inode ? part->end - part->start : 0;
    return size;
}

static bool is_named_like_python(const struct mapping *mapping)
{
    const char *name = strrchr(mapping->path, '/') + 1;

    return g_str_has_prefix(name, "python") || g_str_has_prefix(name, "libpython");
}

/* The loader write-protects a part of a file when it has filled in the file's pointers. */
static bool is_relocated(const struct binary *binary, const struct maps *maps)
{
    GElf_Phdr segment;
    GElf_Ehdr header;

    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_RELRO) {
            const struct mapping *mapping = maps_find(maps, binary->bias + segment.p_vaddr);

            return mapping && !mapping->writable;
        }
    return gelf_getehdr(binary->elf, &header) && header.e_type == ET_EXEC;
}

static bool holds_cpython(const struct search *search, struct runtime *runtime, struct known_file *file,
                          GError **error)
{
    if (binary_exported_symbol(runtime->binary, "PyInterpreterState_Head"))
        return true;
    if (binary_exported_symbol(runtime->binary, "pypy_main_startup"))
        return fail(error, "process %d runs PyPy, and pyframetop reads only CPython. Use vmprof for PyPy",
                    search->process->pid);
    if (unnamed_find_types(runtime))
        return true;
    /* Nothing is learned from a process that has ended meanwhile. */
    file->is_foreign = is_relocated(runtime->binary, search->maps) &&
                       memory_read(search->process, binary_data(runtime->binary).start, &(char){0}, 1);
    return false;
}

/* NULL without an error for a file that has no interpreter of its own. */
static struct runtime *examine(struct search *search, const struct mapping *mapping, GError **error)
{
    struct known_file *file = known_file_of(search->known, mapping);

    if (file->is_foreign)
        return NULL;

    g_autoptr(Runtime) runtime = g_new0(struct runtime, 1);
    runtime->process = search->process;
    runtime->binary = binary_open_or_copy(search->process, search->maps, mapping);
    if (!runtime->binary) {
        search->unusable = is_named_like_python(mapping) ? mapping->path : search->unusable;
        return NULL;
    }
    return holds_cpython(search, runtime, file, error) && identify_runtime(runtime, file, error)
               ? g_steal_pointer(&runtime)
               : NULL;
}

/* A file's code may be mapped in several pieces. */
static bool is_found(const struct search *search, const struct mapping *mapping)
{
    const struct runtime *runtime = search->found;

    while (runtime && !binary_holds(runtime->binary, mapping->start) &&
           !binary_holds(runtime->binary, mapping->end - 1))
        runtime = runtime->next;
    return runtime;
}

static void add_runtime(struct search *search, struct runtime *runtime)
{
    struct runtime **place = &search->found;
    bool is_program =
        search->found && binary_holds(runtime->binary, process_auxiliary_value(search->process, AT_ENTRY));

    while (*place && !is_program)
        place = &(*place)->next;
    runtime->next = *place;
    *place = runtime;
    search->count++;
}

/* From the top down, which is the order in which libraries are loaded. */
static void examine_all(struct search *search)
{
    for (size_t i = search->maps->count; i-- > 0 && search->count < MAX_RUNTIMES;) {
        const struct mapping *mapping = &search->maps->mappings[i];

        if (!mapping->executable || *mapping->path != '/' ||
            data_behind(search->maps, mapping) < MIN_DATA_SIZE || is_found(search, mapping))
            continue;

        g_autoptr(GError) cause = NULL;
        struct runtime *runtime = examine(search, mapping, &cause);
        if (runtime) {
            add_runtime(search, runtime);
        } else if (cause && !error_is(search->failure, ERROR_FAILED)) {
            g_clear_error(&search->failure);
            search->failure = g_steal_pointer(&cause);
        }
    }
}

static void refuse_other_program(const struct search *search, GError **error)
{
    const struct process *process = search->process;
    g_autofree char *name = search->unusable ? text_printable(search->unusable) : process_name(process);

    if (search->unusable)
        fail_as(error, ERROR_NOT_READY, "cannot use %s, which process %d runs: it is not an x86-64 program",
                name, process->pid);
    else
        fail_as(error, ERROR_NOT_PYTHON, "process %d (%s) is not running Python", process->pid, name);
}

struct runtime *runtime_find(const struct process *process, struct known_files *known, GError **error)
{
    g_autoptr(Maps) maps = maps_read(process);
    struct search search = {.process = process, .maps = maps, .known = known};
    unsigned position = 0;

    examine_all(&search);
    for (struct runtime *runtime = search.found; runtime; runtime = runtime->next)
        runtime->position = position++;
    if (search.found) {
        g_prefix_error(&search.failure, "A second interpreter is left out: ");
        search.found->passed_over = search.failure;
    } else if (search.failure) {
        g_propagate_error(error, search.failure);
    } else {
        refuse_other_program(&search, error);
    }
    return search.found;
}

void runtime_free(struct runtime *runtime)
{
    for (struct runtime *next; runtime; runtime = next) {
        next = runtime->next;
        g_clear_pointer(&runtime->binary, binary_close);
        g_clear_error(&runtime->passed_over);
        g_free(runtime);
    }
}

struct runtime *runtime_take_first(struct runtime **list)
{
    struct runtime *first = *list;

    *list = g_steal_pointer(&first->next);
    first->position = 0;
    return first;
}

uint64_t runtime_eval_loop(const struct runtime *runtime)
{
    const struct layout *layout = &runtime->layout;
    uint64_t address = binary_symbol(
        runtime->binary, runtime->release.major == 2 ? "PyEval_EvalFrameEx" : "_PyEval_EvalFrameDefault");

    if (address || has(layout->frame_owner) || !has(layout->interpreter_hook))
        return address;

    /* Up to 3.10 it stands in the place of a hook. */
    uint64_t interpreter = memory_read_word(runtime->process, runtime->interpreters);
    address = memory_read_word(runtime->process, interpreter + layout->interpreter_hook);
    return binary_holds(runtime->binary, address) ? address : 0;
}
