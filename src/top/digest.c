#include "top/digest.h"

#include <string.h>

/* In a large profile most of the time goes in waiting for memory. */
enum {
    AHEAD = 16
};

enum {
    UNJUDGED,
    PASSES,
    FAILS,
};

/* A path that has samples, before it has its place in the tree. A draft comes after its parent. */
struct draft_node {
    frame_id frame;
    uint32_t parent;
    uint32_t size;  /* of its subtree; later the place of its next child */
    uint32_t place; /* among the nodes */
};

struct stack_sum {
    struct amount amount;
    uint64_t gil_wait;
    uint32_t thread;
    uint32_t draft; /* 0 if it does not count */
};

/* Stacks are visited in the order of their ids, and so their paths nearly in order too. Only the paths that
 * count are visited at all. */
struct work {
    struct digest *digest;
    struct stack_sum *sums; /* by stack */
    uint8_t *verdicts;      /* of the filter, by path */
    uint32_t *draft_of;     /* by path; 0 for none */
    uint32_t *row_of;       /* by frame, plus 1 */
    struct draft_node *drafts;
    uint32_t draft_count;
};

static bool scope_has_thread(const struct scope *scope, const struct known_thread *thread)
{
    return !scope->is_narrowed ||
           (thread->pid == scope->pid && (scope->tid < 0 || thread->tid == scope->tid));
}

bool digest_is_idle(const struct digest *digest, const struct entry *entry)
{
    return !entry->state &&
           (entry->is_idle || g_array_index(digest->threads, struct thread_sum, entry->thread).is_parked);
}

static void find_parked_threads(struct digest *digest)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);

    for (uint32_t thread = 0; thread < digest->ledger->presences->len; thread++) {
        const struct presence *presence = ledger_presence(digest->ledger, thread);

        if (presence->round && presence->round == digest->ledger->round && !presence->has_stirred) {
            const struct entry *entry = catalog_entry(digest->catalog, presence->entry);

            g_array_index(digest->threads, struct thread_sum, thread).is_parked =
                !entry->state && !g_hash_table_add(shapes, GUINT_TO_POINTER(entry->shape));
        }
    }
}

static struct amount amount_of(const struct entry *entry, uint64_t samples)
{
    return entry->state & STATE_RUNNING ? (struct amount){.cpu = samples} : (struct amount){.wait = samples};
}

static bool passes_filter(struct work *work, uint32_t leaf)
{
    const struct catalog *catalog = work->digest->catalog;
    uint32_t known = leaf;

    while (known && !work->verdicts[known] && !work->digest->matches[catalog_path(catalog, known)->frame])
        known = catalog_path(catalog, known)->parent;

    uint8_t verdict = !known ? FAILS : work->verdicts[known] ?: PASSES;
    for (uint32_t path = leaf; path != known; path = catalog_path(catalog, path)->parent)
        work->verdicts[path] = verdict;
    return verdict == PASSES;
}

static bool is_selected(const struct digest *digest, const struct entry *entry)
{
    return scope_has_thread(&digest->scope, catalog_thread(digest->catalog, entry->thread)) &&
           (!digest->scope.gil || entry->state & STATE_HOLDS_GIL);
}

/* A thread that was chosen by itself has no others to drown. */
static bool is_left_out_as_idle(const struct digest *digest, const struct entry *entry)
{
    return !digest->scope.idle && !(digest->scope.is_narrowed && digest->scope.tid >= 0) &&
           digest_is_idle(digest, entry);
}

static void take(struct work *work, struct count count)
{
    struct digest *digest = work->digest;
    const struct entry *entry = catalog_entry(digest->catalog, count.entry);
    struct thread_sum *sum = &g_array_index(digest->threads, struct thread_sum, entry->thread);
    uint64_t held = entry->state & STATE_HOLDS_GIL ? count.samples : 0;
    uint64_t queued = entry->state & STATE_WAITS_FOR_GIL ? count.samples : 0;

    amount_add(&sum->amount, amount_of(entry, count.samples));
    sum->gil_held += held;
    sum->gil_wait += queued;
    if (!count.samples || !is_selected(digest, entry))
        return;
    if (is_left_out_as_idle(digest, entry)) {
        digest->left_out_as_idle += count.samples;
        return;
    }
    digest->gil_held += held;
    digest->gil_wait += queued;
    digest->kinds[entry->state & STATE_RUNNING ? entry->kind : TIME_WAITING] += count.samples;
    amount_add(&work->sums[entry->stack].amount, amount_of(entry, count.samples));
    work->sums[entry->stack].gil_wait += queued;
    work->sums[entry->stack].thread = entry->thread;
}

