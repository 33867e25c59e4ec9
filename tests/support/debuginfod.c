#include "support/debuginfod.h"

#include <arpa/inet.h>
#include <unistd.h>

/* Returns a socket on a free port of the loopback address, and names it as the only server. */
static int listen_as_debuginfod(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    cr_assert(bind(listener, (void *)&address, size) == 0 && listen(listener, 16) == 0 &&
              getsockname(listener, (void *)&address, &size) == 0);
    g_setenv("DEBUGINFOD_URLS", format("http://127.0.0.1:%d", ntohs(address.sin_port)), TRUE);
    g_setenv("DEBUGINFOD_CACHE_PATH", scratch("cache"), TRUE);
    g_setenv("no_proxy", "127.0.0.1", TRUE);
    return listener;
}

static struct {
    int listener, requests, delay_us;
    const char *request_line;
    char *content;
    size_t size;
} server;

static void *serve(G_GNUC_UNUSED void *unused)
{
    for (int client; (client = accept(server.listener, NULL, NULL)) >= 0; close(client)) {
        char request[4096] = "";
        bool has_it =
            read(client, request, sizeof request - 1) > 0 && g_str_has_prefix(request, server.request_line);

        g_atomic_int_inc(&server.requests);
        g_usleep(has_it ? server.delay_us : 0);
        dprintf(client, "HTTP/1.1 %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
                has_it ? "200 OK" : "404 Not Found", has_it ? server.size : 0);
        if (has_it)
            send(client, server.content, server.size, MSG_NOSIGNAL);
    }
    return NULL;
}

const struct child *start_debuginfod_and_target(int delay_us)
{
    const char *library = build_library("libshapes.so", SHAPES_SOURCE, "-g", LINGER,
                                        "-Wl,--build-id=0x0123456789abcdef0123456789abcdef01234567");

    cr_assert(g_file_get_contents(library, &server.content, &server.size, NULL));
    must_run(WORDS("strip", library));
    server.request_line = "GET /buildid/0123456789abcdef0123456789abcdef01234567/debuginfo ";
    server.delay_us = delay_us;
    server.listener = listen_as_debuginfod();
    g_thread_unref(g_thread_new("server", serve, NULL));
    return start_calling(library, "spin_hidden");
}

int debuginfod_requests(void)
{
    return g_atomic_int_get(&server.requests);
}
