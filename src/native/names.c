#include "native/names.h"

#include "native/demangle.h"
#include "native/ranges.h"
#include "native/source.h"
#include "target/arch_unwind.h"

struct names {
    struct elf_files files;
    void *image;
    char *module;
    GArray *symbols;         /* ranges; an item is the rank above an index of `symbol_names` */
    GPtrArray *symbol_names; /* in the files */
    GHashTable *demangled;   /* by the address of a name in the files */
    struct source *source;   /* opened on first use */
};

/* The content of a section, if it has this type. */
static Elf_Data *entries(Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
    return gelf_getshdr(section, header) && header->sh_type == type ? elf_getdata(section, NULL) : NULL;
}

static bool is_relocatable(Elf *elf)
{
    GElf_Ehdr header;

    return gelf_getehdr(elf, &header) && header.e_type == ET_REL;
}

static uint64_t section_address(Elf *elf, size_t index)
{
    GElf_Shdr header;

    return gelf_getshdr(elf_getscn(elf, index), &header) ? header.sh_addr : 0;
}

/* Of a function's aliases, people know the public one: nanosleep, not __GI___nanosleep. */
static uint64_t rank(const GElf_Sym *symbol, const char *name)
{
    size_t underscores = MIN(strspn(name, "_"), 3);

    return (symbol->st_size > 0) << 12 | (GELF_ST_BIND(symbol->st_info) != STB_LOCAL) << 11 |
           (3 - underscores) << 8 | (255 - strnlen(name, 255));
}

static void add_symbol(struct names *names, const GElf_Sym *symbol, const char *name, uint64_t start)
{
    ranges_add(names->symbols, start, start + MAX(symbol->st_size, 1),
               rank(symbol, name) << 32 | names->symbol_names->len);
    g_ptr_array_add(names->symbol_names, (char *)name);
}

static bool add_symbols(struct names *names, Elf *elf, GElf_Word table_type)
{
    bool relocatable = is_relocatable(elf);
    GElf_Shdr table;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *symbols = entries(section, table_type, &table);

        for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
            int type = GELF_ST_TYPE(symbol.st_info);
            bool is_code =
                type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol.st_size);
            const char *name = is_code ? elf_strptr(elf, table.sh_link, symbol.st_name) : NULL;

            if (name && *name && symbol.st_shndx != SHN_UNDEF)
                add_symbol(names, &symbol, name,
                           symbol.st_value + (relocatable ? section_address(elf, symbol.st_shndx) : 0));
        }
    }
    return names->symbols->len > 0;
}

struct names *names_of_files(struct elf_files files, const char *module)
{
    struct names *names = g_new0(struct names, 1);

    names->files = files;
    names->module = g_strdup(module);
    names->symbols = ranges_new();
    names->symbol_names = g_ptr_array_new();
    names->demangled = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!add_symbols(names, files.debug, SHT_SYMTAB) && !add_symbols(names, files.main, SHT_SYMTAB))
        add_symbols(names, files.main, SHT_DYNSYM);
    ranges_sort(names->symbols);
    return names;
}

/* libdw reads the DWARF of a relocatable object as it is, with its addresses and offsets not filled in. */
static void relocate_debug_sections(Elf *elf)
{
    GElf_Shdr header, patched;
    GElf_Rela entry;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *relocations = entries(section, SHT_RELA, &header);
        Elf_Data *bytes =
            relocations ? entries(elf_getscn(elf, header.sh_info), SHT_PROGBITS, &patched) : NULL;

        if (!bytes || !bytes->d_buf || patched.sh_flags & SHF_ALLOC)
            continue;

        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        for (int i = 0; gelf_getrela(relocations, i, &entry); i++) {
            size_t size = arch_absolute_relocation_size(GELF_R_TYPE(entry.r_info));

            if (entry.r_offset > bytes->d_size || size > bytes->d_size - entry.r_offset ||
                !gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol))
                continue;

            uint64_t value = section_address(elf, symbol.st_shndx) + symbol.st_value + entry.r_addend;
            memcpy((char *)bytes->d_buf + entry.r_offset, &value, size);
        }
    }
}

struct names *names_of_image(void *image, size_t size)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_memory(image, size);
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        g_free(image);
        return NULL;
    }
    if (is_relocatable(elf))
        relocate_debug_sections(elf);

    struct names *names = names_of_files((struct elf_files){.main = elf}, NULL);
    names->image = image;
    return names;
}

void names_free(struct names *names)
{
    g_clear_pointer(&names->source, source_close);
    g_hash_table_unref(names->demangled);
    g_ptr_array_unref(names->symbol_names);
    g_array_unref(names->symbols);
    elf_end(names->files.supplement);
    elf_end(names->files.debug);
    elf_end(names->files.main);
    g_free(names->image);
    g_free(names->module);
    g_free(names);
}

static bool to_symbol(const struct names *names, const struct range *range, struct symbol *symbol)
{
    if (range)
        *symbol =
            (struct symbol){names->symbol_names->pdata[(uint32_t)range->item], range->start, range->end};
    return range && *symbol->name; /* the file may have been truncated since */
}

bool names_find_symbol(struct names *names, uint64_t address, struct symbol *symbol)
{
    return to_symbol(names, ranges_find(names->symbols, address), symbol);
}

bool names_symbol_at(struct names *names, size_t index, struct symbol *symbol)
{
    return index < names->symbols->len &&
           to_symbol(names, &g_array_index(names->symbols, struct range, index), symbol);
}

const char *names_demangle(struct names *names, const char *symbol)
{
    char *name = g_hash_table_lookup(names->demangled, symbol);

    if (!name) {
        name = demangle(symbol, names->module);
        g_hash_table_insert(names->demangled, (char *)symbol, name);
    }
    return name;
}

void names_describe(struct names *names, uint64_t address, GArray *places)
{
    guint first = places->len;
    struct symbol symbol;

    if (!names->source)
        names->source =
            source_open(names->files.debug ? names->files.debug : names->files.main, names->files.supplement);
    source_describe(names->source, address, places);
    if (names_find_symbol(names, address, &symbol))
        g_array_index(places, struct place, first).name = symbol.name;
    for (guint i = first; i < places->len; i++) {
        struct place *place = &g_array_index(places, struct place, i);

        place->name = place->name ? names_demangle(names, place->name) : NULL;
    }
}
