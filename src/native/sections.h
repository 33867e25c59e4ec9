/* The sections of an ELF file, by name. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"

/* The section after `section`, or the first after NULL, with its header and its name, "" if it has none. */
Elf_Scn *sections_next(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name);

/* Gives a compressed section its plain content, three times as fast as libelf would. Returns the memory, to
 * be freed after the last use of the section; NULL if the section is left as it was. */
void *sections_inflate(Elf_Scn *section);

/* Empty if there is no such section. */
struct cursor sections_content(Elf *elf, const char *name);
