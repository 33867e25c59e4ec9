#include "jit/inline_chain.h"

#include <string.h>

#include "native/names.h"

#define ARROW "->"
#define OPERATOR "operator"

enum {
    ARROW_LENGTH = sizeof ARROW - 1,
    OPERATOR_LENGTH = sizeof OPERATOR - 1,
};

static bool ends_in_operator(const char *name, const char *end)
{
    if (end - name < OPERATOR_LENGTH || strncmp(end - OPERATOR_LENGTH, OPERATOR, OPERATOR_LENGTH) != 0)
        return false;
    end -= OPERATOR_LENGTH;
    return end == name || !(g_ascii_isalnum(end[-1]) || end[-1] == '_');
}

/* An arrow with a space before it is part of a signature: "f(int) -> int", "operator ->". */
size_t inline_chain_link(const char *chain)
{
    for (const char *arrow = chain; (arrow = strstr(arrow, ARROW)); arrow += ARROW_LENGTH)
        if (arrow > chain && arrow[-1] != ' ' && arrow[ARROW_LENGTH] && !ends_in_operator(chain, arrow))
            return arrow - chain;
    return strlen(chain);
}

size_t inline_chain_common(const char *a, const char *b)
{
    for (size_t common = 0, at = 0;; at = common + ARROW_LENGTH) {
        size_t length = inline_chain_link(a + at);

        if (length != inline_chain_link(b + at) || strncmp(a + at, b + at, length) != 0)
            return common;
        common = at + length;
        if (!a[common] || !b[common])
            return common;
    }
}

GArray *inline_chain_split(char *chain)
{
    for (GArray *places = g_array_new(FALSE, FALSE, sizeof(struct place));;) {
        char *end = chain + inline_chain_link(chain);

        g_array_append_val(places, ((struct place){.name = chain}));
        if (!*end)
            return places;
        *end = '\0';
        chain = end + ARROW_LENGTH;
    }
}
