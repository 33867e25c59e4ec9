#include "native/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "native/sections.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define CLIENT_LIBRARY "libdebuginfod.so.1"

enum {
    MAX_BUILD_ID = 64
};

/* What makes a candidate the right file: its build id or, without one, its checksum. */
struct identity {
    const uint8_t *build_id;
    ssize_t size;
    GElf_Word crc;
};

static struct {
    void *(*begin)(void);
    int (*find_debuginfo)(void *session, const uint8_t *build_id, int size, char **path);
    void (*end)(void *session);
} client;

bool debug_file_load_client(GError **error)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");

    if (!servers || !*servers)
        return fail(error, "--debuginfod has no server to ask. Name one in DEBUGINFOD_URLS (sudo drops that "
                           "variable unless it is given --preserve-env=DEBUGINFOD_URLS)");

    void *library = dlopen(CLIENT_LIBRARY, RTLD_NOW);
    if (!library || !(client.begin = dlsym(library, "debuginfod_begin")) ||
        !(client.find_debuginfo = dlsym(library, "debuginfod_find_debuginfo")) ||
        !(client.end = dlsym(library, "debuginfod_end")))
        return fail(error, "--debuginfod needs " CLIENT_LIBRARY ": %s. Install libdebuginfod1", dlerror());
    return true;
}

Elf *debug_file_map(int fd)
{
    CLEANUP(close_fd) int file = fd;

    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    return elf;
}

static bool has_identity(Elf *elf, const struct identity *identity)
{
    const void *build_id;
    size_t size;

    if (elf_kind(elf) != ELF_K_ELF)
        return false;
    if (identity->size > 0)
        return dwelf_elf_gnu_build_id(elf, &build_id) == identity->size &&
               !memcmp(build_id, identity->build_id, identity->size);

    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == identity->crc;
}

static Elf *accept_file(int fd, const struct identity *identity)
{
    Elf *elf = debug_file_map(fd);

    if (has_identity(elf, identity))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *try_path(struct confined *root, const char *path, const struct identity *identity)
{
    static GMutex one_call_at_a_time;

    if (!root)
        return NULL;
    g_mutex_lock(&one_call_at_a_time);
    int fd = confined_open(root, path, CONFINED_FOLLOW, NULL);
    g_mutex_unlock(&one_call_at_a_time);
    return accept_file(fd, identity);
}

static bool has_build_id(const struct identity *identity)
{
    return identity->size > 1 && identity->size <= MAX_BUILD_ID;
}

static Elf *by_build_id(const struct identity *identity, const struct debug_search *search)
{
    if (!has_build_id(identity))
        return NULL;

    g_autoptr(GString) path = g_string_new(DEBUG_ROOT "/.build-id/");
    for (ssize_t i = 0; i < identity->size; i++)
        g_string_append_printf(path, i ? "%02x" : "%02x/", identity->build_id[i]);
    g_string_append(path, ".debug");

    Elf *elf = try_path(search->target, path->str, identity);
    return elf ? elf : try_path(search->own, path->str, identity);
}

static Elf *by_name(const char *name, const char *beside, const struct identity *identity,
                    const struct debug_search *search)
{
    static const char *const around_directory[][2] = {{"", ""}, {"", ".debug"}, {DEBUG_ROOT, ""}};
    g_autofree char *directory = g_path_get_dirname(beside);
    Elf *elf = NULL;

    if (g_path_is_absolute(name))
        return try_path(search->target, name, identity);
    for (size_t i = 0; i < G_N_ELEMENTS(around_directory) && !elf; i++) {
        g_autofree char *path =
            g_build_filename(around_directory[i][0], directory, around_directory[i][1], name, NULL);

        if (!g_str_equal(path, beside))
            elf = try_path(search->target, path, identity);
    }
    return elf;
}

static void *download(void *data)
{
    const struct identity *identity = data;
    void *session = client.begin();

    if (!session)
        return NULL;

    int fd = client.find_debuginfo(session, identity->build_id, (int)identity->size, NULL);
    client.end(session);
    return accept_file(fd, identity);
}

/* In a thread that ends: the TLS libraries keep state for each thread, and tear theirs down at exit. */
static Elf *from_server(const struct identity *identity)
{
    return has_build_id(identity) ? g_thread_join(g_thread_new("debuginfod", download, (void *)identity))
                                  : NULL;
}

/* `name` may be NULL. */
static Elf *find(const char *name, const char *beside, const struct identity *identity,
                 const struct debug_search *search)
{
    Elf *elf = by_build_id(identity, search);

    if (!elf && name)
        elf = by_name(name, beside, identity, search);
    return elf || !search->debuginfod ? elf : from_server(identity);
}

/* The section holds a name, a zero and a build id. */
static Elf *find_supplement(Elf *elf, const char *path, const struct debug_search *search)
{
    struct cursor link = sections_content(elf, ".gnu_debugaltlink");
    const char *name = cursor_string(&link);
    struct identity identity = {link.next, (ssize_t)cursor_left(&link), 0};

    if (!name || !identity.size)
        return NULL;
    return find(name, path, &identity, search);
}

void debug_file_find(struct elf_files *files, const char *path, const struct debug_search *search)
{
    if (!sections_content(files->main, ".debug_info").next) {
        struct identity identity = {0};
        const char *name = dwelf_elf_gnu_debuglink(files->main, &identity.crc);

        identity.size = dwelf_elf_gnu_build_id(files->main, (const void **)&identity.build_id);
        files->debug = find(name, path, &identity, search);
    }
    files->supplement = find_supplement(files->debug ? files->debug : files->main, path, search);
}
