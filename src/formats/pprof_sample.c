#include "formats/pprof_sample.h"

#include "formats/load.h"
#include "formats/pprof_fields.h"

enum {
    QUICK_LOCATIONS = 1 << 20,
    QUICK_STRINGS = 32,
    QUICK_THREADS = 256,
};

/* The strings that labels are made of. */
enum word {
    WORD_UNSEEN,
    WORD_PID,
    WORD_TID,
    WORD_THREAD,
    WORD_STATE,
    WORD_GIL,
    WORD_TIME,
    WORD_SLEEPING,
    WORD_HELD,
    WORD_WAITING,
    WORD_OTHER,
    WORD_UNDEFINED,
};

struct pprof_parser {
    struct profile *profile;
    struct pprof_names *names;
    /* The answers that nearly every sample needs again. Pages that are not touched take no memory. */
    uint8_t words[QUICK_STRINGS];
    struct known_thread {
        struct profile_thread thread;
        thread_id id;
    } threads[QUICK_THREADS];
    frame_id only_frame[QUICK_LOCATIONS]; /* plus 1 */

    frame_id stack[LOAD_MAX_DEPTH]; /* filled from the end, as the leaf comes first */
    uint32_t depth;
};

struct pprof_parser *pprof_parser_new(struct profile *profile, struct pprof_names *names)
{
    struct pprof_parser *parser = g_new0(struct pprof_parser, 1);

    parser->profile = profile;
    parser->names = names;
    return parser;
}

bool pprof_damaged(GError **error, const char *how)
{
    return fail(error, "the file is damaged: %s. Copy or record it again", how);
}

static bool push_location(struct pprof_parser *parser, uint64_t id, GError **error)
{
    struct stack frames = pprof_names_frames(parser->names, id);

    if (!frames.depth)
        return pprof_damaged(error, "a sample refers to a frame that it does not define");
    if (frames.depth > LOAD_MAX_DEPTH - parser->depth)
        return fail(error, "it has a stack of more than %d frames", LOAD_MAX_DEPTH);
    for (uint32_t i = 0; i < frames.depth; i++)
        parser->stack[LOAD_MAX_DEPTH - ++parser->depth] = frames.frames[i];
    if (frames.depth == 1 && id < QUICK_LOCATIONS)
        parser->only_frame[id] = frames.frames[0] + 1;
    return true;
}

/* Repeated numbers come packed, or one to a field. */
static bool take_locations(struct pprof_parser *parser, const struct field *field, GError **error)
{
    struct cursor ids = field->bytes;

    if (field->type != WIRE_BYTES)
        return push_location(parser, field->value, error);
    while (cursor_left(&ids)) {
        uint64_t id = protobuf_varint(&ids);

        if (id < QUICK_LOCATIONS && parser->only_frame[id] && parser->depth < LOAD_MAX_DEPTH)
            parser->stack[LOAD_MAX_DEPTH - ++parser->depth] = parser->only_frame[id] - 1;
        else if (!push_location(parser, id, error))
            return false;
    }
    return !ids.overrun || pprof_damaged(error, "a sample is malformed");
}

static enum word word_at(struct pprof_parser *parser, uint64_t index)
{
    static const char *const words[] = {
        [WORD_PID] = KEY_PID,
        [WORD_TID] = KEY_TID,
        [WORD_THREAD] = KEY_THREAD,
        [WORD_STATE] = KEY_STATE,
        [WORD_GIL] = KEY_GIL,
        [WORD_TIME] = KEY_TIME,
        [WORD_SLEEPING] = STATE_TEXT_SLEEPING,
        [WORD_HELD] = GIL_TEXT_HELD,
        [WORD_WAITING] = GIL_TEXT_WAITING,
    };

    if (index < QUICK_STRINGS && parser->words[index])
        return parser->words[index];

    const char *text = pprof_names_string(parser->names, index);
    enum word word = WORD_PID;

    if (!text)
        return WORD_UNDEFINED;
    while (word < WORD_OTHER && !g_str_equal(text, words[word]))
        word++;
    if (index < QUICK_STRINGS)
        parser->words[index] = word;
    return word;
}

static bool take_label(struct pprof_parser *parser, struct cursor message, struct sample *sample,
                       struct profile_thread *thread)
{
    uint64_t label[LABEL_NUMBER + 1] = {0};
    bool sound = protobuf_get_numbers(message, label, LABEL_NUMBER);
    enum word key = word_at(parser, label[LABEL_KEY]);

    if (key == WORD_PID)
        thread->pid = (int)label[LABEL_NUMBER];
    else if (key == WORD_TID)
        thread->tid = (int)label[LABEL_NUMBER];
    else if (key == WORD_THREAD)
        thread->name = pprof_names_string(parser->names, label[LABEL_TEXT]);
    else if (key == WORD_STATE && word_at(parser, label[LABEL_TEXT]) == WORD_SLEEPING)
        sample->state &= ~STATE_RUNNING;
    else if (key == WORD_GIL && word_at(parser, label[LABEL_TEXT]) == WORD_HELD)
        sample->state |= STATE_HOLDS_GIL;
    else if (key == WORD_GIL && word_at(parser, label[LABEL_TEXT]) == WORD_WAITING)
        sample->state |= STATE_WAITS_FOR_GIL;
    else if (key == WORD_TIME)
        sample->time = MIN(label[LABEL_NUMBER], MAX_DURATION);
    return sound && key != WORD_UNDEFINED && thread->name;
}

static thread_id intern_thread(struct pprof_parser *parser, const struct profile_thread *thread)
{
    struct known_thread *known = &parser->threads[(unsigned)thread->tid % QUICK_THREADS];

    if (known->thread.name != thread->name || known->thread.tid != thread->tid ||
        known->thread.pid != thread->pid)
        *known = (struct known_thread){*thread, profile_intern_thread(parser->profile, thread)};
    return known->id;
}

bool pprof_parse_sample(struct pprof_parser *parser, struct cursor message, unsigned column,
                        struct pprof_sample *parsed, GError **error)
{
    struct profile_thread thread = {.name = ""};
    unsigned values = 0;

    *parsed = (struct pprof_sample){.sample.state = STATE_RUNNING};
    parser->depth = 0;
    for (struct field field; protobuf_next(&message, &field);) {
        if (field.number == SAMPLE_LOCATION && !take_locations(parser, &field, error))
            return false;
        if (field.number == SAMPLE_LABEL && !take_label(parser, field.bytes, &parsed->sample, &thread))
            return pprof_damaged(error, "a sample has a malformed label");
        if (field.number != SAMPLE_VALUE || values > column)
            continue;
        if (field.type != WIRE_BYTES) {
            parsed->value = field.value;
            values++;
        }
        for (; cursor_left(&field.bytes) && values <= column; values++)
            parsed->value = protobuf_varint(&field.bytes);
        message.overrun |= field.bytes.overrun;
    }
    if (message.overrun || values <= column)
        return pprof_damaged(error, "a sample is malformed");
    parsed->sample.thread = intern_thread(parser, &thread);
    parsed->stack = (struct stack){parser->stack + LOAD_MAX_DEPTH - parser->depth, parser->depth};
    return true;
}
