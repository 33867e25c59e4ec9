/* What the live view counts. */
#include "base/clock.h"
#include "profile/aggregate.h"
#include "support/profiles.h"
#include "support/top.h"
#include "top/digest.h"

enum {
    FUNCTIONS = 6,
    MAX_DEPTH = 7,
};

static struct figures figures_of(const struct stage *stage, struct scope scope, const char *label)
{
    g_autoptr(Digest) digest = digest_new(history_ledger(stage->history), &scope);

    for (guint i = 0; i < digest->rows->len; i++) {
        const struct digest_row *row = &g_array_index(digest->rows, struct digest_row, i);

        if (g_str_equal(catalog_frame(digest->catalog, row->frame)->label, label))
            return row->figures;
    }
    return (struct figures){0};
}

/* The plain way: each sample adds to its leaf, and once to each function in its stack. */
static void add_random_sample(struct stage *stage, GRand *random, const struct scope *scope, bool is_recent,
                              struct figures *expected)
{
    g_autoptr(GString) stack = g_string_new(NULL);
    int tid = g_rand_int_range(random, 1, 3) * 100 + g_rand_int_range(random, 0, 2), leaf = 0;
    uint32_t count = g_rand_int_range(random, 1, 9);
    bool runs = g_rand_boolean(random), has[FUNCTIONS] = {0};
    struct amount amount = {runs ? count : 0, runs ? 0 : count};

    for (int depth = g_rand_int_range(random, 1, MAX_DEPTH); depth > 0; depth--) {
        has[leaf = g_rand_int_range(random, 0, FUNCTIONS)] = true;
        g_string_append_printf(stack, "f%d (a.py:%d)%s", leaf, 10 * leaf + g_rand_int_range(random, 10, 13),
                               depth > 1 ? ";" : "");
    }
    stage_sample(stage, tid, stack->str, runs ? BUSY : ASLEEP, count);
    if ((scope->slices && !is_recent) || (scope->filter && !has[2]) || (scope->gil && !runs) ||
        (scope->is_narrowed && (scope->tid < 0 ? tid / 100 != scope->pid : tid != scope->tid)))
        return;
    amount_add(&expected[leaf].own, amount);
    for (int function = 0; function < FUNCTIONS; function++)
        amount_add(&expected[function].total, has[function] ? amount : (struct amount){0});
}

Test(top_model, figures_are_those_of_counting_each_sample_in_turn)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);

    for (int round = 0; round < 64; round++) {
        struct stage *stage = stage_new((struct history_options){.by_thread = round & 32, HISTORY_LIMITS});
        struct scope scope = {.slices = round & 1 ? SLICES : 0,
                              .idle = true,
                              .gil = round & 2,
                              .is_narrowed = round & 4,
                              .pid = 2,
                              .tid = round & 8 ? 201 : -1,
                              .filter = round & 16 ? "F2 (" : NULL};
        struct figures expected[FUNCTIONS] = {0};

        for (int left = 15; left > 0; left--) {
            for (int i = 0; i < 20; i++)
                add_random_sample(stage, random, &scope, left <= SLICES, expected);
            (left % 4 ? stage_second : stage_second_and_retire)(stage);
        }
        for (int i = 0; i < FUNCTIONS; i++) {
            struct figures found = figures_of(stage, scope, format("f%d (a.py:%d)", i, 10 * i + 10));

            cr_assert_gt(expected[i].total.cpu, 0);
            cr_assert_arr_eq(&found, &expected[i], sizeof found, "round %d, f%d", round, i);
        }
    }
}

#define THREAD "_bootstrap (threading.py:1);run (threading.py:11);"
#define GET ";Queue.get (queue.py:1);Condition.wait (threading.py:21)"

Test(top_model, waiting_for_work_is_idle_and_waiting_within_it_is_not)
{
    static const struct {
        const char *stack;
        bool is_idle;
    } cases[] = {
        {THREAD "_worker (concurrent/futures/thread.py:1)", true},
        {THREAD "_worker (concurrent/futures/thread.py:1);futex_wait (libc.so.6)", true},
        {THREAD "_worker (concurrent/futures/thread.py:1);job (a.py:1)", false},
        {THREAD "consume (a.py:1)" GET, true},
        {THREAD "consume (a.py:1);handle (a.py:11);take_connection (a.py:21)" GET, false},
        {THREAD "consume (a.py:1);Event.wait (threading.py:31)", true},
        {THREAD "consume (a.py:1);query (a.py:11);Event.wait (threading.py:31)", false},
        {THREAD "query (a.py:1)", false},
        {"<module> (a.py:1);main (a.py:11);Thread.join (threading.py:41)", true},
        {"<module> (a.py:1);Loop._run_once (asyncio/base_events.py:1);Epoll.select (selectors.py:1)", true},
        {"<module> (a.py:1);Loop._run_once (asyncio/base_events.py:1);blocks_the_loop (a.py:11)", false},
        {"<module> (a.py:1);communicate (subprocess.py:1);Poll.select (selectors.py:1)", false},
        {"blas_thread_server (libopenblas.so)", true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct stage *stage = stage_with_limits();

        stage_sample(stage, 100, cases[i].stack, ASLEEP, 90);
        stage_sample(stage, 100, cases[i].stack, STATE_WAITS_FOR_GIL, 10);
        stage_second(stage);

        g_autoptr(Digest) digest = digest_new(history_ledger(stage->history), &(struct scope){0});
        cr_expect_eq(digest->kinds[TIME_WAITING], cases[i].is_idle ? 10 : 100, "%s", cases[i].stack);
    }
}

Test(top_model, threads_that_never_stir_from_one_place_count_as_one)
{
    struct stage *stage = stage_with_limits();

    for (int tid = 100; tid < 150; tid++)
        stage_sample(stage, tid, "nap (a.py:10)", ASLEEP, TICKS);
    stage_second(stage);
    cr_expect_eq(figures_of(stage, (struct scope){0}, "nap (a.py:10)").own.wait, TICKS);
    cr_expect_eq(figures_of(stage, (struct scope){.idle = true}, "nap (a.py:10)").own.wait, 50 * TICKS);
    cr_expect_eq(figures_of(stage, (struct scope){.is_narrowed = true, .pid = 1, .tid = 149}, "nap (a.py:10)")
                     .own.wait,
                 TICKS);
    stage_sample(stage, 149, "work (a.py:20)", BUSY, 1);
    for (int tid = 100; tid < 150; tid++)
        stage_sample(stage, tid, "nap (a.py:10)", ASLEEP, TICKS);
    stage_second(stage);
    cr_expect_eq(figures_of(stage, (struct scope){0}, "nap (a.py:10)").own.wait, 4 * TICKS);
}

static uint64_t samples_in(const struct profile *profile)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(profile, &(struct selection){.idle = true});

    return aggregate->samples;
}

