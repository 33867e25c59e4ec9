/* What looks like a secret. In doubt, it does. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SECRET_MASK "<masked>"

/* Of a variable, an attribute or a key, in any style: db_password, apiKey, X-Auth-Token. */
bool secret_is_named(const char *name);

/* Masks the passwords in URLs, and the values in pairs such as "token=...". `text` is escaped as in a literal
 * with single quotes. */
void secret_mask_inside(GString *text);
