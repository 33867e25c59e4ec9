/* No stack is reported that the program never had. */
#include "support/pythons.h"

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
    *strrchr(listed, ':') = '\0';
    return listed;
}

static void count_impossible(struct tally *tally, const char *interpreter, const char *workload,
                             const char *threads, const char *mode)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/restless.py", workload, threads));
    g_auto(GStrv) possible = g_strsplit(read_line(target), " ", 0);
    g_auto(GStrv) lines = g_strsplit(record_folded(target, "-i", "-r", "20000", "-d", "0.4", mode), "\n", 0);

    kill(target->pid, SIGKILL);
    for (char **line = lines; *line && **line; line++) {
        const char *stack = as_listed(*line);
        long samples = strtol(strrchr(*line, ' '), NULL, 10);

        tally->samples += samples;
        /* Only the start of the program is outside main(). */
        if (stack ? !g_strv_contains((const char *const *)possible, stack)
                  : !g_str_has_prefix(*line, "<module>") && !g_str_has_prefix(*line, "Thread._")) {
            tally->impossible += samples;
            tally->example = format("%s", *line);
        }
    }
}

static struct tally tally_workloads(const char *interpreter, const char *mode)
{
    struct tally tally = {.example = ""};

    for (const char *const *workload = WORDS("calls", "generators", "through_c", "objects"); *workload;
         workload++)
        count_impossible(&tally, interpreter, *workload, "1", mode);
    count_impossible(&tally, interpreter, "calls", "3", mode);
    cr_expect_gt(tally.samples, 1000);
    return tally;
}

TEST_EVERY_PYTHON(truth, every_stack_is_possible)
{
    struct tally tally = tally_workloads(interpreter, NULL);

    cr_expect_eq(tally.impossible, 0, "%ld of %ld, such as %s", tally.impossible, tally.samples,
                 tally.example);
}

TEST_EVERY_PYTHON(truth, without_stopping_under_one_in_a_thousand_is_not)
{
    struct tally tally = tally_workloads(interpreter, "--nonblocking");

    cr_expect_lt(tally.impossible * 1000, tally.samples, "%ld of %ld, such as %s", tally.impossible,
                 tally.samples, tally.example);
}

TEST_EVERY_PYTHON(truth, recycled_code_never_shows_its_old_name)
{
    for (const char *const *lifetime = WORDS("0.00005", "0.03"); *lifetime; lifetime++) {
        struct child *target = start_target(interpreter, "recycled.py", *lifetime);
        const char *folded = record_folded(target, "-r", "2000", "-d", "0.6");
        long right = 0;

        for (int n = 0; n < 7; n++)
            right += folded_count(
                folded, format("caller_%d \\(<string>:1\\);made_%d \\(<made %d>:(1|%d)\\)", n, n, n, n + 2));
        cr_expect_gt(right, 20, "%s", folded);
        cr_expect_eq(folded_count(folded, ";made_"), right, "%s", folded);
        cr_expect_str_eq(finish(target).out, "reused\n");
    }
}
