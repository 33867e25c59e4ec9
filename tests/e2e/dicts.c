/* Finding a key in a live dict, by its hash from 3.11 on. */
#include "cpython/heap.h"
#include "support/pythons.h"

static void expect_each_module(const char *interpreter, int count)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/many_modules.py", format("%d", count)));
    json_t *addresses = (json_t *)parse_json(read_ready(target)), *address;
    g_autoptr(Process) process = process_open(target->pid, NULL);
    g_autoptr(KnownFiles) known = known_files_new();
    g_autoptr(Runtime) runtime = runtime_find(process, known, NULL);
    struct heap *heap = heap_new(runtime);
    uint64_t main = heap_field(heap, runtime->interpreters, 0);
    const char *name;

    cr_assert_eq(runtime->layout.hash_secret.is_proven,
                 runtime->release.major > 2 && runtime->release.minor >= 11);
    cr_assert_eq(json_object_size(addresses), (size_t)count);
    json_object_foreach(addresses, name, address)
    {
        uint64_t found = heap_module(heap, main, name);

        if (found != (uint64_t)json_integer_value(address))
            cr_assert_fail("%s among %d", name, count);
    }
    heap_free(heap);
}

TEST_EVERY_PYTHON(dicts, every_key_is_found_and_no_other)
{
    expect_each_module(interpreter, 5);
    expect_each_module(interpreter, 150);
}

/* The index has two bytes a slot for the first, and four for the second. */
Test(dicts, also_in_large_ones)
{
    expect_each_module(python("3.13"), 20000);
    expect_each_module(python("3.13"), 40000);
}
