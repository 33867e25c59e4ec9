#include "site_frames.h"

#include "jit/compilers.h"
#include "jit_frames.h"

enum {
    MAX_MERGED_DEPTH = 4 * MAX_STACK_DEPTH /* of a deeper stack, half that is kept at each end */
};

struct site_frames {
    struct naming_options options;
    struct profile *profile;
    GHashTable *ids;         /* by site: one for each of its places */
    GHashTable *is_compiler; /* by site */
    GArray *expanded;
};

struct site_frames *site_frames_new(struct naming_options options)
{
    struct site_frames *frames = g_new0(struct site_frames, 1);

    frames->options = options;
    frames->is_compiler = g_hash_table_new(NULL, NULL);
    frames->ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    frames->expanded = g_array_new(FALSE, FALSE, sizeof(struct named_frame));
    return frames;
}

void site_frames_free(struct site_frames *frames)
{
    g_array_unref(frames->expanded);
    g_hash_table_unref(frames->is_compiler);
    g_hash_table_unref(frames->ids);
    g_free(frames);
}

void site_frames_set_options(struct site_frames *frames, struct naming_options options)
{
    frames->options = options;
}

void site_frames_use_profile(struct site_frames *frames, struct profile *profile)
{
    frames->profile = profile;
    g_hash_table_remove_all(frames->ids);
}

bool site_frames_are_ready(const GArray *named)
{
    bool ready = true;

    for (guint i = 0; i < named->len; i++) {
        const struct named_frame *frame = &g_array_index(named, struct named_frame, i);

        ready &= frame->site ? site_is_named(frame->site) : !frame->late || !frame->late->awaited;
    }
    return ready;
}

static frame_id intern_place(struct site_frames *frames, const struct site *site, uint32_t index)
{
    const struct place *place = &site->places[index];
    bool is_named = index > 0 || site->has_symbol; /* else the name has the library in it */
    const char *path = is_named ? place->path : NULL, *slash = path ? strrchr(path, '/') : NULL;
    struct frame frame = {
        .kind = FRAME_NATIVE,
        .name = place->name ? place->name : "[inlined]",
        .file = slash && !frames->options.full_filenames ? slash + 1 : path,
        .path = path,
        .module = is_named ? site->object->name : NULL,
        .line = path ? MAX(place->line, 0) : 0,
        .first_line = path ? MAX(place->first_line, 0) : 0,
        .inlined = index > 0,
    };

    return profile_intern_frame(frames->profile, &frame);
}

static const frame_id *ids_of(struct site_frames *frames, struct site *site)
{
    frame_id *ids = g_hash_table_lookup(frames->ids, site);

    if (ids)
        return ids;
    ids = g_new(frame_id, site->place_count);
    for (uint32_t i = 0; i < site->place_count; i++)
        ids[i] = intern_place(frames, site, i);
    g_hash_table_insert(frames->ids, site, ids);
    return ids;
}

static void truncate_middle(struct site_frames *frames)
{
    struct frame marker = {.kind = FRAME_MARKER, .name = MARKER_TRUNCATED};

    g_array_remove_range(frames->expanded, MAX_MERGED_DEPTH / 2, frames->expanded->len - MAX_MERGED_DEPTH);
    g_array_index(frames->expanded, struct named_frame, MAX_MERGED_DEPTH / 2) =
        (struct named_frame){.id = profile_intern_frame(frames->profile, &marker)};
}

static bool is_compiler(struct site_frames *frames, struct site *site)
{
    void *known;

    if (g_hash_table_lookup_extended(frames->is_compiler, site, NULL, &known))
        return known;

    bool is = compilers_include(frames->options.compilers, site->object->name, site->places->name);
    for (const struct place *place = site->places;
         !is && frames->options.compilers && place < site->places + site->place_count; place++)
        is = compilers_include(frames->options.compilers, place->path ?: site->object->name,
                               place->name ?: "");
    g_hash_table_insert(frames->is_compiler, site, GINT_TO_POINTER(is));
    return is;
}

static void add_site(struct site_frames *frames, struct named_frame frame)
{
    struct site *site = g_steal_pointer(&frame.site);
    const frame_id *ids = ids_of(frames, site);

    for (uint32_t place = 0; place < site->place_count; place++) {
        frame.id = ids[place];
        g_array_append_val(frames->expanded, frame);
    }
}

static void add_late(struct site_frames *frames, const struct named_frame *frame, bool is_leaf)
{
    const struct late_name *callee = is_leaf ? NULL : frame[1].late;

    if (jit_frame_is_shown(frame->late->code, callee ? callee->code : NULL, frames->options.native))
        jit_frames_add_late(frames->expanded, frames->profile, frame->late->code, frame->pc,
                            frames->options.full_filenames);
}

static bool is_final(const GArray *named)
{
    for (guint i = 0; i < named->len; i++)
        if (g_array_index(named, struct named_frame, i).site ||
            g_array_index(named, struct named_frame, i).late)
            return false;
    return true;
}

const GArray *site_frames_expand(struct site_frames *frames, const GArray *named)
{
    static const struct frame compile = {.kind = FRAME_MARKER, .name = MARKER_JIT_COMPILE};
    bool compiling = false;

    if (is_final(named))
        return named;
    g_array_set_size(frames->expanded, 0);
    for (guint i = 0; i < named->len; i++) {
        const struct named_frame *frame = &g_array_index(named, struct named_frame, i);
        bool is_leaf = i + 1 == named->len;

        if (!compiling && (frame->is_compile_marker || (frame->site && is_compiler(frames, frame->site)))) {
            g_array_append_val(frames->expanded,
                               ((struct named_frame){.id = profile_intern_frame(frames->profile, &compile)}));
            compiling = true;
        }
        if (frame->late)
            add_late(frames, frame, is_leaf);
        else if (!frame->site && !frame->is_compile_marker)
            g_array_append_val(frames->expanded, *frame);
        else if (frame->site && !frame->unseen && !site_is_hidden(frame->site, is_leaf))
            add_site(frames, *frame);
    }
    if (frames->expanded->len > MAX_MERGED_DEPTH)
        truncate_middle(frames);
    return frames->expanded;
}
