#include "target/permission.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/procfs.h"
#include "base/text.h"
#include "target/memory.h"

#define ADD_CAPABILITY                                                                                       \
    "add the SYS_PTRACE capability (docker run --cap-add SYS_PTRACE; in Kubernetes, "                        \
    "securityContext.capabilities.add)"

enum {
    YAMA_DESCENDANTS_ONLY = 1,
    YAMA_ADMIN_ONLY = 2,
    YAMA_NOBODY = 3,
};

static bool has_ptrace_capability(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

static long yama_scope(void)
{
    g_autofree char *text = NULL;

    return g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL)
               ? strtol(text, NULL, 10)
               : 0;
}

bool permission_explain(const struct permission_facts *facts, GError **error)
{
    g_autofree char *denied = g_strdup_printf("no permission to read process %d", facts->pid);

    if (facts->yama_scope == YAMA_NOBODY)
        return fail(error,
                    "%s: Yama's kernel.yama.ptrace_scope is 3, which forbids all tracing. "
                    "Lower it in /etc/sysctl.d and reboot",
                    denied);
    if (facts->has_capability)
        return fail(error,
                    "%s despite the SYS_PTRACE capability: a seccomp, AppArmor or SELinux policy forbids "
                    "it, or the process is outside our user namespace. Allow ptrace and "
                    "process_vm_readv in the policy, or run pyframetop on the host",
                    denied);
    if (facts->own_uid == 0)
        return fail(error,
                    "%s: root lacks a capability here, as in most containers. To allow it, " ADD_CAPABILITY,
                    denied);
    if (facts->target_uid != facts->own_uid)
        return fail(error,
                    "%s: it belongs to another user (uid %ld). Run pyframetop as that user or with sudo",
                    denied, facts->target_uid);
    if (!facts->dumpable)
        return fail(error,
                    "%s: it changed its privileges or made itself undumpable. Run pyframetop with sudo",
                    denied);
    if (facts->yama_scope == YAMA_DESCENDANTS_ONLY)
        return fail(error,
                    "%s: Yama's kernel.yama.ptrace_scope is 1, so only its ancestors may. Use sudo, start "
                    "it with 'pyframetop -- COMMAND', or run 'sudo sysctl kernel.yama.ptrace_scope=0'",
                    denied);
    if (facts->yama_scope == YAMA_ADMIN_ONLY)
        return fail(error,
                    "%s: Yama's kernel.yama.ptrace_scope is 2, so only root may. Run pyframetop with sudo",
                    denied);
    return fail(error,
                "%s: it has other groups or capabilities, or a security policy forbids it. Use sudo; "
                "in a container, " ADD_CAPABILITY,
                denied);
}

static bool explain_for(const struct process *process, GError **error)
{
    struct stat memory_file = {0};
    struct permission_facts facts = {
        .pid = process->pid,
        .own_uid = getuid(),
        .target_uid = process_status_number(process, process->pid, "Uid"),
        .has_capability = has_ptrace_capability(),
        .yama_scope = yama_scope(),
    };

    /* The kernel gives the files of an undumpable process to root. */
    fstatat(process->directory, "mem", &memory_file, 0);
    facts.dumpable = memory_file.st_uid == facts.target_uid;
    return permission_explain(&facts, error);
}

bool permission_check(const struct process *process, GError **error)
{
    char byte;

    /* The kernel checks our rights before the address. */
    if (memory_read(process, 0, &byte, 1) || (errno != EPERM && errno != EACCES && errno != ENOSYS))
        return true;
    return explain_for(process, error);
}

bool permission_explain_ptrace(const struct process *process, int tid, GError **error)
{
    long tracer = process_status_number(process, tid, "TracerPid");

    if (tracer <= 0)
        return explain_for(process, error);

    g_autofree char *comm = procfs_name((int)tracer);
    g_autofree char *name = text_printable(comm ?: "?");
    return fail(error, "process %d is already traced by %s (PID %ld). Detach that, or use --nonblocking",
                process->pid, name, tracer);
}
