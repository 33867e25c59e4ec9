/* Pyjion, a PEP 523 JIT for Python 3.10. It announces nothing, but the only generated code that its library
 * calls is that of the Python function that it was asked to run. */
#include "jit/source.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_FRAME = 1 << 16,
    MAX_PROLOGUE_FRAME = 1024,
};

struct pyjion {
    struct jit_store *store;
    uint64_t start, size; /* of the library's code */
};

static void *open_pyjion(G_GNUC_UNUSED const struct runtime *runtime, struct jit_store *store)
{
    return g_memdup2(&(struct pyjion){.store = store}, sizeof(struct pyjion));
}

static bool search(void *self, const struct regions *regions)
{
    struct pyjion *pyjion = self;

    for (size_t i = 0; regions && i < regions->maps->count; i++) {
        const struct mapping *mapping = &regions->maps->mappings[i];

        if (mapping->executable && strstr(mapping->path, "/_pyjion.")) {
            pyjion->start = mapping->start;
            pyjion->size = mapping->end - mapping->start;
        }
    }
    return pyjion->size;
}

static const struct jit_code *find(void *self, G_GNUC_UNUSED uint64_t address, uint64_t caller)
{
    const struct pyjion *pyjion = self;

    if (caller - pyjion->start >= pyjion->size)
        return NULL;
    return jit_store_intern(pyjion->store, &(struct jit_code){.role = JIT_METHOD, .jit = "Pyjion"});
}

static bool returns_to_library(const struct pyjion *pyjion, const struct snapshot *stack, uint64_t slot)
{
    uint64_t word;

    return snapshot_word(stack, slot, &word) && word - pyjion->start < pyjion->size;
}

/* Its code keeps a frame pointer, but sets that only at the end of a long prologue. */
static bool hint(void *self, const struct native_frame *frame, const struct snapshot *stack,
                 struct unwind_hint *hint)
{
    const struct pyjion *pyjion = self;
    uint64_t frame_pointer = frame->preserved[0];

    if (!pyjion->size || !frame->interrupted ||
        (frame_pointer - frame->sp < MAX_FRAME && returns_to_library(pyjion, stack, frame_pointer + WORD)))
        return false;
    for (int32_t size = WORD; size <= MAX_PROLOGUE_FRAME && !hint->has_rule; size += WORD) {
        uint64_t pushed_first = frame_pointer;

        if (size > WORD)
            snapshot_word(stack, frame->sp + size - 2 * WORD, &pushed_first);
        hint->rule = arch_rule_for_size(size);
        hint->rule.clobbers = false;
        hint->has_rule =
            pushed_first == frame_pointer && returns_to_library(pyjion, stack, frame->sp + size - WORD);
    }
    return hint->has_rule;
}

const struct jit_source pyjion_source = {open_pyjion, g_free, search, find, hint, NULL, NULL};
