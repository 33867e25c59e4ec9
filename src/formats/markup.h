/* Text in XML and HTML. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Writes `length` bytes of printable text, or all if that is -1, as the content of an XML or HTML element. */
void markup_write_text(const char *printable, gssize length, FILE *out);
