/* libFuzzer's entry points. FUZZ_HARNESS names the harness. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    harness *run;
} harnesses[] = {
    {"line_tables", fuzz_line_tables}, {"debug_offsets", fuzz_debug_offsets},
    {"frames", fuzz_frames},           {"values", fuzz_values},
    {"sources", fuzz_sources},         {"perf_map", fuzz_perf_map},
    {"jitdump", fuzz_jitdump},         {"jit_objects", fuzz_jit_objects},
    {"dwarf_lines", fuzz_dwarf_lines}, {"pprof", fuzz_pprof},
    {"folded", fuzz_folded},           {"snapshots", fuzz_snapshots},
    {"budgets", fuzz_budgets},         {"cores", fuzz_cores},
};

static harness *chosen;
static char *directory, *path;

const char *scratch_directory(void)
{
    return directory;
}

const char *scratch_file(struct cursor content)
{
    CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ssize_t size = (ssize_t)cursor_left(&content);

    if (write(fd, content.next, size) != size || ftruncate(fd, size) != 0)
        g_error("cannot write %s", path);
    return path;
}

static void remove_scratch(void)
{
    unlink(path);
    rmdir(directory);
}

void require_harmless(const char *text, size_t size)
{
    g_assert(g_utf8_validate_len(text, size, NULL) && !memchr(text, '\033', size));
}

/* GLib's own way to die, SIGTRAP, would not make libFuzzer keep the input. */
static void log_and_abort(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    g_log_default_handler(domain, level, message, data);
    g_assert(!(level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING)));
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(harnesses); i++)
        if (!g_strcmp0(g_getenv("FUZZ_HARNESS"), harnesses[i].name))
            chosen = harnesses[i].run;
    if (!chosen) {
        for (size_t i = 0; i < G_N_ELEMENTS(harnesses); i++)
            puts(harnesses[i].name);
        exit(0);
    }
    g_log_set_default_handler(log_and_abort, NULL);
    directory = g_dir_make_tmp("pyframetop-fuzz-XXXXXX", NULL);
    path = g_build_filename(directory, "jit-1.dump", NULL); /* the one parser that goes by the name */
    return atexit(remove_scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen(cursor_over(data, size));
    return 0;
}
