/* Opens files that a process names, with no more reach than that process has: inside its root, and with its
 * user, groups and capabilities, so that a name in its memory cannot make root read another file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct confined;

/* Call while the process lives. Each open follows its later changes of root, directory and user; once it is
 * gone the last ones seen hold, except that a privileged process, which may have dropped its rights or
 * changed its root unseen, then counts as nobody. Rights that it gains by a set-user-ID program never count.
 */
struct confined *confined_to_process(int pid, GError **error);

/* With `directory` as the root, and our own rights. */
struct confined *confined_to_directory(const char *directory, GError **error);

enum {
    CONFINED_NOBODY = 65534
};

/* In our own root: with that user's rights if we are root, and else with our own. */
struct confined *confined_to_user(unsigned uid, GError **error);

void confined_free(struct confined *confined);
typedef struct confined Confined;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Confined, confined_free)

enum confined_links {
    CONFINED_FOLLOW,
    CONFINED_NO_FINAL_LINK,
};

/* A read-only descriptor of a regular file, or -1: ERROR_NOT_READY means that there is no such file. Nothing
 * else is ever opened for reading, and no thread of the caller's changes its rights. One call at a time for
 * each `confined`; a call takes some tens of microseconds. */
int confined_open(struct confined *confined, const char *path, enum confined_links links, GError **error);

/* The user that the process's files belong to, as last seen. */
unsigned confined_uid(const struct confined *confined);
