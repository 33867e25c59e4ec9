/* Once a process's main thread has ended, /proc/PID no longer shows its memory, files and root. The directory
 * of any other thread still does. `directory` is a descriptor of /proc/PID. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A file of a process that we do not hold, and may have no right to trace; or NULL. `size` may be NULL. */
char *procfs_read(int pid, const char *name, size_t *size);

/* Its short name, as it chose it; or NULL. */
char *procfs_name(int pid);

/* A thread that lives on after the main one; 0 if the main one lives, or none does. */
int procfs_stand_in(int directory);

/* The path from `directory` to an entry that all threads share, such as "maps", "root" or "fd/1". */
char *procfs_shared(int directory, const char *name);

/* Where such an entry links to, or NULL. */
char *procfs_read_link(int directory, const char *name);

/* /proc gives paths from our root, or from that of the process's mount namespace. The part of `path` that a
 * process whose "root" links to `root` calls it by; all of it, if it lies outside. `root` may be NULL. */
const char *procfs_path_inside(const char *root, const char *path);

/* How long ago a process started, from its "stat" file. INT64_MAX if that is NULL. */
int64_t procfs_age(const char *stat);
