/* How a target is read, for sampling and for a dump alike. */
#pragma once

#include "jit/store.h"
#include "native/options.h"
#include "symbolize.h"

struct sampler_options {
    int rate;
    gboolean nonblocking;
    gboolean no_subprocesses;
    gboolean full_filenames;
    struct jit_options jit;
    /* Give each sample of a running thread its part of the CPU time that the thread has used.
     * Their number alone also counts the wait for a CPU. */
    bool measure_cpu;
    gboolean by_task;   /* --async */
    bool waiting_tasks; /* with that, suspended tasks have samples too */
    gboolean native;
    struct native_options native_options;
};

static inline struct naming_options sampler_naming(const struct sampler_options *options)
{
    return (struct naming_options){options->full_filenames, options->native, options->jit.compilers};
}
