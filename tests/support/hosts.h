/* Programs that embed Python, and users to run them as. */
#pragma once

#include "support/native.h"

#define EMBEDDED "tests/targets/embedded.py"

/* A variable of an interpreter's sysconfig; its prefix; its shared library. */
const char *config_of(const char *interpreter, const char *name);
const char *home_of(const char *interpreter);
const char *library_of(const char *interpreter);

/* These make a file in the scratch directory, and return its path. */
const char *copy_to_scratch(const char *path, const char *name);
const char *build_plugin_host(void);
#define build_launcher(name, ...)                                                                            \
    (must_run(WORDS("cc", "-fno-lto", "-o", scratch(name), "tests/targets/hosts/launcher.c", __VA_ARGS__)),  \
     scratch(name))

/* Code that imports embedded.py, from a copy that anyone may read, and calls one of its functions. */
const char *embedded_code(const char *function);

/* A command line that runs `argv` as a user without privileges, who may use the scratch directory. */
const char *const *as_ordinary_user(const char *const *argv);

/* From now on the functions below run pyframetop as that user. */
void look_as_ordinary_user(void);
struct outcome look_with(const char *const *arguments);
#define look(...) look_with(WORDS(__VA_ARGS__))

/* Folded output, of at least 20 samples that match the regular expression `awaited`. */
const char *record_until(int pid, const char *awaited, const char *option);

/* The first child of a process. */
int child_of(int pid);

/* Expects `dump` and `record` to show embedded.py's two threads, each under the kernel's id for it. */
void expect_embedded(int pid);

/* Expects `record --native` to unwind the one that spins, and to leave the interpreter's own functions out.
 */
void expect_embedded_native(int pid);