static void take_all(struct work *work)
{
    struct digest *digest = work->digest;
    const struct ledger *ledger = digest->ledger;

    if (!digest->scope.slices) {
        digest->span = ledger->whole;
        for (uint32_t entry = 0; entry < ledger->totals->len; entry++) {
            uint32_t later = MIN(entry + AHEAD, ledger->totals->len - 1);

            __builtin_prefetch(&work->sums[catalog_entry(ledger->catalog, later)->stack]);
            take(work, (struct count){entry, g_array_index(ledger->totals, uint64_t, entry)});
        }
    }
    for (int slice = SLICES - digest->scope.slices; slice < SLICES; slice++) {
        span_add(&digest->span, &ledger->slices[slice].span);
        for (guint i = 0; i < ledger->slices[slice].counts->len; i++)
            take(work, g_array_index(ledger->slices[slice].counts, struct count, i));
    }
    digest->full = digest->span.ticks;
    for (guint i = 0; !digest->span.ticks && i < digest->threads->len; i++) {
        struct amount amount = g_array_index(digest->threads, struct thread_sum, i).amount;

        digest->full += amount.cpu + amount.wait;
    }
    digest->full = MAX(digest->full, 1);
}

static uint32_t draft_path(struct work *work, uint32_t leaf)
{
    const struct catalog *catalog = work->digest->catalog;
    uint32_t first = work->draft_count, known = leaf;

    for (; known && !work->draft_of[known]; known = catalog_path(catalog, known)->parent)
        work->draft_count++;
    for (uint32_t path = leaf, at = work->draft_count; path != known;
         path = catalog_path(catalog, path)->parent) {
        work->draft_of[path] = --at;
        work->drafts[at] = (struct draft_node){catalog_path(catalog, path)->frame,
                                               at > first ? at - 1 : work->draft_of[known], .size = 1};
    }
    return work->draft_of[leaf];
}

static void draft_stacks(struct work *work)
{
    const struct catalog *catalog = work->digest->catalog;

    work->drafts[work->draft_count++] = (struct draft_node){.size = 1};
    for (uint32_t stack = 0; stack < catalog->stacks->len; stack++) {
        struct stack_sum *sum = &work->sums[stack];
        uint32_t path = catalog_stack(catalog, stack)->paths[work->digest->scope.by_line];

        if ((sum->amount.cpu || sum->amount.wait) && (!work->verdicts || passes_filter(work, path)))
            sum->draft = draft_path(work, path);
    }
}

static void place_nodes(struct work *work)
{
    uint32_t count = work->draft_count;
    struct draft_node *drafts = work->drafts;
    struct node *nodes = (struct node *)g_array_set_size(work->digest->nodes, count)->data;

    for (uint32_t i = count; --i > 0;) {
        __builtin_prefetch(&drafts[drafts[i > 4 * AHEAD ? i - 4 * AHEAD : 0].parent]);
        drafts[drafts[i].parent].size += drafts[i].size;
    }
    nodes[0] = (struct node){.end = count};
    drafts[0].size = 1;
    for (struct draft_node *draft = drafts + 1; draft < drafts + count; draft++) {
        struct draft_node *parent = &drafts[draft->parent];

        /* A parent that has its place knows that of its next child. */
        if (drafts + count - draft > 4 * AHEAD) {
            __builtin_prefetch(&drafts[draft[4 * AHEAD].parent]);
            __builtin_prefetch(&nodes[MIN(drafts[draft[2 * AHEAD].parent].size, count)]);
        }
        draft->place = parent->size;
        parent->size += draft->size;
        nodes[draft->place] =
            (struct node){.frame = draft->frame, .parent = parent->place, .end = parent->size};
        draft->size = draft->place + 1;
    }
}

static struct digest_row *row_for(struct work *work, frame_id frame)
{
    GArray *rows = work->digest->rows;

    if (!work->row_of[frame])
        work->row_of[frame] = g_array_append_vals(rows, &(struct digest_row){.frame = frame}, 1)->len;
    return &g_array_index(rows, struct digest_row, work->row_of[frame] - 1);
}

