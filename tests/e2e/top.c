/* The live view in a real terminal, and the plain tables. */
#include <signal.h>

#include "support/native.h"
#include "support/profiles.h"
#include "support/tmux.h"

#define FIGURE " +\\d+\\.\\d"
#define ANY " +(·|[\\d.]+)"
#define HOT_ROW "^" FIGURE ANY FIGURE ANY " .* py  hot_loop  shop.py:9$"

/* `now` prints the last status, and whether the terminal is as it was. */
#define SHELL_SET_UP "WAS=$(stty -g); now() { echo \"status $? $([ $WAS = $(stty -g) ] && echo restored)\"; }"

static void open_shell(int width, int height)
{
    tmux_start(width, height);
    type_line(SHELL_SET_UP);
    /* A line that is typed ahead would put this prompt in front of its output. */
    await_screen("\\n\\$ ?\\n*\\z");
}

static struct child *view_shop(const char *environment, const char *options)
{
    struct child *target = start_target(any_python(), "shop.py");

    open_shell(80, 24);
    type_line(format("%s sh -c 'echo $$ >pid; exec $P -p %d %s'", environment, target->pid, options));
    await_screen("hot_loop");
    return target;
}

static int pid_of_view(void)
{
    return (int)strtol(read_file(scratch("pid")), NULL, 10);
}

static void expect_restored(int status)
{
    await_screen("^\\$ ?\\n*\\z");
    type_line("now");
    await_screen(format("^status %d restored$", status));
    cr_expect_str_eq(tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"),
                     "0 1 0\n");
}

Test(top, a_slow_wait_shows_beside_a_hot_loop_and_idle_threads_do_not)
{
    struct child *target = view_shop("", "");

    await_screen(HOT_ROW);
    await_screen("^" ANY " +([5-9]\\d|100)\\.\\d .* py  slow_query  shop.py:19$");

    const char *screen = await_screen("23 threads: \\d running, \\d waiting, 20 idle$");
    cr_expect(matches(screen, format("^ PID %d  Python 3\\.\\d+.* \\d+ Hz, our CPU", target->pid)), "%s",
              screen);
    cr_expect(matches(screen, "^ Enter open .* q quit$"), "%s", screen);
    press("/", "_worker", "Enter");
    await_screen("Nothing matches");
    press("i");
    await_screen("^ +· +2000 .* _worker");
    press("q");
    expect_restored(0);
}

Test(top, enter_shows_callers_and_hot_lines_in_the_source)
{
    view_shop("", "");
    press("/", "HOT_L", "Enter", "Enter");
    await_screen("Called by\\n.* py  handle  shop.py:26$");
    await_screen("^" FIGURE ".* 12 +total \\+= number \\* number$");
    await_screen("^ +9 def hot_loop\\(\\):$");
    press("Enter");
    await_screen("Calls\\n(.*\\n)*.* py  slow_query");
}

Test(top, choosing_a_thread_narrows_the_other_pages)
{
    view_shop("", "");
    press("4", "/", "clerk", "Enter", "Down");
    await_screen("STACK OF \\d+.*\\n py  slow_query  shop.py:20\\n py  handle");
    press("Enter");
    cr_expect_not(matches(await_screen("thread \\d+ .*\\n(.*\\n)*.*slow_query"), "hot_loop"));
    press("Tab");
    cr_expect_not(matches(await_screen("CALL TREE(.*\\n)*.*slow_query"), "hot_loop"));
    press("Tab");
    await_screen("^[▏▸]slow_query");
    press("Escape", "1");
    await_screen(HOT_ROW);
}

Test(top, n_switches_native_frames_on_and_off)
{
    view_shop("", "");
    press("/", "deflate", "Enter");
    await_screen("Nothing matches");
    press("n");
    await_screen(" c   deflate");
    press("n");
    /* Samples that were on their way may come after a reset. */
    for (const char *screen = ""; !matches(screen, "Nothing matches"); screen = await_screen("last 2 s"))
        press("r"), await_screen("last 1 s");
    press("Escape");
    await_screen(HOT_ROW);
}

Test(top, w_writes_a_recording_and_a_page_and_asks_before_it_replaces)
{
    view_shop("", "");
    press("w", "C-u", "run.pb.gz", "Enter");
    await_screen("Wrote [\\d.]+ s to run.pb.gz");

    const char *folded = report("-i", "-f", "folded", scratch("run.pb.gz"));
    cr_expect_gt(folded_count(folded, "handle \\(shop.py:26\\);hot_loop"), 0, "%s", folded);
    cr_expect_gt(folded_count(folded, "_worker"), 0, "%s", folded);
    write_file(scratch("run.html"), "precious");
    press("w", "C-u", "run.html", "Enter");
    await_screen("It exists");
    cr_expect_str_eq(read_file(scratch("run.html")), "precious");
    press("Enter");
    await_screen("Wrote .* run.html");
    expect_contains(read_file(scratch("run.html")), "def hot_loop():");
    press("w", "C-u", "no/such/run.html", "Enter");
    await_screen("Not written: cannot write no/such/run.html");
}

