#include "formats/pprof.h"

#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>

#include "formats/formats.h"
#include "formats/pprof_fields.h"
#include "formats/pprof_tables.h"
#include "formats/protobuf.h"

enum {
    MAX_HELD_SAMPLES = 1 << 16, /* so that other tools, too, see most of a run that was killed */
    SAMPLE_TAIL = 256,          /* room for a sample's values and labels */
    PIECE_BYTES = 1 << 20,
    GZIP_WINDOW_BITS = 15 + 16,
};

/* The start of the string table, so that these are their own indexes. */
enum word {
    WORD_EMPTY,
    WORD_SAMPLES,
    WORD_COUNT,
    WORD_CPU,
    WORD_WALL,
    WORD_GIL,
    WORD_NANOSECONDS,
    WORD_TIME,
    WORD_PID,
    WORD_TID,
    WORD_THREAD,
    WORD_STATE,
    WORD_RUNNING,
    WORD_SLEEPING,
    WORD_HELD,
    WORD_WAITING,
};

static const char *const words[] = {
    "",
    "samples",
    "count",
    "cpu",
    "wall",
    KEY_GIL,
    "nanoseconds",
    KEY_TIME,
    KEY_PID,
    KEY_TID,
    KEY_THREAD,
    KEY_STATE,
    STATE_TEXT_RUNNING,
    STATE_TEXT_SLEEPING,
    GIL_TEXT_HELD,
    GIL_TEXT_WAITING,
};

struct thread_entry {
    uint64_t name;      /* its index, once looked up */
    struct sample last; /* the run that the thread was last seen in */
    uint32_t held;      /* samples that continue it, and are not written yet */
    int64_t held_time;
    uint64_t seen_in; /* the number of the last piece that had it */
};

struct pprof_encoder {
    struct pprof_tables tables;
    enum word default_type;
    struct run_facts origin, previous, facts; /* the last two count from the origin */
    uint64_t pieces;
    int64_t sample_time; /* in this piece */
    const struct profile *profile;
    GArray *locations; /* by the profile's frame ids; 0 until looked up */
    GArray *threads;   /* struct thread_entry, by its thread ids */
    GByteArray *scratch;
};

struct pprof_encoder *pprof_encoder_new(const struct selection *selection, const struct run_facts *origin)
{
    struct pprof_encoder *encoder = g_new0(struct pprof_encoder, 1);

    pprof_tables_init(&encoder->tables);
    encoder->default_type = selection->gil ? WORD_GIL : selection->idle ? WORD_WALL : WORD_CPU;
    encoder->origin = *origin;
    encoder->locations = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    encoder->threads = g_array_new(FALSE, TRUE, sizeof(struct thread_entry));
    encoder->scratch = g_byte_array_new();
    return encoder;
}

void pprof_encoder_free(struct pprof_encoder *encoder)
{
    pprof_tables_clear(&encoder->tables);
    g_array_unref(encoder->locations);
    g_array_unref(encoder->threads);
    g_byte_array_unref(encoder->scratch);
    g_free(encoder);
}

static void put_value_type(GByteArray *out, unsigned field, enum word name, enum word unit)
{
    pprof_put_numbers(out, field, (uint64_t[]){[VALUE_TYPE_NAME] = name, [VALUE_TYPE_UNIT] = unit},
                      VALUE_TYPE_UNIT);
}

static void put_comment(struct pprof_encoder *encoder, const char *name, const char *value)
{
    g_autofree char *comment = g_strdup_printf("%s: %s", name, value);

    if (*value)
        pprof_put_number(encoder->tables.out, PROFILE_COMMENT,
                         pprof_tables_string(&encoder->tables, comment));
}

static void put_header(struct pprof_encoder *encoder)
{
    GByteArray *out = encoder->tables.out;

    pprof_put_number(out, PROFILE_VERSION, RECORDING_VERSION);
    put_value_type(out, PROFILE_SAMPLE_TYPE, WORD_SAMPLES, WORD_COUNT);
    if (encoder->facts.period) {
        for (enum word type = WORD_CPU; type <= WORD_GIL; type++)
            put_value_type(out, PROFILE_SAMPLE_TYPE, type, WORD_NANOSECONDS);
        put_value_type(out, PROFILE_PERIOD_TYPE, WORD_WALL, WORD_NANOSECONDS);
        pprof_put_number(out, PROFILE_PERIOD, encoder->facts.period);
        pprof_put_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, encoder->default_type);
    }
    pprof_put_number(out, PROFILE_TIME, encoder->facts.start);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        pprof_tables_string(&encoder->tables, words[i]);
    put_comment(encoder, "pyframetop recording", G_STRINGIFY(RECORDING_VERSION));
}

static uint8_t *put_label(uint8_t *at, enum word key, enum label_field field, uint64_t value)
{
    uint64_t label[LABEL_NUMBER + 1] = {[LABEL_KEY] = key};

    label[field] = value;
    return value ? protobuf_put_numbers(at, SAMPLE_LABEL, label, field) : at;
}

