/* What the live view shows, and what its keys do, without a terminal. */
#include <wchar.h>

#include "support/profiles.h"
#include "support/top.h"

#define ESCAPE "\033"
#define HANDLE "main (app.py:11);handle (app.py:21);"

static void add_second(struct stage *stage)
{
    stage_sample(stage, 100, HANDLE "query (db.py:31)", ASLEEP, 60);
    stage_sample(stage, 100, HANDLE "render (app.py:41)", BUSY, 25);
    stage_sample(stage, 100, HANDLE "render (app.py:42);render (app.py:42);escape (libc.so)", BUSY, 14);
    stage_sample(stage, 100, HANDLE "log (app.py:51);write (io.py:11)", STATE_WAITS_FOR_GIL, 1);
    stage_sample(stage, 200, "main (app.py:12);kernel (k.py:11)_[j]", STATE_RUNNING, 10);
    stage_sample(stage, 200, "main (app.py:12);_worker (concurrent/futures/thread.py:11)", ASLEEP, 90);
    stage_second(stage);
}

static struct stage *example(void)
{
    struct stage *stage = stage_with_limits();

    add_second(stage);
    return stage;
}

Test(top_display, the_first_screen)
{
    expect_contains(stage_type(example(), ""),
                    " PID 1  Python 3.13.1  app.py                100 Hz, our CPU 0.0%, paused 0.00%\n"
                    " CPU  [■■■■■■■■          49%] 2 threads: 0 running, 1 waiting, 1 idle\n"
                    " GIL  [■■■■■■            39%] contention: 0.01 threads wait for it\n"
                    " Time [■■■■■■■■■■■■■■■■■■■■■] interp/C 23% JIT 9% native 13% wait 55%\n"
                    " 1 Functions  2 Tree  3 Flame  4 Threads                               last 1 s\n"
                    " ─── own ─── ── total ──  100% is one thread all the time\n"
                    "  CPU% WAIT%  CPU% WAIT%  TREND          FUNCTION\n"
                    "     ·  60.0     ·  60.0           ▇ py  query  db.py:30\n"
                    "  25.0     ·  39.0     ·           ▇ py  render  app.py:40\n"
                    "  14.0     ·  14.0     ·           ▄ c   escape  libc.so\n"
                    "  10.0     ·  10.0     ·           ▃ jit kernel  k.py:10\n"
                    "     ·   1.0     ·   1.0           ▁ py  write  io.py:10\n"
                    "     ·     ·  49.0  61.0             py  main  app.py:10\n"
                    "     ·     ·  39.0  61.0             py  handle  app.py:20\n"
                    "     ·     ·     ·   1.0             py  log  app.py:50\n"
                    "\n");
}

Test(top_display, a_function_counts_once_in_a_recursion_among_its_callers_and_lines)
{
    expect_contains(stage_type(example(), "j\n"),
                    "  25.0     ·  39.0     ·  py  render  app.py:40\n"
                    "                          Called by\n"
                    "  25.0     ·  39.0     ·  py  handle  app.py:21\n"
                    "     ·     ·  14.0     ·  py  render  app.py:42\n"
                    "                          Calls\n"
                    "     ·     ·  14.0     ·  py  render  app.py:40\n"
                    "  14.0     ·  14.0     ·  c   escape  libc.so\n"
                    "                          Lines (--source-dir gives their text)\n"
                    "  25.0     ·  25.0     ·    41\n"
                    "     ·     ·  14.0     ·    42\n");
}

