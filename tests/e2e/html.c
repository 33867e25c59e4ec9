/* The page, in a browser, against totals that are counted here one sample at a time. */
#include <sys/stat.h>

#include "base/clock.h"
#include "support/browser.h"

enum {
    TICKS = 2000,
    THREADS = 3,
    PERIOD = 10 * NS_PER_MS,
    BUSY = STATE_RUNNING | STATE_HOLDS_GIL,
};

static const char *const stack_texts[] = {
    "main:2;warm:3;[jit compile]", "main:4;hot:5:j",
    "main:4;hot:6:j;tiny:7:i",     "main:4;hot:5",
    "main:8;walk:2;walk:2",        "main:8;walk:2;walk:3;libc:1:n",
    "main:8;walk:3;[gc]",          "serve:9;walk:3;tiny:7",
};

static struct {
    const char *stack;
    uint8_t state;
} truth[THREADS][TICKS];

static struct profile *new_timed_profile(void)
{
    struct profile *profile = keep(profile_new());

    *profile_facts(profile) = (struct run_facts){
        .period = PERIOD, .ticks = TICKS, .duration = (int64_t)TICKS * PERIOD, .python = "3.13.1"};
    for (int i = 0; i < THREADS; i++)
        profile_intern_thread(profile, &(struct profile_thread){1, 1 + i, format("thread-%d", i)});
    return profile;
}

/* Runs of random length, with jitter in their times. Only the first quarter compiles, and the last thread
 * starts halfway. */
static struct profile *random_profile(void)
{
    static const uint8_t states[] = {BUSY, BUSY, STATE_RUNNING, 0, STATE_WAITS_FOR_GIL, STATE_HOLDS_GIL};
    struct profile *profile = new_timed_profile();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);

    for (int thread = 0; thread < THREADS; thread++) {
        for (int tick = thread == THREADS - 1 ? TICKS / 2 : 0; tick < TICKS;) {
            int count = g_rand_int_range(random, 1, MIN(40, TICKS - tick) + 1);
            int which = g_rand_int_range(random, tick + count > TICKS / 4, G_N_ELEMENTS(stack_texts));
            uint8_t state = states[g_rand_int_range(random, 0, G_N_ELEMENTS(states))];
            int64_t time = (int64_t)tick * PERIOD + g_rand_int_range(random, 0, PERIOD);

            profile_add_sample(profile,
                               &(struct sample){.time = time,
                                                .count = count,
                                                .thread = thread,
                                                .stack = stack_from_text(profile, stack_texts[which]),
                                                .state = state});
            for (; count--; tick++) {
                truth[thread][tick].stack = stack_texts[which];
                truth[thread][tick].state = state;
            }
        }
    }
    return profile;
}

struct query {
    const char *pattern; /* on the stack's text */
    uint8_t with, without;
    int from, to;
    int thread; /* plus 1 */
};

static long count_truth(struct query query)
{
    g_autoptr(GRegex) regex = g_regex_new(query.pattern ? query.pattern : "", 0, 0, NULL);
    long samples = 0;

    for (int thread = 0; thread < THREADS; thread++)
        for (int tick = query.from; tick < (query.to ? query.to : TICKS); tick++)
            samples += truth[thread][tick].stack && (!query.thread || query.thread == thread + 1) &&
                       (truth[thread][tick].state & (query.with | query.without)) == query.with &&
                       g_regex_match(regex, truth[thread][tick].stack, 0, NULL);
    return samples;
}

#define expect_samples(page, command, ...)                                                                   \
    do {                                                                                                     \
        long shown_ = browser_samples(page, command), true_ = count_truth((struct query){__VA_ARGS__});      \
        cr_expect(shown_ == true_ && true_ > 0, "%s: %ld, not %ld", command, shown_, true_);                 \
    } while (0)
#define expect_running(page, command, ...) expect_samples(page, command, .with = STATE_RUNNING, __VA_ARGS__)

static struct child *show(const struct profile *profile, struct selection selection)
{
    return browser_show(&(struct document){.profile = profile, .selection = &selection, .title = "t"},
                        "p.html");
}

/* The command that asks for the samples behind a cell of the innermost `row` that holds `text`. */
static const char *cell(const char *row, const char *text, const char *column)
{
    return format("value [...document.querySelectorAll('%s')].find(row => row.innerText.includes('%s'))"
                  ".querySelector('%s').title",
                  row, text, column);
}

