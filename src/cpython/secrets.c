#include "cpython/secrets.h"

#include <string.h>

enum {
    MAX_NAME_IN_TEXT = 64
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

static bool follows_secret_name(const char *text, const char *end)
{
    const char *start = end;

    while (start > text && end - start < MAX_NAME_IN_TEXT &&
           (g_ascii_isalnum(start[-1]) || strchr("_-\"'\\", start[-1])))
        start--;

    g_autofree char *name = g_strndup(start, end - start);
    return secret_is_named(name);
}

/* The length of the secret that follows the sign at `at`, and how far after it that starts. */
static size_t secret_after(const char *text, const char *at, size_t *skip)
{
    if (g_str_has_prefix(at, "://")) {
        const char *authority = at + 3, *end = memrchr(authority, '@', strcspn(authority, "/ "));
        const char *colon = end ? memchr(authority, ':', end - authority) : NULL;

        *skip = (colon ? colon + 1 : authority) - at;
        return end ? end - at - *skip : 0;
    }
    if (!follows_secret_name(text, at))
        return 0;
    *skip = 1 + strspn(at + 1, " ");

    const char *quote = at[*skip] == '"' ? "\"" : g_str_has_prefix(at + *skip, "\\'") ? "\\'" : NULL;
    if (quote) {
        *skip += strlen(quote);

        const char *end = strstr(at + *skip, quote);
        return end ? (size_t)(end - at) - *skip : strlen(at + *skip);
    }
    return strcspn(at + *skip, *at == '=' ? "&; \\" : "\\");
}

void secret_mask_inside(GString *text)
{
    for (size_t at = 0; (at += strcspn(text->str + at, ":=")) < text->len; at++) {
        size_t skip = 0, length = secret_after(text->str, text->str + at, &skip);

        if (length) {
            g_string_insert(g_string_erase(text, at + skip, length), at + skip, SECRET_MASK);
            at += skip + strlen(SECRET_MASK) - 1;
        }
    }
}
