#include "target/binary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/confined.h"
#include "base/procfs.h"
#include "target/core.h"
#include "target/image.h"
#include "target/mapped_file.h"

/* Opening a device or a FIFO has effects, so look before opening. */
static int open_if_mapped(const struct process *process, const char *name, const struct mapping *mapping)
{
    g_autofree char *shared = *name == '/' ? g_strdup(name) : procfs_shared(process->directory, name);
    CLEANUP(close_fd) int handle = openat(process->directory, shared, O_PATH | O_CLOEXEC);
    g_autofree char *reopen = g_strdup_printf("/proc/self/fd/%d", handle);
    struct stat status;

    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != mapping->inode)
        return -1;
    return open(reopen, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a lease must not hold us */
}

static int open_confined_if_mapped(struct confined *root, const char *path, const struct mapping *mapping)
{
    int fd = root ? confined_open(root, path, CONFINED_NO_FINAL_LINK, NULL) : -1;
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != mapping->inode))
        close_fd(&fd);
    return fd;
}

/* By now the path may lead anywhere. It lies outside the process's root if it was mapped before a chroot. */
static int open_with_its_rights(const struct process *process, const struct mapping *mapping)
{
    g_autoptr(Confined) inside = process_files(process, NULL);
    int fd = open_confined_if_mapped(inside, mapping->path, mapping);
    g_autoptr(Confined) outside = inside && fd < 0 ? confined_to_user(confined_uid(inside), NULL) : NULL;

    return outside ? open_confined_if_mapped(outside, mapping->path, mapping) : fd;
}

/* map_files always has the file, but only for a root that has CAP_SYS_ADMIN. */
static int open_mapped_file(const struct process *process, const struct mapping *mapping)
{
    g_autofree char *by_range = g_strdup_printf("map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
                                                mapping->start, mapping->end);
    g_autofree char *in_its_root = g_strconcat("root", mapping->path, NULL);
    const char *const names[] = {by_range, "exe", in_its_root, mapping->path};
    int fd = -1;

    for (size_t i = 0; i < G_N_ELEMENTS(names) && fd < 0; i++) {
        if (names[i] == in_its_root && geteuid() == 0)
            return open_with_its_rights(process, mapping);
        fd = open_if_mapped(process, names[i], mapping);
    }
    return fd;
}

bool binary_find_bias(Elf *elf, const struct mapping *mapping, uint64_t *bias)
{
    uint64_t mapped_end = mapping->offset + (mapping->end - mapping->start);
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_offset < mapped_end &&
            mapping->offset < segment.p_offset + segment.p_filesz) {
            *bias = (mapping->start - mapping->offset) - (segment.p_vaddr - segment.p_offset);
            return true;
        }
    return false;
}

struct binary *binary_open(const struct process *process, const struct mapping *mapping)
{
    g_autoptr(Binary) binary = g_new0(struct binary, 1);
    GElf_Ehdr header;

    binary->path = g_strdup(mapping->path);
    binary->fd =
        process->core ? core_open_mapped(process->core, mapping) : open_mapped_file(process, mapping);
    binary->elf = mapped_file_open(binary->fd);
    if (!gelf_getehdr(binary->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != ARCH_ELF_MACHINE || !binary_find_bias(binary->elf, mapping, &binary->bias))
        return NULL;
    return g_steal_pointer(&binary);
}

/* A file may also have been stripped of its section headers. */
struct binary *binary_open_or_copy(const struct process *process, const struct maps *maps,
                                   const struct mapping *mapping)
{
    g_autoptr(Binary) file = binary_open(process, mapping);
    size_t size = 0;

    if (file && elf_nextscn(file->elf, NULL))
        return g_steal_pointer(&file);

    g_autoptr(Binary) copy = g_new0(struct binary, 1);
    copy->fd = -1;
    copy->path = g_strdup(mapping->path);
    copy->image = image_read(process, maps, mapping, IMAGE_SYMBOLS, &size);
    copy->elf = elf_memory(copy->image, size);
    return binary_find_bias(copy->elf, mapping, &copy->bias) ? g_steal_pointer(&copy) : NULL;
}

void binary_close(struct binary *binary)
{
    elf_end(binary->elf);
    g_free(binary->image);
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

        /* Far quicker than a look at each symbol, and most files that are asked do not have it. */
        const Elf_Data *names = elf_getdata(elf_getscn(binary->elf, table.sh_link), NULL);
        const char *first = names && names->d_buf ? memmem(names->d_buf, names->d_size, name, length) : NULL;
        if (!first)
            continue;

        const char *text = names->d_buf;
        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int i = 1; gelf_getsym(symbols, i, &symbol); i++)
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_name >= first - text &&
                symbol.st_name + length <= names->d_size &&
                text[symbol.st_name + length - 1] == name[length - 1] &&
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

/* Linkers put the relocations that name no symbol first, and they are the bulk. */
static uint64_t find_slot(const struct binary *binary, Elf_Scn *section, const GElf_Shdr *header,
                          uint64_t variable)
{
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(binary->elf, header->sh_link), NULL);
    GElf_Rela entry;
    GElf_Sym symbol;

    for (int i = (int)(header->sh_size / sizeof entry); i > 0 && gelf_getrela(relocations, i - 1, &entry) &&
                                                        GELF_R_TYPE(entry.r_info) != ARCH_RELOCATION_RELATIVE;
         i--)
        if (GELF_R_TYPE(entry.r_info) == ARCH_RELOCATION_GOT &&
            gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) && symbol.st_shndx != SHN_UNDEF &&
            binary->bias + symbol.st_value == variable)
            return binary->bias + entry.r_offset;
    return 0;
}

uint64_t binary_variable_slot(const struct binary *binary, uint64_t variable)
{
    uint64_t slot = 0;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; !slot && (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            slot = find_slot(binary, section, &header, variable);
    return slot;
}

/* Some linkers make more than one writable segment. The variables are in that with the zeroed part. */
struct binary_data binary_data(const struct binary *binary)
{
    GElf_Phdr segment, largest = {0};

    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
            segment.p_memsz - segment.p_filesz >= largest.p_memsz - largest.p_filesz)
            largest = segment;

    uint64_t start = binary->bias + largest.p_vaddr;
    return (struct binary_data){start, start + largest.p_filesz, start + largest.p_memsz};
}

bool binary_holds(const struct binary *binary, uint64_t address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - binary->bias - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}
