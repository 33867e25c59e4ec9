/* Reading Python objects. A wrong address or type gives an empty result, never an error. */
#pragma once

#include "base/cursor.h"
#include "cpython/layout.h"
#include "target/view.h"

enum {
    MAX_STRING_LENGTH = 16384 /* characters; the rest of a longer one is left out */
};

struct objects {
    const struct layout *layout;
    struct view *view;
};

/* Where the content of a str or bytes object lies. */
struct contents {
    uint64_t address;
    size_t size;
    uint8_t width; /* bytes a character; 0 for bytes */
};

/* False unless the object is a str or bytes. */
bool object_contents(const struct objects *objects, uint64_t object, struct contents *contents);

/* The next character of a copy of such contents. */
gunichar object_take_character(const struct objects *objects, struct cursor *characters, size_t width);

/* A str or bytes as valid UTF-8, or NULL. What UTF-8 cannot hold is spelled as Python's escapes. */
char *object_text(const struct objects *objects, uint64_t object);

bool object_is_dict(const struct objects *objects, uint64_t object);

/* The items of a list, as uint64_t; at most `limit`. */
GArray *object_list_items(const struct objects *objects, uint64_t list, size_t limit);

struct dict_entry {
    uint64_t hash; /* 0 if the dict does not store it; it does unless all its keys are strings */
    uint64_t key, value;
};

/* The first `limit` entries of a dict, or of the attributes that an instance does not keep in slots. */
GArray *object_dict_entries(const struct objects *objects, uint64_t dict, size_t limit);
GArray *object_attributes(const struct objects *objects, uint64_t instance, size_t limit);

bool object_text_equals(const struct objects *objects, uint64_t object, const char *ascii);

/* These give the value, or 0. */
uint64_t object_dict_get(const struct objects *objects, uint64_t dict, const char *key);
uint64_t object_attribute(const struct objects *objects, uint64_t instance, const char *name);

/* Whether the interpreter has hashed with this secret, by a module's dict, whose second key is __doc__. */
bool object_proves_secret(const struct objects *objects, uint64_t dict, const struct hash_secret *secret);