static uint8_t *put_labels(struct pprof_encoder *encoder, uint8_t *at, const struct sample *sample)
{
    const struct profile_thread *thread = profile_thread(encoder->profile, sample->thread);
    struct thread_entry *entry = &g_array_index(encoder->threads, struct thread_entry, sample->thread);
    uint64_t time[] = {[LABEL_KEY] = WORD_TIME,
                       [LABEL_NUMBER] = MAX(sample->time - encoder->origin.duration, 0),
                       [LABEL_UNIT] = WORD_NANOSECONDS};

    if (!entry->name)
        entry->name = pprof_tables_string(&encoder->tables, thread->name);
    at = put_label(at, WORD_PID, LABEL_NUMBER, thread->pid);
    at = put_label(at, WORD_TID, LABEL_NUMBER, thread->tid);
    at = put_label(at, WORD_THREAD, LABEL_TEXT, entry->name);
    at = put_label(at, WORD_STATE, LABEL_TEXT, sample->state & STATE_RUNNING ? WORD_RUNNING : WORD_SLEEPING);
    if (sample->state & (STATE_HOLDS_GIL | STATE_WAITS_FOR_GIL))
        at = put_label(at, WORD_GIL, LABEL_TEXT, sample->state & STATE_HOLDS_GIL ? WORD_HELD : WORD_WAITING);
    return encoder->facts.untimed ? at : protobuf_put_numbers(at, SAMPLE_LABEL, time, LABEL_UNIT);
}

static uint8_t *put_values(uint8_t *at, const struct sample *sample, uint64_t first, uint64_t time)
{
    uint8_t values[4 * MAX_VARINT], *end = protobuf_put_varint(values, first);

    if (time) {
        end = protobuf_put_varint(end, sample->state & STATE_RUNNING ? time : 0);
        end = protobuf_put_varint(end, time);
        end = protobuf_put_varint(end, sample->state & STATE_HOLDS_GIL ? time : 0);
    }
    return protobuf_put_bytes(at, SAMPLE_VALUE, values, end - values);
}

/* `first` and `time` are its values. */
static void put_sample(struct pprof_encoder *encoder, unsigned field, const struct sample *sample,
                       uint64_t first, uint64_t time)
{
    struct stack stack = profile_stack(encoder->profile, sample->stack);
    uint64_t *locations = (uint64_t *)encoder->locations->data;
    size_t room = MAX_FIELD_HEAD + (size_t)stack.depth * MAX_VARINT + SAMPLE_TAIL;
    uint8_t *ids = g_byte_array_set_size(encoder->scratch, room)->data + MAX_FIELD_HEAD, *end = ids;
    uint8_t head[MAX_FIELD_HEAD];

    for (uint32_t i = stack.depth; i-- > 0;) {
        frame_id id = stack.frames[i];

        if (!locations[id])
            locations[id] = pprof_tables_location(&encoder->tables, profile_frame(encoder->profile, id));
        end = protobuf_put_varint(end, locations[id]);
    }

    size_t head_size = protobuf_put_head(head, SAMPLE_LOCATION, WIRE_BYTES, end - ids) - head;
    uint8_t *start = memcpy(ids - head_size, head, head_size);

    end = put_labels(encoder, put_values(end, sample, first, time), sample);
    pprof_put_bytes(encoder->tables.out, field, start, end - start);
}

static void put_run(struct pprof_encoder *encoder, const struct sample *run)
{
    put_sample(encoder, PROFILE_SAMPLE, run, run->count, (uint64_t)run->count * encoder->sample_time);
}

static void release(struct pprof_encoder *encoder, struct thread_entry *entry)
{
    if (!entry->held)
        return;
    entry->last.count = entry->held;
    put_sample(encoder, PROFILE_SAMPLE, &entry->last, entry->held, entry->held_time);
    entry->held = entry->held_time = 0;
}

/* Holds back a run that fills the whole piece and continues the one before it. A note stands in for it
 * meanwhile, from which a reader can count it if the recording is cut short. */
static bool hold(struct pprof_encoder *encoder, struct thread_entry *entry, const struct sample *run)
{
    if (entry->seen_in + 1 != encoder->pieces || !entry->last.count || run->stack != entry->last.stack ||
        run->state != entry->last.state || run->count != encoder->facts.ticks - encoder->previous.ticks ||
        run->count > MAX_HELD_SAMPLES)
        return false;
    if (entry->held > MAX_HELD_SAMPLES)
        release(encoder, entry);
    if (!entry->held) {
        entry->last = *run;
        put_sample(encoder, PROFILE_OPEN_RUN, run, encoder->previous.ticks, 0);
    }
    entry->held += run->count;
    entry->held_time += run->count * encoder->sample_time;
    return true;
}

