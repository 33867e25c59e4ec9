#include "target/core.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/procfs.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/order.h"
#include "base/text.h"
#include "target/notes.h"

enum {
    MAX_SEGMENTS = 1 << 20,
    MAX_NOTES = 1 << 30, /* bytes; a thread takes some 12 kB */
};

static void core_file_free(void *data)
{
    struct core_file *file = data;

    close_fd(&file->fd);
    g_free(file->path);
    g_free(file);
}

void core_free(struct core *core)
{
    close_fd(&core->fd);
    g_array_unref(core->threads);
    g_array_unref(core->segments);
    g_array_unref(core->mappings);
    g_array_unref(core->auxiliary);
    g_hash_table_unref(core->files);
    g_hash_table_unref(core->thread_numbers);
    g_ptr_array_unref(core->warnings);
    g_free(core->sysroot);
    g_free(core);
}

static bool read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static void add_thread(struct core *core, struct cursor content)
{
    struct elf_prstatus status;
    struct core_thread thread;

    if (cursor_left(&content) < sizeof status)
        return;
    memcpy(&status, content.next, sizeof status);
    memcpy(&thread.registers, &status.pr_reg, sizeof thread.registers);
    thread.tid = status.pr_pid;
    if (thread.tid <= 0 || core_thread(core, thread.tid))
        return;
    /* A debugger stops what it copies. */
    if (!core->threads->len && status.pr_cursig != SIGSTOP)
        core->signal = MAX(status.pr_cursig, 0);
    g_array_append_val(core->threads, thread);
    g_hash_table_insert(core->thread_numbers, GINT_TO_POINTER(thread.tid),
                        GUINT_TO_POINTER(core->threads->len));
}

static struct core_file *file_named(struct core *core, const char *name)
{
    g_autofree char *path =
        g_strndup(name, strlen(name) - (g_str_has_suffix(name, MAPS_DELETED) ? strlen(MAPS_DELETED) : 0));
    struct core_file *file = g_hash_table_lookup(core->files, path);

    if (!file) {
        file = g_new(struct core_file, 1);
        *file = (struct core_file){g_steal_pointer(&path), g_hash_table_size(core->files) + 1, .fd = -1};
        g_hash_table_insert(core->files, file->path, file);
    }
    return file;
}

/* A count and a page size; a start, an end and a page for each; then their names. */
static void add_mappings(struct core *core, struct cursor content)
{
    uint64_t count = cursor_uint(&content, 8), page_size = cursor_uint(&content, 8);
    struct cursor names = content;

    if (count > MAX_SEGMENTS || core->mappings->len || !cursor_take(&names, count * 24))
        return;
    for (const char *name; count-- > 0 && (name = cursor_string(&names));) {
        struct core_mapping mapping = {.start = cursor_uint(&content, 8), .file = file_named(core, name)};

        mapping.end = cursor_uint(&content, 8);
        mapping.offset = cursor_uint(&content, 8) * page_size;
        if (mapping.start < mapping.end)
            g_array_append_val(core->mappings, mapping);
    }
}

static void add_note(struct core *core, struct note note)
{
    size_t size = cursor_left(&note.content);
    struct elf_prpsinfo summary;
    siginfo_t signal;

    if (note.type == NT_PRSTATUS) {
        add_thread(core, note.content);
    } else if (note.type == NT_FILE) {
        add_mappings(core, note.content);
    } else if (note.type == NT_AUXV && !core->auxiliary->len) {
        g_array_append_vals(core->auxiliary, note.content.next,
                            MIN(size, ARCH_PAGE_SIZE) / sizeof(Elf64_auxv_t));
    } else if (note.type == NT_PRPSINFO && size >= sizeof summary) {
        memcpy(&summary, note.content.next, sizeof summary);
        memcpy(core->name, summary.pr_fname, sizeof summary.pr_fname);
        core->pid = summary.pr_pid;
        core->uid = core->uid ?: summary.pr_uid;
    } else if (note.type == NT_SIGINFO && size >= sizeof signal && core->threads->len == 1) {
        memcpy(&signal, note.content.next, sizeof signal);
        core->has_fault_address = (core->signal == SIGSEGV || core->signal == SIGBUS) && signal.si_code > 0 &&
                                  signal.si_code != SI_KERNEL;
        core->fault_address = (uint64_t)signal.si_addr;
    }
}

static void read_notes(struct core *core, const Elf64_Phdr *header, uint64_t *allowance)
{
    size_t size = header->p_offset < core->size
                      ? MIN(MIN(header->p_filesz, core->size - header->p_offset), *allowance)
                      : 0;
    g_autofree void *bytes = g_malloc(size);
    struct cursor notes = cursor_over(bytes, read_at(core->fd, bytes, size, header->p_offset) ? size : 0);

    *allowance -= size;
    for (struct note note; note_take(&notes, "CORE", &note);)
        add_note(core, note);
}

static bool read_header(struct core *core, const char *path, Elf64_Ehdr *header, GError **error)
{
    struct stat status;

    if (core->fd < 0 || fstat(core->fd, &status) != 0)
        return fail(error, "cannot open %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file. Save the core to one first", path);
    core->size = core->full_size = status.st_size;
    core->written = status.st_mtime;
    core->uid = status.st_uid;
    if (!read_at(core->fd, header, sizeof *header, 0) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_type != ET_CORE)
        return fail(error,
                    "%s is not a core file. Unpack a compressed one first, with zstd -d, 'coredumpctl dump' "
                    "or apport-unpack",
                    path);
    return (header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == ARCH_ELF_MACHINE) ||
           fail(error, "%s is not the core of an x86-64 process, and pyframetop reads no other", path);
}

