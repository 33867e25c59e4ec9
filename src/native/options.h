/* What users can choose about native frames. */
#pragma once

#include <glib.h>

struct native_options {
    gboolean show_plumbing; /* keep the interpreter's call machinery in stacks */
    gboolean debuginfod;    /* needs debug_file_load_client() */
    gboolean symbols_only;  /* no lines and no inlined calls, which are slow to load */
};
