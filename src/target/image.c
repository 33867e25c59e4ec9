#include "target/image.h"

#include <elf.h>

#include "target/arch.h"
#include "target/memory.h"

enum {
    MAX_PART_SIZE = 256 << 20,
    MAX_SEGMENTS = 64,
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_HASH_CHAIN = 4096,
};

/* A file's section headers are not loaded. The image gets these, from the dynamic segment. */
enum {
    SECTION_STRINGS = 1,
    SECTION_SYMBOLS,
    SECTION_RELOCATIONS,
    SECTION_COUNT,
};

struct loaded {
    const struct process *process;
    uint64_t start, bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    Elf64_Dyn dynamic[MAX_DYNAMIC_ENTRIES];
};

/* The mappings of one file lie side by side, the one with its header first; gaps may be anonymous. */
static uint64_t find_start(const struct maps *maps, const struct mapping *mapping)
{
    const struct mapping *first = mapping;

    while ((first->offset || first->inode != mapping->inode) && first > maps->mappings &&
           (first[-1].inode == mapping->inode || !first[-1].inode))
        first--;
    return first->start;
}

static bool read_headers(struct loaded *file)
{
    const Elf64_Ehdr *header = &file->header;
    bool has_bias = false;

    if (!memory_read(file->process, file->start, &file->header, sizeof file->header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != ARCH_ELF_MACHINE || header->e_phnum > MAX_SEGMENTS ||
        !memory_read(file->process, file->start + header->e_phoff, file->segments,
                     header->e_phnum * sizeof *file->segments))
        return false;
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + header->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && !has_bias) {
            file->bias = file->start - (segment->p_vaddr - segment->p_offset);
            has_bias = true;
        }
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + header->e_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            memory_read(file->process, file->bias + segment->p_vaddr, file->dynamic,
                        MIN(segment->p_filesz, sizeof file->dynamic));
    return has_bias;
}

static uint64_t dynamic_value(const struct loaded *file, Elf64_Sxword tag)
{
    for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES && file->dynamic[i].d_tag != DT_NULL; i++)
        if (file->dynamic[i].d_tag == tag)
            return file->dynamic[i].d_un.d_val;
    return 0;
}

/* glibc's loader adds the bias to these in place. musl's does not, nor does anyone in the vDSO. */
static uint64_t dynamic_address(const struct loaded *file, Elf64_Sxword tag)
{
    uint64_t address = dynamic_value(file, tag);

    return address && address < file->start ? address + file->bias : address;
}

/* The last symbol ends the chain that starts last. */
static uint64_t count_by_gnu_hash(const struct loaded *file, uint64_t table)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, shift;
    } head;
    uint32_t last = 0, hash = 0;

    if (!memory_read(file->process, table, &head, sizeof head) ||
        head.bucket_count > MAX_PART_SIZE / sizeof(Elf64_Sym))
        return 0;

    g_autofree uint32_t *buckets = g_new0(uint32_t, head.bucket_count);
    uint64_t buckets_at = table + sizeof head + head.filter_words * sizeof(uint64_t);
    uint64_t chains_at = buckets_at + head.bucket_count * sizeof *buckets;

    memory_read(file->process, buckets_at, buckets, head.bucket_count * sizeof *buckets);
    for (uint32_t i = 0; i < head.bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last < head.first_symbol)
        return head.first_symbol;
    for (int i = 0; i < MAX_HASH_CHAIN && !(hash & 1); i++)
        memory_read(file->process, chains_at + (last++ - head.first_symbol) * sizeof hash, &hash,
                    sizeof hash);
    return last;
}

static uint64_t count_symbols(const struct loaded *file)
{
    uint64_t old_table = dynamic_address(file, DT_HASH); /* the number of buckets, then of symbols */

    return old_table ? memory_read_word(file->process, old_table) >> 32
                     : count_by_gnu_hash(file, dynamic_address(file, DT_GNU_HASH));
}

