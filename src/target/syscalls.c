#include "target/syscalls.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/text.h"
#include "target/memory.h"

enum {
    MAX_NAMED = 3, /* of more descriptors, only the number is given */
    SELECT_WORDS = 16,
    /* Columns of the tables in /proc/net. */
    INET_LOCAL = 1,
    INET_PEER = 2,
    INET_INODE = 9,
    UNIX_INODE = 6,
    UNIX_PATH = 7,
    COLUMNS = 10,
};

enum subject {
    NOTHING,
    DESCRIPTOR,
    POLL_LIST,
    SELECT_SETS,
    CHILD,
    PATH_AT,
};

/* Those that can sleep for long. */
static const struct call {
    long number;
    const char *name;
    enum subject subject;
} calls[] = {
/* clang-format off */
#define CALL(name, subject) {SYS_##name, #name, subject}
#define ON_FILE(name) {SYS_##name, #name, DESCRIPTOR}
    ON_FILE(read), ON_FILE(readv), ON_FILE(pread64), ON_FILE(preadv), ON_FILE(preadv2), ON_FILE(write),
    ON_FILE(writev), ON_FILE(pwrite64), ON_FILE(pwritev), ON_FILE(pwritev2), ON_FILE(recvfrom),
    ON_FILE(recvmsg), ON_FILE(recvmmsg), ON_FILE(sendto), ON_FILE(sendmsg), ON_FILE(sendmmsg),
    ON_FILE(sendfile), ON_FILE(splice), ON_FILE(accept), ON_FILE(accept4), ON_FILE(connect), ON_FILE(flock),
    ON_FILE(fcntl), ON_FILE(ioctl), ON_FILE(fsync), ON_FILE(fdatasync), ON_FILE(getdents64), ON_FILE(close),
    CALL(poll, POLL_LIST), CALL(ppoll, POLL_LIST), CALL(select, SELECT_SETS), CALL(pselect6, SELECT_SETS),
    CALL(wait4, CHILD), CALL(openat, PATH_AT), CALL(newfstatat, PATH_AT), CALL(statx, PATH_AT),
    CALL(waitid, NOTHING), CALL(epoll_wait, NOTHING), CALL(epoll_pwait, NOTHING), CALL(epoll_pwait2, NOTHING),
    CALL(io_uring_enter, NOTHING), CALL(io_getevents, NOTHING), CALL(futex, NOTHING), CALL(pause, NOTHING),
    CALL(nanosleep, NOTHING), CALL(clock_nanosleep, NOTHING), CALL(restart_syscall, NOTHING),
    CALL(rt_sigtimedwait, NOTHING), CALL(rt_sigsuspend, NOTHING), CALL(semop, NOTHING), CALL(vfork, NOTHING),
    CALL(semtimedop, NOTHING), CALL(msgrcv, NOTHING), CALL(mq_timedreceive, NOTHING), CALL(getrandom, NOTHING),
    /* clang-format on */
};

struct syscalls {
    const struct process *process;
    GHashTable *tables;  /* the names of those that were read */
    GHashTable *sockets; /* descriptions, by the text of the descriptor's link */
};

struct syscalls *syscalls_new(const struct process *process)
{
    struct syscalls syscalls = {process, g_hash_table_new(NULL, NULL),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};

    return g_memdup2(&syscalls, sizeof syscalls);
}

void syscalls_free(struct syscalls *syscalls)
{
    g_hash_table_unref(syscalls->tables);
    g_hash_table_unref(syscalls->sockets);
    g_free(syscalls);
}

