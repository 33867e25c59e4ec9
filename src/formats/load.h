/* Reading a profile: a recording, another tool's pprof file, or folded stacks, told apart by content. */
#pragma once

#include "formats/input.h"
#include "profile/profile.h"

enum {
    LOAD_MAX_DEPTH = 100000
};

struct load {
    bool totals_only; /* in: times are not wanted, so like samples may be added up to save memory */
    bool unfinished;  /* out: a recording that was cut short, or is still being written */
};

/* "-" is standard input. The error names the file. */
struct profile *load_path(const char *path, struct load *load, GError **error);

/* For a caller that has looked at the start, as it reads other kinds of file too. */
struct profile *load_opened(struct input *input, struct load *load, GError **error);

/* For the readers: false once the profile has outgrown the limit. */
bool load_has_room(const struct profile *profile, GError **error);

bool folded_read(struct input *input, struct profile *profile, GError **error);
bool pprof_read(struct input *input, struct profile *profile, struct load *load, GError **error);
