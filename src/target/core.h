/* A core file, standing in for a process: see process_open_core(). It is read in pieces, never loaded. */
#pragma once

#include "target/arch.h"
#include "target/maps.h"

struct core_source {
    char *path;
    char *executable; /* in place of the one that the core names; or NULL */
    char *sysroot;    /* where its other files are; or NULL */
};

struct core_thread {
    int tid;
    struct registers registers;
};

struct core_segment {
    uint64_t start, end;
    uint64_t offset, size; /* in the file; the rest was not dumped */
    uint32_t flags;
};

/* A file that the process had mapped. */
struct core_file {
    char *path;
    uint64_t number; /* stands for its inode */
    int fd;          /* -1 if it is not ELF, not there or not the same */
    uint64_t code_start, code_end;
};

struct core_mapping {
    uint64_t start, end, offset;
    struct core_file *file;
};

struct core {
    int fd;
    int pid;
    char name[17];
    int signal; /* that ended it; 0 for a copy of a running process */
    bool has_fault_address;
    uint64_t fault_address;
    uint64_t size, full_size; /* they differ if it is cut short */
    int64_t written;          /* wall-clock time, in seconds */
    unsigned uid;        /* the file's owner, who may have written anything; if that is root, the process's */
    char *sysroot;       /* or NULL */
    GArray *threads;     /* the one that got the signal first */
    GArray *segments;    /* by address */
    GArray *mappings;    /* by address */
    GHashTable *files;   /* by path */
    GPtrArray *warnings; /* printable */
    GArray *auxiliary;   /* of Elf64_auxv_t */
    GHashTable *thread_numbers; /* 1 more than each one's index, by tid */
};

struct core *core_open(const struct core_source *source, GError **error);
void core_free(struct core *core);
typedef struct core Core;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Core, core_free)

/* What the core leaves out of a mapped file comes from that file. */
bool core_read(const struct core *core, uint64_t address, void *buffer, size_t size);

uint64_t core_auxiliary_value(const struct core *core, uint64_t type);
const struct core_thread *core_thread(const struct core *core, int tid);
const struct core_segment *core_segment_at(const struct core *core, uint64_t address);
const struct core_mapping *core_mapping_at(const struct core *core, uint64_t address);

/* In core_files.c. The first fails if the interpreter's file is missing or is another build. */
bool core_open_files(struct core *core, const struct core_source *source, GError **error);
struct confined *core_files(const struct core *core, GError **error);
struct maps *core_maps(const struct core *core);
int core_open_mapped(const struct core *core, const struct mapping *mapping);
