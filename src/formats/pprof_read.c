/* Reads a pprof file. A recording defines everything before it is used, so its samples are taken as they
 * come. In other files the tables may come last, and the samples wait for them. */
#include "base/clock.h"
#include "base/hash.h"
#include "formats/load.h"
#include "formats/pprof_fields.h"
#include "formats/pprof_names.h"
#include "formats/pprof_sample.h"
#include "formats/pprof_tables.h"

#define MAX_PERIOD (3600 * NS_PER_S)
#define MAX_TIME (INT64_C(1) << 62) /* since the epoch: the year 2116 */

enum {
    MAX_FIELD = 16 << 20,
    MAX_WAITING = 1 << 30, /* bytes of tables and of samples that wait for them */
    MAX_COLUMNS = 64,
    /* Adding up costs a sample more than all its parsing. Until there are this many for each stack, keeping
     * them takes about as much memory as the stacks do. */
    KEPT_PER_STACK = 16,
};

struct value_type {
    uint64_t fields[VALUE_TYPE_UNIT + 1];
};

/* Samples whose stacks are not interned yet. */
struct batch {
    struct pprof_sample entries[STACK_BATCH];
    bool is_open_run[STACK_BATCH];
    size_t count;
    GArray *frames; /* of each in turn */
};

struct reader {
    struct profile *profile;
    struct pprof_names *names;
    struct pprof_parser *parser;
    uint64_t numbers[PROFILE_DEFAULT_SAMPLE_TYPE + 1], facts[FACTS_LAST + 1], version;
    struct value_type columns[MAX_COLUMNS], period_type;
    unsigned column_count, column; /* and the one that is read */
    double samples_per_unit, owed;
    GByteArray *waiting;
    struct batch batch;
    GHashTable *open_runs; /* struct pprof_sample, by thread id */
    GHashTable *totals;    /* the index of the sample that adds up its like; NULL to keep times */
};

static bool is_string(const struct reader *reader, uint64_t index, const char *text)
{
    return !g_strcmp0(pprof_names_string(reader->names, index), text);
}

static void add_samples(struct reader *reader, struct sample sample, uint64_t count)
{
    void *key = hash_pair(sample.thread << 3 | sample.state, sample.stack);
    size_t length;
    struct sample *samples = profile_edit_samples(reader->profile, &length);

    if (reader->totals && count && length / KEPT_PER_STACK >= profile_stack_count(reader->profile)) {
        size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->totals, key));

        if (place && count <= UINT32_MAX - samples[place - 1].count) {
            samples[place - 1].count += count;
            return;
        }
        g_hash_table_insert(reader->totals, key, GSIZE_TO_POINTER(length + 1));
    }
    profile_add_samples(reader->profile, sample, count);
}

static bool count_sample(struct reader *reader, const struct pprof_sample *entry, bool is_open_run,
                         GError **error)
{
    void *thread = GUINT_TO_POINTER(entry->sample.thread);
    double exact = entry->value * reader->samples_per_unit + reader->owed;

    if ((int64_t)entry->value < 0)
        return fail(error, "it has negative values, as a difference of profiles does. Give one of the two");
    if (exact > MAX_SAMPLE_COUNT)
        return pprof_damaged(error, "a stack has more than 2^40 samples");
    if (is_open_run) {
        g_hash_table_insert(reader->open_runs, thread, g_memdup2(entry, sizeof *entry));
        return true;
    }
    g_hash_table_remove(reader->open_runs, thread);
    reader->owed = exact - (uint64_t)exact;
    add_samples(reader, entry->sample, (uint64_t)exact);
    return true;
}

static bool finish_batch(struct reader *reader, GError **error)
{
    struct batch *batch = &reader->batch;
    const frame_id *frames = (const frame_id *)batch->frames->data;
    struct stack stacks[STACK_BATCH] = {0};
    stack_id ids[STACK_BATCH];

    for (size_t i = 0; i < batch->count; frames += stacks[i++].depth)
        stacks[i] = (struct stack){frames, batch->entries[i].stack.depth};
    profile_intern_stacks(reader->profile, stacks, batch->count, ids);
    for (size_t i = 0; i < batch->count; i++) {
        batch->entries[i].sample.stack = ids[i];
        if (!count_sample(reader, &batch->entries[i], batch->is_open_run[i], error))
            return false;
    }
    batch->count = 0;
    g_array_set_size(batch->frames, 0);
    return load_has_room(reader->profile, error);
}

static bool take_sample(struct reader *reader, const struct field *field, GError **error)
{
    struct batch *batch = &reader->batch;
    struct pprof_sample *entry = &batch->entries[batch->count];

    if (!pprof_parse_sample(reader->parser, field->bytes, reader->column, entry, error))
        return false;
    if (!reader->version)
        entry->sample.time = 0; /* another tool's label may mean anything */
    g_array_append_vals(batch->frames, entry->stack.frames, entry->stack.depth);
    batch->is_open_run[batch->count++] = field->number == PROFILE_OPEN_RUN;
    return batch->count < STACK_BATCH || finish_batch(reader, error);
}

