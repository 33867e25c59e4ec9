#include "native/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "native/debuginfod.h"
#include "native/sections.h"
#include "target/mapped_file.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    MAX_BUILD_ID = 64
};

/* What makes a candidate the right file: its build id or, without one, its checksum. */
struct identity {
    const uint8_t *build_id;
    ssize_t size;
    GElf_Word crc;
};

bool debug_file_load_client(GError **error)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");

    if (!servers || !*servers)
        return fail(error, "--debuginfod has no server to ask. Name one in DEBUGINFOD_URLS (sudo drops that "
                           "variable unless it is given --preserve-env=DEBUGINFOD_URLS)");
    return debuginfod_load(error);
}

Elf *debug_file_map(int fd)
{
    CLEANUP(close_fd) int file = fd;
    Elf *elf = mapped_file_open(file);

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

static Elf *from_server(const struct identity *identity)
{
    return has_build_id(identity)
               ? accept_file(debuginfod_fetch(identity->build_id, (int)identity->size), identity)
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
