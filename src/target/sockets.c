#include "target/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/procfs.h"

enum {
    FIRST_READ = 256,
    LARGEST_READ = 4096,
    /* Columns of the tables in /proc/net. */
    INET_LOCAL = 1,
    INET_PEER = 2,
    INET_INODE = 9,
    UNIX_INODE = 6,
    UNIX_PATH = 7,
    COLUMNS = 10,
};

struct sockets {
    GHashTable *tables;  /* by network namespace and name */
    GHashTable *by_link; /* descriptions */
};

/* The kernel takes milliseconds over a whole table, so it is read only as far as is needed. Listening sockets
 * come first. */
struct table {
    int fd;
    size_t read_size;
    GString *unparsed;
};

static void table_free(struct table *table)
{
    close_fd(&table->fd);
    g_string_free(table->unparsed, TRUE);
    g_free(table);
}

struct sockets *sockets_new(void)
{
    struct sockets sockets = {
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)table_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};

    return g_memdup2(&sockets, sizeof sockets);
}

void sockets_free(struct sockets *sockets)
{
    g_hash_table_unref(sockets->tables);
    g_hash_table_unref(sockets->by_link);
    g_free(sockets);
}

/* "0100007F:1F90": words in the machine's order, and a port. NULL if there is no port. */
static char *endpoint(const char *column)
{
    size_t words = strcspn(column, ":") / 8;
    unsigned long port = column[words * 8] == ':' ? strtoul(column + words * 8 + 1, NULL, 16) : 0;
    uint32_t address[4] = {0};
    char text[INET6_ADDRSTRLEN], digits[9];

    for (size_t i = 0; i < MIN(words, G_N_ELEMENTS(address)); i++) {
        g_strlcpy(digits, column + 8 * i, sizeof digits);
        address[i] = strtoul(digits, NULL, 16);
    }
    inet_ntop(words == 1 ? AF_INET : AF_INET6, address, text, sizeof text);
    return port ? g_strdup_printf(words == 1 ? "%s:%lu" : "[%s]:%lu", text, port) : NULL;
}

static void add_socket(struct sockets *sockets, const char *table, char *row)
{
    bool is_unix = g_str_has_suffix(table, "unix");
    char *columns[COLUMNS] = {0}, *description;

    for (int i = 0; i < COLUMNS && row; i++) {
        row += strspn(row, " ");
        columns[i] = strsep(&row, is_unix && i == UNIX_PATH ? "" : " ");
    }

    const char *inode = columns[is_unix ? UNIX_INODE : INET_INODE];
    if (!inode)
        return;
    if (is_unix) {
        description = g_strjoin(" ", "Unix socket", columns[UNIX_PATH], NULL);
    } else {
        g_autofree char *local = endpoint(columns[INET_LOCAL]), *peer = endpoint(columns[INET_PEER]);

        description =
            g_strjoin(" ", strstr(table, "tcp") ? "TCP" : "UDP", local, peer ? "->" : NULL, peer, NULL);
    }
    g_hash_table_insert(sockets->by_link, g_strdup_printf("socket:[%s]", inode), description);
}

static const char *table_name(const struct process *process, uint32_t fd)
{
    static const char *const names[][2] = {{"TCPv6", "net/tcp6"},
                                           {"TCP", "net/tcp"},
                                           {"UDPv6", "net/udp6"},
                                           {"UDP", "net/udp"},
                                           {"UNIX", "net/unix"}};
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%u", procfs_stand_in(process->directory) ?: process->pid, fd);
    char protocol[32] = "";

    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(protocol, names[i][0]))
            return names[i][1];
    return NULL;
}

static struct table *open_table(struct sockets *sockets, const struct process *process, const char *name)
{
    g_autofree char *namespace = procfs_read_link(process->directory, "ns/net");
    g_autofree char *key = g_strconcat(name, namespace, NULL),
                    *path = procfs_shared(process->directory, name);
    struct table *table = g_hash_table_lookup(sockets->tables, key);

    if (table)
        return table;
    table = g_new(struct table, 1);
    *table = (struct table){openat(process->directory, path, O_RDONLY | O_CLOEXEC), FIRST_READ,
                            g_string_new(NULL)};
    g_hash_table_insert(sockets->tables, g_steal_pointer(&key), table);
    return table;
}

static bool read_rows(struct sockets *sockets, struct table *table, const char *name)
{
    char block[LARGEST_READ];
    ssize_t size = read(table->fd, block, table->read_size);

    if (size <= 0)
        return false;
    table->read_size = MIN(table->read_size + FIRST_READ, sizeof block);

    char *rest = g_string_append_len(table->unparsed, block, size)->str;
    while (strchr(rest, '\n'))
        add_socket(sockets, name, strsep(&rest, "\n"));
    g_string_erase(table->unparsed, 0, rest - table->unparsed->str);
    return true;
}

const char *sockets_describe(struct sockets *sockets, const struct process *process, uint32_t fd,
                             const char *link)
{
    const char *name = g_str_has_prefix(link, "socket:") ? table_name(process, fd) : NULL;
    struct table *table = name ? open_table(sockets, process, name) : NULL;

    while (table && !g_hash_table_contains(sockets->by_link, link) && read_rows(sockets, table, name))
        continue;
    return g_hash_table_lookup(sockets->by_link, link);
}
