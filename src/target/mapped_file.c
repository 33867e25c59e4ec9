#include "target/mapped_file.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "target/arch.h"

#define MAX_SIZE (INT64_C(16) << 30) /* a sparse file can claim tables that would take hours to read */

Elf *mapped_file_open(int fd)
{
    struct stat status;

    elf_version(EV_CURRENT);
    return fstat(fd, &status) == 0 && status.st_size <= MAX_SIZE ? elf_begin(fd, ELF_C_READ_MMAP, NULL)
                                                                 : NULL;
}

/* Only a mapped file gives BUS_ADRERR, and we write to none. */
bool mapped_file_patch(const siginfo_t *signal)
{
    if (signal->si_signo != SIGBUS || signal->si_code != BUS_ADRERR)
        return false;

    void *page = (void *)((uintptr_t)signal->si_addr / ARCH_PAGE_SIZE * ARCH_PAGE_SIZE);
    int saved = errno;
    bool patched =
        mmap(page, ARCH_PAGE_SIZE, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page;

    errno = saved;
    return patched;
}

static void patch_or_die(int number, siginfo_t *information, G_GNUC_UNUSED void *context)
{
    if (mapped_file_patch(information))
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void mapped_files_guard(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = patch_or_die, .sa_flags = SA_SIGINFO}, NULL);
}
