/* Source lines and inlined calls, from DWARF. */
#pragma once

#include "native/names.h"

struct source;

/* Borrows the files; `supplement` may be NULL. A file without DWARF gives a source that knows nothing. */
struct source *source_open(Elf *elf, Elf *supplement);
void source_close(struct source *source);

/* As names_describe, but with the names that DWARF has, still mangled. Appends at least one place. */
void source_describe(struct source *source, uint64_t address, GArray *places);