Test(top_display, the_tree_folds_small_branches_and_keys_unfold_them)
{
    struct stage *stage = example();

    expect_contains(stage_type(stage, "2"), "     ·     ·  49.0  61.0  py  main  app.py:10\n"
                                            "     ·     ·  39.0  61.0  py  ├─handle  app.py:20\n"
                                            "     ·  60.0     ·  60.0  py  │├─query  db.py:30\n"
                                            "  25.0     ·  39.0     ·  py  │├─render  app.py:40\n"
                                            "     ·     ·  14.0     ·  py  ││ render  app.py:40\n"
                                            "  14.0     ·  14.0     ·  c   ││ escape  libc.so\n"
                                            "     ·     ·     ·   1.0  py  │└─▸ log  app.py:50\n"
                                            "  10.0     ·  10.0     ·  jit └─kernel  k.py:10\n");
    stage_type(stage, "jjjjj");
    expect_contains(stage_cursor_text(stage), "log");
    expect_contains(stage_press(stage, PRESS_RIGHT), "write  io.py:10");
    stage_press(stage, PRESS_LEFT);
    stage_press(stage, PRESS_LEFT);
    expect_contains(stage_cursor_text(stage), "handle");
    cr_expect_null(strstr(stage_press(stage, PRESS_LEFT), "query"));
}

Test(top_display, flames_are_as_wide_as_their_time_and_zoom)
{
    struct stage *stage = example();

    expect_contains(stage_type(stage, "3"),
                    "▏main (app.py:10)\n"
                    "▸handle (app.py:20)                                                      ▏kernel\n"
                    "▏query (db.py:30)                           ▏render (app.py:40)\n"
                    "                                            ▏render\n"
                    "                                            ▏escape\n");
    stage_press(stage, PRESS_DOWN);
    expect_contains(stage_cursor_text(stage), "query");
    stage_press(stage, PRESS_RIGHT);

    const char *zoomed = stage_type(stage, "\n");
    expect_contains(zoomed, "\n▸render (app.py:40)\n▏render (app.py:40)\n▏escape (libc.so)\n");
    expect_contains(zoomed, " CPU 39.0%  wait 0.0%  py  render  app.py:40\n");
    expect_contains(stage_type(stage, ESCAPE), "query");
    cr_expect_null(strstr(stage_type(stage, "s"), "query"));
}

Test(top_display, threads_are_grouped_by_process_and_either_narrows_the_rest)
{
    struct stage *stage = example();

    expect_contains(stage_type(stage, "4"),
                    "       1           39.0  39.0    1.0  process, 1 thread\n"
                    "     100 GIL wait  39.0  39.0    1.0  T100                    write  io.py:11\n"
                    "       2           10.0     ·      ·  process, 1 thread\n"
                    "     200 idle      10.0     ·      ·  T200                    _worker\n"
                    "\n PRESENT STACK OF 100, INNERMOST FIRST\n py  write  io.py:11\n py  log  app.py:51\n");

    const char *screen = stage_type(stage, "jj\n");
    expect_contains(screen, "process 2");
    expect_contains(screen, "kernel");
    cr_expect_null(strstr(screen, "query"));
    expect_contains(stage_type(stage, ESCAPE), "query");
    expect_contains(stage_type(stage, "4j\n"), "_worker");
}

Test(top_display, s_goes_through_the_sorts)
{
    struct stage *stage = example();

    for (const char *const *first = WORDS("render", "query", "main", "main", "handle", "query"); *first;
         first++) {
        stage_type(stage, "s");
        expect_contains(stage_cursor_text(stage), *first);
    }
}

Test(top_display, the_cursor_stays_with_its_row)
{
    struct stage *stage = example();

    stage_type(stage, "j");
    stage_sample(stage, 100, "newcomer (app.py:91)", BUSY, TICKS);
    stage_second_and_retire(stage);
    stage_type(stage, "");
    expect_contains(stage_cursor_text(stage), "render");
    stage_press(stage, PRESS_HOME);
    expect_contains(stage_cursor_text(stage), "newcomer");
}

