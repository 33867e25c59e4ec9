/* Why the kernel does not let us at a process, and what to do about it. */
#pragma once

#include "target/process.h"

/* Whether we may read its memory. */
bool permission_check(const struct process *process, GError **error);

/* Explains why ptrace was refused on a thread whose memory we can read. Returns false. */
bool permission_explain_ptrace(const struct process *process, int tid, GError **error);

/* The facts that the explanation rests on. */
struct permission_facts {
    int pid;
    long own_uid, target_uid;
    bool has_capability; /* CAP_SYS_PTRACE */
    bool dumpable;
    long yama_scope; /* 0 without Yama */
};

bool permission_explain(const struct permission_facts *facts, GError **error);
