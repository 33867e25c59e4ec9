#include "top/picker.h"

#define HEADING "     PID USER       PYTHON     CPU% THREADS  COMMAND"

static void candidate_clear(void *data)
{
    struct candidate *candidate = data;

    g_free(candidate->user);
    g_free(candidate->python);
    g_free(candidate->command);
}

GArray *picker_new_candidates(void)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));

    g_array_set_clear_func(candidates, candidate_clear);
    return candidates;
}

/* Those with children of their own head a family, so that grandchildren follow their parent too. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int64_t families =
        (a->is_child ? a->parent : (int64_t)a->pid) - (b->is_child ? b->parent : (int64_t)b->pid);
    int64_t order = families ?: a->is_child - b->is_child ?: (int64_t)(a->pid - b->pid);

    return (order > 0) - (order < 0);
}

void picker_set_candidates(struct picker *picker, GArray *candidates)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < candidates->len; i++) {
        g_hash_table_add(pids, GINT_TO_POINTER(g_array_index(candidates, struct candidate, i).pid));
        g_hash_table_add(parents, GINT_TO_POINTER(g_array_index(candidates, struct candidate, i).parent));
    }
    for (guint i = 0; i < candidates->len; i++) {
        struct candidate *candidate = &g_array_index(candidates, struct candidate, i);

        candidate->is_child = g_hash_table_contains(pids, GINT_TO_POINTER(candidate->parent)) &&
                              !g_hash_table_contains(parents, GINT_TO_POINTER(candidate->pid));
    }
    g_array_sort(candidates, compare_candidates);
    g_clear_pointer(&picker->candidates, g_array_unref);
    picker->candidates = candidates;
}

static char *describe(const struct candidate *candidate)
{
    g_autofree char *user = g_utf8_substring(candidate->user, 0, MIN(g_utf8_strlen(candidate->user, -1), 10));

    return g_strdup_printf("%8d %-10s %-9s %5.1f %7d  ", (int)candidate->pid, user, candidate->python,
                           100 * candidate->cpu_share, candidate->threads);
}

static void draw_row(struct pen *pen, const void *row, G_GNUC_UNUSED void *data)
{
    const struct candidate *candidate = row;
    g_autofree char *figures = describe(candidate);

    pen_text(pen, candidate->cpu_share >= 0.05 ? STYLE_STRONG : STYLE_PLAIN, figures);
    pen_text(pen, STYLE_DIM, candidate->is_child ? "└─" : "");
    pen_text(pen, STYLE_PLAIN, candidate->command);
}

static char *describe_forbidden(const struct picker *picker)
{
    return g_strdup_printf("There is no permission for %u more. Use sudo, or -p PID to learn why.",
                           picker->forbidden);
}

void picker_draw(struct picker *picker, struct canvas *canvas)
{
    struct area area = {canvas, 0, canvas->height - 1};

    canvas_resize(canvas, canvas->width, canvas->height);
    hints_draw(pen_at(canvas, area.height), (struct hint[]){{"Enter", "attach"}, {"q", "quit"}, {0}}, 2);

    struct pen pen = area_take_line(&area);
    pen_text(&pen, STYLE_STRONG, " Choose a Python process");
    if (picker->forbidden) {
        g_autofree char *note = describe_forbidden(picker);

        pen = area_take_line(&area);
        pen_printf(&pen, STYLE_DIM, " %s", note);
    }
    pen = area_take_line(&area);
    pen_paint(pen, STYLE_HEADING);
    pen_text(&pen, STYLE_HEADING, HEADING);

    const struct candidate *chosen = list_settle(&picker->list, picker->candidates, area.height);
    picker->chosen = chosen ? (int)chosen->pid : 0;
    list_draw(&picker->list, picker->candidates, area, draw_row, NULL);
    if (!chosen) {
        pen = area_take_line(&area);
        pen_text(&pen, STYLE_PLAIN, " None yet. To start one: pyframetop -- python app.py");
    }
}

void picker_print(const struct picker *picker, FILE *out)
{
    g_autofree char *note = describe_forbidden(picker);

    if (picker->candidates->len)
        fputs(HEADING "\n", out);
    for (guint i = 0; i < picker->candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(picker->candidates, struct candidate, i);
        g_autofree char *figures = describe(candidate);

        fprintf(out, "%s%s\n", figures, candidate->command);
    }
    if (picker->forbidden)
        fprintf(out, "%s\n", note);
}