static void put_facts(struct pprof_encoder *encoder, bool finished)
{
    const struct run_facts *facts = &encoder->facts;
    uint64_t numbers[] = {
        [FACTS_TICKS] = facts->ticks,
        [FACTS_DROPPED] = facts->dropped,
        [FACTS_PAUSED] = facts->paused,
        [FACTS_UNWIND_FAILURES] = facts->unwind_failures,
        [FACTS_SAMPLE_TIME] = facts->sample_time,
        [FACTS_FLAGS] = finished * FLAG_FINISHED | facts->native * FLAG_NATIVE |
                        facts->approximate_lines * FLAG_APPROXIMATE_LINES | facts->untimed * FLAG_UNTIMED,
        [FACTS_REPEATS] = facts->repeats,
        [FACTS_SUSPENDED] = facts->suspended,
    };

    numbers[FACTS_PYTHON] = pprof_tables_string(&encoder->tables, facts->python);
    numbers[FACTS_JITS] = pprof_tables_string(&encoder->tables, facts->jits);
    numbers[FACTS_EVAL_HOOK] = pprof_tables_string(&encoder->tables, facts->eval_hook);
    if (finished) {
        g_autofree char *dropped = g_strdup_printf("%" PRIu64, facts->dropped);

        put_comment(encoder, "python", facts->python);
        put_comment(encoder, "jits", facts->jits);
        put_comment(encoder, "eval hook", facts->eval_hook);
        put_comment(encoder, "dropped", dropped);
    }
    pprof_put_number(encoder->tables.out, PROFILE_DURATION, facts->duration);
    pprof_put_numbers(encoder->tables.out, PROFILE_FACTS, numbers, FACTS_LAST);
}

static void begin_piece(struct pprof_encoder *encoder, const struct profile *profile)
{
    encoder->tables.out = g_byte_array_new();
    encoder->profile = profile;
    encoder->previous = encoder->facts;
    encoder->facts = facts_since(*profile_read_facts(profile), &encoder->origin);

    struct run_facts piece = facts_since(encoder->facts, &encoder->previous);

    encoder->sample_time = facts_sample_time(&piece);
    g_array_set_size(encoder->locations, profile_frame_count(profile));
    g_array_set_size(encoder->threads, profile_thread_count(profile));
    if (!encoder->pieces++)
        put_header(encoder);
}

GByteArray *pprof_encode(struct pprof_encoder *encoder, const struct profile *profile,
                         enum pprof_ending ending)
{
    size_t count;
    const struct sample *runs = profile_samples(profile, &count);

    begin_piece(encoder, profile);

    struct thread_entry *threads = (struct thread_entry *)encoder->threads->data;

    for (size_t i = 0; i < count; i++) {
        struct thread_entry *entry = &threads[runs[i].thread];

        if (!hold(encoder, entry, &runs[i])) {
            release(encoder, entry);
            put_run(encoder, &runs[i]);
            entry->last = runs[i];
        }
        entry->seen_in = encoder->pieces;
    }
    for (guint i = 0; i < encoder->threads->len; i++)
        if (ending != PPROF_MORE || threads[i].seen_in != encoder->pieces)
            release(encoder, &threads[i]);
    put_facts(encoder, ending == PPROF_FINISHED);
    if (ending != PPROF_MORE) {
        g_array_set_size(encoder->locations, 0);
        g_array_set_size(encoder->threads, 0);
    }
    pprof_tables_trim(&encoder->tables);
    return g_steal_pointer(&encoder->tables.out);
}

GByteArray *pprof_compress(const GByteArray *piece)
{
    z_stream stream = {.next_in = piece->data, .avail_in = piece->len};
    GByteArray *member = g_byte_array_new();

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = deflateBound(&stream, piece->len);
    stream.next_out = g_byte_array_set_size(member, stream.avail_out)->data;
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return g_byte_array_set_size(member, stream.total_out);
}

static void write_piece(GByteArray *piece, FILE *out)
{
    g_autoptr(GByteArray) member = pprof_compress(piece);

    fwrite(member->data, 1, member->len, out);
    g_byte_array_set_size(piece, 0);
}

void pprof_write(const struct document *document, FILE *out)
{
    struct pprof_encoder *encoder = pprof_encoder_new(document->selection, &(struct run_facts){0});
    size_t count;
    const struct sample *runs = profile_samples(document->profile, &count);

    begin_piece(encoder, document->profile);
    put_facts(encoder, false);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            profile_prefetch_stack(document->profile, runs[i + PREFETCH_DISTANCE].stack);
        put_run(encoder, &runs[i]);
        if (encoder->tables.out->len > PIECE_BYTES)
            write_piece(encoder->tables.out, out);
    }
    put_facts(encoder, true);
    write_piece(encoder->tables.out, out);
    g_byte_array_unref(encoder->tables.out);
    pprof_encoder_free(encoder);
}
