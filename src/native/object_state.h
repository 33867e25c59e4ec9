/* Shared by object.c, which opens objects, and naming.c, which names their sites in the background. */
#pragma once

#include "native/object.h"

struct shared_root {
    struct confined *confined;
};

struct objects {
    struct native_options options;
    GHashTable *by_key;
    struct confined *own_root;
    GThreadPool *pool; /* of objects with work to do; started on first use */
    GMutex lock;
    GCond went_idle;
    unsigned busy_objects; /* under the lock */
    int closing;           /* atomic */
};

struct object_state {
    struct objects *objects;
    /* The caller's thread has these. libelf is not thread-safe, so each side has an Elf of its own. */
    Elf *elf;
    void *image; /* if it was read from memory */
    struct cfi *cfi;
    GHashTable *sites;
    /* Under the lock */
    GQueue wanted;
    bool busy;
    /* The background thread that is working on the object has these. */
    Elf *elf_to_name;
    void *image_to_name;
    struct shared_root *root;
    struct names *names; /* atomic: the caller's thread looks up symbols too */
    GStringChunk *offset_names;
};
