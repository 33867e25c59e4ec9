#include "cut_write.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static bool transfer(enum __ptrace_request request, int tid, struct registers *registers)
{
    return ptrace(request, tid, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers}) == 0;
}

static bool send_on(int tid)
{
    return ptrace(PTRACE_SYSCALL, tid, 0, 0) == 0;
}

/* It may have been short for a reason of its own. Then the second call fails, and that is not passed on. */
static bool begin(struct cut_write *cut, int tid)
{
    struct registers rest;

    if (ptrace(PTRACE_PEEKUSER, tid, (long)ARCH_USER_SYSCALL, 0) != SYS_write ||
        !transfer(PTRACE_GETREGSET, tid, &cut->registers))
        return false;
    rest = cut->registers;

    int fd = arch_restart_short_write(&rest);
    return (fd == STDOUT_FILENO || fd == STDERR_FILENO) && transfer(PTRACE_SETREGSET, tid, &rest) &&
           send_on(tid);
}

bool cut_write_advance(struct cut_write *cut, int tid, enum stop_cause cause, bool may_go_on)
{
    long more = 0;

    may_go_on &= cause != STOP_BY_OTHERS;
    switch (cut->stage) {
    case CUT_NONE:
        cut->stage = may_go_on && begin(cut, tid) ? CUT_RESTARTING : CUT_NONE;
        return cut->stage;
    case CUT_RESTARTING:
        cut->stage = cause == STOP_AT_CALL ? CUT_WRITING : CUT_RESTARTING;
        if (may_go_on && send_on(tid))
            return true;
        break;
    case CUT_WRITING:
        more = ptrace(PTRACE_PEEKUSER, tid, (long)ARCH_USER_SYSCALL_RESULT, 0);
        break;
    }
    cut->stage = CUT_NONE;
    arch_finish_call(&cut->registers, more > 0 ? more : 0);
    transfer(PTRACE_SETREGSET, tid, &cut->registers);
    return false;
}
