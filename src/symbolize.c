#include "symbolize.h"

#include "base/cleanup.h"
#include "base/confined.h"
#include "base/text_file.h"
#include "base/word_map.h"
#include "cpython/import_path.h"
#include "cpython/scopes.h"
#include "jit/compilers.h"
#include "jit_frames.h"
#include "target/memory.h"

enum {
    MAX_CACHED_FRAMES = 1 << 18,
    MAX_CACHED_FILES = 1 << 14,
    MAX_SOURCE_SIZE = 8 << 20,
};

#define IS_COMPILER (UINT64_C(1) << 32) /* beside a frame's id */

struct source_file {
    char *shown_name;
    struct scopes *scopes; /* NULL if they are not needed or not to be had */
};

struct symbolizer {
    const struct runtime *runtime;
    struct naming_options options;
    struct confined *files; /* only if source text is needed */
    struct profile *profile;
    struct word_map frame_ids;      /* by code and lasti; each is 1 more than the id */
    GHashTable *sources;            /* by the file name in code objects */
    struct import_path import_path; /* read after the stack at hand, which may have just added to it */
    GArray *named;
    bool compiling, failed; /* `named` has these markers */
};

static void source_file_free(struct source_file *source)
{
    g_clear_pointer(&source->scopes, scopes_free);
    g_free(source->shown_name);
    g_free(source);
}

struct symbolizer *symbolizer_new(const struct runtime *runtime, struct naming_options options)
{
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);

    symbolizer->runtime = runtime;
    symbolizer->options = options;
    for (; runtime && !symbolizer->files; runtime = runtime->next)
        if (!has(runtime->layout.code_qualified_name))
            symbolizer->files = process_files(runtime->process, NULL);
    word_map_init(&symbolizer->frame_ids, NULL);
    symbolizer->sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)source_file_free);
    symbolizer->named = g_array_new(FALSE, FALSE, sizeof(struct named_frame));
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    g_array_unref(symbolizer->named);
    import_path_clear(&symbolizer->import_path);
    g_hash_table_unref(symbolizer->sources);
    word_map_destroy(&symbolizer->frame_ids);
    g_clear_pointer(&symbolizer->files, confined_free);
    g_free(symbolizer);
}

void symbolizer_use_profile(struct symbolizer *symbolizer, struct profile *profile)
{
    symbolizer->profile = profile;
    word_map_remove_all(&symbolizer->frame_ids);
}

static struct scopes *read_scopes(struct confined *files, const char *path)
{
    CLEANUP(close_fd) int fd = confined_open(files, path, CONFINED_FOLLOW, NULL);
    struct stat status;
    g_autofree char *text = text_file_read(fd, MAX_SOURCE_SIZE, &status);

    return text ? scopes_parse(text, strlen(text)) : NULL;
}

static const struct source_file *source_of(struct symbolizer *symbolizer, const struct code *code,
                                           uint64_t interpreter)
{
    const char *file = code->file;
    struct source_file *source = g_hash_table_lookup(symbolizer->sources, file);

    if (source)
        return source;
    if (g_hash_table_size(symbolizer->sources) == MAX_CACHED_FILES)
        g_hash_table_remove_all(symbolizer->sources);
    if (symbolizer->runtime->next) /* the thread's interpreter may be another runtime's */
        interpreter = memory_read_word(code->runtime->process, code->runtime->interpreters);
    source = g_new0(struct source_file, 1);
    source->shown_name =
        symbolizer->options.full_filenames
            ? g_strdup(file)
            : import_path_shorten(&symbolizer->import_path, code->runtime, interpreter, file);
    if (symbolizer->files && *file != '<')
        source->scopes = read_scopes(symbolizer->files, file);
    g_hash_table_insert(symbolizer->sources, g_strdup(file), source);
    return source;
}

static frame_id name_python_frame(struct symbolizer *symbolizer, const struct raw_frame *raw,
                                  uint64_t interpreter)
{
    const struct code *code = raw->code;
    const struct source_file *source = source_of(symbolizer, code, interpreter);
    g_autofree char *qualified = source->scopes && !has(code->runtime->layout.code_qualified_name)
                                     ? scopes_qualify(source->scopes, code->name, code->lines.first_line)
                                     : NULL;
    struct frame frame = {
        .kind = FRAME_PYTHON,
        .name = qualified ? qualified : code->name,
        .file = source->shown_name,
        .path = code->file,
        .line = line_at(&code->lines, raw->lasti),
        .first_line = MAX(code->lines.first_line, 0),
    };

    return profile_intern_frame(symbolizer->profile, &frame);
}

static uint64_t key_of(const struct raw_frame *raw)
{
    return (uint64_t)raw->code->serial << 32 | (uint32_t)raw->lasti;
}

static uint64_t python_frame_id(struct symbolizer *symbolizer, const struct raw_frame *raw,
                                uint64_t interpreter)
{
    uint64_t key = key_of(raw), cached = word_map_get(&symbolizer->frame_ids, key);

    if (cached)
        return cached - 1;
    if (g_hash_table_size(symbolizer->frame_ids.table) == MAX_CACHED_FRAMES)
        word_map_remove_all(&symbolizer->frame_ids);

    uint64_t id = name_python_frame(symbolizer, raw, interpreter);
    const struct frame *frame = profile_frame(symbolizer->profile, id);
    if (compilers_include(symbolizer->options.compilers, frame->path, frame->name))
        id |= IS_COMPILER;
    word_map_insert(&symbolizer->frame_ids, key, id + 1);
    return id;
}

