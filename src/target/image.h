/* An ELF file pieced together from a process's memory, for one that was deleted or that we may not read. */
#pragma once

#include "target/maps.h"

enum image_parts {
    IMAGE_SYMBOLS, /* the headers, the exported symbols and their relocations */
    IMAGE_CODE,    /* also all that is not writable, unwind tables among it */
};

/* Of the file behind one of `maps`. NULL unless that is ELF for this processor. */
char *image_read(const struct process *process, const struct maps *maps, const struct mapping *mapping,
                 enum image_parts parts, size_t *size);
