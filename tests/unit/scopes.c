#include "cpython/scopes.h"
#include "support/run.h"

static const char source[] = "class A(B):\n"
                             "    '''\n"
                             "def fake(): \\''' '''\n"
                             "    @wraps(x,\n"
                             "  lambda: 1)\n"
                             "    async def method(self, key=lambda: 2):\n"
                             "# class NotThis:\n"
                             "\n"
                             "        def inner(): return 'it\\'s (' \\\n"
                             "  + '#'\n"
                             "        return [x for x in y]\n"
                             "    def größe(self): pass\n"
                             "default = [x for x in y]\n"
                             "if x:\n"
                             "\tdef free(): pass";

static void expect_names(const char *text)
{
    static const struct {
        const char *name;
        int line;
        const char *qualified;
    } cases[] = {
        {"<module>", 1, "<module>"},
        {"A", 1, "A"},
        {"method", 4, "A.method"},
        {"method", 6, "A.method"},
        {"<lambda>", 5, "A.<lambda>"},
        {"<lambda>", 6, "A.<lambda>"},
        {"inner", 9, "A.method.<locals>.inner"},
        {"<listcomp>", 11, "A.method.<locals>.<listcomp>"},
        {"größe", 12, "A.größe"},
        {"<listcomp>", 13, "<listcomp>"},
        {"free", 15, "free"},
        /* The file has changed since it was imported. */
        {"method", 9, "method"},
        {"method", 7, "method"},
    };
    g_autoptr(Scopes) scopes = scopes_parse(text, strlen(text));

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_str_eq(keep(scopes_qualify(scopes, cases[i].name, cases[i].line)), cases[i].qualified);
}

Test(scopes, names_are_qualified_as_the_compiler_would)
{
    expect_names(source);
}

Test(scopes, a_file_saved_on_windows_gives_the_same)
{
    g_autoptr(GString) text = g_string_new(source);

    g_string_replace(text, "\n", "\r\n", 0);
    expect_names(g_string_prepend(text, "\xef\xbb\xbf")->str);
}

Test(scopes, damaged_source_keeps_the_bare_name_at_the_end)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (int round = 0; round < 5000; round++) {
        size_t size = g_rand_int_range(random, 1, sizeof source);
        g_autofree char *text = g_memdup2(source, size);

        for (int i = 0; i < 4; i++)
            text[g_rand_int_range(random, 0, (int)size)] =
                "\n\r'\"\\(# @\0\xff"[g_rand_int_range(random, 0, 11)];

        g_autoptr(Scopes) scopes = scopes_parse(text, size);
        g_autofree char *name = scopes_qualify(scopes, "<lambda>", g_rand_int_range(random, -1, 20));
        cr_assert(g_str_has_suffix(name, "<lambda>") && g_utf8_validate(name, -1, NULL));
    }
}
