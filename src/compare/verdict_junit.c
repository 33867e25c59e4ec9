/* A verdict as JUnit XML, which CI services show beside their tests. */
#include <stdlib.h>

#include "compare/verdict.h"
#include "formats/markup.h"

static void write_case(const struct finding *finding, FILE *out)
{
    fprintf(out, "<testcase classname=\"pyframetop.%s\" name=\"", finding->kind);
    markup_write_text(finding->subject ?: "comparison with the baseline", -1, out);
    if (finding->outcome == OUTCOME_PASS) {
        fputs("\"/>\n", out);
        return;
    }

    const char *element = finding->outcome == OUTCOME_FAIL ? "failure" : "skipped";
    g_autofree char *message = g_strjoin(" ", finding->message, finding->related, NULL);
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);

    finding_write_text(finding, "", memory);
    fclose(memory);
    fprintf(out, "\">\n<%s message=\"", element);
    markup_write_text(message, -1, out);
    fputs("\">", out);
    markup_write_text(text, -1, out);
    fprintf(out, "</%s>\n</testcase>\n", element);
    free(text);
}

void verdict_write_junit(const struct document *document, FILE *out)
{
    const struct verdict *verdict = document->subject;
    guint counts[OUTCOME_FAIL + 1] = {0};

    for (guint i = 0; i < verdict->findings->len; i++)
        counts[finding_at(verdict, i)->outcome]++;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "<testsuite name=\"pyframetop\" tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\">\n",
            verdict->findings->len, counts[OUTCOME_FAIL], counts[OUTCOME_INCONCLUSIVE]);
    for (guint i = 0; i < verdict->findings->len; i++)
        write_case(finding_at(verdict, i), out);
    fputs("<system-out>", out);
    for (guint i = 0; i < verdict->notes->len; i++) {
        markup_write_text(verdict->notes->pdata[i], -1, out);
        fputc('\n', out);
    }
    fputs("</system-out>\n</testsuite>\n</testsuites>\n", out);
}
