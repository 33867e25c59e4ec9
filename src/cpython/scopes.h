/* Qualified names from source text, for the versions up to 3.10, whose code objects have only bare ones. */
#pragma once

#include <glib.h>

struct scopes;

struct scopes *scopes_parse(const char *source, size_t size);
void scopes_free(struct scopes *scopes);
typedef struct scopes Scopes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scopes, scopes_free)

/* The name as __qualname__ has it. Stays bare unless the source has that name on that line. */
char *scopes_qualify(const struct scopes *scopes, const char *name, int first_line);
