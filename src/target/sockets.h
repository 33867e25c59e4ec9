/* The addresses of a process's sockets, from the tables in /proc/PID/net. */
#pragma once

#include "target/process.h"

/* What was read of the tables. It serves every process, and is for one moment's use. */
struct sockets;

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);

/* "TCP 127.0.0.1:80 -> 127.0.0.1:5000" for a descriptor that has this `link`; or NULL. */
const char *sockets_describe(struct sockets *sockets, const struct process *process, uint32_t fd,
                             const char *link);
