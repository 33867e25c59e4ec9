/* The target's ELF files are mapped, as few of a big one's pages are ever needed. If one is truncated
 * meanwhile, or its disk fails, a read raises SIGBUS. Here the lost pages read as zeros instead. No thread
 * that reads such a file may block that signal. */
#pragma once

#include <libelf.h>
#include <signal.h>
#include <stdbool.h>

/* Borrows `fd`. NULL if that is -1, or the file is too large to be real. */
Elf *mapped_file_open(int fd);

/* Installs the handler, for the whole process. */
void mapped_files_guard(void);

/* For a handler that takes its place: true if the signal was such a fault, and the handler should return. */
bool mapped_file_patch(const siginfo_t *signal);
