/* A library whose functions have the kinds of frame that make unwinding and naming hard. The tests find a
 * line by the word in its comment. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#ifndef TURNS
#define TURNS(usually) (usually)
#endif

typedef void (*callback)(void);

void spin_inlined(void), spin_hidden(void), spin_in_handler(void), spin_realigned(void), spin_in_vdso(void);
void spin_without_cfi(void), spin_lost(void), spin_generated(void), sleep_under_alloca(void);
void call_back(callback function), recurse(int depth);
void start_worker(void), start_brief_thread(void), spin_far_down(void);
void spin_on_other_stack(void), sit_in_vfork(void);
int wait_in_epoll(void);

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void inner_inline(void)
{
    for (int i = 0; i < TURNS(200000); i++)
        sink += i; /* innermost */
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
    inner_inline(); /* middle */
}

FRAME void spin_inlined(void)
{
    outer_inline(); /* outermost */
}

static FRAME void hidden_neighbour(void)
{
    for (int i = 0; i < TURNS(200000); i++)
        sink ^= i;
}

FRAME void spin_hidden(void)
{
    hidden_neighbour();
    sink++;
}

FRAME void call_back(callback function)
{
    function(); /* calls back */
    sink++;
}

FRAME void recurse(int depth) // NOLINT(misc-no-recursion): that is its purpose
{
    /* It ends just above a page that the stack has not grown into. */
    int at_edge = (unsigned long)__builtin_frame_address(0) % 4096 - 48 <= 48;

    if (depth > 0 || (depth == 0 && !at_edge))
        recurse(depth - (depth > 0));
    /* The way down and up again takes longer than one call. */
    for (int i = 0; depth == 0 && i < 10000; i++)
        spin_inlined();
    sink++;
}

FRAME void spin_far_down(void)
{
    recurse(50000);
}

static void *work_unknown_to_python(void *unused)
{
    pthread_setname_np(pthread_self(), "outsider");
    while (!unused)
        spin_inlined();
    return NULL;
}

FRAME void start_worker(void)
{
    static pthread_t worker;

    if (!worker)
        pthread_create(&worker, NULL, work_unknown_to_python, NULL);
    usleep(100000);
}

static void *do_nothing(void *nothing)
{
    return nothing;
}

FRAME void start_brief_thread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, do_nothing, NULL) == 0)
        pthread_join(thread, NULL);
}

static FRAME void on_signal(int number)
{
    spin_inlined(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only counts
    sink += number;
}

FRAME void spin_in_handler(void)
{
    signal(SIGUSR2, on_signal);
    raise(SIGUSR2);
    sink++;
}

/* As every handler of Python's does, once faulthandler has made such a stack. */
FRAME void spin_on_other_stack(void)
{
    static char other[1 << 16];

    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);
    sink++;
}

/* Until its input is closed. */
FRAME void sit_in_vfork(void)
{
    static char byte;

    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): the parent is to wait
    if (vfork() == 0)
        _exit((int)read(STDIN_FILENO, &byte, 1));
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    sink++;
}

FRAME void spin_realigned(void)
{
    _Alignas(128) char aligned[128];
    char *varying = alloca(64 + sink % 64);

    for (int i = 0; i < TURNS(5000); i++) {
        memset(varying, i, 1 + sink % 64);
        memcpy(aligned, varying, 1 + sink % 64);
        __asm__ volatile("" : : "r"(aligned) : "memory");
    }
}

FRAME void spin_in_vdso(void)
{
    struct timespec now;

    for (int i = 0; i < TURNS(5000); i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void sleep_with_buffer(void)
{
    size_t size = 1000 + sink % 2;
    char *buffer = memset(alloca(size), 0, size);

    sleep(1000);
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

FRAME void sleep_under_alloca(void)
{
    sleep_with_buffer();
    sink++;
}

/* -1 if interrupted */
FRAME int wait_in_epoll(void)
{
    int poller = epoll_create1(0);
    int result = epoll_wait(poller, &(struct epoll_event){0}, 1, 20);

    close(poller);
    return result;
}

/* No CFI. The first is built like OpenBLAS's kernels; the second leaves no way to its caller. */
__asm__(
    ".text\n.globl spin_without_cfi\n.type spin_without_cfi, @function\nspin_without_cfi:\n"
    "sub $96, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); mov %rsp, %rbx; sub $4096, %rsp; and $-4096, %rsp\n"
    "mov $200, %ebp; 1: .rept 5000; imul %rax, %rax; .endr; dec %rbp; jnz 1b\n"
    "mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $96, %rsp; ret\n"
    ".size spin_without_cfi, . - spin_without_cfi\n"
    ".globl spin_lost\n.type spin_lost, @function\nspin_lost:\n"
    "pop %rdx; push $0; mov $500000, %ecx; 1: dec %rcx; jnz 1b; pop %rcx; push %rdx; ret\n"
    ".size spin_lost, . - spin_lost\n");

/* push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret */
FRAME void spin_generated(void)
{
    static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x20\xff\xd7\xc9\xc3";
    static void *page;

    if (!page) {
        page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(page, code, sizeof code);
    }
    ((void (*)(callback))page)(spin_inlined);
    sink++;
}
