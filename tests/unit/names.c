/* Naming addresses, against binutils and libdw. */
#include <elfutils/libdw.h>
#include <fcntl.h>

#include "native/debug_file.h"
#include "native/demangle.h"
#include "native/line_table.h"
#include "native/sections.h"
#include "support/native.h"

static Elf *map_file(const char *path)
{
    return debug_file_map(open(path, O_RDONLY | O_CLOEXEC));
}

static struct names *names_of_path(const char *path)
{
    return names_of_files((struct elf_files){.main = map_file(path)}, NULL);
}

/* "file:line" for each place, innermost first, after the name of each inlined function. */
static const char *describe(struct names *names, uint64_t address)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
    GString *text = g_string_new(NULL);

    names_describe(names, address, places);
    for (guint i = places->len; i-- > 0;) {
        const struct place *place = &g_array_index(places, struct place, i);

        g_string_append_printf(text, "%s%s%s:%d\n", i ? place->name : "", i ? " " : "",
                               place->path ? strrchr(place->path, '/') + 1 : "??", place->line);
    }
    return keep(g_string_free(text, FALSE));
}

/* The same from one answer of `addr2line -a -f -i -s`: an address, then pairs of lines. */
static const char *as_addr2line_has_it(const char *answer)
{
    g_auto(GStrv) lines = g_strsplit(answer, "\n", 0);
    GString *text = g_string_new(NULL);

    for (char **pair = lines + 1; pair[0] && pair[1]; pair += 2) {
        bool inlined = pair[2] && pair[3];
        char *colon = strchr(pair[1], ':');

        g_string_append_printf(text, "%s%s%.*s:%ld\n", inlined ? pair[0] : "", inlined ? " " : "",
                               (int)(colon - pair[1]), pair[1], strtol(colon + 1, NULL, 10));
    }
    return keep(g_string_free(text, FALSE));
}

/* Returns how many of `count` addresses, drawn from the functions with DWARF, were in inlined code. */
static int compare_with_addr2line(const char *path, int count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) addresses = g_string_new(NULL);
    struct names *names = names_of_path(path);
    struct symbol symbol;
    int symbols = 0, inlined = 0;

    while (names_symbol_at(names, symbols, &symbol))
        symbols++;
    while (count && names_symbol_at(names, g_rand_int_range(random, 0, symbols), &symbol)) {
        uint64_t address = symbol.start + g_rand_int(random) % (symbol.end - symbol.start);

        if (!g_str_has_prefix(describe(names, address), "??")) {
            g_string_append_printf(addresses, "%lx\n", address);
            count--;
        }
    }
    write_file(scratch("addresses"), addresses->str);

    g_auto(GStrv) answers = g_strsplit(
        must_run(WORDS("addr2line", "-afis", "-e", path, format("@%s", scratch("addresses")))), "0x0000", 0);
    for (char **answer = answers + 1; *answer; answer++) {
        const char *ours = describe(names, strtoull(*answer, NULL, 16));

        cr_expect_str_eq(ours, as_addr2line_has_it(*answer), "ours:\n%saddr2line:\n%s", ours, *answer);
        inlined += strchr(ours, ' ') != NULL;
    }
    names_free(names);
    return inlined;
}

Test(names, agree_with_addr2line_in_every_form_of_dwarf)
{
    for (const char *const *form = WORDS("-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gz"); *form;
         form++)
        cr_expect_gt(compare_with_addr2line(build_library("libshapes.so", SHAPES_SOURCE, "-g", *form), 300),
                     0, "%s", *form);
}

/* addr2line mistakes the file in some tables of DWARF 5, so here the oracle is libdw's own reader. */
static void compare_lines_with_libdw(const char *path)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
    struct names *names = names_of_path(path);
    Elf *elf = map_file(path);
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct symbol symbol;
    int compared = 0, line;

    for (size_t i = 0; names_symbol_at(names, i, &symbol); i++) {
        uint64_t address = symbol.start + g_rand_int(random) % (symbol.end - symbol.start);
        Dwarf_Die unit;
        Dwarf_Line *row = dwarf_getsrc_die(dwarf_addrdie(dwarf, address, &unit), address);

        if (dwarf_lineno(row, &line) != 0)
            continue;
        names_describe(names, address, g_array_set_size(places, 0));

        const struct place *ours = &g_array_index(places, struct place, places->len - 1);
        if (ours->line != line || !g_str_has_suffix(ours->path, dwarf_linesrc(row, NULL, NULL)))
            cr_assert_fail("%lx is %s:%d, not %s:%d", address, dwarf_linesrc(row, NULL, NULL), line,
                           ours->path, ours->line);
        compared++;
    }
    cr_expect_gt(compared, 3000);
    dwarf_end(dwarf);
    elf_end(elf);
    names_free(names);
}

Test(names, have_the_lines_of_libdw_in_a_debug_build)
{
    compare_lines_with_libdw(python("debug"));
}

Test(names, have_the_lines_of_libdw_after_link_time_optimization)
{
    compare_lines_with_libdw(python("3.13"));
}

static struct symbol symbol_called(struct names *names, const char *name)
{
    struct symbol symbol;

    for (size_t i = 0; names_symbol_at(names, i, &symbol); i++)
        if (g_str_equal(symbol.name, name))
            return symbol;
    cr_assert_fail("there is no %s", name);
    return symbol;
}