Test(top, w_writes_waiting_if_the_view_counts_it_or_has_nothing_else)
{
    view_shop("", "");
    press("w", "C-u", "cpu.folded", "Enter");
    await_screen("Wrote .* cpu.folded");
    cr_expect_eq(folded_count(read_file(scratch("cpu.folded")), "_worker"), 0);
    press("i", "w", "C-u", "wall.folded", "Enter");
    await_screen("Wrote .* wall.folded");
    cr_expect_gt(folded_count(read_file(scratch("wall.folded")), "_worker"), 0);
    press("q");
    expect_restored(0);

    struct child *sleeper = start_ready(WORDS(any_python(), "-uc", "def rest(): print(); input()\nrest()"));
    type_line(format("$P -p %d", sleeper->pid));
    await_screen(" py  rest");
    press("w", "C-u", "rest.folded", "Enter");
    await_screen("Wrote .* rest.folded");
    cr_expect_gt(folded_count(read_file(scratch("rest.folded")), "rest"), 0);
}

Test(top, it_follows_the_size_of_the_terminal)
{
    view_shop("", "");
    tmux("resize-window", "-x", "150", "-y", "50");
    await_screen("GIL% +TIME(.*\\n){42} Enter open .* r reset .* q quit\\n\\z");
    tmux("resize-window", "-x", "36", "-y", "6");
    await_screen("\\A PID.*\\n +CPU% WAIT% +FUNCTION\\n(.* py  .*\\n){3}.*q quit\\n\\z");
    tmux("resize-window", "-x", "2", "-y", "1");
    tmux("resize-window", "-x", "80", "-y", "24");
    await_screen(HOT_ROW);
    await_screen(" py  压缩  shop.py:15$");
}

Test(top, no_color_and_an_ascii_locale_are_heeded)
{
    view_shop("NO_COLOR=1 LC_ALL=C", "");
    await_screen(" py  \\\\u538b\\\\u7f29  shop.py:15$");
    await_screen("^ Time \\[#*\\.+\\] # interp");
    for (const char *const *page = WORDS("1", "2", "3", "4"); *page; page++) {
        press(*page);

        const char *screen = tmux("capture-pane", "-p", "-e");
        cr_expect(g_str_is_ascii(screen), "%s", screen);
        cr_expect_not(matches(screen, "\033\\[(\\d+;)*[34][0-8][;m]"), "%s", screen);
    }
}

Test(top, the_terminal_is_restored_after_any_signal)
{
    struct child *target = view_shop("ulimit -c 0; ", "");
    const int signals[] = {SIGTERM, SIGHUP, SIGQUIT, SIGABRT};

    cr_expect(matches(tmux("capture-pane", "-p", "-e"), "\033\\[(\\d+;)*[34][0-8][;m]"));
    press("C-c");
    expect_restored(0);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        type_line(format("clear; sh -c 'echo $$ >pid; exec $P -p %d'", target->pid));
        await_screen("hot_loop");
        kill(pid_of_view(), signals[i]);
        expect_restored(signals[i] == SIGTERM || signals[i] == SIGHUP ? 0 : 128 + signals[i]);
    }
}

Test(top, ctrl_z_gives_the_terminal_back_and_leaves_the_target_running)
{
    struct child *target = view_shop("", "-r 2000");

    press("C-z");
    expect_restored(128 + SIGTSTP);
    cr_expect_not(matches(run(WORDS("sh", "-c", "cat /proc/$0/task/*/status", target->pid_text)).out,
                          "^State:\\s+[tT]"));
    type_line("bg; sleep 1.2; (exit 5)");
    await_screen("&\\n\\$ ?$");
    expect_restored(5);
    type_line("fg");
    await_screen(HOT_ROW);
    press("Down", "2");
    await_screen("CALL TREE");
}

Test(top, the_last_picture_stays_when_the_target_ends)
{
    struct child *target = view_shop("", "");

    send_line(target, "");
    cr_expect(matches(await_screen(format("Process %d has ended", target->pid)), "hot_loop"));
    press("C-z");
    expect_restored(128 + SIGTSTP);
    type_line("fg");
    await_screen("has ended");
    press("2");
    await_screen("CALL TREE");
    press("C-c");
    expect_restored(0);
}

Test(top, a_duration_ends_the_view_with_a_table)
{
    view_shop("", "-d 3");
    await_screen("^pyframetop: \\d+ samples");
    expect_contains(tmux("capture-pane", "-p", "-S", "-"), "  hot_loop (shop.py:12)\n");
    expect_restored(0);
}

