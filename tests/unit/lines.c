#include "cpython/lines.h"
#include "support/pythons.h"

/* Every instruction of every function in some large modules, with the interpreter's own line for it. */
TEST_EVERY_PYTHON(lines, agree_with_the_interpreter_at_every_offset)
{
    static const struct release old = {2, 7};
    struct release release = {3, (int)strtol(evaluate(interpreter, "sys.version_info[1]"), NULL, 10)};
    struct layout layout, published;
    size_t offsets = 0;
    const json_t *codes = parse_json(run(WORDS(interpreter, "tests/targets/line_tables.py")).out);

    cr_assert(layout_from_table(*evaluate(interpreter, "sys.version_info[0]") == '2' ? old : release, 0,
                                &layout, &published));
    for (size_t i = 0; i < json_array_size(codes); i++) {
        const json_t *code = json_array_get(codes, i), *lines = json_object_get(code, "lines");
        struct line_table table = {line_format_of(&layout), (int)number_member(code, "first_line"), NULL, 0};

        table.bytes = keep(g_base64_decode(string_member(code, "table"), &table.size));
        for (size_t lasti = 0; lasti < json_array_size(lines); lasti++, offsets++)
            if (line_at(&table, (int)lasti) != json_integer_value(json_array_get(lines, lasti)))
                cr_assert_fail("%s at %zu: line %d", string_member(code, "name"), lasti,
                               line_at(&table, (int)lasti));
    }
    cr_expect_gt(offsets, 20000);
}

Test(lines, random_tables_give_a_line_or_none)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 20000; round++) {
        size_t size = g_rand_int_range(random, 0, 40);
        g_autofree uint8_t *bytes = g_malloc(size);

        for (size_t i = 0; i < size; i++)
            bytes[i] = g_rand_int(random) | (round % 2 ? 0x70 : 0);

        struct line_table table = {round / 2 % 4, (int)g_rand_int(random), bytes, size};
        cr_assert_geq(line_at(&table, g_rand_int_range(random, -2, 3000)), 0);
    }
}
