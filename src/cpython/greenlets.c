#include "cpython/greenlets.h"

enum {
    WORD = sizeof(uint64_t),
    GENERATIONS = 3,
    LINK_TAGS = 3,
    MAX_TRACKED = 1 << 24,
    MAX_FRAMES = 1 << 16,
    OWNED_BY_EVAL_LOOP = 3,
    /* From greenlet 2 the object's third and last member points to its state. */
    STATE_MEMBER = 2,
    STATE_WORDS = 20,
};

bool greenlets_are_loaded(struct heap *heap, uint64_t interpreter)
{
    return heap_module(heap, interpreter, "greenlet");
}

static uint64_t next_link(struct heap *heap, uint64_t link)
{
    return heap_field(heap, link, 0) & ~(uint64_t)LINK_TAGS;
}

static bool search_ring(struct heap *heap, uint64_t head, GArray *greenlets)
{
    uint64_t link = next_link(heap, head), landmark = 0;

    for (unsigned steps = 1; link != head; link = next_link(heap, link), steps++) {
        uint64_t object = link + heap->layout->gc_head_size;

        if (!link || link == landmark || steps == MAX_TRACKED)
            return false;
        if (!(steps & (steps - 1)))
            landmark = link;
        if (heap_kind(heap, object) == KIND_GREENLET)
            g_array_append_val(greenlets, object);
    }
    return true;
}

bool greenlets_list(struct heap *heap, uint64_t interpreter, GArray *greenlets)
{
    const struct layout *layout = heap->layout;
    uint64_t collector = has(layout->interpreter_gc) ? interpreter + layout->interpreter_gc
                                                     : heap->runtime->state + layout->runtime_gc;

    if (!has(layout->gc_generations) || layout_is_free_threaded(layout))
        return false;

    /* The youngest first: objects move on to older ones. */
    bool whole = true;
    for (int i = 0; i < GENERATIONS; i++)
        whole &=
            search_ring(heap, collector + layout->gc_generations + i * layout->gc_generation_size, greenlets);
    return search_ring(heap, collector + layout->gc_permanent, greenlets) && whole;
}

/* Where it lies changes with the versions of both greenlet and Python, but no other member is a frame. */
static uint64_t top_frame(struct heap *heap, uint64_t greenlet)
{
    const struct layout *layout = heap->layout;
    uint64_t size =
        heap_field(heap, heap_type_of(heap, greenlet)->root, layout->type_basic_size) - layout->object_size;
    bool is_apart = size == (STATE_MEMBER + 1) * WORD;
    uint64_t state = is_apart ? heap_member(heap, greenlet, STATE_MEMBER) : greenlet + layout->object_size;

    for (uint64_t i = 0; i < (is_apart ? STATE_WORDS : MIN(size / WORD, STATE_WORDS)); i++) {
        uint64_t member = heap_field(heap, state, i * WORD);

        if (heap_kind(heap, member) == KIND_FRAME)
            return has(layout->frame_object_frame) ? heap_field(heap, member, layout->frame_object_frame)
                                                   : member;
    }
    return 0;
}

bool greenlet_frames(struct heap *heap, uint64_t greenlet, GArray *frames)
{
    const struct layout *layout = heap->layout;

    for (uint64_t frame = top_frame(heap, greenlet); frame;
         frame = heap_field(heap, frame, layout->frame_previous)) {
        /* greenlet links past the frames on the C stack, which now belongs to another. */
        if (frames->len == MAX_FRAMES ||
            (uint8_t)heap_field(heap, frame, layout->frame_owner) >= OWNED_BY_EVAL_LOOP)
            return false;
        g_array_append_val(frames, frame);
    }
    return true;
}

char *greenlet_name(struct heap *heap, uint64_t greenlet)
{
    const char *type = heap_type_of(heap, greenlet)->name, *dot = strrchr(type, '.');

    return object_text(&heap->objects, heap_attribute(heap, greenlet, "name"))
               ?: g_strdup(dot ? dot + 1 : type);
}
