/* What searches for an interpreter have learned of mapped files, so that the next process need not ask. */
#pragma once

#include "cpython/layout.h"
#include "target/maps.h"

struct known_file {
    bool is_foreign; /* it holds no interpreter */
    bool dwarf_was_read, dwarf_has_layout;
    struct layout layout, published; /* as layout_from_dwarf() gives them */
};

struct known_files;

struct known_files *known_files_new(void);
void known_files_free(struct known_files *known);
typedef struct known_files KnownFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownFiles, known_files_free)

/* All zero for a file not seen before. Valid until the next call. */
struct known_file *known_file_of(struct known_files *known, const struct mapping *mapping);
