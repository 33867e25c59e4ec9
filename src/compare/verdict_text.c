/* A verdict for people: as plain text, and as Markdown. */
#include "compare/verdict.h"

enum {
    CALLERS_SHOWN = 8,
    CHECK_TABLE_LENGTH = 10,
};

void finding_write_text(const struct finding *finding, const char *indent, FILE *out)
{
    const GPtrArray *path = finding->regression ? finding->regression->path : NULL;

    fprintf(out, "%s%s%s\n", finding->message, finding->related ? " " : "", finding->related ?: "");
    for (guint i = 1; path && i < MIN(path->len, CALLERS_SHOWN + 1); i++)
        fprintf(out, "%s%s %s\n", indent, i == 1 ? "called from" : "       from",
                (const char *)path->pdata[path->len - 1 - i]);
    if (path && path->len > CALLERS_SHOWN + 1)
        fprintf(out, "%s       and %u more, which --json lists\n", indent, path->len - CALLERS_SHOWN - 1);
    else if (path && !finding->regression->path_is_whole)
        fprintf(out, "%s       and by many paths\n", indent);
}

static void write_text_row(const char *const *cells, FILE *out)
{
    fprintf(out, "%10s %9s %9s %13s %9s %9s %-7s %s\n", cells[0], cells[1], cells[2], cells[3], cells[4],
            cells[5], cells[6], cells[7]);
}

static void write_text_table(const struct verdict *verdict, FILE *out)
{
    fputc('\n', out);
    write_text_row(table_heads, out);
    for (guint i = 0; i < MIN(verdict->ranked->len, TABLE_LENGTH); i++) {
        g_auto(GStrv) cells = verdict_table_row(verdict, i);

        write_text_row((const char *const *)cells, out);
    }
    fputs("\n" TABLE_LEGEND "\n", out);
}

void verdict_write_text(const struct document *document, FILE *out)
{
    const struct verdict *verdict = document->subject;

    for (guint i = 0; i < verdict->notes->len; i++)
        fprintf(out, "%s\n", (const char *)verdict->notes->pdata[i]);
    for (guint i = 0; i < verdict->findings->len; i++) {
        const struct finding *finding = finding_at(verdict, i);

        fprintf(out, "\n%s%s%s\n    ", finding->label, finding->subject ? "  " : "", finding->subject ?: "");
        finding_write_text(finding, "    ", out);
    }
    if (verdict->headline)
        fprintf(out, "\n%s\n", verdict->headline);
    else
        write_text_table(verdict, out);
}

/* In a code span nothing is markup or a mention; only these two characters can end it, or its cell. */
static void write_code(const char *before, const char *text, const char *after, FILE *out)
{
    g_autoptr(GString) safe = g_string_new(text);

    g_string_replace(safe, "`", "\\x60", 0);
    g_string_replace(safe, "|", "\\x7c", 0);
    fprintf(out, "%s`%s`%s", before, safe->len ? safe->str : " ", after);
}

static void write_markdown_finding(const struct finding *finding, FILE *out)
{
    const GPtrArray *path = finding->regression ? finding->regression->path : NULL;

    fprintf(out, "- **%s** ", finding->label);
    if (finding->subject)
        write_code("", finding->subject, ": ", out);
    fputs(finding->message, out);
    if (finding->related)
        write_code(" ", finding->related, "", out);
    fputs(".\n", out);
    for (guint i = 1; path && i < MIN(path->len, CALLERS_SHOWN + 1); i++)
        write_code(i == 1 ? "  - called from " : " ← ", path->pdata[path->len - 1 - i], "", out);
    if (path && path->len > 1)
        fputs(path->len > CALLERS_SHOWN + 1 || !finding->regression->path_is_whole ? " ← …\n" : "\n", out);
}

static void write_markdown_table(const struct verdict *verdict, FILE *out)
{
    for (int column = 0; column < TABLE_COLUMNS; column++)
        fprintf(out, "| %s ", table_heads[column]);
    fputs("|\n|--:|--:|--:|--:|--:|--:|---|---|\n", out);
    for (guint i = 0; i < MIN(verdict->ranked->len, verdict->headline ? CHECK_TABLE_LENGTH : TABLE_LENGTH);
         i++) {
        g_auto(GStrv) cells = verdict_table_row(verdict, i);

        for (int column = 0; column < TABLE_COLUMNS - 1; column++)
            fprintf(out, "| %s ", g_strchomp(cells[column]));
        write_code("| ", cells[TABLE_COLUMNS - 1], " |\n", out);
    }
    fputs("\n" TABLE_LEGEND "\n\n", out);
}

void verdict_write_markdown(const struct document *document, FILE *out)
{
    const struct verdict *verdict = document->subject;

    if (verdict->headline)
        fprintf(out, "### Performance check %s\n\n", verdict->headline);
    else
        write_code("### ", document->title, "\n\n", out);
    for (guint i = 0; i < verdict->findings->len; i++)
        write_markdown_finding(finding_at(verdict, i), out);
    fputs(verdict->findings->len ? "\n" : "", out);
    if (verdict->comparison)
        write_markdown_table(verdict, out);
    for (guint i = 0; i < verdict->notes->len; i++)
        fprintf(out, "%s.\n", (const char *)verdict->notes->pdata[i]);
}
