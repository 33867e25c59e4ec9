#include "jit_frames.h"

static struct named_frame *at(const GArray *named, guint index)
{
    return &g_array_index(named, struct named_frame, index);
}

static void add(GArray *named, struct profile *profile, const struct frame *frame, uint64_t pc)
{
    g_array_append_val(named, ((struct named_frame){.id = profile_intern_frame(profile, frame), .pc = pc}));
}

static void add_places(GArray *named, struct profile *profile, const struct jit_code *code, uint64_t pc,
                       bool full_filenames)
{
    for (size_t i = 0; i < code->place_count; i++) {
        const struct place *place = &code->places[i];
        const char *slash = place->path && !full_filenames ? strrchr(place->path, '/') : NULL;
        struct frame frame = {
            .kind = FRAME_JIT,
            .name = place->name ? place->name : "[inlined]",
            .file = slash ? slash + 1 : place->path,
            .path = place->path,
            .line = place->path ? MAX(place->line, 0) : 0,
            .first_line = place->path ? MAX(place->first_line, 0) : 0,
            .jitted = true,
            .inlined = i > 0,
        };

        add(named, profile, &frame, pc);
    }
    if (code->inlining_unknown)
        add(named, profile, &(struct frame){.kind = FRAME_MARKER, .name = MARKER_INLINED_UNKNOWN}, pc);
}

static void mark(struct named_frame *named, struct profile *profile, const struct jit_code *code,
                 bool inlined)
{
    struct frame frame = *profile_frame(profile, named->id);

    frame.jitted = true;
    frame.inlined = inlined;
    named->id = profile_intern_frame(profile, &frame);
    named->jit = code->jit;
}

/* A trace goes on through calls, and pushes their frames as the interpreter would. So of the frames that the
 * eval loop has, those above the one that the trace began in are inside it. */
static void mark_trace(GArray *named, guint last, struct profile *profile, const struct jit_code *code)
{
    uint64_t anchor = at(named, last)->raw->anchor;
    guint root = last;

    for (guint i = last + 1; i-- > 0;) {
        const struct raw_frame *raw = at(named, i)->raw;

        if (raw && raw->anchor != anchor)
            break;
        if (raw && raw->code_address == code->trace_root) {
            root = i;
            break;
        }
    }
    for (guint i = root; i <= last; i++)
        if (at(named, i)->raw)
            mark(at(named, i), profile, code, i > root);
}

static void mark_python_frames(GArray *named, struct profile *profile, const struct jit_code *code)
{
    guint count = named->len;

    while (count && !at(named, count - 1)->raw)
        count--;
    if (!count)
        return;

    /* Code that links its own frame has not yet done so, if the last one is an eval loop's. */
    struct named_frame *last = at(named, count - 1);
    if (code->role == JIT_TRACE)
        mark_trace(named, count - 1, profile, code);
    else if (!last->runner || !last->runner->site)
        mark(last, profile, code, false);
}

void jit_frames_add(GArray *named, struct profile *profile, const struct jit_code *code, uint64_t pc,
                    bool full_filenames)
{
    if (code->role == JIT_UNKNOWN)
        add(named, profile, &(struct frame){.kind = FRAME_MARKER, .name = MARKER_UNKNOWN_JIT}, pc);
    else if (code->role == JIT_TRACE || code->role == JIT_METHOD)
        mark_python_frames(named, profile, code);
    else if (code->role != JIT_TRAMPOLINE)
        add_places(named, profile, code, pc, full_filenames);
}

void jit_frames_add_late(GArray *named, struct profile *profile, const struct jit_code *code, uint64_t pc,
                         bool full_filenames)
{
    if (code->role != JIT_TRACE)
        jit_frames_add(named, profile, code, pc, full_filenames);
    else if (named->len && profile_frame(profile, at(named, named->len - 1)->id)->kind == FRAME_PYTHON)
        mark(at(named, named->len - 1), profile, code, false);
}

/* A trace is entered through the opening of the first that ran, which says nothing about the one that runs.
 */
bool jit_frame_is_shown(const struct jit_code *code, const struct jit_code *callee, bool with_native)
{
    if (code->role == JIT_TRACE)
        return !callee || callee->role != JIT_TRACE;
    return code->role != JIT_WRAPPER || with_native || !callee;
}

char *jit_frames_evaluator(const struct named_frame *frame, const struct python_thread *thread,
                           struct objects *objects, const struct site *hook)
{
    const GArray *native = thread->native.frames;

    if (frame->jit)
        return g_strdup(frame->jit);
    if (!frame->runner)
        return g_strdup("unknown");
    if (!frame->runner->site)
        return g_strdup("generated code");

    const struct native_frame *caller = frame->runner + 1;
    if (caller == &g_array_index(native, struct native_frame, native->len))
        return g_strdup("interpreter");

    struct site *site = caller->site;
    if (caller->found_by == FOUND_BY_TRAMPOLINE)
        return g_strdup("interpreter, through a perf trampoline");
    if (!site || (site->object->is_interpreter &&
                  !(hook && hook->object == site->object && hook->address == site->function)))
        return g_strdup("interpreter");
    if (!site_is_named(site))
        objects_wait(objects);
    return g_strdup_printf("interpreter, through %s (%s)", site->places->name, site->object->name);
}