Test(top, a_commands_output_is_kept_off_the_view_and_printed_after_it)
{
    const char *program =
        "import sys\n"
        "for i in range(1500): print('\\033[31mline', i, '\\033[0m', file=[sys.stdout, sys.stderr][i % 2])\n"
        "print(sys.stdout.isatty(), input('name? ').upper())\n"
        "sys.exit(3)\n";

    open_shell(80, 24);
    write_file(scratch("talk.py"), program);
    type_line(format("$P -- %s talk.py", any_python()));
    await_screen("5 Output");
    press("5");
    await_screen("^line 1499\\nname\\?$");
    press("1");
    cr_expect_not(matches(await_screen("FUNCTION"), "line \\d"));
    press("5", "Enter", "ada", "Enter");
    await_screen("ended with status 3");
    await_screen("^True ADA$");
    press("q");
    expect_restored(3);

    const char *all = tmux("capture-pane", "-p", "-S", "-");
    for (int i = 0; i < 1500 && all; i++)
        all = strstr(all, format("\nline %d\n", i));
    cr_expect(all && strstr(all, "True ADA"));
}

Test(top, a_command_that_outlasts_the_view_gets_the_terminal)
{
    open_shell(80, 24);
    type_line(format("$P -- %s $ROOT/tests/targets/shop.py", any_python()));
    await_screen("hot_loop");
    press("q");
    await_screen("^ready\\npyframetop: the command runs on");
    type_line("bye");
    await_screen("^bye\\nheard BYE$");
    expect_restored(3);
}

Test(top, what_a_command_leaves_behind_can_still_print)
{
    open_shell(80, 24);
    write_file(scratch("leave.sh"), "mkfifo go; (read word <go; echo $word; echo $word) &\n");
    type_line("$P -- sh leave.sh");
    await_screen("ended with status 0");
    press("q");
    expect_restored(0);
    type_line("echo heard >go");
    await_screen("heard\\n(\\$ )?heard$");
}

Test(top, a_line_for_the_command_is_not_kept_with_its_output)
{
    open_shell(80, 24);
    write_file(scratch("ask.sh"), "printf password; read word; echo ${#word}\n");
    type_line("$P -- sh ask.sh");
    await_screen("5 Output");
    press("5");
    await_screen("^password$");
    press("Enter", "hunter2", "Enter");
    await_screen("^password\\n7$");
}

Test(top, a_recording_has_the_same_pages)
{
    save(example_profile(), "example.pb.gz");
    write_file(scratch("app.py"), "\n\n\n\n\n\n\n\n\ndef work():\n    pass\n    the_hot_line()\n");
    open_shell(80, 24);
    type_line("$P top example.pb.gz --source-dir .");
    await_screen("example.pb.gz(.*\\n)*.* py  work  app.py");
    press("/", "work", "Enter", "Enter");
    await_screen("12 +the_hot_line");
    press("Escape");
    await_screen("TREND");
    press("C-z");
    expect_restored(128 + SIGTSTP);
    type_line("fg");
    await_screen("TREND");
    press("q");
    expect_restored(0);
}

/* In a PID namespace, the only Python is the test's own. */
#define ALONE "unshare --user --map-root-user --pid --fork --kill-child --mount-proc "

static void need_namespaces(void)
{
    if (in_shell(ALONE "true").status == 0)
        return;
    cr_assert(!g_getenv("CI"), "CI needs user and PID namespaces");
    cr_skip_test("this user cannot make namespaces");
}

Test(top, with_no_target_a_process_can_be_picked)
{
    need_namespaces();
    open_shell(80, 24);
    write_file(scratch("both.sh"), format("sleep 100 | %s -c 'input()' &\n"
                                          "sleep 100 | %s $ROOT/tests/targets/shop.py >/dev/null &\n$P\n",
                                          any_python(), any_python()));
    type_line(ALONE "sh both.sh");
    cr_expect_not(matches(await_screen("3\\.\\d+.* 1  python.* -c input\\(\\)\\n.* 23  shop.py$"), "sleep"));
    press("Down", "Enter");
    await_screen(HOT_ROW);
    press("q");
    expect_restored(0);
}

Test(top, with_no_target_and_no_terminal_the_processes_are_listed)
{
    need_namespaces();

    write_file(scratch("list.sh"),
               format("mkfifo ready; %s -uc 'print(); import time; time.sleep(100)' >ready &\n"
                      "read line <ready; $1; echo status $?\n",
                      any_python()));

    struct outcome outcome = in_shell(ALONE "sh list.sh $P");
    cr_expect(matches(outcome.out, "\\A +PID .*\\n +\\d+ root +3\\.\\d+.* -uc print.*\\nstatus 2$"), "%s",
              outcome.out);
    expect_contains(outcome.err, "no target");
}

