/* An ELF file as a process has it mapped. */
#pragma once

#include <gelf.h>

#include "target/maps.h"

struct binary {
    Elf *elf;
    int fd;
    uint64_t bias; /* added to the file's addresses gives the process's */
    char *path;
};

/* The file behind an executable mapping, even if it was since deleted or replaced. NULL if it cannot be
 * opened or is not ELF for this processor. */
struct binary *binary_open(const struct process *process, const struct mapping *mapping);
void binary_close(struct binary *binary);
typedef struct binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_close)

/* These give addresses in the process, and 0 for what is not there. */
uint64_t binary_exported_symbol(const struct binary *binary, const char *name);
uint64_t binary_symbol(const struct binary *binary, const char *name); /* local ones too: slower */
uint64_t binary_section(const struct binary *binary, const char *name, uint64_t *size);
