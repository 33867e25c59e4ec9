#include "fuzz/image.h"

#include "cpython/values.h"
#include "cpython/variables.h"
#include "read_frames.h"
#include "target/core.h"
#include "target/memory.h"

enum {
    WORD = sizeof(uint64_t),
    DEBUG_OFFSETS_SIZE = 2048,
    MAX_THREADS = 4,
    MAX_FRAMES = 8,
};

static struct core stand_in;
static struct cursor words;
static const struct process *donor;
static GHashTable *donated;
static GArray *variables;

void image_set_donor(const struct process *process, GHashTable *fetched)
{
    donor = process;
    donated = fetched;
    if (process)
        g_clear_pointer(&variables, g_array_unref);
    if (!variables)
        variables = g_array_new(FALSE, FALSE, WORD);
}

const GArray *image_variables(void)
{
    return variables;
}

static bool read_donor(uint64_t address, void *buffer, size_t size)
{
    uint64_t page[ARCH_PAGE_SIZE / WORD];

    for (uint64_t at = address / sizeof page * sizeof page;
         at < address + size && memory_read(donor, at, page, sizeof page); at += sizeof page)
        for (size_t i = 0; i < G_N_ELEMENTS(page); i++)
            if (page[i])
                g_hash_table_insert(donated, (void *)(at + i * WORD), (void *)page[i]);
    return memory_read(donor, address, buffer, size);
}

static bool read_words(uint64_t address, uint8_t *buffer, size_t size)
{
    bool is_mapped = false;
    struct image_word word;

    memset(buffer, 0, size);
    for (struct cursor rest = words; cursor_left(&rest) >= sizeof word;) {
        memcpy(&word, cursor_take(&rest, sizeof word), sizeof word);
        is_mapped |= word.address / ARCH_PAGE_SIZE == address / ARCH_PAGE_SIZE;
        for (size_t i = 0; word.address + WORD - address < size + WORD && i < WORD; i++)
            if (word.address + i - address < size)
                buffer[word.address + i - address] = word.value >> 8 * i;
    }
    return is_mapped;
}

/* The linker's --wrap sends the calls of core_read() here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typeof(core_read) __real_core_read, __wrap_core_read;

bool __wrap_core_read(const struct core *core, uint64_t address, void *buffer, size_t size)
{
    if (core != &stand_in)
        return __real_core_read(core, address, buffer, size);
    return donor ? read_donor(address, buffer, size) : read_words(address, buffer, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool open_image(struct cursor image, struct runtime *runtime, struct layout *published,
                       uint64_t *object)
{
    static const struct process process = {.directory = -1, .core = &stand_in};
    static struct binary no_symbols;
    struct image_header header;

    if (cursor_left(&image) < sizeof header)
        return false;
    memcpy(&header, cursor_take(&image, sizeof header), sizeof header);
    words = image;
    if (!stand_in.auxiliary)
        stand_in.auxiliary = g_array_new(FALSE, FALSE, sizeof(Elf64_auxv_t));
    *object = header.object;
    *runtime = (struct runtime){.process = &process,
                                .binary = &no_symbols,
                                .release = {header.major, header.minor},
                                .state = header.state,
                                .interpreters = header.interpreters,
                                .code_type = header.code_type};
    return layout_from_table(runtime->release, header.table, &runtime->layout, published);
}

char *image_read_value(struct cursor image)
{
    struct runtime runtime;
    struct layout published;
    uint64_t object;

    if (!open_image(image, &runtime, &published, &object))
        return g_strdup("");

    struct heap *heap = heap_new(&runtime);
    g_autofree char *masked = value_text(heap, object, true), *plain = value_text(heap, object, false);

    heap_free(heap);
    return g_strconcat(masked, plain, NULL);
}

static void describe_frame(struct heap *heap, const struct raw_frame *frame, GString *out)
{
    struct frame_place place = {frame->address, frame->code_address, frame->lasti};
    g_autoptr(GArray) all = frame_variables(heap, place);
    g_autoptr(GArray) managers = frame_managers(heap, place);
    g_autofree char *first =
        all->len ? value_text(heap, g_array_index(all, struct variable, 0).value, true) : NULL;

    g_array_unref(frame_slots(heap, place));
    frame_top_value(heap, frame->address);
    g_string_append_printf(out, "%s %s %d %u %u %.20s\n", frame->code->name, frame->code->file,
                           line_at(&frame->code->lines, frame->lasti), all->len, managers->len, first ?: "");
    for (guint i = 0; donor && i < all->len; i++)
        g_array_append_val(variables, g_array_index(all, struct variable, i).value);
}

static void describe_thread(struct heap *heap, const struct thread_state *state, GString *out)
{
    struct frame_reader *reader = frame_reader_new(heap->runtime);
    struct python_thread thread;

    python_thread_init(&thread);
    g_array_append_val(thread.states, *state);

    enum read_status status = read_frames(reader, &thread);
    if (read_frames_confirm(reader) && status == READ_OK)
        for (guint i = 0; i < MIN(thread.stack.frames->len, MAX_FRAMES); i++)
            describe_frame(heap, raw_frame_at(&thread.stack, i), out);
    g_string_append(out, thread_handled_exception(heap, state->address) ? "handling\n" : "");
    python_thread_clear(&thread);
    frame_reader_free(reader);
}

static char *describe_threads(const struct runtime *runtime)
{
    GString *out = g_string_new(NULL);
    struct roster *roster = roster_new(runtime);
    struct heap *heap = heap_new(runtime);

    roster_refresh(roster);
    for (guint i = 0; i < MIN(roster->states->len, MAX_THREADS); i++)
        describe_thread(heap, &g_array_index(roster->states, struct thread_state, i), out);
    heap_free(heap);
    roster_free(roster);
    return g_string_free(out, FALSE);
}

char *image_read_frames(struct cursor image)
{
    struct runtime runtime;
    struct layout published;
    uint64_t object;

    return open_image(image, &runtime, &published, &object) ? describe_threads(&runtime) : g_strdup("");
}

char *image_read_frames_by_debug_offsets(struct cursor image)
{
    struct runtime runtime;
    struct layout published;
    char offsets[DEBUG_OFFSETS_SIZE];
    uint64_t object;

    return open_image(image, &runtime, &published, &object) && has(published.runtime_interpreters) &&
                   memory_read(runtime.process, runtime.state, offsets, sizeof offsets) &&
                   layout_apply_debug_offsets(&runtime.layout, &published, offsets, sizeof offsets)
               ? describe_threads(&runtime)
               : g_strdup("");
}