Test(names, end_where_the_symbol_does)
{
    struct names *whole = names_of_path(build_library("libwhole.so", SHAPES_SOURCE));
    struct names *stripped = names_of_path(build_library("libstripped.so", SHAPES_SOURCE, "-s"));
    struct symbol hidden = symbol_called(whole, "sleep_with_buffer"), shown = symbol_called(whole, "recurse"),
                  found;

    cr_expect_not(names_find_symbol(stripped, hidden.start, &found));
    cr_expect(names_find_symbol(stripped, shown.end - 1, &found) && g_str_equal(found.name, "recurse"));
    cr_expect(!names_find_symbol(stripped, shown.end, &found) || !g_str_equal(found.name, "recurse"));
    names_free(whole);
    names_free(stripped);
}

static GBytes *relocatable_image(void)
{
    char *image;
    size_t size;

    must_run(
        WORDS("cc", "-c", "-O2", "-g", "-fPIC", "-D_GNU_SOURCE", "-o", scratch("shapes.o"), SHAPES_SOURCE));
    must_run(WORDS("objcopy", "--change-section-address", ".text=0x7f1234560000", "--remove-section",
                   ".debug_aranges", scratch("shapes.o")));
    cr_assert(g_file_get_contents(scratch("shapes.o"), &image, &size, NULL));
    return g_bytes_new_take(image, size);
}

Test(names, come_from_a_relocatable_image_as_a_jit_registers_it)
{
    size_t size;
    void *image = g_bytes_unref_to_data(relocatable_image(), &size);
    struct names *names = names_of_image(image, size);
    struct symbol symbol = symbol_called(names, "spin_inlined");

    cr_expect_eq(symbol.start >> 16, 0x7f123456);
    cr_expect_str_eq(describe(names, symbol.start + 8),
                     format("inner_inline shapes.c:%d\nouter_inline shapes.c:%d\nshapes.c:%d\n",
                            line_with(SHAPES_SOURCE, "innermost"), line_with(SHAPES_SOURCE, "middle"),
                            line_with(SHAPES_SOURCE, "outermost")));
    names_free(names);
    cr_expect_null(names_of_image(g_strdup("not ELF"), 8));
}

Test(names, survive_a_damaged_image)
{
    g_autoptr(GBytes) intact = relocatable_image();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
    size_t size = g_bytes_get_size(intact);
    struct names *sound = names_of_image(g_memdup2(g_bytes_get_data(intact, NULL), size), size);
    uint64_t start = symbol_called(sound, "spin_inlined").start;
    int with_lines = 0;

    names_free(sound);
    for (int i = 0; i < 1500; i++) {
        uint8_t *image = g_memdup2(g_bytes_get_data(intact, NULL), size);

        for (int changes = 0; changes < 20; changes++)
            image[g_rand_int_range(random, 0, (int)size)] = g_rand_int(random);

        struct names *names = names_of_image(image, size);
        for (uint64_t offset = 0; names && offset < 1024; offset += 64) {
            names_describe(names, start + offset, g_array_set_size(places, 0));
            with_lines += g_array_index(places, struct place, 0).line > 0;
        }
        g_clear_pointer(&names, names_free);
    }
    cr_expect_gt(with_lines, 0);
}

Test(names, survive_a_damaged_line_table)
{
    Elf *elf = map_file(build_library("libshapes.so", SHAPES_SOURCE, "-g"));
    struct cursor intact = sections_content(elf, ".debug_line");
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    int found = 0, line;

    for (int i = 0; i < 5000; i++) {
        int size = (int)cursor_left(&intact);
        g_autofree uint8_t *bytes = g_memdup2(intact.next, size);
        struct line_sections sections = {
            cursor_over(bytes, size), {0}, sections_content(elf, ".debug_line_str")};
        uint64_t file;

        for (int changes = 0; changes < 3; changes++)
            bytes[g_rand_int_range(random, 0, changes ? size : 64)] = g_rand_int(random);

        struct line_table *table = line_table_new(&sections, 0, "/");
        found += line_table_find(table, g_rand_int_range(random, 0x1000, 0x1600), &file, &line) &&
                 line_table_path(table, file);
        line_table_free(table);
    }
    cr_expect_gt(found, 0);
    elf_end(elf);
}

Test(names, are_made_readable)
{
    static const char *const cases[][3] = {
        {"list_sort_impl.lto_priv.0.cold", "list_sort_impl"},
        {"work.constprop.0.isra.0", "work"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"runtime.coldstart", "runtime.coldstart"},
        {"_ZN6shapes6Circle4areaEv.cold", "shapes::Circle::area"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_ZN6shapes4nameB5cxx11Ev", "shapes::name"},
        {"_ZN6shapes6circle4area17h0123456789abcdefE", "shapes::circle::area"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.77", "core::ptr::drop_in_place<u8>"},
        {"_RNvNtCs1234_6shapes6circle4area", "shapes::circle::area"},
        {"_Znot mangled", "_Znot mangled"},
        {"__pyx_f_3pkg_4fast_crunch", "pkg.fast.crunch", "fast.abi3.so"},
        {"__pyx_pf_3pkg_4fast_2do_work", "pkg.fast.do_work", "fast.abi3.so"},
        {"__pyx_pw_3pkg_4fast_3run_all", "pkg.fast.run_all [wrapper]", "fast.abi3.so"},
        {"__pyx_pf_4fast_4Grid_step", "fast.Grid.step", "fast.abi3.so"},
        {"__pyx_pf_4fast_4Grid_12__len__", "fast.Grid.__len__", "fast.abi3.so"},
        {"__pyx_fuse_1__pyx_f_4fast_total", "fast.total", "fast.abi3.so"},
        {"__pyx_f_99short_", "short_", "fast.abi3.so"},
        {"__Pyx_PyObject_Call", "__Pyx_PyObject_Call", "fast.abi3.so"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *name = keep(demangle(cases[i][0], cases[i][2]));

        cr_expect_str_eq(name, cases[i][1], "%s gives %s", cases[i][0], name);
    }
}
