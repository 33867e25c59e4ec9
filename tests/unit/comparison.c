/* The statistics of `check`, on made-up programs with seeded noise. */
#include "compare/comparison.h"

#include <math.h>

#include "compare/statistics.h"
#include "support/summaries.h"

#define MAIN "main (app.py);"
#define LOAD MAIN "load (app.py);"
#define PARSE LOAD "parse (app.py)"
#define WITH(lines) format("%s%s", background(), lines)
#define NOISY .dispersion = 0.03

struct trials {
    const char *old, *new, *culprit;
    struct simulation how, how_new;
    int count; /* 100 if 0 */
    enum clock_kind clock;
};

struct tallies {
    int alarms, named, named_alone, inconclusive, covered;
    double slowness, runs_needed; /* means */
};

/* `true_growth` is that of the culprit's own time, for the intervals. */
static struct tallies try_with(struct trials trials, double true_growth)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(6);
    struct tallies tallies = {0};
    int count = trials.count ?: 100;

    for (int i = 0; i < count; i++) {
        g_autoptr(Summary) old = simulate(chance, trials.old, trials.how);
        g_autoptr(Summary) new = simulate(chance, trials.new ?: trials.old, trials.how_new);
        g_autoptr(Comparison) found = comparison_new(old, new, &(struct criteria){trials.clock, 0.1, 0.01});
        uint32_t culprit = summary_find(new, trials.culprit ?: "");

        tallies.alarms += found->regressions->len > 0;
        tallies.named_alone += found->regressions->len == 1 && regression_at(found, 0)->function == culprit;
        for (guint j = 0; j < found->regressions->len; j++)
            tallies.named += regression_at(found, j)->function == culprit;
        tallies.inconclusive += found->runs_needed > 0;
        tallies.runs_needed += found->runs_needed / count;
        tallies.slowness += found->runner.slowness / count;
        if (culprit != NO_FUNCTION) {
            const struct change *own = &compared_at(found, culprit)->change[EXTENT_OWN];

            tallies.covered += fabs(change_growth(own) - true_growth) <= found->interval * own->error;
        }
    }
    return tallies;
}

#define try(...) try_with((struct trials){.old = __VA_ARGS__}, 0)
#define expect_at_most(value, limit)                                                                         \
    do {                                                                                                     \
        int value_ = value;                                                                                  \
        cr_expect_leq(value_, limit, "it is %d", value_);                                                    \
    } while (0)
#define expect_at_least(value, limit) expect_at_most(-(value), -(limit))

Test(comparison, students_distribution_agrees_with_the_tables)
{
    const double table[][3] = {
        {0.025, 10, 2.228}, {0.025, 30, 2.042}, {0.001, 14, 3.787}, {0.005, 6, 3.707}, {0.0005, 120, 3.373}};

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        cr_expect_float_eq(student_limit(table[i][0], table[i][1]), table[i][2], 0.01 * table[i][2]);
}

Test(comparison, the_same_code_rarely_raises_an_alarm)
{
    struct tallies tallies = try(WITH(PARSE " 300\n"), .how = {NOISY}, .how_new = {NOISY}, .count = 400);

    expect_at_most(tallies.alarms, 4);
    expect_at_most(tallies.inconclusive, 4);
}

Test(comparison, nor_does_it_with_one_run_or_much_noise_or_few_functions)
{
    const char *two = MAIN "a 2000\n" MAIN "b 1000\n";

    expect_at_most(try(background(), .how = {.runs = 1, NOISY}, .how_new = {.runs = 1, NOISY}).alarms, 1);
    expect_at_most(try(background(), .how = {.dispersion = 0.15}, .how_new = {.dispersion = 0.15}).alarms, 1);
    expect_at_most(try(two, .how = {NOISY}, .how_new = {NOISY}, .count = 1000).alarms, 10);
}

Test(comparison, a_quarter_more_in_a_tenth_of_the_time_is_named_within_its_interval)
{
    struct tallies tallies = try_with(
        (struct trials){
            WITH(PARSE " 300\n"), WITH(PARSE " 375\n"), "parse (app.py)", {NOISY}, {NOISY}, .count = 200},
        75);

    expect_at_least(tallies.named_alone, 190);
    expect_at_least(tallies.covered, 185);
}

Test(comparison, a_slower_runner_is_seen_and_hides_nothing)
{
    struct tallies same = try(WITH(PARSE " 300\n"), .how_new = {.slowness = 1.6});

    expect_at_most(same.alarms, 1);
    cr_expect_float_eq(same.slowness, 1.6, 0.02);
    expect_at_least(
        try(WITH(PARSE " 300\n"), WITH(PARSE " 450\n"), "parse (app.py)", .how_new = {.slowness = 1.6})
            .named_alone,
        95);
}

