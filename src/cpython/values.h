/* Values as text, much as repr() gives them, but bounded and without running any code. */
#pragma once

#include "cpython/heap.h"

/* Printable. With `mask`, what secrets.h takes for a secret is left out. */
char *value_text(struct heap *heap, uint64_t object, bool mask);
