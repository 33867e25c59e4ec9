/* Users and groups come from /etc/passwd and /etc/group alone: NSS would load modules that were built for
 * another C library. */
#include <errno.h>
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "wrap.h"

/* By `name` or, if that is NULL, by `uid`. */
static int find_user(const char *name, uid_t uid, struct passwd *user, char *buffer, size_t size,
                     struct passwd **found)
{
    FILE *file = fopen("/etc/passwd", "re");
    int status;

    *found = NULL;
    if (!file)
        return 0;
    do
        status = fgetpwent_r(file, user, buffer, size, found);
    while (status == 0 && (name ? strcmp(user->pw_name, name) != 0 : user->pw_uid != uid));
    fclose(file);
    return status == ENOENT ? 0 : status;
}

WRAP(int, getpwnam_r,
     (const char *name, struct passwd *user, char *buffer, size_t size, struct passwd **found))
{
    return find_user(name, 0, user, buffer, size, found);
}

WRAP(int, getpwuid_r, (uid_t uid, struct passwd *user, char *buffer, size_t size, struct passwd **found))
{
    return find_user(NULL, uid, user, buffer, size, found);
}

WRAP(struct passwd *, getpwuid, (uid_t uid))
{
    static struct passwd user;
    static char buffer[4096];
    struct passwd *found;

    find_user(NULL, uid, &user, buffer, sizeof buffer, &found);
    return found;
}

WRAP(int, getgrouplist, (const char *user, gid_t first, gid_t *groups, int *count))
{
    FILE *file = fopen("/etc/group", "re");
    int room = *count;

    *count = 1;
    if (room)
        groups[0] = first;
    for (const struct group *group; file && (group = fgetgrent(file));)
        if (group->gr_gid != first && g_strv_contains((const char *const *)group->gr_mem, user) &&
            (*count)++ < room)
            groups[*count - 1] = group->gr_gid;
    if (file)
        fclose(file);
    return *count <= room ? *count : -1;
}