/* New threads and new functions all the time, as in a server that generates code. */
Test(top_model, memory_is_bounded_and_no_time_is_lost)
{
    enum {
        LIMIT = 1 << 20,
        SECONDS = 300,
        RUNS = 2000,
    };

    for (int by_thread = 0; by_thread < 2; by_thread++) {
        struct stage *stage = stage_new((struct history_options){by_thread, LIMIT, RUNS});

        for (int second = 0; second < SECONDS; second++) {
            stage_sample(stage, 100, "main (a.py:10);hot (a.py:20)", BUSY, 60);
            for (int i = 0; i < 40; i++)
                stage_sample(stage, 200 + second * 10 + i % 10,
                             format("main (a.py:10);g%d_%d (<string>:1)", second, i), BUSY, 1);
            stage_second(stage);
            cr_assert_leq(catalog_size(history_ledger(stage->history)->catalog), LIMIT);
        }

        struct figures hot = figures_of(stage, (struct scope){0}, "hot (a.py:20)");
        uint64_t rare = figures_of(stage, (struct scope){0}, "[rare stacks]").total.cpu;
        cr_expect_eq(hot.own.cpu, 60 * SECONDS);
        cr_expect_gt(rare, 0);
        cr_expect_eq(rare + figures_of(stage, (struct scope){0}, "main (a.py:10)").total.cpu,
                     TICKS * SECONDS);
        cr_expect_eq(figures_of(stage, (struct scope){.slices = SLICES}, "hot (a.py:20)").own.cpu,
                     60 * SLICES);

        g_autoptr(Profile) kept = history_to_profile(stage->history);
        size_t runs;
        profile_samples(kept, &runs);
        cr_expect(runs >= RUNS / 2 && runs <= RUNS + 100, "%zu", runs);
        cr_expect_eq(samples_in(kept), profile_facts(kept)->ticks);
        cr_expect_eq(profile_facts(kept)->start + profile_facts(kept)->duration, SECONDS * NS_PER_S);
    }
}

Test(top_model, what_is_written_starts_at_the_last_reset)
{
    struct stage *stage = stage_new((struct history_options){.by_thread = true, HISTORY_LIMITS});

    stage_sample(stage, 100, "main (a.py:11);old (a.py:21)", BUSY, TICKS);
    stage_second(stage);
    stage_type(stage, "r");
    stage_sample(stage, 100, "main (a.py:11);old (a.py:21)", BUSY, 30);
    stage_sample(stage, 100, "main (a.py:12);kernel_[j]", ASLEEP, 70);
    stage_second(stage);

    struct profile *written = history_to_profile(stage->history);
    cr_expect_eq(profile_facts(written)->duration, NS_PER_S);

    const char *path = save(written, "run.pb.gz");
    expect_text(report("-f", "folded", path), "main (a.py:11);old (a.py:21) 30\n");
    expect_contains(report("-i", "-f", "folded", path), "main (a.py:12);kernel_[j] 70\n");
}

Test(top_model, a_recording_is_cut_into_tenths)
{
    g_autoptr(Profile) profile = example_profile();
    g_autoptr(History) history = history_of_recording(profile, false);
    g_autoptr(Digest) digest = digest_new(history_ledger(history), &(struct scope){.idle = true});
    const uint64_t kernel_trend[SLICES] = {0, 0, 0, 0, 0, 2, 2, 1, 0, 0};
    uint64_t kinds[TIME_KINDS] = {0};
    int found = 0;

    time_kind_split(profile, kinds);
    cr_expect_arr_eq(digest->kinds, kinds, sizeof kinds);
    cr_expect_eq(digest->gil_held, 27);
    cr_expect_eq(digest->gil_wait, 4);
    for (guint i = 0; i < digest->rows->len; i++) {
        const struct digest_row *row = &g_array_index(digest->rows, struct digest_row, i);
        g_autofree struct trend *trend = digest_trends(digest, &row->frame, 1);

        if (g_str_equal(catalog_frame(digest->catalog, row->frame)->label, "helper") && ++found)
            for (int slice = 0; slice < SLICES; slice++)
                cr_expect_eq(trend->own[slice].cpu, kernel_trend[slice]);
    }
    cr_expect_eq(found, 1);
}
