#include "site_frames.h"

enum {
    MAX_MERGED_DEPTH = 4 * MAX_STACK_DEPTH /* of a deeper stack, half that is kept at each end */
};

struct site_frames {
    bool full_filenames;
    struct profile *profile;
    GHashTable *ids; /* by site: one for each of its places */
    GArray *expanded;
};

struct site_frames *site_frames_new(bool full_filenames)
{
    struct site_frames *frames = g_new0(struct site_frames, 1);

    frames->full_filenames = full_filenames;
    frames->ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    frames->expanded = g_array_new(FALSE, FALSE, sizeof(struct named_frame));
    return frames;
}

void site_frames_free(struct site_frames *frames)
{
    g_array_unref(frames->expanded);
    g_hash_table_unref(frames->ids);
    g_free(frames);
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
        struct site *site = g_array_index(named, struct named_frame, i).site;

        ready &= !site || site_is_named(site);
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
        .file = slash && !frames->full_filenames ? slash + 1 : path,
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

const GArray *site_frames_expand(struct site_frames *frames, const GArray *named)
{
    g_array_set_size(frames->expanded, 0);
    for (guint i = 0; i < named->len; i++) {
        struct named_frame frame = g_array_index(named, struct named_frame, i);
        struct site *site = g_steal_pointer(&frame.site);

        if (!site) {
            g_array_append_val(frames->expanded, frame);
        } else if (!site_is_hidden(site, i + 1 == named->len)) {
            const frame_id *ids = ids_of(frames, site);

            for (uint32_t place = 0; place < site->place_count; place++) {
                frame.id = ids[place];
                g_array_append_val(frames->expanded, frame);
            }
        }
    }
    if (frames->expanded->len > MAX_MERGED_DEPTH)
        truncate_middle(frames);
    return frames->expanded;
}