static void add_marker(struct symbolizer *symbolizer, const char *name)
{
    struct named_frame marker = {
        .id = profile_intern_frame(symbolizer->profile, &(struct frame){.kind = FRAME_MARKER, .name = name})};

    g_array_append_val(symbolizer->named, marker);
}

static void add_python_frame(struct symbolizer *symbolizer, const struct raw_frame *raw, uint64_t interpreter,
                             const struct native_frame *runner)
{
    uint64_t id = python_frame_id(symbolizer, raw, interpreter);
    struct named_frame named = {.id = (frame_id)id, .raw = raw, .runner = runner};

    if (id & IS_COMPILER && !symbolizer->compiling) {
        add_marker(symbolizer, MARKER_JIT_COMPILE);
        g_array_index(symbolizer->named, struct named_frame, symbolizer->named->len - 1).is_compile_marker =
            true;
        symbolizer->compiling = true;
    }
    g_array_append_val(symbolizer->named, named);
    if (raw->started_gc)
        add_marker(symbolizer, MARKER_GC);
    if (raw->follows_gap)
        add_marker(symbolizer, MARKER_TRUNCATED);
}

static void add_native_frame(struct symbolizer *symbolizer, const struct python_thread *thread,
                             const struct native_frame *frame)
{
    const struct object *object = frame->site->object;
    struct named_frame named = {.site = frame->site, .pc = frame->pc, .unseen = !symbolizer->options.native};

    if (!named.unseen || (object->is_interpreter && thread->may_compile_traces) ||
        compilers_may_be_in(symbolizer->options.compilers, object->name))
        g_array_append_val(symbolizer->named, named);
}

static void add_generated_frame(struct symbolizer *symbolizer, const struct python_thread *thread,
                                const struct native_frame *native)
{
    size_t index = native - (const struct native_frame *)thread->native.frames->data;
    const struct jit_frame *frame = &g_array_index(thread->generated, struct jit_frame, index);

    if (frame->late)
        g_array_append_val(symbolizer->named, ((struct named_frame){.late = frame->late, .pc = native->pc}));
    else if (jit_frame_is_shown(frame->code, index ? frame[-1].code : NULL, symbolizer->options.native))
        jit_frames_add(symbolizer->named, symbolizer->profile, frame->code, native->pc,
                       symbolizer->options.full_filenames);
}

static void add_failure(struct symbolizer *symbolizer)
{
    add_marker(symbolizer, MARKER_UNWIND_FAILED);
    symbolizer->failed = true;
}

bool symbolizer_saw_failure(const struct symbolizer *symbolizer)
{
    return symbolizer->failed;
}

static void add_merged_frames(struct symbolizer *symbolizer, const struct python_thread *thread,
                              uint64_t interpreter)
{
    const GArray *merged = thread->native.merged;

    for (guint i = 0; i < merged->len; i++) {
        const struct merged_frame *frame = &g_array_index(merged, struct merged_frame, i);

        if (frame->kind == MERGED_PYTHON)
            add_python_frame(symbolizer, raw_frame_at(&thread->stack, frame->python), interpreter,
                             frame->native);
        else if (frame->kind == MERGED_NATIVE && frame->native->site)
            add_native_frame(symbolizer, thread, frame->native);
        else if (frame->kind == MERGED_NATIVE)
            add_generated_frame(symbolizer, thread, frame->native);
        else if (i > 0 || symbolizer->options.native) /* else what is lost lies outside all Python frames */
            add_failure(symbolizer);
    }
}

static void begin_stack(struct symbolizer *symbolizer)
{
    g_array_set_size(symbolizer->named, 0);
    import_path_clear(&symbolizer->import_path);
    symbolizer->compiling = symbolizer->failed = false;
}

const GArray *symbolize(struct symbolizer *symbolizer, const struct python_thread *thread)
{
    const GArray *states = thread->states;
    uint64_t interpreter =
        states->len ? g_array_index(states, struct thread_state, states->len - 1).interpreter.address : 0;

    begin_stack(symbolizer);
    for (guint i = 0; i < thread->stack.frames->len; i++)
        __builtin_prefetch(word_map_slot(&symbolizer->frame_ids, key_of(raw_frame_at(&thread->stack, i))));
    if (thread->native.merged && (symbolizer->options.native || thread->stack.frames->len)) {
        add_merged_frames(symbolizer, thread, interpreter);
        return symbolizer->named;
    }
    for (guint i = thread->stack.frames->len; i-- > 0;)
        add_python_frame(symbolizer, raw_frame_at(&thread->stack, i), interpreter, NULL);
    return symbolizer->named;
}

const GArray *symbolize_parked(struct symbolizer *symbolizer, const struct raw_stack *stack,
                               uint64_t interpreter)
{
    begin_stack(symbolizer);
    for (guint i = stack->frames->len; i-- > 0;)
        add_python_frame(symbolizer, raw_frame_at(stack, i), interpreter, NULL);
    return symbolizer->named;
}

stack_id named_frames_intern(const GArray *named, struct profile *profile, GArray *ids)
{
    frame_id *frames = (void *)g_array_set_size(ids, named->len)->data;

    for (guint i = 0; i < named->len; i++)
        frames[i] = g_array_index(named, struct named_frame, i).id;
    return profile_intern_stack(profile, (struct stack){frames, named->len});
}
