/* Registers for GDB a list that loops, of far more and larger objects than can be read. None is ELF. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ENTRIES = 200000,
    SIZE = 64 << 20,
};

static struct entry {
    struct entry *next, *previous;
    const char *image;
    uint64_t size;
} entries[ENTRIES];

struct descriptor {
    uint32_t version, action;
    struct entry *relevant, *first;
    /* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the interface's name */
} __jit_debug_descriptor = {1, 0, entries, entries};

static void *code;

void run_generated_code(void);

__attribute__((constructor)) static void prepare(void)
{
    static const uint8_t forever[] = {0xeb, 0xfe}; /* jmp . */
    const char *zeros = mmap(NULL, SIZE + ENTRIES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (int i = 0; i < ENTRIES; i++)
        entries[i] = (struct entry){.next = &entries[(i + 1) % ENTRIES], .image = zeros + i, .size = SIZE};
    code = mmap(NULL, sizeof forever, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, forever, sizeof forever);
}

void run_generated_code(void)
{
    ((void (*)(void))code)();
}
