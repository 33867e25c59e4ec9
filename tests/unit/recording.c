/* Recordings, written a piece at a time and read back. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/load.h"
#include "formats/pprof.h"
#include "formats/pprof_fields.h"
#include "formats/pprof_tables.h"
#include "profile/label.h"
#include "support/profiles.h"

static struct profile *load_bytes(const void *bytes, size_t size, struct load *load, GError **error)
{
    CLEANUP(close_fd) int fd = memfd_create("recording", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

    cr_assert_eq(pwrite(fd, bytes, size, 0), (ssize_t)size);
    return load_path(path, load, error);
}

static char *render(const struct profile *profile, const char *format_name)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct selection all = {.idle = true, .by_thread = true};

    format_named(format_name, NULL)
        ->write(&(struct document){.profile = profile, .selection = &all, .title = ""}, out);
    fclose(out);
    return text;
}

static GByteArray *encode_whole(const struct profile *profile)
{
    struct pprof_encoder *encoder = pprof_encoder_new(&(struct selection){0}, &(struct run_facts){0});
    GByteArray *bytes = pprof_encode(encoder, profile, PPROF_FINISHED);

    pprof_encoder_free(encoder);
    return bytes;
}

static void expect_same_frame(const struct frame *a, const struct frame *b)
{
    cr_expect(g_str_equal(a->name, b->name) && g_str_equal(a->file, b->file) &&
                  g_str_equal(a->path, b->path) && g_str_equal(a->module, b->module) && a->line == b->line &&
                  a->first_line == b->first_line && a->kind == b->kind && a->jitted == b->jitted &&
                  a->inlined == b->inlined,
              "%.99s is not %.99s", b->name, a->name);
}

static void expect_round_trip(struct profile *written)
{
    g_autoptr(GByteArray) bytes = encode_whole(written);
    g_autoptr(Profile) read = load_bytes(bytes->data, bytes->len, &(struct load){0}, NULL);
    size_t count, read_count;
    const struct sample *a = profile_samples(written, &count), *b = profile_samples(read, &read_count);

    cr_assert_eq(read_count, count);
    for (; count--; a++, b++) {
        struct stack before = profile_stack(written, a->stack), after = profile_stack(read, b->stack);

        cr_expect(a->time == b->time && a->count == b->count && a->state == b->state);
        cr_assert_eq(before.depth, after.depth);
        for (uint32_t i = 0; i < before.depth; i++)
            expect_same_frame(profile_frame(written, before.frames[i]), profile_frame(read, after.frames[i]));
    }
    cr_expect_eq(profile_facts(read)->unwind_failures, profile_facts(written)->unwind_failures);
    cr_expect_eq(profile_facts(read)->paused, profile_facts(written)->paused);
    cr_expect_eq(profile_facts(read)->native, profile_facts(written)->native);
    expect_text(keep(render(read, "text")), keep(render(written, "text")));
    profile_free(written);
}

Test(recording, keeps_every_field)
{
    expect_round_trip(example_profile());
    expect_round_trip(profile_of_names(WORDS("a;b", "new\\nline", "caf\u00e9", "looks_[j]", "", "[gc]")));
}

enum {
    SLEEPERS = 200,
    RATE = 100
};

/* One second in which every thread sleeps, but thread 0 wakes in every seventh. */
static void add_second(struct profile *profile, int second)
{
    for (int tid = 0; tid < SLEEPERS; tid++) {
        const char *name = !tid && second % 7 == 6 ? "awake" : "asleep";
        frame_id frame = profile_intern_frame(profile, &(struct frame){.name = name});

        profile_add_sample(
            profile, &(struct sample){
                         .time = second * NS_PER_S,
                         .count = RATE,
                         .thread = profile_intern_thread(profile, &(struct profile_thread){1, tid + 1, NULL}),
                         .stack = profile_intern_stack(profile, (struct stack){&frame, 1}),
                     });
    }
    *profile_facts(profile) = (struct run_facts){.duration = (second + 1) * NS_PER_S,
                                                 .period = NS_PER_S / RATE,
                                                 .ticks = (uint64_t)(second + 1) * RATE};
}

/* `ends` gets the size of the file after each second. */
static GByteArray *record_sleepers(int seconds, size_t *ends)
{
    struct pprof_encoder *encoder = pprof_encoder_new(&(struct selection){0}, &(struct run_facts){0});
    struct profile *profile = profile_new();
    GByteArray *file = g_byte_array_new();

    for (int second = 0; second < seconds; second++) {
        enum pprof_ending ending = second == seconds - 1 ? PPROF_FINISHED
                                   : second == 20        ? PPROF_FLUSH
                                                         : PPROF_MORE;

        add_second(profile, second);

        g_autoptr(GByteArray) piece = pprof_encode(encoder, profile, ending);
        g_autoptr(GByteArray) member = pprof_compress(piece);

        ends[second] = g_byte_array_append(file, member->data, member->len)->len;
        profile_clear_samples(profile);
        if (ending == PPROF_FLUSH) {
            profile_free(profile);
            profile = profile_new();
        }
    }
    profile_free(profile);
    pprof_encoder_free(encoder);
    return file;
}

