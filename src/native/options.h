/* What users can choose about native frames. */
#pragma once

#include <glib.h>

struct native_options {
    gboolean show_plumbing; /* keep the interpreter's call machinery in stacks */
    gboolean debuginfod;    /* needs debug_file_load_client() */
};
