#include "support/browser.h"

void browser_require(void)
{
    bool present =
        g_file_test("build/browser", G_FILE_TEST_EXISTS) && g_file_test("node_modules", G_FILE_TEST_EXISTS);

    cr_assert(present || !g_getenv("CI"), "CI needs a browser");
    if (!present)
        cr_skip_test("there is no browser: see 'make node_modules build/browser'");
}

struct child *browser_open(const char *path)
{
    browser_require();
    return start_ready(WORDS("node", "tests/browser/drive.js", path));
}

struct child *browser_show(const struct document *document, const char *name)
{
    FILE *file = fopen(scratch(name), "we");

    cr_assert(file);
    format_of_path(name)->write(document, file);
    cr_assert_eq(fclose(file), 0);
    return browser_open(scratch(name));
}

const char *browser_do(struct child *page, const char *command)
{
    send_line(page, command);
    return read_line(page);
}

long browser_samples(struct child *page, const char *command)
{
    g_autoptr(GRegex) regex = g_regex_new("([0-9,]+) sample", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex, browser_do(page, command), 0, &match))
        return -1;

    g_autoptr(GString) number = g_string_new(keep(g_match_info_fetch(match, 1)));
    g_string_replace(number, ",", "", 0);
    return strtol(number->str, NULL, 10);
}

void browser_close(struct child *page)
{
    struct outcome outcome = finish(page);

    cr_expect_eq(outcome.status, 0, "%s", outcome.err);
}

static frame_id frame_from_text(struct profile *profile, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 0);

    if (*text == '[')
        return profile_intern_frame(profile, &(struct frame){.name = text, .kind = FRAME_MARKER});

    g_autofree char *file = g_strconcat(parts[0], ".py", NULL);
    int kind = parts[2] ? *parts[2] : 0;
    return profile_intern_frame(profile, &(struct frame){
                                             .name = parts[0],
                                             .file = file,
                                             .path = file,
                                             .line = strtol(parts[1], NULL, 10),
                                             .first_line = 1,
                                             .kind = kind == 'n' ? FRAME_NATIVE : FRAME_PYTHON,
                                             .jitted = kind == 'j' || kind == 'i',
                                             .inlined = kind == 'i',
                                         });
}

stack_id stack_from_text(struct profile *profile, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ";", 0);
    g_autofree frame_id *frames = g_new(frame_id, g_strv_length(parts) + 1);
    uint32_t depth = 0;

    for (; parts[depth]; depth++)
        frames[depth] = frame_from_text(profile, parts[depth]);
    return profile_intern_stack(profile, (struct stack){frames, depth});
}
