#include "native/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>

#define DIGITS "0123456789"

static void drop_suffixes(char *name)
{
    static const char *const suffixes[] = {
        "@",      ".cold",    ".part.",      ".isra.",   ".constprop.",  ".lto_priv.",
        ".llvm.", ".__uniq.", ".localalias", "._omp_fn", ".specialized", ".warm",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);

        if (suffix && suffix > name && (*suffix == '@' || !g_ascii_isalpha(suffix[strlen(suffixes[i])])))
            *suffix = '\0';
    }
}

static void drop_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* Cython writes each enclosing scope as LENGTH NAME _, and a `def` as COUNTER NAME, with an even counter
 * that is left out when 0. So "2do_work" is function do_work or scope do. Packages and the module are
 * scopes; after them a scope is what is followed by a number or named like a class. */
static bool is_cython_scope(const char *name, size_t length, bool in_module, bool is_wrapper)
{
    if (strnlen(name, length + 2) < length + 2 || name[length] != '_')
        return false;
    if (!in_module || g_ascii_isdigit(name[length + 1]))
        return true;
    return !is_wrapper && (length % 2 || g_ascii_isupper(name[strspn(name, "_")]));
}

static char *cython_path(const char *rest, const char *module, bool counted, bool is_wrapper)
{
    GString *out = g_string_new(NULL);
    bool in_module = false;

    for (char *name; g_ascii_isdigit(*rest);) {
        size_t length = strtoul(rest, &name, 10);

        if (length > G_MAXINT || !is_cython_scope(name, length, in_module && counted, is_wrapper))
            break;
        g_string_append_c(g_string_append_len(out, name, length), '.');
        in_module |= !module || (!strncmp(module, name, length) && module[length] == '.');
        rest = name + length + 1;
    }
    g_string_append(out, rest + strspn(rest, DIGITS));
    if (is_wrapper)
        g_string_append(out, " [wrapper]");
    return g_string_free(out, FALSE);
}

/* NULL for other names, Cython's own helpers among them. */
static char *demangle_cython(const char *name, const char *module)
{
    static const struct {
        const char *prefix;
        bool counted, is_wrapper;
    } kinds[] = {
        {"__pyx_f_", false, false}, /* cdef */
        {"__pyx_pf_", true, false}, /* def */
        {"__pyx_pw_", true, true},  /* parses the arguments of a def */
        {"__pyx_gb_", true, false}, /* the body of a generator */
    };

    if (g_str_has_prefix(name, "__pyx_fuse_") && strstr(name + 1, "__pyx_"))
        name = strstr(name + 1, "__pyx_");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(name, kinds[i].prefix))
            return cython_path(name + strlen(kinds[i].prefix), module, kinds[i].counted, kinds[i].is_wrapper);
    return NULL;
}

char *demangle(const char *symbol, const char *module)
{
    g_autofree char *name = g_strdup(symbol);

    drop_suffixes(name);

    char *plain = cplus_demangle(name, DMGL_AUTO);
    if (plain) {
        drop_abi_tags(plain);
        g_free(name);
        name = plain;
    }

    char *cython = demangle_cython(name, module);
    return cython ? cython : g_steal_pointer(&name);
}
