/* What one ELF object calls its addresses: symbols, source lines and inlined calls. Addresses are the
 * object's own. Loading is slow for a big file. One thread at a time may use a `names`. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

/* Strings live as long as the `names`. */
struct place {
    const char *name; /* demangled; NULL if nothing names the function */
    const char *path; /* of the source; NULL if unknown */
    int line;         /* 0 when unknown, as is the next */
    int first_line;   /* of the function */
};

/* A file, its separate debug file and that one's supplement (made by dwz). Only the first is needed. */
struct elf_files {
    Elf *main, *debug, *supplement;
};

struct names;

/* Takes the files. `module` is the name of the file, or NULL. */
struct names *names_of_files(struct elf_files files, const char *module);

/* Takes an image from g_malloc, such as a JIT registers with GDB; NULL if it is not ELF. In a relocatable
 * one, the sections' addresses say where they were loaded. */
struct names *names_of_image(void *image, size_t size);

void names_free(struct names *names);

struct symbol {
    const char *name; /* as in the file */
    uint64_t start, end;
};

/* The function whose extent holds the address. One that states no size holds only its first byte.
 * This changes nothing, so any thread may call it at any time. */
bool names_find_symbol(struct names *names, uint64_t address, struct symbol *symbol);

/* Every function, by address. False past the last. */
bool names_symbol_at(struct names *names, size_t index, struct symbol *symbol);

/* The readable form of a symbol's name. */
const char *names_demangle(struct names *names, const char *symbol);

/* Appends the function at `address` to an array of `struct place`, then each call inlined there, outermost
 * first. For a return address, pass the byte before it. */
void names_describe(struct names *names, uint64_t address, GArray *places);
