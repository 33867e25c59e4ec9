/* Names such as "a->b->c", which say that c was inlined into b, and b into a. */
#pragma once

#include <glib.h>

/* The length of the first function's name. */
size_t inline_chain_link(const char *chain);

/* The length of the whole links that both chains start with. */
size_t inline_chain_common(const char *a, const char *b);

/* Cuts the chain up in place, into a `struct place` for each link. */
GArray *inline_chain_split(char *chain);