/* Headers and notes are in the first page. 0 if the segment is not to be copied. */
static uint64_t copied_end(const Elf64_Phdr *segment, enum image_parts parts)
{
    if (segment->p_type != PT_LOAD || segment->p_offset > MAX_PART_SIZE || segment->p_filesz > MAX_PART_SIZE)
        return 0;
    if (parts == IMAGE_CODE && !(segment->p_flags & PF_W))
        return segment->p_offset + segment->p_filesz;
    return segment->p_offset ? 0 : MIN(segment->p_filesz, ARCH_PAGE_SIZE);
}

/* Takes room at the end of the image. */
static uint64_t reserve(size_t *size, uint64_t amount)
{
    uint64_t offset = *size + -*size % sizeof(uint64_t);

    *size = offset + amount;
    return offset;
}

static void plan_sections(const struct loaded *file, Elf64_Shdr *sections, size_t *size)
{
    sections[SECTION_STRINGS] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                             .sh_addr = dynamic_address(file, DT_STRTAB),
                                             .sh_size = dynamic_value(file, DT_STRSZ)};
    sections[SECTION_SYMBOLS] = (Elf64_Shdr){.sh_type = SHT_DYNSYM,
                                             .sh_addr = dynamic_address(file, DT_SYMTAB),
                                             .sh_size = count_symbols(file) * sizeof(Elf64_Sym),
                                             .sh_link = SECTION_STRINGS,
                                             .sh_entsize = sizeof(Elf64_Sym)};
    sections[SECTION_RELOCATIONS] = (Elf64_Shdr){.sh_type = SHT_RELA,
                                                 .sh_flags = SHF_ALLOC,
                                                 .sh_addr = dynamic_address(file, DT_RELA),
                                                 .sh_size = dynamic_value(file, DT_RELASZ),
                                                 .sh_link = SECTION_SYMBOLS,
                                                 .sh_entsize = sizeof(Elf64_Rela)};
    for (Elf64_Shdr *section = sections + 1; section < sections + SECTION_COUNT; section++) {
        section->sh_size = section->sh_size > MAX_PART_SIZE ? 0 : section->sh_size;
        section->sh_offset = reserve(size, section->sh_size);
        section->sh_addr -= file->bias;
    }
}

char *image_read(const struct process *process, const struct maps *maps, const struct mapping *mapping,
                 enum image_parts parts, size_t *size)
{
    struct loaded file = {.process = process, .start = find_start(maps, mapping)};
    Elf64_Shdr sections[SECTION_COUNT] = {0};

    if (!read_headers(&file))
        return NULL;

    const Elf64_Phdr *end = file.segments + file.header.e_phnum;
    *size = ARCH_PAGE_SIZE;
    for (const Elf64_Phdr *segment = file.segments; segment < end; segment++)
        *size = MAX(*size, copied_end(segment, parts));
    plan_sections(&file, sections, size);
    file.header.e_phoff = reserve(size, sizeof file.segments);
    file.header.e_shoff = reserve(size, sizeof sections);
    file.header.e_shnum = SECTION_COUNT;
    file.header.e_shentsize = sizeof *sections;
    file.header.e_shstrndx = SECTION_STRINGS;

    char *image = g_try_malloc0(*size);
    if (!image)
        return NULL;
    for (const Elf64_Phdr *segment = file.segments; segment < end; segment++)
        if (copied_end(segment, parts))
            memory_read(process, file.bias + segment->p_vaddr, image + segment->p_offset,
                        copied_end(segment, parts) - segment->p_offset);
    for (const Elf64_Shdr *section = sections + 1; section < sections + SECTION_COUNT; section++)
        memory_read(process, file.bias + section->sh_addr, image + section->sh_offset, section->sh_size);
    memcpy(image, &file.header, sizeof file.header);
    memcpy(image + file.header.e_phoff, file.segments, sizeof file.segments);
    memcpy(image + file.header.e_shoff, sections, sizeof sections);
    return image;
}