Test(top, an_interpreter_under_another_name_is_listed)
{
    need_namespaces();
    write_file(scratch("list.sh"),
               format("mkfifo ready; cp %s app\n./app -uc 'print(); import time; time.sleep(100)' >ready &\n"
                      "read line <ready; $1\n",
                      python("system")));

    const char *list = in_shell(ALONE "sh list.sh $P").out;
    cr_expect(matches(list, "^ +\\d+ root +3\\.\\d+.*app -uc"), "%s", list);
}

Test(top, a_pipe_gets_one_plain_table_at_the_end_of_a_duration)
{
    struct child *target = start_target(any_python(), "shop.py");
    const char *out = output_of(pyframetop("-p", target->pid_text, "-d", "2.2", "-F"));

    cr_expect(matches(out, "\\AAll 2\\.\\d s at \\d+ Hz, Python 3"), "%s", out);
    cr_expect(matches(out, "^" FIGURE FIGURE FIGURE FIGURE "  hot_loop \\(shop.py:9\\)$"), "%s", out);
    cr_expect(
        matches(out, "^" FIGURE " +([5-9]\\d|100)\\.\\d" FIGURE FIGURE "  slow_query \\(shop.py:19\\)$"),
        "%s", out);
    cr_expect(matches(out, "^Left out: \\d{4}%"), "%s", out);
    cr_expect_not(matches(out, "\033|^From|_worker"), "%s", out);
    expect_contains(output_of(pyframetop("-p", target->pid_text, "-d", "0.3", "--idle")), "_worker");
}

Test(top, a_pipe_gets_native_frames_on_request)
{
    struct child *target = start_calling(build_shapes(), "spin_hidden");
    const char *native = output_of(pyframetop("top", "-n", "-p", target->pid_text, "-d", "1"));
    const char *plain = output_of(pyframetop("top", "-p", target->pid_text, "-d", "0.3"));

    cr_expect(matches(native, "^ *[1-9]\\d+\\.\\d .*  hidden_neighbour \\(shapes.c:\\d+\\)$"), "%s", native);
    for (const char *const *caller = WORDS("spin_hidden", "drive"); *caller; caller++)
        cr_expect(matches(native, format("^" FIGURE FIGURE " +([5-9]\\d|100)\\.\\d" FIGURE "  %s ", *caller)),
                  "%s", native);
    cr_expect_not(matches(native, "\033|PyEval_Eval"), "%s", native);
    cr_expect(matches(plain, "  drive ") && !matches(plain, "shapes"), "%s", plain);
}

Test(top, without_a_duration_a_table_comes_each_interval)
{
    struct child *target = start_target(any_python(), "shop.py");
    struct child *top = start_pyframetop("-p", target->pid_text, "--interval", "200ms");

    for (int tables = 0; tables < 3;)
        tables += g_str_has_prefix(read_line(top), "From ");
    kill(top->pid, SIGINT);
    cr_expect(matches(output_of(finish(top)), "^All \\d"));
}

Test(top, batch_prints_no_escape_codes_on_a_terminal)
{
    struct child *target = start_target(any_python(), "shop.py");

    open_shell(100, 60);
    tmux("pipe-pane", format("cat >%s", scratch("written")));
    type_line(format("$P -p %d --batch -d 1.5; now", target->pid));
    await_screen("hot_loop \\(shop.py:12\\)(.*\\n)*status 0 restored");
    while (!g_file_test(scratch("written"), G_FILE_TEST_EXISTS) ||
           !strstr(read_file(scratch("written")), "status 0"))
        g_usleep(10000);
    cr_expect_null(strchr(read_file(scratch("written")), '\033'));
}

Test(top, wrong_usage_is_explained)
{
    const char *path = save(example_profile(), "example.pb.gz");

    expect_contains(output_of(pyframetop("top", path)), "  work (app.py:12)\n");
    expect_refusal(pyframetop("top", path, path), "Give one of -p PID, -- COMMAND or a recording");
    expect_refusal(pyframetop("top", path, "-d", "1"), "Leave them out with a recording");
    write_file(scratch("totals.folded"), "main;work 3\n");
    expect_refusal(pyframetop("top", "--gil", scratch("totals.folded")), "Leave out --gil");
    expect_refusal(pyframetop("top", scratch("none.pb.gz")), "none.pb.gz");
    expect_refusal(pyframetop("top", "--source-dir", "."), "--source-dir is for a recording");
    expect_refusal(pyframetop("top", "--interval", "1ms"), "at least 100ms");
    expect_refusal(in_shell("$P top example.pb.gz >/dev/full"), "cannot write the table");
}
