/* The man page against --help. A heading under OPTIONS names the commands that take the options below it. */
#include "support/run.h"

static GPtrArray *find_all(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new();

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, keep(g_match_info_fetch(match, 0)));
    return found;
}

static char *replace(const char *pattern, const char *replacement, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);

    return keep(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static const char *sorted_matches(const char *pattern, const char *text)
{
    g_autoptr(GPtrArray) found = find_all(pattern, text);

    cr_assert_gt(found->len, 0, "/%s/ is not in:\n%s", pattern, text);
    g_ptr_array_sort(found, compare_texts);
    g_ptr_array_add(found, NULL);
    return keep(g_strjoinv("\n", (char **)found->pdata));
}

static const char *section(const char *name)
{
    return sorted_matches(format("^\\.Sh %s\\n(?s:.*?)^\\.Sh ", name), read_file("man/pyframetop.1"));
}

#define COMMAND_IN_HELP "(?<=^  pyframetop )\\w+"

Test(manual, has_every_command)
{
    const char *commands = sorted_matches(COMMAND_IN_HELP, pyframetop("--help").out);

    cr_expect_str_eq(sorted_matches("(?<=^\\.It Cm )\\w+", section("COMMANDS")), commands);
    cr_expect_str_eq(sorted_matches("(?<=^\\.Cm )\\w+", section("SYNOPSIS")), commands);
}

/* Each as "-r, --rate=", with the = if it takes a value. */
static const char *options_in_manual(const char *command)
{
    const char *parts =
        sorted_matches(format("^\\.Ss .*\\b%s\\b(?s:.*?)(?=^\\.S[hs] )", command), section("OPTIONS"));
    const char *items = replace(" Ar \\S+", "=", sorted_matches("(?<=^\\.It )Fl .*", parts));

    return sorted_matches("(-\\w, )?--[-\\w]+=?",
                          replace("Fl (\\w) , ", "-\\1, -", replace("Fl -", "--", items)));
}

Test(manual, has_the_options_of_every_command_and_no_others)
{
    g_autoptr(GPtrArray) commands = find_all(COMMAND_IN_HELP, pyframetop("--help").out);

    cr_assert_gt(commands->len, 0);
    for (guint i = 0; i < commands->len; i++) {
        const char *command = commands->pdata[i], *manual = options_in_manual(command);
        const char *help =
            sorted_matches("(?<=^  )(?!-h, )(-\\w, )?--[-\\w]+=?", pyframetop(command, "--help").out);

        cr_expect(g_str_equal(manual, help), "%s --help has:\n%s\n\nThe man page has:\n%s", command,
                  g_strdelimit(format("%s", help), "\n", ' '), g_strdelimit(format("%s", manual), "\n", ' '));
    }
}