Test(html, modes_threads_and_a_range_filter_everything)
{
    struct child *page = show(random_profile(), (struct selection){0});

    expect_running(page, "text #total-samples");
    expect_running(page, cell("#split-legend", "JIT compile", "li:has(.compile)"), .pattern = "jit compile");
    browser_do(page, "click #modes [value=gil]");
    expect_samples(page, "text #total-samples", .with = BUSY);
    browser_do(page, "press 2");
    expect_samples(page, "text #total-samples");
    expect_answer(page, "text #total-time", "50.00 s");
    expect_samples(page, cell("#split-legend", "GIL", "li:has(.blocked)"), .with = STATE_WAITS_FOR_GIL);

    browser_do(page, "drag #brush 0.25 0.75");
    expect_answer(page, "text #filters span", "5 s to 15 s");
    expect_samples(page, "text #total-samples", .from = 500, .to = 1500);
    expect_samples(page, cell("tr", "walk", "td:last-child"), .pattern = "walk", .from = 500, .to = 1500);
    expect_answer(page, "count tr:has-text('[jit compile]')", "0");
    browser_do(page, "press ArrowLeft Shift+ArrowRight");
    browser_do(page, "click .lane-label:has-text('thread-2')");
    expect_samples(page, "text #total-samples", .from = 400, .to = 1500, .thread = 3);
    browser_do(page, "point #flame 0.01 30");
    expect_samples(page, "text #status", .pattern = "^main:4", .from = 400, .to = 1500, .thread = 3);
    browser_do(page, "press Escape Escape");
    expect_samples(page, "text #total-samples");
    browser_close(page);
}

Test(html, starts_with_the_selection_of_the_command_line)
{
    struct child *page =
        show(random_profile(), (struct selection){.idle = true, .gil = true, .by_function = true});

    expect_samples(page, "text #total-samples", .with = STATE_HOLDS_GIL);
    browser_do(page, "press ArrowDown");
    expect_answer(page, "text #status code", "main (main.py:1)");
    browser_close(page);
}

Test(html, the_flame_graph_zooms_searches_and_inverts)
{
    struct child *page = show(random_profile(), (struct selection){0});

    browser_do(page, "press f ArrowDown ArrowRight");
    expect_answer(page, "text #status code", "serve (serve.py:1)");
    browser_do(page, "press Enter");
    browser_do(page, "point #flame 0.05 74");
    expect_answer(page, "text #status code", "tiny (tiny.py:1)");
    expect_running(page, "text #status", .pattern = "^serve");
    browser_do(page, "click #reset");
    browser_do(page, "point #flame 0.05 30");
    expect_running(page, "text #status", .pattern = "^main");

    browser_do(page, "click #direction [value=inverted]");
    browser_do(page, "point #flame 0.01 30");
    const char *leaf = strtok(format("%s", browser_do(page, "text #status code")), " ");
    browser_do(page, "press ArrowDown");
    const char *caller = strtok(format("%s", browser_do(page, "text #status code")), " ");
    expect_running(page, "text #status", .pattern = format("\\Q%s\\E[^;]*;\\Q%s\\E[^;]*$", caller, leaf));

    browser_do(page, "search WALK");
    expect_running(page, "text #matched", .pattern = "walk");
    browser_do(page, "search [gc]");
    expect_running(page, "text #matched", .pattern = "\\[gc");
    browser_do(page, "search /^(hot|tiny) /");
    expect_running(page, "text #matched", .pattern = "hot|tiny");
    expect_answer(page, "count tbody tr", "2");

    browser_do(page, "click #listing [value=line]");
    browser_do(page, "search hot.py:6");
    expect_answer(page, "text tbody small", "hot.py:6");
    browser_do(page, "click #listing [value=function]");
    browser_do(page, "click #grouping [value=line]");
    browser_do(page, "search hot.py:1");
    expect_answer(page, "text tbody small", "hot.py:1");
    browser_close(page);
}

Test(html, the_table_counts_a_recursive_sample_once)
{
    struct child *page = show(random_profile(), (struct selection){0});

    expect_running(page, cell("tr", "walk", "td:nth-child(2)"), .pattern = "walk:\\d$");
    expect_running(page, cell("tr", "walk", "td:last-child"), .pattern = "walk");
    expect_running(page, cell("tr", "hot", "td:nth-child(2)"), .pattern = "hot[^;]*$");
    browser_do(page, "click th [value=name]");
    expect_answer(page, "text tbody code",
                  "[gc] | [jit compile] | hot | libc | main | serve | tiny | walk | warm");
    browser_do(page, "click th [value=total]");
    expect_answer(page, "text tbody tr:first-child code", "main");

    browser_do(page, "click tr:has-text('walk')");
    expect_running(page, cell("#callers button", "main", "b"), .pattern = "main:8;walk");
    expect_running(page, cell("#callers button", "walk", "b"), .pattern = "walk.*walk");
    expect_running(page, cell("#callees button", "tiny", "b"), .pattern = "walk:3;tiny");
    browser_do(page, "click #callees button:has-text('tiny')");
    expect_answer(page, "text #detail-name code", "tiny");
    browser_do(page, "click #listing [value=line]");
    expect_running(page, cell("tr", "walk.py:2", "td:last-child"), .pattern = "walk:2");
    browser_close(page);
}

