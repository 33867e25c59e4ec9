/* Text from the target is untrusted: it must stay text wherever it is shown. */
#pragma once

#include <glib.h>

/* Appends valid UTF-8, with characters that a terminal or a line-based format would act on
 * (controls, line separators, direction overrides) spelled as \n, \x1b or \u202e. */
void text_append_printable(GString *out, const char *utf8);

/* The same for any bytes, as a new string. */
char *text_printable(const char *bytes);

/* The same, of as much of its start as suits a message. */
char *text_excerpt(const char *bytes);

/* Appends the escape for one code point, as Python would write it. */
void text_append_escape(GString *out, gunichar character);

/* With spaces in place of tabs, as a new string. */
char *text_expand_tabs(const char *utf8);
