#include <sys/mman.h>
#include <unistd.h>

#include "support/run.h"
#include "target/view.h"

enum {
    PAGES = 3000, /* more than a view holds */
    SIZE = PAGES * ARCH_PAGE_SIZE,
};

static uint8_t *random_memory(GRand *random)
{
    uint32_t *words = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (size_t i = 0; i < SIZE / sizeof *words; i++)
        words[i] = g_rand_int(random);
    return (uint8_t *)words;
}

Test(view, shows_memory_as_it_was_at_the_last_fetch_or_since)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Process) process = process_open(getpid(), NULL);
    g_autoptr(View) view = view_new(process);
    struct view_plan plan = {0};
    uint8_t *memory = random_memory(random);

    for (int walk = 0; walk < 200; walk++) {
        int reach = walk % 50 ? 40 * ARCH_PAGE_SIZE : SIZE - 8;

        for (int i = 0; i < 40 * ARCH_PAGE_SIZE; i += 5)
            memory[i]++;
        view_want_plan(view, &plan);
        view_fetch(view);
        for (int i = 0; i < (walk % 50 ? 60 : 9000); i++) {
            uint8_t *at = memory + g_rand_int_range(random, 0, reach);
            uint64_t word = view_word(view, (uint64_t)at);

            cr_assert(!memcmp(&word, at, sizeof word));
        }
        cr_assert_not(view->failed);
        view_learn(view, &plan);
    }
    view_plan_clear(&plan);
}

Test(view, a_repeated_walk_takes_one_call_and_survives_an_unmapped_page)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(Process) process = process_open(getpid(), NULL);
    g_autoptr(View) view = view_new(process);
    struct view_plan plan = {0};
    uint8_t *memory = random_memory(random), *second = memory + 2 * ARCH_PAGE_SIZE;

    view_word(view, (uint64_t)memory + 100);
    view_word(view, (uint64_t)second + 200);
    cr_expect_eq(view->misses, 2);
    view_learn(view, &plan);
    munmap(memory, ARCH_PAGE_SIZE);
    view_want_plan(view, &plan);
    view_fetch(view);
    cr_expect_eq(view_uint(view, (uint64_t)second + 200, 1), second[200]);
    cr_expect(!view->misses && !view->failed);
    cr_expect_eq(view_word(view, (uint64_t)memory + 100), 0);
    cr_expect(view->failed);
    cr_expect_eq(view_word(view, UINT64_MAX - 3), 0);
    view_plan_clear(&plan);
}
