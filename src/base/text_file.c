#include "base/text_file.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\ufeff"

char *text_file_read(int fd, size_t limit, struct stat *status)
{
    if (fd < 0 || fstat(fd, status) != 0 || (size_t)status->st_size > limit)
        return NULL;

    g_autofree char *text = g_malloc0(status->st_size + 1);
    ssize_t length = pread(fd, text, status->st_size, 0);

    return length > 0 && strlen(text) == (size_t)length ? g_steal_pointer(&text) : NULL;
}

size_t text_file_mark(const char *text)
{
    return strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0 : strlen(BYTE_ORDER_MARK);
}

size_t text_file_line_length(const char *line)
{
    return strcspn(line, "\r\n");
}

const char *text_file_next_line(const char *line)
{
    line += text_file_line_length(line);
    line += *line == '\r';
    return line + (*line == '\n');
}
