#include "native/sections.h"

#include <glib.h>
#include <libdeflate.h>

enum {
    MAX_DEFLATE_RATIO = 1032
};

Elf_Scn *sections_next(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0 || !(section = elf_nextscn(elf, section)) ||
        !gelf_getshdr(section, header))
        return NULL;
    *name = elf_strptr(elf, names, header->sh_name) ?: "";
    return section;
}

struct cursor sections_content(Elf *elf, const char *name)
{
    GElf_Shdr header;
    const char *found;

    for (Elf_Scn *section = NULL; (section = sections_next(elf, section, &header, &found));) {
        const Elf_Data *data = strcmp(found, name) == 0 ? elf_getdata(section, NULL) : NULL;

        if (data && data->d_buf)
            return cursor_over(data->d_buf, data->d_size);
    }
    return cursor_over(NULL, 0);
}

void *sections_inflate(Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr plain;

    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &plain) ||
        plain.ch_type != ELFCOMPRESS_ZLIB)
        return NULL;

    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || data->d_size < sizeof(Elf64_Chdr) || plain.ch_size / MAX_DEFLATE_RATIO > data->d_size)
        return NULL;

    g_autofree void *bytes = g_try_malloc(plain.ch_size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool inflated = bytes && inflater &&
                    libdeflate_zlib_decompress(inflater, (char *)data->d_buf + sizeof(Elf64_Chdr),
                                               data->d_size - sizeof(Elf64_Chdr), bytes, plain.ch_size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header.sh_size = plain.ch_size;
    if (!inflated || !gelf_update_shdr(section, &header))
        return NULL;
    data->d_buf = bytes;
    data->d_size = plain.ch_size;
    data->d_type = ELF_T_BYTE;
    return g_steal_pointer(&bytes);
}