static bool take_version(struct reader *reader, uint64_t version, GError **error)
{
    if (reader->version || reader->column_count)
        return fail(error, "it is several profiles joined into one file. Name them one by one instead");
    if (version > RECORDING_VERSION)
        return fail(error,
                    "a later pyframetop wrote it (recording version %" G_GUINT64_FORMAT
                    "). Upgrade to read it",
                    version);
    reader->version = version;
    return true;
}

static bool take_field(struct reader *reader, const struct field *field, GError **error)
{
    bool sound = true;

    if (field->number == PROFILE_VERSION)
        return take_version(reader, field->value, error);
    if (reader->version && (field->number == PROFILE_SAMPLE || field->number == PROFILE_OPEN_RUN))
        return take_sample(reader, field, error);

    if (field->number == PROFILE_SAMPLE) {
        pprof_put_bytes(reader->waiting, PROFILE_SAMPLE, field->bytes.next, cursor_left(&field->bytes));
    } else if (field->number == PROFILE_SAMPLE_TYPE) {
        sound = reader->column_count < MAX_COLUMNS &&
                protobuf_get_numbers(field->bytes, reader->columns[reader->column_count++].fields,
                                     VALUE_TYPE_UNIT);
    } else if (field->number == PROFILE_PERIOD_TYPE) {
        sound = protobuf_get_numbers(field->bytes, reader->period_type.fields, VALUE_TYPE_UNIT);
    } else if (field->number == PROFILE_FACTS) {
        memset(reader->facts, 0, sizeof reader->facts);
        sound = protobuf_get_numbers(field->bytes, reader->facts, FACTS_LAST);
    } else if (field->number < G_N_ELEMENTS(reader->numbers) && field->type == WIRE_VARINT) {
        reader->numbers[field->number] = field->value;
    } else {
        sound = pprof_names_add(reader->names, field);
    }
    if (reader->waiting->len + pprof_names_size(reader->names) > MAX_WAITING)
        return fail(error,
                    "its tables take more than 1 GiB. Record a shorter time, or split it with --every");
    return sound || pprof_damaged(error, "one of its tables is malformed");
}

static bool malformed(const struct reader *reader, GError **error)
{
    if (reader->column_count)
        return pprof_damaged(error, "it stops being a pprof file partway");
    return fail(error, "it is not a profile. Give a recording, a pprof file or folded stacks");
}

/* Stops without an error at a field that is cut short, and sets `cut_short`. */
static bool read_fields(struct reader *reader, struct input *input, GError **error)
{
    struct field field;

    while (input_fill(input, MAX_FIELD_HEAD, error)) {
        if (!cursor_left(&input->bytes))
            return true;

        bool sound = protobuf_head(&input->bytes, &field);
        size_t size = field.type == WIRE_BYTES ? field.value : 0;

        if ((!sound && !(input->bytes.overrun && input->ended)) || size > MAX_FIELD)
            return malformed(reader, error);
        if (!input_fill(input, size, error))
            return false;
        if (!sound || size > cursor_left(&input->bytes)) {
            input->cut_short = true;
            return true;
        }
        field.bytes = cursor_over(cursor_take(&input->bytes, size), size);
        if (!take_field(reader, &field, error))
            return false;
    }
    return false;
}

/* 0 if the unit is not one of time. */
static int64_t nanoseconds_in(const struct reader *reader, const struct value_type *type)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {
        {"nanoseconds", 1}, {"microseconds", NS_PER_US}, {"milliseconds", NS_PER_MS}, {"seconds", NS_PER_S}};

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (is_string(reader, type->fields[VALUE_TYPE_UNIT], units[i].name))
            return units[i].nanoseconds;
    return 0;
}

/* Reads the time that the file shows by default, or else its last. Failing that, a plain count of samples. */
static bool choose_column(struct reader *reader, struct run_facts *facts, GError **error)
{
    int64_t unit = 0;

    for (unsigned i = 0; i < reader->column_count; i++) {
        if (!nanoseconds_in(reader, &reader->columns[i]))
            continue;
        reader->column = i;
        unit = nanoseconds_in(reader, &reader->columns[i]);
        if (reader->columns[i].fields[VALUE_TYPE_NAME] == reader->numbers[PROFILE_DEFAULT_SAMPLE_TYPE])
            break;
    }
    if (unit) {
        facts->period = facts->period ?: MAX(unit, NS_PER_US);
        reader->samples_per_unit = (double)unit / facts->period;
    }
    for (unsigned i = 0; !unit && i < reader->column_count; i++)
        if (is_string(reader, reader->columns[i].fields[VALUE_TYPE_UNIT], "bytes"))
            return fail(error, "it is a profile of memory. Give one of time or of samples");
    return true;
}