static const struct call *find_call(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

char *syscall_name(long number)
{
    const struct call *call = find_call(number);

    return call ? g_strdup(call->name) : g_strdup_printf("system call %ld", number);
}

/* "0100007F:1F90": words in the machine's order, and a port. NULL if there is no port. */
static char *endpoint(const char *column)
{
    size_t words = strcspn(column, ":") / 8;
    unsigned long port = column[words * 8] == ':' ? strtoul(column + words * 8 + 1, NULL, 16) : 0;
    uint32_t address[4] = {0};
    char text[INET6_ADDRSTRLEN], digits[9];

    for (size_t i = 0; i < MIN(words, G_N_ELEMENTS(address)); i++) {
        g_strlcpy(digits, column + 8 * i, sizeof digits);
        address[i] = strtoul(digits, NULL, 16);
    }
    inet_ntop(words == 1 ? AF_INET : AF_INET6, address, text, sizeof text);
    return port ? g_strdup_printf(words == 1 ? "%s:%lu" : "[%s]:%lu", text, port) : NULL;
}

static void add_socket(struct syscalls *syscalls, const char *table, char *row)
{
    bool is_unix = g_str_has_suffix(table, "unix");
    char *columns[COLUMNS] = {0}, *description;

    for (int i = 0; i < COLUMNS && row; i++) {
        row += strspn(row, " ");
        columns[i] = strsep(&row, is_unix && i == UNIX_PATH ? "" : " ");
    }

    const char *inode = columns[is_unix ? UNIX_INODE : INET_INODE];
    if (!inode)
        return;
    if (is_unix) {
        description = g_strjoin(" ", "Unix socket", columns[UNIX_PATH], NULL);
    } else {
        g_autofree char *local = endpoint(columns[INET_LOCAL]), *peer = endpoint(columns[INET_PEER]);

        description =
            g_strjoin(" ", strstr(table, "tcp") ? "TCP" : "UDP", local, peer ? "->" : NULL, peer, NULL);
    }
    g_hash_table_insert(syscalls->sockets, g_strdup_printf("socket:[%s]", inode), description);
}

/* The kernel takes milliseconds over some tables, so only the socket's own is read. */
static void read_table(struct syscalls *syscalls, uint32_t fd)
{
    static const char *const tables[][2] = {{"TCPv6", "net/tcp6"},
                                            {"TCP", "net/tcp"},
                                            {"UDPv6", "net/udp6"},
                                            {"UDP", "net/udp"},
                                            {"UNIX", "net/unix"}};
    const struct process *process = syscalls->process;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%u", process_live_thread(process), fd);
    char protocol[32] = "";
    size_t i = 0;

    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    while (i < G_N_ELEMENTS(tables) && !g_str_has_prefix(protocol, tables[i][0]))
        i++;
    if (i == G_N_ELEMENTS(tables) || !g_hash_table_add(syscalls->tables, (void *)tables[i][1]))
        return;

    g_autofree char *text = process_read_shared(process, tables[i][1]);
    for (char *rest = text, *row; (row = strsep(&rest, "\n"));)
        add_socket(syscalls, tables[i][1], row);
}

static char *describe_descriptor(struct syscalls *syscalls, uint32_t fd)
{
    g_autofree char *name = g_strdup_printf("fd/%u", fd);
    g_autofree char *link = procfs_read_link(syscalls->process->directory, name);

    if (!link)
        return g_strdup_printf("fd %u", fd);
    if (g_str_has_prefix(link, "socket:") && !g_hash_table_contains(syscalls->sockets, link))
        read_table(syscalls, fd);

    const char *socket = g_hash_table_lookup(syscalls->sockets, link);
    return g_strdup_printf("fd %u (%s)", fd, socket ? socket : link);
}

static char *describe_descriptors(struct syscalls *syscalls, const uint32_t *fds, size_t count)
{
    g_auto(GStrv) parts = g_new0(char *, MAX_NAMED + 1);

    if (count > MAX_NAMED)
        return g_strdup_printf("%zu descriptors", count);
    for (size_t i = 0; i < count; i++)
        parts[i] = describe_descriptor(syscalls, fds[i]);
    return count ? g_strjoinv(", ", parts) : NULL;
}

static char *describe_poll(struct syscalls *syscalls, const uint64_t *arguments)
{
    struct pollfd polled[MAX_NAMED];
    uint32_t fds[MAX_NAMED] = {0};
    size_t count = (uint32_t)arguments[1], named = MIN(count, MAX_NAMED);

    if (!memory_read(syscalls->process, arguments[0], polled, named * sizeof *polled))
        return NULL;
    for (size_t i = 0; i < named; i++)
        fds[i] = polled[i].fd;
    return describe_descriptors(syscalls, fds, count);
}

static char *describe_select(struct syscalls *syscalls, const uint64_t *arguments)
{
    uint32_t fds[MAX_NAMED] = {0}, end = MIN((uint32_t)arguments[0], SELECT_WORDS * 64);
    uint64_t sets[3][SELECT_WORDS] = {0};
    size_t count = 0;

    for (int i = 0; i < 3; i++)
        memory_read(syscalls->process, arguments[i + 1], sets[i], (end + 63) / 64 * sizeof **sets);
    for (uint32_t fd = 0; fd < end; fd++)
        if ((sets[0][fd / 64] | sets[1][fd / 64] | sets[2][fd / 64]) >> fd % 64 & 1 && count++ < MAX_NAMED)
            fds[count - 1] = fd;
    return describe_descriptors(syscalls, fds, count);
}

static char *read_path(const struct process *process, uint64_t address)
{
    char path[PATH_MAX + 1] = "";
    size_t in_page = PATH_MAX - address % PATH_MAX;
    const struct memory_range ranges[] = {{address, path, in_page},
                                          {address + in_page, path + in_page, PATH_MAX - in_page}};

    memory_read_ranges(process, ranges, G_N_ELEMENTS(ranges));
    return *path ? g_strdup(path) : NULL;
}

static char *describe(struct syscalls *syscalls, enum subject subject, const uint64_t *arguments)
{
    switch (subject) {
    case DESCRIPTOR:
        return describe_descriptor(syscalls, arguments[0]);
    case POLL_LIST:
        return describe_poll(syscalls, arguments);
    case SELECT_SETS:
        return describe_select(syscalls, arguments);
    case CHILD:
        return (int)arguments[0] > 0 ? g_strdup_printf("process %d", (int)arguments[0]) : NULL;
    case PATH_AT:
        return read_path(syscalls->process, arguments[1]);
    default:
        return NULL;
    }
}

char *syscall_subject(struct syscalls *syscalls, const struct activity *activity)
{
    const struct call *call = find_call(activity->syscall);
    g_autofree char *subject = call ? describe(syscalls, call->subject, activity->arguments) : NULL;

    return subject ? text_printable(subject) : NULL;
}