static void add_up(struct work *work)
{
    struct digest *digest = work->digest;
    struct node *nodes = digest_node(digest, 0);
    const struct stack_sum *end = work->sums + digest->catalog->stacks->len;

    for (const struct stack_sum *sum = work->sums; sum < end; sum++) {
        if (end - sum > AHEAD)
            __builtin_prefetch(&nodes[work->drafts[sum[AHEAD].draft].place]);
        if (!sum->draft)
            continue;

        const struct draft_node *draft = &work->drafts[sum->draft];
        struct figures *figures = &row_for(work, draft->frame)->figures;

        nodes[draft->place].thread = sum->thread;
        amount_add(&nodes[draft->place].total, sum->amount);
        amount_add(&figures->own, sum->amount);
        figures->gil_wait += sum->gil_wait;
    }
    for (uint32_t i = digest->nodes->len; --i > 0;) {
        amount_add(&nodes[nodes[i].parent].total, nodes[i].total);
        nodes[nodes[i].parent].thread = nodes[i].thread;
    }
    for (uint32_t i = 1; i < digest->nodes->len; i++) {
        struct digest_row *row = row_for(work, nodes[i].frame);

        if (i >= row->counted_to) {
            amount_add(&row->figures.total, nodes[i].total);
            row->counted_to = nodes[i].end;
        }
    }
}

/* Each table has the index of a trend, plus 1. They are small, so that the slices stream past them. */
struct trend *digest_trends(const struct digest *digest, const frame_id *frames, uint16_t count)
{
    const struct catalog *catalog = digest->catalog;
    struct trend *trends = g_new0(struct trend, count + 1);
    g_autofree uint16_t *of_frame = g_new0(uint16_t, catalog->frames->len + 1);
    g_autofree uint16_t *of_stack = g_new(uint16_t, catalog->stacks->len + 1);
    g_autofree uint16_t *of_entry = g_new(uint16_t, catalog->entries->len + 1);

    for (uint16_t i = 0; i < count; i++)
        of_frame[frames[i]] = i + 1;
    for (uint32_t stack = 0; stack < catalog->stacks->len; stack++)
        of_stack[stack] = of_frame[catalog_stack(catalog, stack)->leaves[digest->scope.by_line]];
    for (uint32_t entry = 0; entry < catalog->entries->len; entry++)
        of_entry[entry] = of_stack[catalog_entry(catalog, entry)->stack];
    for (int slice = 0; slice < SLICES; slice++) {
        const GArray *counts = digest->ledger->slices[slice].counts;

        for (guint i = 0; i < counts->len; i++) {
            const struct count *one = &g_array_index(counts, struct count, i);
            const struct entry *entry = catalog_entry(catalog, one->entry);

            if (of_entry[one->entry] && is_selected(digest, entry) && !is_left_out_as_idle(digest, entry))
                amount_add(&trends[of_entry[one->entry] - 1].own[slice], amount_of(entry, one->samples));
        }
    }
    return trends;
}

static bool *find_matches(const struct catalog *catalog, const char *filter)
{
    bool *matches = g_new(bool, catalog->frames->len + 1);

    for (frame_id id = 0; id < catalog->frames->len; id++)
        matches[id] = strcasestr(catalog_frame(catalog, id)->label, filter);
    return matches;
}

struct digest *digest_new(const struct ledger *ledger, const struct scope *scope)
{
    const struct catalog *catalog = ledger->catalog;
    struct digest *digest = g_new(struct digest, 1);
    g_autofree struct stack_sum *sums = g_new0(struct stack_sum, catalog->stacks->len + 1);
    g_autofree struct draft_node *drafts = g_new(struct draft_node, catalog->paths->len);
    g_autofree uint8_t *verdicts = scope->filter ? g_new0(uint8_t, catalog->paths->len) : NULL;
    g_autofree uint32_t *draft_of = g_new0(uint32_t, catalog->paths->len);
    g_autofree uint32_t *row_of = g_new0(uint32_t, catalog->frames->len + 1);
    struct work work = {digest, sums, verdicts, draft_of, row_of, drafts, 0};

    *digest = (struct digest){
        .ledger = ledger,
        .catalog = catalog,
        .scope = *scope,
        .nodes = g_array_new(FALSE, FALSE, sizeof(struct node)),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct digest_row)),
        .threads =
            g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct thread_sum)), ledger->presences->len),
        .matches = scope->filter ? find_matches(catalog, scope->filter) : NULL,
    };
    find_parked_threads(digest);
    take_all(&work);
    draft_stacks(&work);
    place_nodes(&work);
    add_up(&work);
    return digest;
}

void digest_free(struct digest *digest)
{
    g_array_unref(digest->nodes);
    g_array_unref(digest->rows);
    g_array_unref(digest->threads);
    g_free(digest->matches);
    g_free(digest);
}

struct amount digest_own(const struct digest *digest, uint32_t node)
{
    struct amount own = digest_node(digest, node)->total;

    for (uint32_t child = node + 1; child < digest_node(digest, node)->end;
         child = digest_node(digest, child)->end) {
        own.cpu -= digest_node(digest, child)->total.cpu;
        own.wait -= digest_node(digest, child)->total.wait;
    }
    return own;
}
