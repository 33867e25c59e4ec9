#include "target/binary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "target/core.h"

/* Opening a device or a FIFO has effects, so look before opening. */
static int open_if_mapped(const struct process *process, const char *name, const struct mapping *mapping)
{
    CLEANUP(close_fd) int handle = openat(process->directory, name, O_PATH | O_CLOEXEC);
    g_autofree char *reopen = g_strdup_printf("/proc/self/fd/%d", handle);
    struct stat status;

    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != mapping->inode)
        return -1;
    return open(reopen, O_RDONLY | O_CLOEXEC);
}

/* map_files always has the file, but only for root. */
static int open_mapped_file(const struct process *process, const struct mapping *mapping)
{
    g_autofree char *by_range = g_strdup_printf("map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
                                                mapping->start, mapping->end);
    g_autofree char *in_its_root = g_strconcat("root", mapping->path, NULL);
    const char *const names[] = {by_range, "exe", in_its_root, mapping->path};
    int fd = -1;

    for (size_t i = 0; i < G_N_ELEMENTS(names) && fd < 0; i++)
        fd = open_if_mapped(process, names[i], mapping);
    return fd;
}

static bool find_bias(struct binary *binary, const struct mapping *mapping)
{
    uint64_t mapped_end = mapping->offset + (mapping->end - mapping->start);
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_offset < mapped_end &&
            mapping->offset < segment.p_offset + segment.p_filesz) {
            binary->bias = (mapping->start - mapping->offset) - (segment.p_vaddr - segment.p_offset);
            return true;
        }
    return false;
}

struct binary *binary_open(const struct process *process, const struct mapping *mapping)
{
    g_autoptr(Binary) binary = g_new0(struct binary, 1);
    GElf_Ehdr header;

    elf_version(EV_CURRENT);
    binary->path = g_strdup(mapping->path);
    binary->fd =
        process->core ? core_open_mapped(process->core, mapping) : open_mapped_file(process, mapping);
    binary->elf = elf_begin(binary->fd, ELF_C_READ_MMAP, NULL);
    if (!gelf_getehdr(binary->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != ARCH_ELF_MACHINE || !find_bias(binary, mapping))
        return NULL;
    return g_steal_pointer(&binary);
}

void binary_close(struct binary *binary)
{
    elf_end(binary->elf);
    close_fd(&binary->fd);
    g_free(binary->path);
    g_free(binary);
}

/* Link-time optimization renames a static `x` to `x.lto_priv.0`. */
static bool names_match(const char *candidate, const char *name, size_t length)
{
    return candidate && !strncmp(candidate, name, length) &&
           (!candidate[length] || g_str_has_prefix(candidate + length, ".lto_priv."));
}

static uint64_t find_symbol(const struct binary *binary, GElf_Word table_type, const char *name)
{
    size_t length = strlen(name);
    GElf_Shdr table;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (!gelf_getshdr(section, &table) || table.sh_type != table_type)
            continue;

        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int i = 1; gelf_getsym(symbols, i, &symbol); i++)
            if (symbol.st_shndx != SHN_UNDEF &&
                names_match(elf_strptr(binary->elf, table.sh_link, symbol.st_name), name, length))
                return binary->bias + symbol.st_value;
    }
    return 0;
}

uint64_t binary_exported_symbol(const struct binary *binary, const char *name)
{
    return find_symbol(binary, SHT_DYNSYM, name);
}

uint64_t binary_symbol(const struct binary *binary, const char *name)
{
    uint64_t address = binary_exported_symbol(binary, name);

    return address ? address : find_symbol(binary, SHT_SYMTAB, name);
}

uint64_t binary_section(const struct binary *binary, const char *name, uint64_t *size)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) &&
            !g_strcmp0(elf_strptr(binary->elf, names, header.sh_name), name)) {
            if (size)
                *size = header.sh_size;
            return binary->bias + header.sh_addr;
        }
    return 0;
}
