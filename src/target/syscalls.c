#include "target/syscalls.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/text.h"
#include "target/memory.h"

enum {
    MAX_NAMED = 3, /* of more descriptors, only the number is given */
    SELECT_WORDS = 16,
};

enum subject {
    NOTHING,
    DESCRIPTOR,
    POLL_LIST,
    SELECT_SETS,
    CHILD,
    PATH,
    PATH_AT,
};

/* Those that can sleep: for an event, a disk, a network file system or a lock in the kernel. */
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
    ON_FILE(fstat), ON_FILE(fstatfs), ON_FILE(lseek), ON_FILE(ftruncate), ON_FILE(fallocate), ON_FILE(fchmod),
    ON_FILE(fchown), ON_FILE(fadvise64), ON_FILE(sync_file_range), ON_FILE(syncfs), ON_FILE(copy_file_range),
    ON_FILE(tee), ON_FILE(vmsplice), ON_FILE(getdents), ON_FILE(bind), ON_FILE(shutdown), ON_FILE(setsockopt),
    CALL(open, PATH), CALL(stat, PATH), CALL(lstat, PATH), CALL(statfs, PATH), CALL(access, PATH),
    CALL(readlink, PATH), CALL(mkdir, PATH), CALL(rmdir, PATH), CALL(unlink, PATH), CALL(rename, PATH),
    CALL(link, PATH), CALL(chdir, PATH), CALL(chmod, PATH), CALL(chown, PATH), CALL(truncate, PATH),
    CALL(getxattr, PATH), CALL(listxattr, PATH), CALL(execve, PATH),
    CALL(openat2, PATH_AT), CALL(faccessat, PATH_AT), CALL(faccessat2, PATH_AT), CALL(readlinkat, PATH_AT),
    CALL(mkdirat, PATH_AT), CALL(unlinkat, PATH_AT), CALL(renameat, PATH_AT), CALL(renameat2, PATH_AT),
    CALL(linkat, PATH_AT), CALL(fchmodat, PATH_AT), CALL(fchownat, PATH_AT), CALL(utimensat, PATH_AT),
    CALL(clone, NOTHING), CALL(clone3, NOTHING), CALL(fork, NOTHING), CALL(exit, NOTHING),
    CALL(exit_group, NOTHING), CALL(mmap, NOTHING), CALL(munmap, NOTHING), CALL(mremap, NOTHING),
    CALL(mprotect, NOTHING), CALL(madvise, NOTHING), CALL(brk, NOTHING), CALL(mlock, NOTHING),
    CALL(msync, NOTHING), CALL(sync, NOTHING), CALL(symlink, NOTHING), CALL(socket, NOTHING),
    CALL(epoll_ctl, NOTHING), CALL(close_range, NOTHING), CALL(io_submit, NOTHING), CALL(io_pgetevents, NOTHING),
    CALL(msgsnd, NOTHING), CALL(mq_timedsend, NOTHING), CALL(sched_yield, NOTHING), CALL(membarrier, NOTHING),
    CALL(kill, NOTHING), CALL(tgkill, NOTHING),
    /* clang-format on */
};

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

static char *describe_descriptor(const struct syscalls *syscalls, uint32_t fd)
{
    g_autofree char *name = g_strdup_printf("fd/%u", fd);
    g_autofree char *link = procfs_read_link(syscalls->process->directory, name);

    if (!link)
        return g_strdup_printf("fd %u", fd);

    const char *socket = sockets_describe(syscalls->sockets, syscalls->process, fd, link);
    return g_strdup_printf("fd %u (%s)", fd, socket ? socket : link);
}

static char *describe_descriptors(const struct syscalls *syscalls, const uint32_t *fds, size_t count)
{
    g_auto(GStrv) parts = g_new0(char *, MAX_NAMED + 1);

    if (count > MAX_NAMED)
        return g_strdup_printf("%zu descriptors", count);
    for (size_t i = 0; i < count; i++)
        parts[i] = describe_descriptor(syscalls, fds[i]);
    return count ? g_strjoinv(", ", parts) : NULL;
}

static char *describe_poll(const struct syscalls *syscalls, const uint64_t *arguments)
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

static char *describe_select(const struct syscalls *syscalls, const uint64_t *arguments)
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

static char *describe(const struct syscalls *syscalls, enum subject subject, const uint64_t *arguments)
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
    case PATH:
        return read_path(syscalls->process, arguments[0]);
    case PATH_AT:
        return read_path(syscalls->process, arguments[1]);
    default:
        return NULL;
    }
}

char *syscall_subject(const struct syscalls *syscalls, const struct activity *activity)
{
    const struct call *call = find_call(activity->syscall);
    g_autofree char *subject = call ? describe(syscalls, call->subject, activity->arguments) : NULL;

    return subject ? text_printable(subject) : NULL;
}