static void copy_fact(const struct reader *reader, enum facts_field field, char *text, size_t size)
{
    char *end;

    g_strlcpy(text, pprof_names_string(reader->names, reader->facts[field]) ?: "", size);
    g_utf8_validate(text, -1, (const char **)&end);
    *end = '\0';
}

static bool take_facts(const struct reader *reader, struct run_facts *facts, GError **error)
{
    const uint64_t *numbers = reader->numbers, *own = reader->facts;
    double period = (double)numbers[PROFILE_PERIOD] * nanoseconds_in(reader, &reader->period_type);

    if (numbers[PROFILE_TIME] > MAX_TIME || numbers[PROFILE_DURATION] > MAX_DURATION || period > MAX_PERIOD ||
        own[FACTS_SAMPLE_TIME] > MAX_DURATION || own[FACTS_PAUSED] > MAX_DURATION ||
        own[FACTS_TICKS] > MAX_SAMPLE_COUNT)
        return pprof_damaged(error, "its times make no sense");
    *facts = (struct run_facts){
        .start = numbers[PROFILE_TIME],
        .duration = numbers[PROFILE_DURATION],
        .period = (int64_t)period,
        .sample_time = own[FACTS_SAMPLE_TIME],
        .paused = own[FACTS_PAUSED],
        .suspended = MIN(own[FACTS_SUSPENDED], numbers[PROFILE_DURATION]),
        .ticks = own[FACTS_TICKS],
        .dropped = own[FACTS_DROPPED],
        .unwind_failures = own[FACTS_UNWIND_FAILURES],
        .repeats = MIN(own[FACTS_REPEATS], INT32_MAX),
        .native = own[FACTS_FLAGS] & FLAG_NATIVE,
        .approximate_lines = own[FACTS_FLAGS] & FLAG_APPROXIMATE_LINES,
        .untimed = !reader->version || own[FACTS_FLAGS] & FLAG_UNTIMED,
    };
    copy_fact(reader, FACTS_PYTHON, facts->python, sizeof facts->python);
    copy_fact(reader, FACTS_JITS, facts->jits, sizeof facts->jits);
    copy_fact(reader, FACTS_EVAL_HOOK, facts->eval_hook, sizeof facts->eval_hook);
    return true;
}

/* A run that was still open went on from the tick in its note to the last one. */
static void close_open_runs(struct reader *reader, uint64_t ticks)
{
    for (thread_id id = 0; id < profile_thread_count(reader->profile); id++) {
        const struct pprof_sample *entry = g_hash_table_lookup(reader->open_runs, GUINT_TO_POINTER(id));

        if (entry && entry->value < ticks)
            add_samples(reader, entry->sample, ticks - entry->value);
    }
}

static bool read_all(struct reader *reader, struct input *input, struct load *load, GError **error)
{
    struct run_facts *facts = profile_facts(reader->profile);

    if (!read_fields(reader, input, error) || !finish_batch(reader, error))
        return false;
    if (!reader->column_count && !reader->version)
        return malformed(reader, error);
    if (reader->version
            ? !profile_stack_count(reader->profile) && !(reader->facts[FACTS_FLAGS] & FLAG_FINISHED)
            : input->cut_short)
        return fail(error, "the file is truncated. Copy it again");
    if (!take_facts(reader, facts, error))
        return false;
    if (reader->version) {
        load->unfinished = input->cut_short || !(reader->facts[FACTS_FLAGS] & FLAG_FINISHED);
        close_open_runs(reader, facts->ticks);
        return true;
    }

    struct cursor waiting = cursor_over(reader->waiting->data, reader->waiting->len);
    bool sound = choose_column(reader, facts, error);

    pprof_names_sort(reader->names);
    for (struct field field; sound && protobuf_next(&waiting, &field);)
        sound = take_sample(reader, &field, error);
    return sound && finish_batch(reader, error);
}

bool pprof_read(struct input *input, struct profile *profile, struct load *load, GError **error)
{
    g_autoptr(GByteArray) waiting = g_byte_array_new();
    g_autoptr(GArray) frames = g_array_sized_new(FALSE, FALSE, sizeof(frame_id), STACK_BATCH);
    g_autoptr(GHashTable) open_runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) totals = load->totals_only ? g_hash_table_new(hash_of_pair, NULL) : NULL;
    struct pprof_names *names = pprof_names_new(profile);
    g_autofree struct pprof_parser *parser = pprof_parser_new(profile, names);
    struct reader reader = {.profile = profile,
                            .names = names,
                            .parser = parser,
                            .samples_per_unit = 1,
                            .owed = 0.5,
                            .waiting = waiting,
                            .batch.frames = frames,
                            .open_runs = open_runs,
                            .totals = totals};
    bool sound = read_all(&reader, input, load, error);

    pprof_names_free(reader.names);
    return sound;
}