/* Appends a run to the first thread, and returns its end. */
static int add_run(struct profile *profile, int tick, int count, const char *stack)
{
    profile_add_sample(profile, &(struct sample){.time = (int64_t)tick * PERIOD,
                                                 .count = count,
                                                 .stack = stack_from_text(profile, stack),
                                                 .state = BUSY});
    return tick + count;
}

Test(html, the_zoom_outlasts_a_range_without_its_frame)
{
    struct profile *profile = new_timed_profile();

    add_run(profile, add_run(profile, 0, 40, "start:1"), 60, "main:2;hot:3");

    struct child *page = show(profile, (struct selection){0});
    browser_do(page, "press ArrowDown ArrowDown Enter");
    browser_do(page, "click #direction [value=down]");
    browser_do(page, "drag #brush 0.1 0.7");
    expect_answer(page, "text #status code", "hot (hot.py:3)");
    cr_expect_eq(browser_samples(page, "text #status"), 30);

    browser_do(page, "drag #brush 0.7 0.2");
    expect_answer(page, "count #reset", "0");
    browser_do(page, "press Escape");
    expect_answer(page, "count #reset, .filter", "0");
    browser_close(page);
}

Test(html, the_details_open_at_the_hottest_line)
{
    static const char in_sight[] =
        "value (port => [...port.querySelectorAll('.hot')].filter(line => line.offsetTop - port.offsetTop"
        " > port.scrollTop && line.offsetTop - port.offsetTop < port.scrollTop + port.clientHeight)"
        ".map(line => line.title).join())(document.querySelector('#source'))";
    struct profile *profile = new_timed_profile();
    int tick = 0;

    for (int line = 1; line <= 90; line++) {
        tick = add_run(profile, tick, line == 70 ? 77 : 1, format("late:%d", line));
        tick = add_run(profile, tick, line == 2 ? 55 : 1, format("early:%d", line));
    }

    struct child *page = show(profile, (struct selection){0});
    expect_contains(browser_do(page, in_sight), "77 samples");
    browser_do(page, "click tr:has-text('early')");
    expect_contains(browser_do(page, in_sight), "55 samples");
    browser_do(page, "value document.querySelector('#source').scrollTop = 500");
    browser_do(page, "press 2");
    expect_answer(page, "value document.querySelector('#source').scrollTop", "500");
    browser_close(page);
}

Test(html, lists_keep_the_keyboard_when_they_are_made_anew)
{
    struct profile *profile = new_timed_profile();
    int tick = add_run(profile, 0, 40, "main:1;outer:2;inner:3");

    tick = add_run(profile, tick, 30, "main:1;outer:2;inner:4");
    add_run(profile, tick, 20, "main:1;outer:5");

    struct child *page = show(profile, (struct selection){0});
    browser_do(page, "click #listing [value=line]");
    browser_do(page, "click tr:has-text('inner.py:4')");
    browser_do(page, "press 2 ArrowDown");
    expect_answer(page, "text tr:focus small", "outer.py:5");
    browser_do(page, "press Escape");
    expect_answer(page, "text tr:focus small", "inner.py:3");

    browser_do(page, "click #callers button");
    browser_do(page, "press Enter Enter");
    expect_answer(page, "text #detail-name code", "main");
    browser_close(page);
}

Test(html, a_new_order_starts_at_the_top_of_the_table)
{
    static const char scrolled[] = "value document.querySelector('#table-port').scrollTop > 0";
    struct profile *profile = new_timed_profile();

    for (int tick = 0; tick < 150; tick++)
        add_run(profile, tick, 1, format("f%d:1", tick));

    struct child *page = show(profile, (struct selection){0});
    browser_do(page, "click #more");
    expect_answer(page, "count tbody tr", "150");
    expect_answer(page, scrolled, "true");
    browser_do(page, "value document.querySelector('th [value=name]').click()");
    expect_answer(page, scrolled, "false");
    browser_close(page);
}

Test(html, gives_the_rate_that_was_reached)
{
    struct profile *profile = new_timed_profile();

    profile_facts(profile)->ticks = TICKS * 4 / 5;
    add_run(profile, 0, 1, "main:1");

    struct child *page = show(profile, (struct selection){0});
    expect_contains(browser_do(page, "text #facts"), "20.00 s at 80 Hz");
    browser_close(page);
}

