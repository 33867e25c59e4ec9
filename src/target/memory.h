/* Reading a process's memory. Addresses are integers, and nothing is ever written. */
#pragma once

#include "target/process.h"

struct memory_range {
    uint64_t address;
    void *buffer;
    size_t size;
};

/* All of it or nothing; errno says why not. */
bool memory_read(const struct process *process, uint64_t address, void *buffer, size_t size);

/* A 64-bit word; 0 if it cannot be read. */
uint64_t memory_read_word(const struct process *process, uint64_t address);

/* Reads in order, in as few system calls as can be. Returns how many leading ranges were read whole. */
size_t memory_read_ranges(const struct process *process, const struct memory_range *ranges, size_t count);
