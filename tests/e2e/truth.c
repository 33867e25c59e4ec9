/* No stack is reported that the program never had. */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "observer.h"
#include "support/gather.h"
#include "symbolize.h"

#define WORKLOADS WORDS("calls", "generators", "through_c", "objects")

struct tally {
    long samples, impossible;
    const char *example;
};

/* From a folded stack to the form in which restless.py lists the possible ones. NULL if not under main(). */
static const char *as_listed(const char *stack)
{
    g_autoptr(GRegex) frame = g_regex_new("(?:\\w+\\.)?(\\w+) \\(restless.py(:\\d+)\\)", 0, 0, NULL);
    const char *main = strstr(stack, ";main (");

    if (!main)
        return NULL;

    char *listed = keep(g_regex_replace(frame, main + 1, -1, 0, "\\1\\2", 0, NULL));
    if (strchr(listed, ':'))
        *strrchr(listed, ':') = '\0';
    return listed;
}

static bool is_possible(const char *folded, char **possible)
{
    const char *stack = as_listed(folded);

    /* Only the start of the program is outside main(). */
    if (!stack)
        return g_str_has_prefix(folded, "<module>") || g_str_has_prefix(folded, "Thread._");
    return g_strv_contains((const char *const *)possible, stack);
}

static void count_impossible(struct tally *tally, const char *interpreter, const char *workload,
                             const char *threads, const char *mode)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/restless.py", workload, threads));
    g_auto(GStrv) possible = g_strsplit(read_ready(target), " ", 0);
    g_auto(GStrv) lines =
        g_strsplit(record_enough(target, 1000, NULL, "-i", "-r", "20000", "-d", "0.4", mode), "\n", 0);

    kill(target->pid, SIGKILL);
    for (char **line = lines; *line && **line; line++) {
        long samples = strtol(strrchr(*line, ' '), NULL, 10);

        tally->samples += samples;
        if (!is_possible(*line, possible)) {
            tally->impossible += samples;
            tally->example = format("%s", *line);
        }
    }
}

static struct tally tally_workloads(const char *interpreter, const char *mode)
{
    struct tally tally = {.example = ""};

    for (const char *const *workload = WORKLOADS; *workload; workload++)
        count_impossible(&tally, interpreter, *workload, "1", mode);
    count_impossible(&tally, interpreter, "calls", "3", mode);
    return tally;
}

TEST_EVERY_PYTHON(truth, every_stack_is_possible)
{
    struct tally tally = tally_workloads(interpreter, NULL);

    cr_expect_eq(tally.impossible, 0, "%ld of %ld, such as %s", tally.impossible, tally.samples,
                 tally.example);
}

static char *folded_stack(struct symbolizer *symbolizer, const struct profile *profile,
                          const struct observed_thread *thread)
{
    const GArray *named = symbolize(symbolizer, &thread->python);
    GString *stack = g_string_new(NULL);

    for (guint i = 0; i < named->len; i++) {
        g_string_append(stack, i ? ";" : "");
        frame_append_label(stack, profile_frame(profile, g_array_index(named, struct named_frame, i).id),
                           false);
    }
    return g_string_free(stack, FALSE);
}

/* The stacks that are read when the target stands at one machine instruction after another. */
static GHashTable *stacks_at_each_step(const struct child *target)
{
    GHashTable *stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Process) process = process_open(target->pid, NULL);
    g_autoptr(KnownFiles) known = known_files_new();
    g_autoptr(Observer) observer = observer_new(process, NULL, known, NULL);
    g_autoptr(Profile) profile = profile_new();
    struct symbolizer *symbolizer = symbolizer_new(observer->runtime, (struct naming_options){0});
    int steps = 0, unreadable = 0;

    symbolizer_use_profile(symbolizer, profile);
    cr_assert(ptrace(PTRACE_SEIZE, target->pid, 0, 0) == 0 &&
              ptrace(PTRACE_INTERRUPT, target->pid, 0, 0) == 0);
    /* A debug build takes many more steps to get anywhere. */
    for (; steps < 8000 || (g_hash_table_size(stacks) < 6 && steps < 200000); steps++) {
        waitpid(target->pid, NULL, 0);
        observer_forget(observer);
        observer_look(observer, clock_now());
        if (observer->dropped)
            unreadable++;
        else
            g_hash_table_add(stacks, folded_stack(symbolizer, profile, observer->threads->pdata[0]));
        ptrace(PTRACE_SINGLESTEP, target->pid, 0, 0);
    }
    kill(target->pid, SIGKILL);
    symbolizer_free(symbolizer);
    cr_expect_lt(unreadable, steps / 20);
    return stacks;
}

/* A stop can land between any two stores of the interpreter's, and chance would take long to try them all. */
TEST_EVERY_PYTHON(truth, at_every_instruction_the_stack_is_possible_or_refused)
{
    for (const char *const *workload = WORKLOADS; *workload; workload++) {
        struct child *target = start(WORDS(interpreter, "tests/targets/restless.py", *workload));
        g_auto(GStrv) possible = g_strsplit(read_ready(target), " ", 0);
        g_autoptr(GHashTable) stacks = stacks_at_each_step(target);
        g_autofree const char **stack = (const char **)g_hash_table_get_keys_as_array(stacks, NULL);

        cr_expect_geq(g_hash_table_size(stacks), 6);
        for (size_t i = 0; stack[i]; i++)
            cr_expect(is_possible(stack[i], possible), "%s", stack[i]);
    }
}

TEST_EVERY_PYTHON(truth, without_stopping_under_one_in_a_thousand_is_not)
{
    struct tally tally = tally_workloads(interpreter, "--nonblocking");

    cr_expect_lt(tally.impossible * 1000, tally.samples, "%ld of %ld, such as %s", tally.impossible,
                 tally.samples, tally.example);
}

TEST_EVERY_PYTHON(truth, recycled_code_never_shows_its_old_name)
{
    const char *const lives[][2] = {{"0.00005", "1"}, {"0.03", "1"}, {"0.03", "20000"}};

    for (size_t i = 0; i < G_N_ELEMENTS(lives); i++) {
        struct child *target = start_target(interpreter, "recycled.py", lives[i][0], lives[i][1]);
        /* Without the GIL nearly all the time goes to the collector. */
        const char *folded = record_enough(target, 21, ";made_", "-r", "2000", "-d", "0.6");
        long right = 0;

        for (int n = 0; n < 7; n++)
            right += folded_count(
                folded, format("caller_%d \\(<string>:1\\);made_%d \\(<made %d>:(1|%d)\\)", n, n, n, n + 2));
        cr_expect_gt(right, 20, "%s", folded);
        cr_expect_eq(folded_count(folded, ";made_"), right, "%s", folded);
        cr_expect_str_eq(finish(target).out, "reused\n");
    }
}