Test(recording, sleeping_threads_cost_little_and_survive_a_cut)
{
    enum {
        SECONDS = 1500
    };
    static size_t ends[SECONDS];
    g_autoptr(GByteArray) file = record_sleepers(SECONDS, ends);

    cr_expect_lt(file->len, SECONDS * SLEEPERS / 2, "%u bytes", file->len);
    for (long seconds = SECONDS; seconds > 0; seconds -= seconds > 30 ? 245 : 1) {
        struct load load = {.totals_only = seconds % 2};
        g_autoptr(Profile) read = load_bytes(file->data, ends[seconds - 1], &load, NULL);
        const char *folded = keep(render(read, "folded"));

        cr_expect_eq(load.unfinished, seconds < SECONDS);
        cr_expect_eq(folded_count(folded, ""), seconds * SLEEPERS * RATE);
        cr_expect_eq(folded_count(folded, "awake"), seconds / 7 * RATE);
    }
}

Test(recording, a_cut_anywhere_keeps_the_seconds_before_it)
{
    size_t ends[5];
    g_autoptr(GByteArray) file = record_sleepers(5, ends);

    for (size_t size = ends[0], whole = 1; size < file->len; size += 13) {
        struct load load = {0};
        g_autoptr(Profile) read = load_bytes(file->data, size, &load, NULL);

        while (size >= ends[whole])
            whole++;
        cr_assert(read && load.unfinished, "at %zu", size);

        long samples = folded_count(keep(render(read, "folded")), "") / SLEEPERS / RATE;

        cr_expect(samples == (long)whole || samples == (long)whole + 1, "%ld seconds at %zu", samples, size);
    }
}

Test(recording, outlasts_the_limit_on_remembered_frames)
{
    struct pprof_encoder *encoder = pprof_encoder_new(&(struct selection){0}, &(struct run_facts){0});
    g_autoptr(GByteArray) file = g_byte_array_new();

    for (int round = 0; round < 3; round++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

        for (int i = 0; i < 40000; i++)
            g_ptr_array_add(names, i ? g_strdup_printf("f%d_%d", round, i) : g_strdup("main"));
        g_ptr_array_add(names, NULL);

        g_autoptr(Profile) profile = profile_of_names((const char *const *)names->pdata);
        g_autoptr(GByteArray) piece = pprof_encode(encoder, profile, PPROF_FLUSH);

        g_byte_array_append(file, piece->data, piece->len);
    }
    pprof_encoder_free(encoder);

    g_autoptr(Profile) read = load_bytes(file->data, file->len, &(struct load){0}, NULL);
    const char *folded = keep(render(read, "folded"));

    cr_expect_eq(profile_frame_count(read), 3 * 39999 + 1);
    for (int round = 0; round < 3; round++)
        expect_contains(folded, format("main;main (main:1);f%d_1 (", round));
}

