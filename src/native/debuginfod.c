#include "native/debuginfod.h"

#include <dlfcn.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

static struct {
    void *(*begin)(void);
    int (*find_debuginfo)(void *session, const guint8 *build_id, int size, char **path);
    void (*end)(void *session);
} client;

struct download {
    const guint8 *build_id;
    int size, fd;
};

bool debuginfod_load(GError **error)
{
    void *library = dlopen(CLIENT_LIBRARY, RTLD_NOW);

    if (!library || !(client.begin = dlsym(library, "debuginfod_begin")) ||
        !(client.find_debuginfo = dlsym(library, "debuginfod_find_debuginfo")) ||
        !(client.end = dlsym(library, "debuginfod_end")))
        return fail(error, "--debuginfod needs " CLIENT_LIBRARY ": %s. Install libdebuginfod1", dlerror());
    return true;
}

static void *run_download(void *data)
{
    struct download *download = data;
    void *session = client.begin();

    if (session) {
        download->fd = client.find_debuginfo(session, download->build_id, download->size, NULL);
        client.end(session);
    }
    return NULL;
}

/* In a thread that ends: the TLS libraries keep state for each thread, and tear theirs down at exit. */
int debuginfod_fetch(const guint8 *build_id, int size)
{
    struct download download = {build_id, size, -1};

    g_thread_join(g_thread_new("debuginfod", run_download, &download));
    return MAX(download.fd, -1);
}
