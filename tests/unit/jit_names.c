#include "jit/announced.h"
#include "jit/compilers.h"
#include "jit/inline_chain.h"
#include "jit/numba.h"
#include "native/names.h"
#include "support/run.h"

Test(jit_names, the_latest_range_that_holds_an_address_wins)
{
    enum {
        COUNT = 3000,
        SPACE = 1 << 20
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct announced *list = announced_new();
    struct announcement all[COUNT];

    for (int i = 0; i < COUNT; i++) {
        int size = g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, i % 50 ? 12 : 20));

        all[i] = (struct announcement){.start = g_rand_int_range(random, 0, SPACE), .size = size};
        announced_add(list, all[i].start, all[i].size, &all[i]);
        for (int probe = 0; probe < 8; probe++) {
            const struct announcement *near = &all[g_rand_int_range(random, 0, i + 1)], *expected = NULL;
            uint64_t address = near->start + (probe & 1 ? near->size : 0) - (probe >> 1 & 1);
            const struct announcement *found = announced_find(list, address);

            for (int j = i; j >= 0 && !expected; j--)
                expected = address - all[j].start < all[j].size ? &all[j] : NULL;
            cr_assert_eq(found ? found->what : NULL, expected);
        }
    }
    announced_add(list, UINT64_MAX - 4, 16, list);
    cr_expect_null(announced_find(list, UINT64_MAX));
    announced_free(list);
}

static const char *links(const char *chain)
{
    g_autoptr(GArray) places = inline_chain_split(format("%s", chain));
    const char *joined = "";

    for (guint i = 0; i < places->len; i++)
        joined = format("%s|%s", joined, g_array_index(places, struct place, i).name);
    return joined;
}

Test(jit_names, an_arrow_joins_inlined_calls)
{
    cr_expect_str_eq(links("a->b->c"), "|a|b|c");
    cr_expect_str_eq(links("ptr::operator->"), "|ptr::operator->");
    cr_expect_str_eq(links("operator->*(int)->f"), "|operator->*(int)|f");
    cr_expect_str_eq(links("cooperator->f"), "|cooperator|f");
    cr_expect_str_eq(links("f(x) -> int"), "|f(x) -> int");
    cr_expect_str_eq(links("->a->"), "|->a->");
}

Test(jit_names, chains_agree_in_whole_links)
{
    cr_expect_eq(inline_chain_common("a->b->c->d->e", "a->b->c->g->h->i"), strlen("a->b->c"));
    cr_expect_eq(inline_chain_common("a->bc", "a->bd"), strlen("a"));
    cr_expect_eq(inline_chain_common("a->b", "a->b->c"), strlen("a->b"));
    cr_expect_eq(inline_chain_common("a->b", "x->b"), 0);
}

Test(jit_names, numba_symbols_become_python_names)
{
    const char *kernel = "_ZN3pkg3mod7my_faceB2v1B4c8tJEx", *for_c = "cfunc._ZN8__main__6kernelB3v12B4c8tJEx";

    cr_expect(numba_made(kernel) && !numba_is_wrapper(kernel));
    cr_expect(numba_made(for_c) && numba_is_wrapper(for_c));
    cr_expect(numba_made("_ZN8__main__3gen4nextE25int64_20generator_28f_29"));
    cr_expect(!numba_made("_ZN4llvm5Value4nameB5cxx11Ev"));
    cr_expect_str_eq(keep(numba_python_name(kernel)), "pkg.mod.my_face");
    cr_expect_str_eq(keep(numba_python_name(for_c)), "kernel");
    cr_expect_str_eq(keep(numba_python_name("__main__::f::_3clocals_3e::caf_c3_a9")), "f.<locals>.café");
}

Test(jit_names, compilers_are_matched_by_place_and_function)
{
    char *extra[] = {"Emitter::*", "mine/codegen.py", "libjit.so:lower", "*.cpp", NULL};

    cr_expect(
        compilers_include(NULL, "/x/torch/_dynamo/convert_frame.py", "_compile.<locals>.compile_inner"));
    cr_expect(compilers_include(NULL, "/x/numba/core/dispatcher.py", "Dispatcher.compile"));
    cr_expect(!compilers_include(NULL, "/x/not_numba/core/dispatcher.py", "compile"));
    cr_expect(!compilers_include(NULL, "/x/re/__init__.py", "_compile"));
    cr_expect(!compilers_include(NULL, "_pyjion.so", "PyJit_ExecuteAndCompileFrame"));
    cr_expect(compilers_include(extra, "libx.so", "Emitter::emit"));
    cr_expect(compilers_include(extra, "/srv/mine/codegen.py", "anything"));
    cr_expect(compilers_include(extra, "libjit.so", "lower"));
    cr_expect(compilers_include(extra, "/src/emit.cpp", "anything"));
    cr_expect(!compilers_include(extra, "libother.so", "lower"));
}