/* Samples first, ids in no order, an inlined call, a bare address, and only time for a value. */
static GByteArray *foreign_file(const char *unit)
{
    const char *const strings[] = {"", "cpu", unit, "outer", "inner", "a.c", "/lib/libx.so"};
    GByteArray *file = g_byte_array_new();

    pprof_put_bytes(file, PROFILE_SAMPLE, "\x08\x09\x08\x46\x10\x1e", 6);
    pprof_put_bytes(file, PROFILE_LOCATION, "\x08\x46\x22\x04\x08\x02\x10\x07\x22\x04\x08\x05\x10\x03", 14);
    pprof_put_numbers(file, PROFILE_LOCATION, (uint64_t[]){0, 9, 4, 0x1234}, 3);
    pprof_put_numbers(file, PROFILE_MAPPING, (uint64_t[]){0, 4, 0x1000, 0x2000, 0x3000, 6}, 5);
    pprof_put_numbers(file, PROFILE_FUNCTION, (uint64_t[]){0, 5, 3, 0, 5}, 4);
    pprof_put_numbers(file, PROFILE_FUNCTION, (uint64_t[]){0, 2, 4, 0, 5}, 4);
    pprof_put_numbers(file, PROFILE_SAMPLE_TYPE, (uint64_t[]){0, 1, 2}, 2);
    pprof_put_numbers(file, PROFILE_PERIOD_TYPE, (uint64_t[]){0, 1, 2}, 2);
    pprof_put_number(file, PROFILE_PERIOD, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        pprof_put_bytes(file, PROFILE_STRING, strings[i], strlen(strings[i]));
    return file;
}

Test(recording, reads_the_forms_that_other_tools_use)
{
    g_autoptr(GByteArray) time = foreign_file("milliseconds"), memory = foreign_file("bytes");
    g_autoptr(Profile) read = load_bytes(time->data, time->len, &(struct load){0}, NULL);
    g_autoptr(GError) error = NULL;

    expect_contains(keep(render(read, "folded")), ";outer (a.c:3);inner (a.c:7)_[i];[libx.so+0x3234] 3\n");
    expect_contains(keep(render(read, "text")), "0.030 s  native");
    cr_assert_null(load_bytes(memory->data, memory->len, &(struct load){0}, &error));
    expect_contains(error->message, "profile of memory");
}

Test(recording, labels_give_their_kinds)
{
    static const struct {
        const char *label, *name;
        enum frame_kind kind;
    } cases[] = {
        {"<module> (<string>:1)", "<module>", FRAME_PYTHON},
        {"f (x) (dir (old)/a.py)_[j]", "f (x)", FRAME_PYTHON},
        {"main (bin/tool:3)", "main", FRAME_PYTHON},
        {"app.py:main:3", "app.py:main:3", FRAME_PYTHON},
        {"sum (loops.c:34)_[i]", "sum", FRAME_NATIVE},
        {"0x7f12 (libc.so.6)", "0x7f12", FRAME_NATIVE},
        {"operator()(int)", "operator()(int)", FRAME_NATIVE},
        {"[libfoo.so+0x1a2b]", "[libfoo.so+0x1a2b]", FRAME_NATIVE},
        {"count down_[j]", "count down", FRAME_JIT},
        {"[unwind failed]", "[unwind failed]", FRAME_MARKER},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct frame frame = label_parse(format("%s", cases[i].label));

        expect_text(frame.name, cases[i].name);
        cr_expect_eq(frame.kind, cases[i].kind, "%s", cases[i].label);
    }
}

Test(recording, changed_bytes_give_a_message_or_a_profile_that_every_format_takes)
{
    static const char *const formats[] = {"text",    "folded",      "pprof",    "speedscope",
                                          "firefox", "chrometrace", "callgrind"};
    g_autoptr(Profile) example = example_profile();
    g_autoptr(GByteArray) own = encode_whole(example), foreign = foreign_file("seconds"),
                          folded = g_byte_array_new();
    const GByteArray *seeds[] = {
        own, foreign, g_byte_array_append(folded, (const uint8_t *)EXAMPLE_FOLDED, strlen(EXAMPLE_FOLDED))};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;

    for (int round = 0; round < 3000; round++) {
        const GByteArray *seed = seeds[round % G_N_ELEMENTS(seeds)];
        g_autofree uint8_t *bytes = g_memdup2(seed->data, seed->len);
        g_autoptr(GError) error = NULL;

        for (int changes = g_rand_int_range(random, 1, 4); changes--;)
            bytes[g_rand_int_range(random, 0, seed->len)] = g_rand_int(random);

        g_autoptr(Profile) read = load_bytes(bytes, seed->len, &(struct load){0}, &error);

        cr_assert(!read != !error, "round %d", round);
        if (read)
            free(render(read, formats[accepted++ % G_N_ELEMENTS(formats)]));
    }
    cr_expect(accepted > 300 && accepted < 2700, "%d accepted", accepted);
}

Test(recording, adding_up_keeps_the_totals_in_few_samples)
{
    enum {
        SAMPLES = 100000,
        STACKS = 150, /* over two batches */
    };
    g_autoptr(Profile) written = profile_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    frame_id frames[STACKS];
    size_t count;

    for (int i = 0; i < STACKS; i++) {
        frames[i] = profile_intern_frame(written, &(struct frame){.name = format("f%d", i % 7)});
        profile_intern_stack(written, (struct stack){frames, i});
        profile_intern_thread(written, &(struct profile_thread){.pid = 1, .tid = 1 + i % 2});
    }
    for (int i = 0; i < SAMPLES; i++)
        profile_add_sample(written, &(struct sample){.count = 1 + i % 3,
                                                     .thread = i % 2,
                                                     .stack = g_rand_int_range(random, 0, STACKS),
                                                     .state = STATE_RUNNING});

    g_autoptr(GByteArray) bytes = encode_whole(written);
    g_autoptr(Profile) read = load_bytes(bytes->data, bytes->len, &(struct load){.totals_only = true}, NULL);

    profile_samples(read, &count);
    cr_expect_lt(count, SAMPLES / 20);
    cr_expect_eq(profile_stack_count(read), STACKS);
    expect_text(keep(render(read, "folded")), keep(render(written, "folded")));
}
