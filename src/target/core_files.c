/* The files that a core names: finding them, and making sure that they are the same builds. */
#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/confined.h"
#include "base/order.h"
#include "base/text.h"
#include "target/core.h"
#include "target/notes.h"

enum {
    MAX_WARNINGS = 8
};

/* A core keeps the first page of each ELF file. */
struct first_page {
    bool is_elf;
    char identity[2 * 64 + 1]; /* the build id, or else a digest of the program headers */
    uint64_t code_start, code_end;
};

static void take_build_id(struct cursor notes, struct first_page *page)
{
    for (struct note note; note_take(&notes, "GNU", &note);)
        for (size_t i = 0;
             note.type == NT_GNU_BUILD_ID && cursor_left(&note.content) && 2 * i + 2 < sizeof page->identity;
             i++)
            g_snprintf(page->identity + 2 * i, 3, "%02x", (unsigned)cursor_uint(&note.content, 1));
}

static struct first_page parse_page(const uint8_t bytes[ARCH_PAGE_SIZE])
{
    struct first_page page = {.is_elf = !memcmp(bytes, ELFMAG, SELFMAG)};
    struct cursor headers = cursor_over(bytes, ARCH_PAGE_SIZE);
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    memcpy(&header, bytes, sizeof header);
    cursor_take(&headers, header.e_phoff);

    const uint8_t *first = headers.next;
    for (int i = 0; i < header.e_phnum && cursor_left(&headers) >= sizeof segment; i++) {
        memcpy(&segment, cursor_take(&headers, sizeof segment), sizeof segment);
        if (segment.p_type == PT_NOTE && segment.p_offset < ARCH_PAGE_SIZE)
            take_build_id(cursor_over(bytes + segment.p_offset,
                                      MIN(segment.p_filesz, ARCH_PAGE_SIZE - segment.p_offset)),
                          &page);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            page.code_start = page.code_end ? page.code_start : segment.p_offset;
            page.code_end = segment.p_offset + segment.p_filesz;
        }
    }
    if (!*page.identity) {
        g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA1, first, headers.next - first);

        g_snprintf(page.identity, sizeof page.identity, "none (headers %.12s)", digest);
    }
    return page;
}

/* `executable` takes the file's place if it is not NULL. False if the file is needed and cannot be used. */
static bool open_file(struct core *core, const struct core_mapping *mapping, struct confined *root,
                      const char *executable, GError **error)
{
    struct core_file *file = mapping->file;
    uint8_t bytes[ARCH_PAGE_SIZE] = {0};
    bool is_in_core = core_read(core, mapping->start, bytes, sizeof bytes);
    struct first_page theirs = parse_page(bytes);

    if (is_in_core && !theirs.is_elf)
        return true;
    file->code_start = theirs.code_start;
    file->code_end = theirs.code_end;

    g_autofree char *path = text_printable(executable ?: file->path);
    CLEANUP(close_fd)
    int fd = executable ? open(executable, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                        : confined_open(root, file->path, CONFINED_FOLLOW, error);
    if (fd < 0)
        return executable && fail(error, "cannot open %s: %s", path, g_strerror(errno));
    memset(bytes, 0, sizeof bytes);

    struct first_page ours =
        pread(fd, bytes, sizeof bytes, 0) > 0 ? parse_page(bytes) : (struct first_page){0};
    if (!ours.is_elf)
        return (!is_in_core && !executable) || fail(error, "%s is not an ELF file", path);
    if (is_in_core && !g_str_equal(ours.identity, theirs.identity))
        return fail(error, "%s is not the file that the process ran: its build id is %s, and the core has %s",
                    path, ours.identity, theirs.identity);
    *file = (struct core_file){file->path, file->number, fcntl(fd, F_DUPFD_CLOEXEC, 0), ours.code_start,
                               ours.code_end};
    return true;
}

static gboolean is_libpython(G_GNUC_UNUSED void *path, void *file, G_GNUC_UNUSED void *data)
{
    const char *name = strrchr(((struct core_file *)file)->path, '/');

    return name && g_str_has_prefix(name, "/libpython");
}

/* A root that our user names is theirs to vouch for. */
struct confined *core_files(const struct core *core, GError **error)
{
    return core->sysroot ? confined_to_directory(core->sysroot, error) : confined_to_user(core->uid, error);
}

bool core_open_files(struct core *core, const struct core_source *source, GError **error)
{
    g_autoptr(Confined) root = core_files(core, error);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    const struct core_mapping *entry = core_mapping_at(core, core_auxiliary_value(core, AT_ENTRY));
    bool has_libpython = g_hash_table_find(core->files, is_libpython, NULL);

    for (guint i = 0; root && i < core->mappings->len; i++) {
        const struct core_mapping *mapping = &g_array_index(core->mappings, struct core_mapping, i);
        bool is_program = entry && mapping->file == entry->file;
        g_autoptr(GError) cause = NULL;

        if (mapping->offset || !g_hash_table_add(tried, mapping->file) ||
            open_file(core, mapping, root, is_program ? source->executable : NULL, &cause))
            continue;
        if (is_program ? source->executable || !has_libpython : is_libpython(NULL, mapping->file, NULL))
            return fail(error, "%s. Give %sthe root of the files that the process saw with --sysroot",
                        cause->message, is_program ? "the program that it ran with --exe, or " : "");
        if (mapping->file->code_end && core->warnings->len < MAX_WARNINGS)
            g_ptr_array_add(core->warnings, g_strdup_printf("Native frames may be missing: %s. See --sysroot",
                                                            cause->message));
    }
    return root;
}

/* gcore writes no segment for a mapping that it leaves out. */
struct maps *core_maps(const struct core *core)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    struct maps *maps = g_rc_box_new0(struct maps);
    uint64_t vdso = core_auxiliary_value(core, AT_SYSINFO_EHDR);

    for (guint i = 0; i < core->mappings->len; i++) {
        const struct core_mapping *mapped = &g_array_index(core->mappings, struct core_mapping, i);
        const struct core_segment *segment = core_segment_at(core, mapped->start);
        const struct core_file *file = mapped->file;
        bool has_code = mapped->offset < file->code_end &&
                        mapped->offset + (mapped->end - mapped->start) > file->code_start;
        struct mapping mapping = {mapped->start,
                                  mapped->end,
                                  mapped->offset,
                                  .inode = file->number,
                                  file->path,
                                  .writable = segment && segment->flags & PF_W,
                                  .executable = segment ? segment->flags & PF_X : has_code};

        g_array_append_val(all, mapping);
    }
    for (guint i = 0; i < core->segments->len; i++) {
        const struct core_segment *segment = &g_array_index(core->segments, struct core_segment, i);
        struct mapping mapping = {segment->start, segment->end,
                                  .path = segment->start == vdso ? "[vdso]" : "",
                                  .writable = segment->flags & PF_W, .executable = segment->flags & PF_X};

        if (!core_mapping_at(core, segment->start))
            g_array_append_val(all, mapping);
    }
    g_array_sort(all, order_words);
    maps->count = all->len;
    maps->mappings = (void *)g_array_free(all, FALSE);
    return maps;
}

int core_open_mapped(const struct core *core, const struct mapping *mapping)
{
    const struct core_file *file = g_hash_table_lookup(core->files, mapping->path);

    return file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
}
