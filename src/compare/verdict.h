/* A comparison and budgets, put into words for the formats of `check` and `diff`. */
#pragma once

#include "compare/budget.h"
#include "compare/comparison.h"
#include "formats/formats.h"

enum outcome_kind {
    OUTCOME_PASS,
    OUTCOME_INCONCLUSIVE,
    OUTCOME_FAIL,
};

/* Only `subject`, `related` and the path hold text from the files. All of it is safe to print. */
struct finding {
    enum outcome_kind outcome;
    const char *kind, *label; /* "budget"; "BROKEN" */
    const char *subject;      /* a function or a rule; may be NULL */
    char *message;
    const char *related;                 /* a function that ends the message; may be NULL */
    const struct regression *regression; /* may be NULL */
};

struct verdict {
    const struct summary *old, *new; /* `old` and `comparison` are NULL if there are only budgets */
    const struct comparison *comparison;
    enum clock_kind clock;
    const GArray *budgets; /* struct budget, measured; NULL for `diff` */
    bool absolute;
    /* Set by verdict_reach(). For `diff` there are no findings and no headline. */
    enum outcome_kind outcome;
    char *headline;
    GArray *findings;  /* struct finding */
    GPtrArray *notes;  /* sentences */
    GPtrArray *ranked; /* the functions of the comparison that are worth showing, largest change first */
};

#define finding_at(verdict, index) (&g_array_index((verdict)->findings, struct finding, index))

void verdict_reach(struct verdict *verdict);
void verdict_clear(struct verdict *verdict);

/* "pass", "inconclusive" or "fail". */
const char *outcome_name(enum outcome_kind outcome);

/* "", "new", "removed" or "moved". */
const char *fate_name(enum fate fate);

/* "312 ms" or "1.25 s"; "+25%", or "new". Free them. */
char *format_milliseconds(double time);
char *format_growth(const struct change *change);

/* The table of changes, whose last column is the function. */
enum {
    TABLE_COLUMNS = 8,
    TABLE_LENGTH = 25,
};
#define TABLE_LEGEND "Times are means of a run. A change marked ! is past the threshold and beyond noise."
extern const char *const table_heads[TABLE_COLUMNS];
char **verdict_table_row(const struct verdict *verdict, guint index);

/* Its message, and the callers on lines that start with `indent`. */
void finding_write_text(const struct finding *finding, const char *indent, FILE *out);

/* Their document's subject is a verdict. */
extern const struct format check_formats[], diff_formats[];
format_writer verdict_write_text, verdict_write_markdown, verdict_write_json, verdict_write_junit,
    verdict_write_svg, verdict_write_html;