Test(html, tells_moments_apart_in_a_short_part_of_a_long_run)
{
    struct profile *profile = new_timed_profile();

    add_run(profile, 60000, 100, "main:1");

    struct child *page = show(profile, (struct selection){0});
    browser_do(page, "drag #brush 0.1 0.3");
    expect_answer(page, "text #filters span", "600.1 s to 600.3 s");
    browser_close(page);
}

/* Compares the legend with a row of the flame graph, clear of its text. */
static void expect_row_color(struct child *page, int row, const char *kind)
{
    expect_answer(
        page, format("pixel #flame>*>canvas 0.98 %d", 22 * row + 3),
        browser_do(page,
                   format("value getComputedStyle(document.querySelector('#legend .%s')).color", kind)));
}

Test(html, kinds_have_the_colours_of_the_legend_in_both_themes_and_on_a_phone)
{
    struct profile *profile = new_timed_profile();

    profile_facts(profile)->approximate_lines = true;
    profile_add_sample(profile, &(struct sample){.count = 9,
                                                 .stack = stack_from_text(
                                                     profile, "a:1;b:1:n;[jit compile];[gc];c:1:j;d:1:i"),
                                                 .state = BUSY});

    struct child *page = show(profile, (struct selection){0});
    expect_answer(page, "text #legend li", "Python | Native | JIT code | Inlined | JIT compile | GC");
    expect_contains(browser_do(page, "text #notes"), "Lines are approximate");
    browser_do(page, "resize 380");
    browser_do(page, "press t");
    expect_answer(page, "value document.documentElement.scrollWidth", "380");
    expect_answer(page, "value getComputedStyle(document.body).colorScheme", "dark");
    expect_row_color(page, 3, "compile");
    expect_row_color(page, 4, "gc");
    expect_row_color(page, 6, "inlined");
    browser_close(page);
}

Test(html, says_why_it_is_empty)
{
    struct profile *profile = new_timed_profile();
    struct child *page = show(profile, (struct selection){0});

    expect_answer(page, "text #nothing", "There are no samples.");
    browser_close(page);

    profile_add_sample(profile, &(struct sample){.count = 70, .stack = stack_from_text(profile, "nap:1")});
    page = show(profile, (struct selection){0});
    expect_contains(browser_do(page, "text #nothing"), "No thread was on a CPU");
    browser_do(page, "click #nothing button");
    cr_expect_eq(browser_samples(page, cell("tr", "nap", "td:last-child")), 70);
    browser_close(page);
}

Test(html, folded_stacks_of_depth_5000_and_huge_counts)
{
    g_autoptr(GString) folded = g_string_new("top 9000000000\n");

    for (int depth = 1; depth < 5000; depth++)
        g_string_append_printf(folded, "level%d;", depth);
    write_file(scratch("deep.folded"), g_string_append(folded, "bottom 5000000000\n")->str);
    cr_assert_eq(pyframetop("report", scratch("deep.folded"), "-o", scratch("p.html")).status, 0);

    struct child *page = browser_open(scratch("p.html"));
    expect_answer(page, "text #total-time", "14,000,000,000");
    expect_answer(page, "count #modes, #timeline", "0");
    browser_do(page, "value document.querySelector('#flame').scrollTop = 1e6");
    browser_do(page, format("point #flame 0.9 %s",
                            browser_do(page, "value document.querySelector('#flame').clientHeight - 9")));
    expect_answer(page, "text #status code", "bottom");
    browser_do(page, "press i ArrowDown ArrowRight ArrowDown");
    expect_answer(page, "text #status code", "level4999");
    cr_expect_eq(browser_samples(page, "text #status"), 5000000000);
    browser_close(page);
}

Test(html, a_real_run_agrees_with_its_folded_stacks_and_is_small)
{
    struct stat status;
    struct outcome outcome = pyframetop("record", "-o", scratch("p.html"), "-o", scratch("p.folded"), "--",
                                        any_python(), "tests/targets/hot_lines.py");

    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_assert_eq(stat(scratch("p.html"), &status), 0);
    cr_expect_lt(status.st_size, 150000);

    const char *folded = read_file(scratch("p.folded"));
    struct child *page = browser_open(scratch("p.html"));
    cr_expect_eq(browser_samples(page, "text #total-samples"), folded_count(folded, ""));
    browser_do(page, "click tr:has-text('spin')");
    cr_expect_eq(browser_samples(page, "value [...document.querySelectorAll('.line.hot')]"
                                       ".find(line => line.innerText.includes('sum(range(20000))')).title"),
                 folded_count(folded, "spin \\([^;]*:9\\)$"));
    cr_expect_gt(folded_count(folded, "spin \\([^;]*:9\\)$"), 0);
    browser_close(page);
}
