/* The end of what a command has written. */
#include <string.h>

#include "base/text.h"
#include "top/pages.h"

/* Without its colours, and with only what came after the last carriage return, as a progress bar means it. */
static char *plain_line(const char *line)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *at = line; *at; at++) {
        if (at[0] == '\033' && at[1] == '[') {
            at += 2 + strspn(at + 2, "0123456789;?");
            at -= !*at;
        } else if (*at != '\r') {
            g_string_append_c(text, *at);
        } else if (at[strspn(at, "\r")]) {
            g_string_truncate(text, 0);
        }
    }

    g_autofree char *valid = g_utf8_make_valid(text->str, -1), *spaced = text_expand_tabs(valid);
    return text_printable(spaced);
}

/* Here `cursor` counts the lines below the screen. */
static void draw(struct display *view, struct area area)
{
    struct list *list = &view->lists[PAGE_OUTPUT];
    g_autofree char *output = view->options.host.output(view->options.host.data);
    g_auto(GStrv) lines = g_strsplit(output, "\n", 0);
    int count = (int)g_strv_length(lines) - g_str_has_suffix(output, "\n");
    struct pen pen = area_take_line(&area);

    pen_paint(pen, STYLE_HEADING);
    pen_text(&pen, STYLE_HEADING, " THE END OF THE COMMAND'S OUTPUT; ALL OF IT IS PRINTED WHEN YOU QUIT");
    list->height = area.height;
    list->cursor = MAX(MIN(list->cursor, count - area.height), 0);
    for (int i = MAX(count - area.height - list->cursor, 0); i < count && area.height > 0; i++) {
        g_autofree char *line = plain_line(lines[i]);

        pen = area_take_line(&area);
        pen_text(&pen, STYLE_PLAIN, line);
    }
}

static bool press(struct display *view, int key)
{
    struct list *list = &view->lists[PAGE_OUTPUT];
    struct list probe = {.height = list->height, .cursor = list->height};

    if (key == PRESS_ENTER)
        display_ask(view, DISPLAY_SEND, "A line for its input: ", "");
    else if (!list_press(&probe, key))
        return false;
    else
        list->cursor = key == PRESS_HOME ? G_MAXINT : MAX(list->cursor - (probe.cursor - list->height), 0);
    return true;
}

const struct page page_output = {"Output", "type", draw, press};
