#include "cpython/version.h"

#include <string.h>

#include "target/memory.h"

enum {
    MAX_BSS_SIZE = 64 << 20,
    BANNER_SIZE = 300,
    ARRAY_ALIGNMENT = 16,
};

/* Py_Version, from 3.11: a byte each of major, minor and micro, then the level and its serial. */
static bool read_number(struct runtime *runtime, uint64_t address)
{
    static const char *const levels[16] = {[0xa] = "a", [0xb] = "b", [0xc] = "rc"};
    unsigned number = memory_read_word(runtime->process, address);
    const char *level = levels[number >> 4 & 0xf];
    int length = g_snprintf(runtime->version, sizeof runtime->version, "%u.%u.%u", number >> 24,
                            number >> 16 & 0xff, number >> 8 & 0xff);

    if (level)
        g_snprintf(runtime->version + length, sizeof runtime->version - length, "%s%u", level, number & 0xf);
    return number != 0;
}

/* The length of the version that starts a text such as "3.8.18 (default, ...) [GCC ...]", "2.7.15rc1 | ..."
 * or "3.14.0 free-threading build (...". The program that embeds it has texts of its own here. */
static size_t banner_version_length(const char *text)
{
    if ((text[0] != '2' && text[0] != '3') || text[1] != '.' || !g_ascii_isdigit(text[2]))
        return 0;

    size_t length = strspn(text, "0123456789.abrc+"), whole = strnlen(text, BANNER_SIZE);
    return length < whole && text[length] == ' ' && memchr(text, '(', whole) && memchr(text, '[', whole)
               ? length
               : 0;
}

/* Py_GetVersion() leaves sys.version in a static array. */
static bool read_banner(struct runtime *runtime)
{
    struct binary_data data = binary_data(runtime->binary);
    uint64_t address = data.zeroed, size = MIN(data.end - data.zeroed, MAX_BSS_SIZE);
    g_autofree char *bss = g_malloc0(size + 1);
    if (!memory_read(runtime->process, address, bss, size))
        return false;
    for (uint64_t at = -address % ARRAY_ALIGNMENT; at < size; at += ARRAY_ALIGNMENT) {
        size_t length = banner_version_length(bss + at);

        if (length && length < sizeof runtime->version) {
            g_strlcpy(runtime->version, bss + at, length + 1);
            return true;
        }
    }
    return false;
}

bool version_read(struct runtime *runtime)
{
    uint64_t number = binary_exported_symbol(runtime->binary, "Py_Version");
    char *rest;

    if (!(number ? read_number(runtime, number) : read_banner(runtime)))
        return false;
    runtime->release.major = (int)strtol(runtime->version, &rest, 10);
    runtime->release.minor = (int)strtol(rest + 1, NULL, 10);
    return true;
}

bool version_is_unstable(const struct runtime *runtime)
{
    return strpbrk(runtime->version, "ab") != NULL;
}
