/* The SVG, in a browser. */
#include "support/browser.h"

static struct child *show_folded(const char *folded)
{
    write_file(scratch("in.folded"), folded);

    struct outcome outcome = pyframetop("report", scratch("in.folded"), "-o", scratch("p.svg"));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return browser_open(scratch("p.svg"));
}

/* Of the first box with a title that starts so: its left edge and width, in percent of the graph. */
static const char *extent_of(const char *label)
{
    return format(
        "value (([all, box]) => [box.x - all.x, box.width].map(x => Math.round(100 * x / all.width)))"
        "(['all', '%s'].map(label => [...document.querySelectorAll('#boxes g')]"
        ".find(g => g.firstChild.textContent.startsWith(label)).children[1].getBBox()))",
        label);
}

static const char *const example = "main;parse;parse;lex 20\nmain;parse 10\nmain;run_[j];add_[i] 45\n"
                                   "main;run_[j];[gc] 5\nserve (s.py:1);lex 20\n";

Test(flamegraph, zooms_and_searches)
{
    struct child *page = show_folded(example);

    expect_answer(page, "text .jit > title", "run_[j] 50 samples, 50.00%");
    expect_answer(page, extent_of("run"), "30,50");
    browser_do(page, "click g.jit");
    expect_answer(page, extent_of("add"), "10,90");
    expect_answer(page, "count #boxes g", "5");
    browser_do(page, "press Escape / p a r s e");
    expect_answer(page, extent_of("run"), "30,50");
    expect_answer(page, "text #matched", "Matched 30.0%, 30 samples");
    browser_do(page, "search /^(lex|\\[gc)/");
    expect_answer(page, "text #matched", "Matched 45.0%, 45 samples");
    expect_answer(page, "count .match", "3");
    browser_close(page);
}

Test(flamegraph, is_complete_without_its_script)
{
    browser_close(show_folded(example));

    char *svg = format("%s", read_file(scratch("p.svg")));
    *strstr(svg, "<script>") = '\0';
    write_file(scratch("still.svg"), format("%s</svg>", svg));

    struct child *page = browser_open(scratch("still.svg"));
    expect_answer(page, "text #facts", "100 samples");
    expect_answer(page, "text #legend text", "GC | Inlined | JIT code | Native | Python");
    expect_answer(page, "text #boxes text",
                  "all | main | parse | parse | lex | run_[j] | [gc] | add_[i] | serve (s.py:1) | lex");
    expect_answer(page, extent_of("add"), "35,45");
    expect_answer(page, extent_of("serve"), "80,20");
    browser_close(page);
}

Test(flamegraph, keeps_depth_5000_and_owns_up_to_the_slivers_that_it_leaves_out)
{
    g_autoptr(GString) folded = g_string_new(NULL);

    for (int depth = 1; depth < 5000; depth++)
        g_string_append_printf(folded, "level%d;", depth);
    g_string_append(folded, "bottom 20000\n");
    for (int i = 0; i < 20000; i++)
        g_string_append_printf(folded, "wide;sliver%d 1\n", i);

    struct child *page = show_folded(folded->str);
    expect_answer(page, "value document.querySelectorAll('#boxes g').length", "5002");
    expect_answer(page, extent_of("bottom"), "0,50");
    expect_answer(page, "text #omitted", "Frames of under 2 samples are left out.");
    browser_do(page, "search bottom");
    expect_answer(page, "text #matched", "Matched at least 50.0%, 20,000 samples");
    browser_close(page);
}

Test(flamegraph, says_why_it_is_empty)
{
    g_autoptr(Profile) profile = profile_new();
    struct child *page = browser_show(
        &(struct document){.profile = profile, .selection = &(struct selection){0}, .title = "t"}, "p.svg");

    expect_contains(browser_do(page, "text text"), "No sample was selected");
    browser_close(page);
}
