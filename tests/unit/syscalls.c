#include "target/syscalls.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/run.h"

Test(syscalls, have_names_or_numbers)
{
    cr_expect_str_eq(keep(syscall_name(435)), "clone3");
    cr_expect_str_eq(keep(syscall_name(9)), "mmap");
    cr_expect_str_eq(keep(syscall_name(9999)), "system call 9999");
}

Test(syscalls, name_their_path_whichever_argument_it_is)
{
    g_autoptr(Process) process = process_open(getpid(), NULL);
    const struct syscalls syscalls = {.process = process};
    const uint64_t path = (uint64_t) "/mnt/slow";
    const struct activity plain = {.syscall = SYS_stat, .arguments = {path}};
    const struct activity relative = {.syscall = SYS_unlinkat, .arguments = {AT_FDCWD, path}};

    cr_assert(process);
    cr_expect_str_eq(keep(syscall_subject(&syscalls, &plain)), "/mnt/slow");
    cr_expect_str_eq(keep(syscall_subject(&syscalls, &relative)), "/mnt/slow");
}
