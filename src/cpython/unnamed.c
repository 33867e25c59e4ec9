#include "cpython/unnamed.h"

#include "cpython/fit.h"
#include "target/memory.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_DATA_SIZE = 64 << 20,
    MAX_TRIALS = 4096, /* each is a system call */
    TYPE_TO_NAME = 2,  /* words from ob_type to tp_name */
};

/* A copy of a binary's variables. */
struct words {
    uint64_t start;
    uint64_t *values;
    size_t count;
};

static struct words read_words(const struct process *process, uint64_t start, uint64_t end)
{
    start += -start % WORD;

    struct words words = {start, NULL, MIN(end - start, MAX_DATA_SIZE) / WORD};
    words.values = g_try_new(uint64_t, words.count);
    if (!words.values || !memory_read(process, start, words.values, words.count * WORD))
        words.count = 0;
    return words;
}

static bool has_name(const struct runtime *runtime, const struct words *words, size_t type_at,
                     const char *name, int *trials)
{
    uint64_t address = words->values[type_at + TYPE_TO_NAME];
    char found[sizeof "frame"];

    return binary_holds(runtime->binary, address) && ++*trials &&
           memory_read(runtime->process, address, found, sizeof found) && !strncmp(found, name, sizeof found);
}

/* `type` is its own type. The pointer is an object's second word; in some builds its fourth. */
static uint64_t find_metatype(const struct runtime *runtime, const struct words *words, uint64_t *type_offset)
{
    int trials = 0;

    for (size_t i = 0; i + TYPE_TO_NAME < words->count && trials < MAX_TRIALS; i++) {
        *type_offset = words->start + i * WORD - words->values[i];
        if ((*type_offset == WORD || *type_offset == 3 * WORD) &&
            has_name(runtime, words, i, "type", &trials))
            return words->values[i];
    }
    return 0;
}

static uint64_t find_type(const struct runtime *runtime, const struct words *words, uint64_t metatype,
                          uint64_t type_offset, const char *name)
{
    int trials = 0;

    for (size_t i = 0; i + TYPE_TO_NAME < words->count && trials < MAX_TRIALS; i++)
        if (words->values[i] == metatype && has_name(runtime, words, i, name, &trials))
            return words->start + i * WORD - type_offset;
    return 0;
}

bool unnamed_find_types(struct runtime *runtime)
{
    struct binary_data data = binary_data(runtime->binary);
    struct words words = read_words(runtime->process, data.start, data.zeroed);
    uint64_t type_offset = 0, metatype = find_metatype(runtime, &words, &type_offset);

    if (metatype) {
        runtime->code_type = find_type(runtime, &words, metatype, type_offset, "code");
        runtime->frame_type = find_type(runtime, &words, metatype, type_offset, "frame");
    }
    g_free(words.values);
    return runtime->code_type && runtime->frame_type;
}

/* The head of the list of interpreters is followed by the main one, which the state names once more, and by
 * the next id to give out. */
static bool looks_like_state(const struct layout *layout, const uint64_t *words, size_t count)
{
    size_t head = layout->runtime_interpreters / WORD, again = layout->runtime_main_interpreter / WORD;

    return MAX(head + 2, again) < count && words[head] && words[head + 1] == words[again] &&
           words[again] > words[head + 2] && words[head + 2] - 1 < UINT16_MAX;
}

bool unnamed_find_state(struct runtime *runtime, bool publishes)
{
    struct binary_data data = binary_data(runtime->binary);
    struct words words = read_words(runtime->process, data.start, data.end);
    bool found = false;

    for (size_t i = 0, trials = 0; i < words.count && trials < MAX_TRIALS && !found; i++) {
        runtime->state = words.start + i * WORD;
        runtime->interpreters = runtime->state + runtime->layout.runtime_interpreters;
        if (publishes)
            found = !memcmp(&words.values[i], DEBUG_OFFSETS_COOKIE, WORD);
        else if (looks_like_state(&runtime->layout, &words.values[i], words.count - i) && ++trials)
            found = fit_check(runtime) == FIT_YES;
    }
    g_free(words.values);
    runtime->state = found ? runtime->state : 0;
    return found;
}

uint64_t unnamed_find_pair(const struct process *process, const struct binary *binary, uint64_t first,
                           size_t offset, uint64_t second)
{
    struct binary_data data = binary_data(binary);
    struct words words = read_words(process, data.start, data.zeroed);
    uint64_t found = 0;

    for (size_t i = 0; i + offset / WORD < words.count && !found; i++)
        if (words.values[i] == first && words.values[i + offset / WORD] == second)
            found = words.start + i * WORD;
    g_free(words.values);
    return found;
}
