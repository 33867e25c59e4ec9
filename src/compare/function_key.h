/* The name of a function in a snapshot, which must be the same in another checkout and on another machine. */
#pragma once

#include "profile/frame.h"

/* "name (file)", safe to print, without line numbers, addresses or absolute paths. Free it. */
char *function_key(const struct frame *frame);

/* How much of a key is the name. */
size_t function_key_name_length(const char *key);
