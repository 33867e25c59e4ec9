/* An interpreter's memory as a fuzzer's input: a header, then the words that matter, each with its address.
 * The rest of their pages holds zeros, and no other page exists. */
#pragma once

#include "base/cursor.h"
#include "cpython/runtime.h"

struct image_header {
    uint64_t state, interpreters, code_type;
    uint64_t object;
    uint8_t major, minor, table; /* for layout_from_table() */
    uint8_t unused[13];
};

struct image_word {
    uint64_t address, value;
};

/* These give all that they read as text. */
typedef char *image_reader(struct cursor image);
image_reader image_read_value, image_read_frames, image_read_frames_by_debug_offsets;

/* While there is a donor, the readers see its memory, and each word that they fetch is put in `fetched`, by
 * address. */
void image_set_donor(const struct process *process, GHashTable *fetched);

/* The values of the variables of the donor's frames, as uint64_t, after a call that read those. */
const GArray *image_variables(void);
