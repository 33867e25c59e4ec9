#include "cpython/scopes.h"

#include <stdbool.h>
#include <string.h>

enum {
    NO_SCOPE = -1,
    MAX_NESTING = 100, /* Python's own limit on indentation */
    TAB_STOP = 8,
};

/* A def or a class. */
struct scope {
    char *name;
    int parent, nesting;
    int indent;
    int first_line;   /* that of its first decorator */
    int keyword_line; /* where `def` or `class` stands */
    int body_line;    /* where its body may start */
    int end_line;     /* the first that is outside */
    bool is_class;
};

struct scopes {
    GArray *all; /* in order of appearance */
};

struct scanner {
    const char *at, *end;
    int line;
};

static struct scope *scope_at(const struct scopes *scopes, int index)
{
    return &g_array_index(scopes->all, struct scope, index);
}

static bool take(struct scanner *scanner, const char *text)
{
    size_t length = strlen(text);
    bool found = (size_t)(scanner->end - scanner->at) >= length && !memcmp(scanner->at, text, length);

    scanner->at += found ? length : 0;
    return found;
}

/* The next character, with each kind of line ending as '\n'; that at the end too. */
static char next(struct scanner *scanner)
{
    if (scanner->at == scanner->end)
        return '\n';

    char character = *scanner->at++;
    if (character != '\n' && character != '\r')
        return character;
    if (character == '\r')
        take(scanner, "\n");
    scanner->line++;
    return '\n';
}

static int skip_blanks(struct scanner *scanner)
{
    int column = 0;

    while (scanner->at < scanner->end && *scanner->at && strchr(" \t\f", *scanner->at)) {
        char blank = *scanner->at++;

        column = blank == ' ' ? column + 1 : blank == '\t' ? (column / TAB_STOP + 1) * TAB_STOP : 0;
    }
    return column;
}

static void skip_string(struct scanner *scanner, char quote)
{
    const char pair[] = {quote, quote, '\0'};
    bool is_triple = take(scanner, pair);

    while (scanner->at < scanner->end) {
        char character = next(scanner);

        if (character == '\\')
            next(scanner);
        else if (character == quote && (!is_triple || take(scanner, pair)))
            return;
    }
}

/* Moves past a logical line. Returns the last physical line that it has. */
static int skip_statement(struct scanner *scanner)
{
    for (int brackets = 0; scanner->at < scanner->end;) {
        char character = next(scanner);

        if (character == '#')
            while (character != '\n')
                character = next(scanner);
        if (character == '\n' && brackets <= 0)
            return scanner->line - 1;
        if (character == '\\')
            next(scanner);
        else if (character == '\'' || character == '"')
            skip_string(scanner, character);
        else
            brackets += (character == '(' || character == '[' || character == '{') -
                        (character == ')' || character == ']' || character == '}');
    }
    return scanner->line;
}

static bool take_keyword(struct scanner *scanner, const char *keyword)
{
    struct scanner ahead = *scanner;

    if (!take(&ahead, keyword) || !skip_blanks(&ahead))
        return false;
    *scanner = ahead;
    return true;
}

/* Fills in `name` and `is_class` if a def or a class starts here. */
static bool read_heading(struct scanner *scanner, struct scope *scope)
{
    take_keyword(scanner, "async");
    scope->is_class = take_keyword(scanner, "class");
    if (!scope->is_class && !take_keyword(scanner, "def"))
        return false;

    const char *start = scanner->at;
    while (scanner->at < scanner->end &&
           (g_ascii_isalnum(*scanner->at) || *scanner->at == '_' || *scanner->at & 0x80))
        scanner->at++;
    scope->name = g_utf8_make_valid(start, scanner->at - start);
    return true;
}

static void clear_scope(struct scope *scope)
{
    g_free(scope->name);
}

struct scopes *scopes_parse(const char *source, size_t size)
{
    struct scopes *scopes = g_new(struct scopes, 1);
    struct scanner scanner = {source, source + size, 1};
    int open = NO_SCOPE, decorator_line = 0;

    scopes->all = g_array_new(FALSE, FALSE, sizeof(struct scope));
    g_array_set_clear_func(scopes->all, (GDestroyNotify)clear_scope);
    take(&scanner, "\xef\xbb\xbf");
    while (scanner.at < scanner.end) {
        struct scope scope = {
            .indent = skip_blanks(&scanner), .keyword_line = scanner.line, .end_line = G_MAXINT};

        if (scanner.at == scanner.end || strchr("#\r\n", *scanner.at)) {
            skip_statement(&scanner);
            continue;
        }
        for (; open != NO_SCOPE && scope_at(scopes, open)->indent >= scope.indent;
             open = scope_at(scopes, open)->parent)
            scope_at(scopes, open)->end_line = scanner.line;
        scope.parent = open;
        scope.nesting = open == NO_SCOPE ? 0 : scope_at(scopes, open)->nesting + 1;
        scope.first_line = decorator_line ? decorator_line : scanner.line;
        decorator_line = take(&scanner, "@") ? scope.first_line : 0;

        bool is_heading = scope.nesting < MAX_NESTING && read_heading(&scanner, &scope);
        scope.body_line = skip_statement(&scanner) + 1;
        if (is_heading) {
            open = (int)scopes->all->len;
            g_array_append_val(scopes->all, scope);
        }
    }
    return scopes;
}

void scopes_free(struct scopes *scopes)
{
    g_array_unref(scopes->all);
    g_free(scopes);
}

static int last_starting_by(const struct scopes *scopes, int line)
{
    int low = 0, high = (int)scopes->all->len;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (scope_at(scopes, middle)->first_line <= line)
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}

static int find_parent(const struct scopes *scopes, const char *name, int line)
{
    int index = last_starting_by(scopes, line);

    if (index == NO_SCOPE || !strcmp(name, "<module>"))
        return NO_SCOPE;
    if (*name != '<')
        return line <= scope_at(scopes, index)->keyword_line && !strcmp(scope_at(scopes, index)->name, name)
                   ? scope_at(scopes, index)->parent
                   : NO_SCOPE;
    /* A lambda or a comprehension belongs to the body that its line is in. */
    while (index != NO_SCOPE &&
           (line < scope_at(scopes, index)->body_line || line >= scope_at(scopes, index)->end_line))
        index = scope_at(scopes, index)->parent;
    return index;
}

char *scopes_qualify(const struct scopes *scopes, const char *name, int first_line)
{
    GString *qualified = g_string_new(name);

    for (int i = find_parent(scopes, name, first_line); i != NO_SCOPE; i = scope_at(scopes, i)->parent) {
        g_string_prepend(qualified, scope_at(scopes, i)->is_class ? "." : ".<locals>.");
        g_string_prepend(qualified, scope_at(scopes, i)->name);
    }
    return g_string_free(qualified, FALSE);
}
