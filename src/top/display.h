/* The live view: keys in, a canvas out. It knows no terminal and no process. */
#pragma once

#include "profile/selection.h"
#include "top/history.h"
#include "top/list.h"

/* What the view needs of the world. A function that is NULL has nothing to give. */
struct display_host {
    void *data;
    /* Starts to read the source around the profile's frames. */
    void (*want_source)(void *data, const struct profile *profile);
    const char *(*source_line)(void *data, const char *path, int line); /* safe to print, or NULL */
    bool (*source_changed)(void *data, const char *path);
    /* The end of what a command has written, as it wrote it. The caller frees it. */
    char *(*output)(void *data);
};

struct display_options {
    const char *title; /* safe to print */
    int pid;           /* 0 for a recording */
    struct selection selection;
    struct display_host host;
};

/* What a key asks of the caller. */
enum display_request {
    DISPLAY_NOTHING,
    DISPLAY_QUIT,
    DISPLAY_NATIVE,       /* switch native frames */
    DISPLAY_NAME_OF_FILE, /* call display_ask() with a name to write to */
    DISPLAY_WRITE,        /* to display_answer() */
    DISPLAY_SEND,         /* display_answer(), to the command's input */
};

struct display;

/* Borrows the history and the title. */
struct display *display_new(struct history *history, const struct display_options *options);
void display_free(struct display *view);
typedef struct display Display;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Display, display_free)

/* Adds it to the history. */
void display_add(struct display *view, const struct batch *batch);

/* Keys act on what was drawn last, so draw after each. */
enum display_request display_press(struct display *view, int key);
void display_draw(struct display *view, struct canvas *canvas);

/* Lets the user edit a line in the footer. Enter then gives `request`. */
void display_ask(struct display *view, enum display_request request, const char *question,
                 const char *answer);
const char *display_answer(const struct display *view);

/* The one that it began with, as the keys have changed it. */
struct selection display_selection(const struct display *view);

/* Shows a message in the footer for a while. It may be any bytes. */
void display_tell(struct display *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says from now on why no more samples come. */
void display_end(struct display *view, const char *reason);
