/* Text files as people save them: maybe with a byte order mark, and with lines that end in LF, CR LF or CR.
 */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

/* All of a file, and its status. NULL if `fd` is -1, or the file is empty, over `limit` bytes or not text. */
char *text_file_read(int fd, size_t limit, struct stat *status);

/* The bytes that a byte order mark takes at the start of `text`: 3 or 0. */
size_t text_file_mark(const char *text);

size_t text_file_line_length(const char *line);

/* At the last line, the end of the text. */
const char *text_file_next_line(const char *line);
