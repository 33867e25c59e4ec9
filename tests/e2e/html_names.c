/* Whatever a target calls things, it stays text in the page and in the SVG. */
#include "base/clock.h"
#include "formats/sources.h"
#include "support/browser.h"

#define MARKUP "</script><script>MARK=1</script><!--<script>]]><img src=x onerror=MARK=1>{{script}}&amp;"

static const struct {
    const char *name, *shown;
} names[] = {
    {"semi;colon", "semi;colon"},
    {"new\nline", "new\\nline"},
    {MARKUP, MARKUP},
    {"quo\"te'\\&", "quo\"te'\\&"},
    {"caf\u00e9 \u51fd\u6570 \U0001F40D", "caf\u00e9 \u51fd\u6570 \U0001F40D"},
    {"esc\x1b[31mred", "esc\\x1b[31mred"},
    {"bad\xff"
     "byte",
     "bad\ufffdbyte"},
    {"__proto__", "__proto__"},
};

static const char *long_name(void)
{
    return keep(g_strnfill(5000, 'L'));
}

static struct child *show_names(const char *file_name)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Sources) sources = sources_in_directory(scratch(""), NULL);
    frame_id frames[G_N_ELEMENTS(names) + 2];
    uint32_t depth = 0;

    *profile_facts(profile) = (struct run_facts){.period = NS_PER_MS, .jits = MARKUP, .eval_hook = MARKUP};
    for (; depth < G_N_ELEMENTS(names); depth++)
        frames[depth] = profile_intern_frame(profile, &(struct frame){.name = names[depth].name});
    frames[depth++] = profile_intern_frame(profile, &(struct frame){.name = long_name()});
    frames[depth++] = profile_intern_frame(
        profile, &(struct frame){.name = "\uffff", .file = MARKUP, .path = "a.py", .line = 1});
    profile_add_sample(profile,
                       &(struct sample){
                           .count = 5,
                           .thread = profile_intern_thread(profile, &(struct profile_thread){1, 1, MARKUP}),
                           .stack = profile_intern_stack(profile, (struct stack){frames, depth}),
                           .state = STATE_RUNNING,
                       });
    write_file(scratch("a.py"), MARKUP);
    sources_collect(sources, profile);
    sources_wait(sources);
    return browser_show(
        &(struct document){
            .profile = profile, .selection = &(struct selection){0}, .title = MARKUP, .sources = sources},
        file_name);
}

static void expect_no_live_markup(struct child *page, const char *scripts)
{
    expect_answer(page, "value typeof MARK", "undefined");
    expect_answer(page, "value document.querySelectorAll('script, img').length", scripts);
    browser_close(page);
}

Test(html_names, stay_text_in_the_page)
{
    struct child *page = show_names("p.html");

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        browser_do(page, "press ArrowDown");
        expect_answer(page, "text #status code", names[i].shown);
    }
    browser_do(page, "press ArrowDown Enter");
    expect_answer(page, "text #status code", long_name());
    expect_answer(page, "value document.documentElement.scrollWidth <= innerWidth", "true");
    browser_do(page, "press ArrowDown Enter");
    expect_answer(page, "count tbody tr", "10");
    expect_answer(page, "text h1, .lane-label span, #source code", MARKUP " | " MARKUP " | " MARKUP);
    expect_answer(page, "value document.title", MARKUP " · pyframetop");
    expect_contains(browser_do(page, "text #facts"), "Eval hook: " MARKUP);
    expect_no_live_markup(page, "3");
}

Test(html_names, stay_text_in_the_svg)
{
    struct child *page = show_names("p.svg");
    g_autoptr(GString) titles = g_string_new("all");

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(titles, "|%s", names[i].shown);
    g_string_append_printf(titles, "|%s|\\uffff (%s:1)", long_name(), MARKUP);
    expect_answer(
        page,
        "value [...document.querySelectorAll('title')].map(t => t.textContent.split('\\n')[0]).join('|')",
        titles->str);
    expect_answer(page, "text #title", MARKUP);
    expect_no_live_markup(page, "1");
}