Test(comparison, a_function_with_most_of_the_time_does_not_pass_for_the_runner)
{
    expect_at_least(try(MAIN "a 2400\n" MAIN "b 600\n", MAIN "a 3200\n" MAIN "b 600\n", "a").named_alone, 95);
    expect_at_least(try(MAIN "a 2900\n" MAIN "b 20\n", MAIN "a 8700\n" MAIN "b 20\n", "a").named_alone, 95);
    expect_at_most(try(MAIN "a 2900\n" MAIN "b 20\n", .how_new = {.slowness = 2}).alarms, 1);
    expect_at_most(try(MAIN "a 2400\n" MAIN "b 600\n", MAIN "a 1200\n" MAIN "b 600\n").alarms, 1);
}

static const char *spread_out(int leaves, double each)
{
    GString *program = g_string_new(background());

    for (int i = 0; i < leaves; i++)
        g_string_append_printf(program, PARSE ";rule%d (app.py) %f\n", i, each);
    return keep(g_string_free(g_string_append(program, LOAD "read (app.py) 300\n"), FALSE));
}

Test(comparison, time_spread_over_small_callees_is_laid_to_their_caller)
{
    expect_at_least(try(spread_out(30, 10), spread_out(30, 14), "parse (app.py)").named_alone, 95);
}

static const char *parser(int own, int scan, int check)
{
    return WITH(format(PARSE " %d\n" PARSE ";scan (app.py) %d\n" PARSE ";check (app.py) %d\n" LOAD
                             "read (app.py) 300\n",
                       own, scan, check));
}

Test(comparison, a_callee_is_named_if_it_grew_alone_and_its_caller_if_all_of_that_grew)
{
    const char *old = parser(80, 160, 80);

    expect_at_least(try(old, parser(100, 200, 100), "parse (app.py)").named, 85);
    expect_at_least(try(old, parser(80, 240, 80), "scan (app.py)").named_alone, 95);
}

Test(comparison, changes_of_shape_that_add_no_time_are_no_regressions)
{
    const char *const shapes[] = {
        LOAD "parse (parser.py) 400\n",                    /* moved */
        LOAD "read (app.py) 400\n",                        /* renamed */
        LOAD "read (reader.py) 400\n",                     /* both */
        PARSE " 100\n" PARSE ";lex (app.py) 300\n",        /* extracted */
        MAIN "load (app.py) 400\n",                        /* inlined */
        LOAD "cached (functools.py);parse (app.py) 400\n", /* decorated */
        "",                                                /* removed */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        cr_expect_leq(try(WITH(MAIN "load (app.py) 20\n" PARSE " 400\n"),
                          format("%s" MAIN "load (app.py) 20\n%s", background(), shapes[i]), .count = 40)
                          .alarms,
                      1, "%s", shapes[i]);
}

Test(comparison, new_and_moved_functions_that_add_time_are_named)
{
    const char *old = WITH(PARSE " 300\n");

    expect_at_least(try(old, WITH(PARSE " 300\n" PARSE ";log (app.py) 150\n"), "log (app.py)").named_alone,
                    95);
    expect_at_least(try(old, WITH(LOAD "parse (parser.py) 600\n"), "parse (parser.py)").named_alone, 95);
    expect_at_least(try(old, WITH(LOAD "read (reader.py) 600\n"), "read (reader.py)").named_alone, 95);
}

Test(comparison, compiling_is_kept_apart_from_the_function_that_it_interrupts)
{
    expect_at_least(try(WITH(PARSE " 300\n" PARSE ";[jit compile] 200\n"),
                        WITH(PARSE " 300\n" PARSE ";[jit compile] 400\n"), "[jit compile]")
                        .named_alone,
                    95);
}

Test(comparison, sleep_counts_only_as_wall_time_and_is_not_scaled)
{
    const char *old = WITH("~" PARSE " 300\n"), *new = WITH("~" PARSE " 600\n");

    expect_at_most(try(old, new).alarms, 1);
    expect_at_least(try(old, new, "parse (app.py)", .clock = CLOCK_WALL).named_alone, 95);
    expect_at_most(try(old, .how_new = {.slowness = 0.6}, .clock = CLOCK_WALL).alarms, 1);
}

Test(comparison, the_runs_said_to_be_needed_are_enough)
{
    const char *program = WITH(PARSE " 300\n");
    struct simulation brief = {.runs = 3, .slowness = 0.2};
    struct tallies few = try(program, .how = brief, .how_new = brief, .count = 20);

    cr_assert_eq(few.inconclusive, 20);
    brief.runs = (int)ceil(few.runs_needed);
    expect_at_most(try(program, .how = brief, .how_new = brief, .count = 20).inconclusive, 1);
    expect_at_least(
        try(program, WITH(PARSE " 390\n"), "parse (app.py)", brief, brief, .count = 20).named_alone, 16);
}

Test(comparison, a_dearer_collector_is_excused_only_on_a_crowded_runner)
{
    const char *old = WITH(PARSE ";[gc] 600\n"), *new = WITH(PARSE ";[gc] 800\n");

    expect_at_least(try(old, new, "[gc]", .count = 20).named_alone, 19);
    expect_at_most(try(old, new, .how_new = {.queueing = 2}, .count = 20).alarms, 0);
}