Test(top_display, freezing_keeps_the_picture_and_loses_no_samples)
{
    struct stage *stage = example();
    const char *frozen = stage_type(stage, "p");

    expect_contains(frozen, "FROZEN");
    for (int second = 0; second < 12; second++) {
        stage_sample(stage, 100, "newcomer (app.py:91)", BUSY, TICKS);
        stage_second(stage);
    }
    expect_text(stage_type(stage, "ll"), frozen);

    const char *recent = stage_type(stage, "p");
    expect_contains(recent, " 100.0     · 100.0     ·  ▇▇▇▇▇▇▇▇▇▇ py  newcomer");
    cr_expect_null(strstr(recent, "query"));
    expect_contains(stage_type(stage, "t"), "     ·   4.6     ·   4.6             py  query");
    expect_contains(stage_type(stage, "r"), "No samples yet");
}

Test(top_display, a_filter_leaves_the_rows_that_match_and_the_stacks_through_them)
{
    struct stage *stage = example();
    const char *screen = stage_type(stage, "/DB.pq\177y\n");

    expect_contains(screen, "/DB.py");
    expect_contains(screen, "query");
    cr_expect_null(strstr(screen, "handle"));
    expect_contains(stage_type(stage, "2"), "     ·     ·     ·  60.0  py  handle");
    expect_contains(stage_type(stage, ESCAPE "l"), "render  app.py:42");
}

static void expect_whole_characters(const struct canvas *canvas)
{
    for (int i = 0; i < canvas->width * canvas->height; i++) {
        gunichar character = canvas->cells[i].character;
        bool has_right_half = (i + 1) % canvas->width && !canvas->cells[i + 1].character;

        if (character)
            cr_assert(wcwidth((wchar_t)character) == 1 + has_right_half &&
                          (!canvas->is_ascii || character < 127),
                      "%x in\n%s", character, canvas_text(canvas));
        else
            cr_assert(i % canvas->width && canvas->cells[i - 1].character);
    }
}

static char *hostile_output(G_GNUC_UNUSED void *data)
{
    return g_strdup("\033[31mred\033]0;title\a\n10%\r20%\r\n\t\xff宽宽\n\033[");
}

Test(top_display, any_keys_at_any_size_draw_only_text)
{
    static const int keys[] = {'1',        '2',           '3',
                               '4',        '5',           '\n',
                               '\n',       '\n',          033,
                               033,        'j',           'j',
                               'k',        's',           'l',
                               'i',        't',           'd',
                               '?',        ' ',           '/',
                               'p',        'r',           'g',
                               L'宽',      PRESS_LEFT,    PRESS_RIGHT,
                               PRESS_DOWN, PRESS_PAGE_UP, PRESS_PAGE_DOWN,
                               PRESS_HOME, PRESS_END,     PRESS_BACKSPACE};
    struct stage *stage =
        stage_new((struct history_options){.by_thread = true, .catalog_size = 30000, .runs = 100});
    g_autoptr(GRand) random = g_rand_new_with_seed(7);

    display_free(stage->display);
    stage->display = display_new(
        stage->history,
        &(struct display_options){.title = "宽宽宽宽宽宽宽宽宽", .pid = 1, .host.output = hostile_output});
    for (int step = 0; step < 6000; step++) {
        if (step % 10 == 0) {
            stage_sample(
                stage, 100 + step % 7,
                "宽宽宽宽宽宽宽 (宽/宽宽宽宽宽宽宽宽.py:11);e\u0301\033[2J\xff\U000e0100 (\u202e.py\u202c:0)",
                BUSY, 30);
            stage_sample(stage, 300, format(HANDLE "f%d (a.py:2147483647)", step), ASLEEP, UINT32_MAX);
            stage_sample(stage, 400, "", BUSY, 1);
            add_second(stage);
            stage->canvas.is_ascii = g_rand_boolean(random);
            canvas_resize(&stage->canvas, g_rand_int_range(random, 0, 140), g_rand_int_range(random, 0, 34));
        }
        display_press(stage->display, keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))]);
        display_draw(stage->display, &stage->canvas);
        expect_whole_characters(&stage->canvas);
    }
}