static void read_segments(struct core *core, const Elf64_Ehdr *header)
{
    uint64_t count = header->e_phnum, allowance = MIN(core->size, MAX_NOTES);
    Elf64_Shdr extension;
    Elf64_Phdr segment;

    if (count == PN_XNUM && read_at(core->fd, &extension, sizeof extension, header->e_shoff))
        count = MIN(extension.sh_info, MAX_SEGMENTS);
    for (uint64_t i = 0;
         i < count && read_at(core->fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
         i++) {
        if (segment.p_filesz)
            core->full_size = MAX(core->full_size, segment.p_offset + segment.p_filesz);
        if (segment.p_type == PT_NOTE)
            read_notes(core, &segment, &allowance);
        else if (segment.p_type == PT_LOAD && segment.p_vaddr + segment.p_memsz > segment.p_vaddr)
            g_array_append_val(
                core->segments,
                ((struct core_segment){segment.p_vaddr, segment.p_vaddr + segment.p_memsz, segment.p_offset,
                                       MIN(segment.p_filesz, segment.p_memsz), segment.p_flags}));
    }
}

/* Segments and mappings both begin with their start and their end. */
static int compare_to_range(const void *address, const void *range)
{
    const uint64_t *bounds = range;

    return *(const uint64_t *)address < bounds[0] ? -1 : *(const uint64_t *)address >= bounds[1];
}

static const void *range_at(GArray *ranges, uint64_t address)
{
    return ranges->len ? bsearch(&address, ranges->data, ranges->len, g_array_get_element_size(ranges),
                                 compare_to_range)
                       : NULL;
}

static bool check_complete(struct core *core, const char *path, GError **error)
{
    if (!core->threads->len || !core->mappings->len || core->pid <= 0)
        return fail(error,
                    "%s is cut short or damaged: it lacks the notes that list its threads and files. gcore "
                    "writes those last. Copy or make the core again",
                    path);
    if (core->size < core->full_size)
        g_ptr_array_add(core->warnings, g_strdup_printf("The core is truncated: it has %" G_GUINT64_FORMAT
                                                        " of %" G_GUINT64_FORMAT
                                                        " bytes. Check 'ulimit -c' and the free disk space",
                                                        core->size, core->full_size));
    return true;
}

struct core *core_open(const struct core_source *source, GError **error)
{
    g_autoptr(Core) core = g_new0(struct core, 1);
    g_autofree char *path = text_printable(source->path);
    Elf64_Ehdr header = {0};

    core->sysroot = g_strdup(source->sysroot);
    core->threads = g_array_new(FALSE, FALSE, sizeof(struct core_thread));
    core->segments = g_array_new(FALSE, FALSE, sizeof(struct core_segment));
    core->mappings = g_array_new(FALSE, FALSE, sizeof(struct core_mapping));
    core->auxiliary = g_array_new(FALSE, FALSE, sizeof(Elf64_auxv_t));
    core->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, core_file_free);
    core->thread_numbers = g_hash_table_new(NULL, NULL);
    core->warnings = g_ptr_array_new_with_free_func(g_free);
    core->fd = open(source->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (!read_header(core, path, &header, error))
        return NULL;
    read_segments(core, &header);
    g_array_sort(core->segments, order_words);
    g_array_sort(core->mappings, order_words);
    return check_complete(core, path, error) && core_open_files(core, source, error) ? g_steal_pointer(&core)
                                                                                     : NULL;
}

const struct core_segment *core_segment_at(const struct core *core, uint64_t address)
{
    return range_at(core->segments, address);
}

const struct core_mapping *core_mapping_at(const struct core *core, uint64_t address)
{
    return range_at(core->mappings, address);
}

/* How much it read. */
static ssize_t read_part(const struct core *core, uint64_t address, void *buffer, size_t size)
{
    const struct core_segment *segment = core_segment_at(core, address);
    const struct core_mapping *mapping = core_mapping_at(core, address);

    if (segment && address - segment->start < segment->size)
        return pread(core->fd, buffer, MIN(size, segment->size - (address - segment->start)),
                     (off_t)(segment->offset + (address - segment->start)));
    if (!mapping)
        return 0;
    return pread(mapping->file->fd, buffer, MIN(size, mapping->end - address),
                 (off_t)(mapping->offset + (address - mapping->start)));
}

bool core_read(const struct core *core, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t part = read_part(core, address + done, (uint8_t *)buffer + done, size - done);

        if (part <= 0) {
            errno = EFAULT;
            return false;
        }
        done += part;
    }
    return true;
}

uint64_t core_auxiliary_value(const struct core *core, uint64_t type)
{
    for (guint i = 0; i < core->auxiliary->len; i++)
        if (g_array_index(core->auxiliary, Elf64_auxv_t, i).a_type == type)
            return g_array_index(core->auxiliary, Elf64_auxv_t, i).a_un.a_val;
    return 0;
}

const struct core_thread *core_thread(const struct core *core, int tid)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(core->thread_numbers, GINT_TO_POINTER(tid)));

    return number ? &g_array_index(core->threads, struct core_thread, number - 1) : NULL;
}
