/* An ELF file as a process has it mapped. */
#pragma once

#include <gelf.h>

#include "target/maps.h"

struct binary {
    Elf *elf;
    int fd;        /* -1 for an image */
    char *image;   /* or NULL */
    uint64_t bias; /* added to the file's addresses gives the process's */
    char *path;
};

/* The file behind an executable mapping, even if it was since deleted or replaced. NULL if it cannot be
 * opened or is not ELF for this processor. */
struct binary *binary_open(const struct process *process, const struct mapping *mapping);

/* The same, or else what of it is in the process's memory: its exported symbols, but no section's name. */
struct binary *binary_open_or_copy(const struct process *process, const struct maps *maps,
                                   const struct mapping *mapping);
void binary_close(struct binary *binary);
typedef struct binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_close)

/* These give addresses in the process, and 0 for what is not there. */
uint64_t binary_exported_symbol(const struct binary *binary, const char *name);
uint64_t binary_symbol(const struct binary *binary, const char *name); /* local ones too: slower */
uint64_t binary_section(const struct binary *binary, const char *name, uint64_t *size);

/* The word in which the loader tells the binary's own code where one of its exported variables is. That may
 * be elsewhere: a program that uses a library's variable gets a copy, which is then the only one in use. */
uint64_t binary_variable_slot(const struct binary *binary, uint64_t variable);

/* The memory of its variables; `zeroed` is where the part begins that the file does not fill. */
struct binary_data {
    uint64_t start, zeroed, end;
};
struct binary_data binary_data(const struct binary *binary);

/* Whether the address is in one of its segments. */
bool binary_holds(const struct binary *binary, uint64_t address);

/* What is added to a file's addresses, given one of its executable mappings. */
bool binary_find_bias(Elf *elf, const struct mapping *mapping, uint64_t *bias);
