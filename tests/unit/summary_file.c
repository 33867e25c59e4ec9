/* Snapshot files, and the keys in them. */
#include "compare/summary_file.h"

#include "compare/function_key.h"
#include "compare/verdict.h"
#include "support/profiles.h"
#include "support/summaries.h"

#define VERSION_1 "tests/recordings/v1-snapshot.json"

Test(summary_file, keys_hold_nothing_of_one_machine_or_run)
{
    const struct {
        struct frame frame;
        const char *key;
    } cases[] = {
        {{"A.f", "pkg/mod.py", .line = 12, .first_line = 10, .jitted = true}, "A.f (pkg/mod.py)"},
        {{.name = "f", .file = "/home/a b/work/tool.py"}, "f (tool.py)"},
        {{.name = "f", .file = "../bin/tool.py"}, "f (tool.py)"},
        {{.name = "f", .file = "/venv/lib/python3.12/site-packages/pkg/mod.py"}, "f (pkg/mod.py)"},
        {{.name = "f", .file = "<frozen importlib._bootstrap>"}, "f (<frozen importlib._bootstrap>)"},
        {{.name = "forward", .file = "<eval_with_key>.17"}, "forward (<eval_with_key>)"},
        {{.name = "f", .file = "<ipython-input-3-9fe1c2>"}, "f (<ipython-input>)"},
        {{.name = "root", .file = "<template at 0x7f3a5c0010a0>"}, "root (<template>)"},
        {{"dot", "dot.c", .module = "libblas.so.3.11", .kind = FRAME_NATIVE}, "dot (libblas.so)"},
        {{"sum", "", .module = "_core.cpython-311-x86_64-linux-gnu.so", .kind = FRAME_NATIVE},
         "sum (_core.so)"},
        {{"[libfoo.so+0x1a2b]", "", .kind = FRAME_NATIVE}, "[libfoo.so]"},
        {{"py::f:/srv/app/mod.py:12", "", .kind = FRAME_JIT}, "py::f:mod.py"},
        {{.name = "a\nb", .file = "\033.py"}, "a\\nb (\\x1b.py)"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct frame frame = cases[i].frame;

        frame.module = frame.module ?: "";
        expect_text(keep(function_key(&frame)), cases[i].key);
    }
}

static const char *written(const struct summary *summary)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    summary_write(summary, out);
    fclose(out);
    return keep(text);
}

Test(summary_file, version_1_opens_and_is_written_as_it_was)
{
    const char *text = read_file(VERSION_1);
    g_autoptr(Summary) summary = summary_parse(text, strlen(text), NULL);

    cr_assert_not_null(summary);

    uint32_t parse = summary_find(summary, "parse (app.py)"),
             fetch = summary_find(summary, "fetch (net/client.py)");
    cr_expect_eq(summary->runs->len, 2);
    cr_expect_float_eq(summary_mean(summary, parse, CLOCK_CPU, EXTENT_OWN), 310, 1e-9);
    cr_expect_float_eq(summary_mean(summary, parse, CLOCK_WALL, EXTENT_TOTAL), 510, 1e-9);
    cr_expect_float_eq(summary_mean(summary, fetch, CLOCK_WALL, EXTENT_OWN), 250, 1e-9);
    expect_text(written(summary), text);
}

Test(summary_file, recursion_counts_once)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(Summary) summary = simulate(chance, "a;b;a;a;b 100\n", (struct simulation){0});

    for (uint32_t function = 0; function < 2; function++)
        cr_expect_eq(summary_mean(summary, function, CLOCK_CPU, EXTENT_TOTAL),
                     summary_whole(summary, CLOCK_CPU));
}

static void write_every_format(const struct summary *old, const struct summary *new, FILE *out)
{
    g_autoptr(Comparison) comparison = comparison_new(old, new, &(struct criteria){CLOCK_WALL, 0.1, 0.01});
    g_autoptr(GArray) budgets = g_array_new(FALSE, FALSE, sizeof(struct budget));
    struct verdict verdict = {old, new, comparison, CLOCK_WALL, .budgets = budgets};
    struct budget budget = {.rule = "*<5%", .pattern = "*", .is_share = true, .limit = 0.05};

    budget_measure(&budget, new, CLOCK_CPU);
    g_array_append_val(budgets, budget);
    verdict_reach(&verdict);
    for (const struct format *format = diff_formats; format->name; format++)
        format->write(&(struct document){.title = "", .subject = &verdict}, out);
    verdict_write_junit(&(struct document){.subject = &verdict}, out);
    summary_write(new, out);
    verdict_clear(&verdict);
}

Test(summary_file, a_mutated_file_is_refused_or_compared_without_harm)
{
    const char *const pieces[] = {"0", "9", "", "-", "e14", "000000", "\"", "[", "a", "null", "."};
    const char *original = read_file(VERSION_1);
    g_autoptr(Summary) whole = summary_parse(original, strlen(original), NULL);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    FILE *out = fopen("/dev/null", "w");
    int opened = 0;

    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) text = g_string_new(original);
        g_autoptr(GError) error = NULL;

        for (int edits = g_rand_int_range(chance, 1, 4); edits--;) {
            int at = g_rand_int_range(chance, 0, (int)text->len - 3);

            g_string_insert(g_string_erase(text, at, g_rand_int_range(chance, 0, 4)), at,
                            pieces[g_rand_int_range(chance, 0, G_N_ELEMENTS(pieces))]);
        }

        g_autoptr(Summary) summary = summary_parse(text->str, text->len, &error);
        cr_assert_neq(!summary, !error);
        opened += summary != NULL;
        if (summary)
            write_every_format(opened % 2 ? whole : summary, opened % 2 ? summary : whole, out);
    }
    fclose(out);
    cr_expect_gt(opened, 100);
}
