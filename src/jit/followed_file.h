/* A file that a JIT appends to while we read. It may appear late, and be truncated or replaced. */
#pragma once

#include "jit/store.h"

struct file_reader {
    /* Gets the bytes not yet consumed, up to FOLLOWED_CHUNK of them. Returns how many it has consumed: fewer
     * if they end in half a record, more to skip ahead. */
    size_t (*consume)(void *context, const uint8_t *bytes, size_t size);
    /* What was read so far no longer holds. */
    void (*restart)(void *context);
    void *context;
    struct jit_store *store; /* is told why a file is not read */
};

enum {
    FOLLOWED_CHUNK = 1 << 20,
    FOLLOWED_LIMIT = 1 << 30, /* bytes that are consumed of one file, not counting those skipped */
};

struct followed_file;

/* `path` is as the process sees it. Links, special files and other users' files are refused, and what was
 * written before the process started is passed over. */
struct followed_file *followed_file_of_process(const struct process *process, const char *path,
                                               struct file_reader reader);

/* `path` is as we see it, and any regular file will do. */
struct followed_file *followed_file_of_user(const char *path, struct file_reader reader);

void followed_file_free(struct followed_file *file);

/* Opens the file if it has appeared or been replaced: one system call if not. False if there is none. */
bool followed_file_find(struct followed_file *file);

/* Notes how long it is now. Cheap enough for the time that a thread is held. */
void followed_file_mark(struct followed_file *file);

/* Reads up to the mark. Costs nothing until the next one. */
void followed_file_read(struct followed_file *file);

void followed_file_complain(const struct followed_file *file, const char *verdict, const char *cause);
