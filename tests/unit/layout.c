#include "cpython/runtime.h"
#include "support/pythons.h"

/* The tables come from headers; a binary's debug information comes from the build itself. */
static void tables_agree_with_the_binary(const char *interpreter)
{
    struct child *target = start_target(interpreter, "crowd.py", "0");
    g_autoptr(Process) process = process_open(target->pid, NULL);
    g_autoptr(KnownFiles) known = known_files_new();
    g_autoptr(Runtime) runtime = runtime_find(process, known, NULL);
    static const char *const names[] = {
#define FIELD(name, paths, published) #name,
#include "cpython/fields.inc"
#undef FIELD
    };
    struct layout described, published;

    cr_assert(runtime);

    Dwarf *dwarf = dwarf_begin_elf(runtime->binary->elf, DWARF_C_READ, NULL);
    cr_assert(dwarf && layout_from_dwarf(dwarf, &described, &published));
    for (size_t field = 0; field < FIELD_COUNT; field++)
        if (has(runtime->layout.fields[field]) && has(described.fields[field]))
            cr_expect_eq(runtime->layout.fields[field], described.fields[field], "%s", names[field]);
    dwarf_end(dwarf);
}

/* clang-format off */
ON_PYTHON(layout, tables_agree_with_the_binary, 3_8, "3.8")
ON_PYTHON(layout, tables_agree_with_the_binary, 3_12, "3.12")
ON_PYTHON(layout, tables_agree_with_the_binary, 3_14t, "3.14t")
ON_PYTHON(layout, tables_agree_with_the_binary, 3_15, "3.15")
/* clang-format on */

Test(layout, debug_offsets_correct_a_table_and_discredit_its_deep_fields)
{
    struct layout layout, published;
    uint64_t offsets[128] = {0};

    for (size_t i = 0; layout_from_table((struct release){3, 13}, i, &layout, &published) &&
                       layout_is_free_threaded(&layout);)
        i++;
    for (size_t field = 0; field < FIELD_COUNT; field++)
        if (has(published.fields[field]))
            offsets[published.fields[field] / 8] = layout.fields[field];
    offsets[published.thread_frame / 8] = 4000;
    cr_assert(layout_apply_debug_offsets(&layout, &published, offsets, sizeof offsets));
    cr_expect_eq(layout.thread_frame, 4000);
    cr_expect(has(layout.interpreter_next_version));

    offsets[published.interpreter_size / 8] += 8;
    cr_assert(layout_apply_debug_offsets(&layout, &published, offsets, sizeof offsets));
    cr_expect_not(has(layout.interpreter_next_version));

    cr_expect_not(layout_apply_debug_offsets(&layout, &published, offsets, 100));
    offsets[published.thread_frame / 8] = UINT64_C(1) << 40;
    cr_expect_not(layout_apply_debug_offsets(&layout, &published, offsets, sizeof offsets));
}
