#include "target/view.h"

#include "target/memory.h"

enum {
    MAX_PAGES = 2048,
    HINTS = 1024,
    LATEST_WALK = 0x80,
    CACHE_LINE = 64,
};

struct view_store {
    const struct process *process;
    size_t count, allocated;
    uint16_t hints[HINTS]; /* where a page was last found; may be stale */
    struct view_page none;
    struct view_page pages[MAX_PAGES];
    struct memory_range ranges[MAX_PAGES];
};

struct view *view_new(const struct process *process)
{
    struct view *view = g_new0(struct view, 1);

    view->store = g_new(struct view_store, 1);
    memset(view->store, 0, offsetof(struct view_store, pages)); /* most views never touch the rest */
    view->store->process = process;
    view_clear(view);
    return view;
}

void view_free(struct view *view)
{
    for (size_t i = 0; i < view->store->allocated; i++)
        g_free(view->store->pages[i].bytes);
    g_free(view->store);
    g_free(view);
}

const struct process *view_process(const struct view *view)
{
    return view->store->process;
}

void view_clear(struct view *view)
{
    view->store->count = 0;
    view->recent = &view->store->none;
    view->failed = false;
    view->misses = 0;
}

static uint16_t *hint_for(struct view_store *store, uint64_t page_address)
{
    return &store->hints[page_address / ARCH_PAGE_SIZE % HINTS];
}

static struct view_page *add_page(struct view_store *store, uint64_t address)
{
    if (store->count == MAX_PAGES)
        store->count = 0;
    if (store->count == store->allocated)
        store->pages[store->allocated++].bytes = g_malloc(ARCH_PAGE_SIZE);

    struct view_page *page = &store->pages[store->count];
    *page = (struct view_page){.address = address,
                               .valid_start = ARCH_PAGE_SIZE,
                               .used_start = ARCH_PAGE_SIZE,
                               .bytes = page->bytes};
    *hint_for(store, address) = store->count++;
    return page;
}

static struct view_page *page_at(struct view_store *store, uint64_t address)
{
    uint16_t *hint = hint_for(store, address);

    if (*hint < store->count && store->pages[*hint].address == address)
        return &store->pages[*hint];

    /* Every page that is added sets its hint, so only a collision calls for a search. */
    if (*hint < store->count && hint_for(store, store->pages[*hint].address) == hint)
        for (size_t i = 0; i < store->count; i++)
            if (store->pages[i].address == address) {
                *hint = i;
                return &store->pages[i];
            }
    return add_page(store, address);
}

void view_want(struct view *view, uint64_t address, size_t size)
{
    while (size) {
        size_t start = address % ARCH_PAGE_SIZE, part = MIN(size, ARCH_PAGE_SIZE - start);
        struct view_page *page = page_at(view->store, address - start);

        page->valid_start = MIN(page->valid_start, start);
        page->valid_end = MAX(page->valid_end, start + part);
        address += part;
        size -= part;
    }
}

void view_fetch(struct view *view)
{
    struct view_store *store = view->store;

    for (size_t i = 0; i < store->count; i++) {
        const struct view_page *page = &store->pages[i];

        store->ranges[i] =
            (struct memory_range){page->address + page->valid_start, page->bytes + page->valid_start,
                                  page->valid_end - page->valid_start};
    }
    /* A page that was wanted may be unmapped by now. That is no failure unless somebody looks at it. */
    for (size_t done = 0; done < store->count; done++) {
        done += memory_read_ranges(store->process, store->ranges + done, store->count - done);
        if (done < store->count)
            store->pages[done].valid_end = store->pages[done].history = 0;
    }
}

void view_want_plan(struct view *view, const struct view_plan *plan)
{
    view_clear(view);
    for (guint i = 0; plan->pages && i < plan->pages->len; i++) {
        const struct view_page *planned = &g_array_index(plan->pages, struct view_page, i);
        struct view_page *page = add_page(view->store, planned->address);

        page->valid_start = planned->valid_start;
        page->valid_end = planned->valid_end;
        page->used_start = planned->valid_start;
        page->history = planned->history;
    }
}

void view_learn(struct view *view, struct view_plan *plan)
{
    if (!plan->pages)
        plan->pages = g_array_new(FALSE, FALSE, sizeof(struct view_page));

    guint old_count = plan->pages->len, count = 0;
    g_array_set_size(plan->pages, view->store->count);

    struct view_page *planned = (void *)plan->pages->data;
    for (size_t i = 0; i < view->store->count; i++) {
        struct view_page page = view->store->pages[i];
        bool was_planned = i < old_count && planned[i].address == page.address;

        /* A page stays for as long as it is used about as often as not: its place in a call that is
         * made anyway costs a fraction of a call of its own. */
        page.history = page.history >> 1 | (page.used_end ? LATEST_WALK : 0);
        if (!page.valid_end || (!page.used_end && __builtin_popcount(page.history) < 2))
            continue;
        page.valid_start = page.used_start / CACHE_LINE * CACHE_LINE;
        page.valid_end = MAX(was_planned ? planned[i].valid_end : 0,
                             (page.used_end + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
        planned[count++] = page;
    }
    g_array_set_size(plan->pages, count);
}

void view_plan_clear(struct view_plan *plan)
{
    g_clear_pointer(&plan->pages, g_array_unref);
}

static bool read_in_page(struct view *view, uint64_t address, void *buffer, size_t size)
{
    size_t start = address % ARCH_PAGE_SIZE;
    struct view_page *page = page_at(view->store, address - start);

    view->recent = page;
    if (start < page->valid_start || start + size > page->valid_end) {
        bool readable = memory_read(view->store->process, page->address, page->bytes, ARCH_PAGE_SIZE);

        view->misses++;
        page->valid_start = 0;
        page->valid_end = readable ? ARCH_PAGE_SIZE : 0;
        if (!readable)
            return false;
    }
    page->used_start = MIN(page->used_start, start);
    page->used_end = MAX(page->used_end, start + size);
    memcpy(buffer, page->bytes + start, size);
    return true;
}

bool view_read(struct view *view, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, ARCH_PAGE_SIZE - (address + done) % ARCH_PAGE_SIZE);
        if (!read_in_page(view, address + done, (uint8_t *)buffer + done, part)) {
            view->failed = true;
            return false;
        }
    }
    return true;
}
