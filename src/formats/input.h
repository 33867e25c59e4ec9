/* A file being read, with gzip undone as it goes and within limits. */
#pragma once

#include <zlib.h>

#include "base/cursor.h"
#include "base/error.h"

struct input {
    struct cursor bytes; /* read and not yet taken */
    bool ended;          /* `bytes` is all that is left */
    bool cut_short;      /* it ended in the middle of a gzip member */
    gzFile file;
    GByteArray *buffer;
    uint64_t expanded;
};

/* Takes `fd`, even on failure. */
bool input_open(struct input *input, int fd, GError **error);
void input_close(struct input *input);

/* Reads until `bytes` has `size` bytes or the file ends. Pointers into the old `bytes` become invalid. */
bool input_fill(struct input *input, size_t size, GError **error);
