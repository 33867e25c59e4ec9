#include "cpython/secrets.h"

#include <string.h>

enum {
    MAX_HOST = 260 /* characters, with a port */
};

/* In lower case, with a space before and after each word. */
static char *split_words(const char *name)
{
    GString *words = g_string_new(" ");

    for (const char *at = name; *at; at++) {
        if (at > name && g_ascii_isupper(*at) && (g_ascii_islower(at[-1]) || g_ascii_islower(at[1])))
            g_string_append_c(words, ' ');
        g_string_append_c(words, g_ascii_isalpha(*at) ? g_ascii_tolower(*at) : ' ');
    }
    return g_string_free(g_string_append_c(words, ' '), FALSE);
}

bool secret_is_named(const char *name)
{
    static const char *const parts[] = {
        "passw",    "passphrase", "passcode",  "pass ",       "pwd ",        " pw ",        "secret",
        "token",    "key ",       "keys ",     "credential",  " cred ",      " creds ",     "auth ",
        "authoriz", "authent",    "cookie",    "bearer",      " jwt ",       "otp ",        " pin ",
        " salt ",   " dsn ",      "signature", "private",     "sessionid",   "session id ", "csrf",
        "xsrf",     " cvv ",      " ssn ",     "card number", "credit card",
    };
    g_autofree char *words = split_words(name);

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(words, parts[i]))
            return true;
    return false;
}

/* One character, or the start of its escape. */
static const char *next_character(const char *at)
{
    return at + (at[0] == '\\' && at[1] ? 2 : 1);
}

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || g_str_has_prefix(at, "\\t"))
        at = next_character(at);
    return at;
}

static bool ends_line(const char *at)
{
    return !*at || g_str_has_prefix(at, "\\n") || g_str_has_prefix(at, "\\r");
}

static bool is_in_name(char character)
{
    return g_ascii_isalnum(character) || (character && strchr("_-.", character));
}

struct span {
    const char *start, *end;
};

/* The quote may be escaped inside, by a backslash or by doubling it. */
static struct span quoted_value(const char *at, const char *quote)
{
    size_t size = strlen(quote);
    const char *end = at + size;

    while (*end && !(g_str_has_prefix(end, quote) && !g_str_has_prefix(end + size, quote))) {
        bool takes_next = g_str_has_prefix(end, "\\\\") || g_str_has_prefix(end, quote);

        end = next_character(end);
        end = takes_next && *end ? next_character(end) : end;
    }
    return (struct span){at + size, end};
}

/* A secret may hold any separator, so it ends only where the next pair or option surely starts. */
static bool starts_next_pair(const char *at)
{
    const char *name = at + strspn(at, "&; "), *end = name;

    while (is_in_name(*end))
        end++;
    return name > at && end > name &&
           ((*end == '=' && end[1] && end[1] != '=') || g_str_has_prefix(at, " -"));
}

/* An option has no sign before its value. */
static struct span value_after(const char *sign)
{
    const char *start = skip_blanks(sign + (*sign == '=' || *sign == ':')), *end = start;

    if (*start == '"' || g_str_has_prefix(start, "\\'"))
        return quoted_value(start, *start == '"' ? "\"" : "\\'");
    while (!ends_line(end) && (*sign == ':' || end == start || !starts_next_pair(end)))
        end = next_character(end);
    return (struct span){start, end};
}

/* What follows the name, if that is a secret's and a pair or an option begins with it. */
static struct span secret_of_pair(struct span name)
{
    const char *sign = name.end;
    bool is_option = *name.start == '-' && *sign == ' ';

    while (*sign == '"' || *sign == ']' || g_str_has_prefix(sign, "\\'") || g_str_has_prefix(sign, "\\\\"))
        sign = next_character(sign);
    sign = skip_blanks(sign);
    if (*sign != '=' && *sign != ':' && (!is_option || *sign == '-'))
        return (struct span){0};

    g_autofree char *text = g_strndup(name.start, name.end - name.start);
    return secret_is_named(text) ? value_after(sign) : (struct span){0};
}

/* Passwords come unescaped too, with / in them; and the @ may lie beyond what we have read. */
static struct span secret_of_url(const char *authority)
{
    size_t word = strcspn(authority, " "), length = strcspn(authority, "/ ");
    const char *colon = *authority == '[' ? NULL : memchr(authority, ':', length);
    bool has_password = colon && colon + 1 + strspn(colon + 1, "0123456789") != authority + length;
    const char *end = memrchr(authority, '@', length);

    if (!end && has_password)
        end = memrchr(authority, '@', word);
    if (!end && (has_password ? word : length) > MAX_HOST)
        end = authority + word;
    return end ? (struct span){colon && colon < end ? colon + 1 : authority, end} : (struct span){0};
}

/* One value may run into the name of the next secret, so each is looked for in the text as it was. */
void secret_mask_inside(GString *text)
{
    g_autofree char *original = g_strdup(text->str);
    const char *copied = original;

    g_string_truncate(text, 0);
    for (struct span name = {original, original}; *name.start; name.start = name.end) {
        while (is_in_name(*name.end))
            name.end++;

        struct span secret =
            g_str_has_prefix(name.end, "://") ? secret_of_url(name.end + 3) : secret_of_pair(name);
        if (secret.end > secret.start && secret.start > copied)
            g_string_append(g_string_append_len(text, copied, secret.start - copied), SECRET_MASK);
        if (secret.end > secret.start && secret.end > copied)
            copied = secret.end;
        if (name.end == name.start)
            name.end = next_character(name.end);
    }
    g_string_append(text, copied);
}
