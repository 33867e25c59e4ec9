#include "top/digest.h"

#include <string.h>

enum {
    UNJUDGED,
    PASSES,
    FAILS,
};

/* A path that has samples, before it has its place in the tree. A draft comes after its parent. */
struct draft_node {
    uint32_t path, parent;
    uint32_t size;  /* of its subtree; later the place of its next child */
    uint32_t place; /* among the nodes */
};

/* The work is in proportion to the paths that count, not to all that the catalog has. */
struct work {
    struct digest *digest;
    const struct scope *scope;
    GArray *counts;     /* struct count: those in scope */
    uint8_t *verdicts;  /* of the filter, by path */
    uint32_t *draft_of; /* by path; 0 for none */
    uint32_t *row_of;   /* by frame, plus 1 */
    GArray *drafts;
};

bool scope_has_thread(const struct scope *scope, const struct known_thread *thread)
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

static uint32_t path_of(const struct work *work, const struct entry *entry)
{
    return work->scope->by_line ? entry->path : catalog_path(work->digest->catalog, entry->path)->by_function;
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

static bool is_selected(const struct work *work, const struct entry *entry)
{
    return scope_has_thread(work->scope, catalog_thread(work->digest->catalog, entry->thread)) &&
           (!work->scope->gil || entry->state & STATE_HOLDS_GIL);
}

/* A thread that was chosen by itself has no others to drown. */
static bool is_left_out_as_idle(const struct work *work, const struct entry *entry)
{
    return !work->scope->idle && !(work->scope->is_narrowed && work->scope->tid >= 0) &&
           digest_is_idle(work->digest, entry);
}

static bool is_counted(struct work *work, const struct entry *entry)
{
    return is_selected(work, entry) && !is_left_out_as_idle(work, entry) &&
           (!work->verdicts || passes_filter(work, path_of(work, entry)));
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
    if (!is_selected(work, entry))
        return;
    digest->gil_held += held;
    digest->gil_wait += queued;
    if (is_left_out_as_idle(work, entry))
        digest->left_out_as_idle += count.samples;
    else
        digest->kinds[entry->state & STATE_RUNNING ? entry->kind : TIME_WAITING] += count.samples;
    if (is_counted(work, entry))
        g_array_append_val(work->counts, count);
}

static void take_all(struct work *work)
{
    struct digest *digest = work->digest;
    const struct ledger *ledger = digest->ledger;

    if (!work->scope->slices) {
        digest->span = ledger->whole;
        for (uint32_t entry = 0; entry < ledger->totals->len; entry++)
            take(work, (struct count){entry, g_array_index(ledger->totals, uint64_t, entry)});
    }
    for (int slice = SLICES - work->scope->slices; slice < SLICES; slice++) {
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

static void draft_path(struct work *work, uint32_t leaf)
{
    const struct catalog *catalog = work->digest->catalog;
    uint32_t first = work->drafts->len, end = first, known = leaf;

    for (; known && !work->draft_of[known]; known = catalog_path(catalog, known)->parent)
        end++;
    if (end == first)
        return;

    struct draft_node *drafts = (struct draft_node *)g_array_set_size(work->drafts, end)->data;
    for (uint32_t path = leaf; path != known; path = catalog_path(catalog, path)->parent) {
        work->draft_of[path] = --end;
        drafts[end] = (struct draft_node){path, end > first ? end - 1 : work->draft_of[known], .size = 1};
    }
}

static void place_nodes(struct work *work)
{
    uint32_t count = work->drafts->len;
    struct draft_node *drafts = (struct draft_node *)work->drafts->data;
    struct node *nodes = (struct node *)g_array_set_size(work->digest->nodes, count)->data;

    for (uint32_t i = count; --i > 0;)
        drafts[drafts[i].parent].size += drafts[i].size;
    nodes[0] = (struct node){.end = count};
    drafts[0].size = 1;
    for (struct draft_node *draft = drafts + 1; draft < drafts + count; draft++) {
        struct draft_node *parent = &drafts[draft->parent];

        draft->place = parent->size;
        parent->size += draft->size;
        nodes[draft->place] = (struct node){.frame = catalog_path(work->digest->catalog, draft->path)->frame,
                                            .parent = parent->place,
                                            .end = parent->size};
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

    for (guint i = 0; i < work->counts->len; i++) {
        const struct count *count = &g_array_index(work->counts, struct count, i);
        const struct entry *entry = catalog_entry(digest->catalog, count->entry);
        uint32_t draft = work->draft_of[path_of(work, entry)];
        struct node *leaf = &nodes[g_array_index(work->drafts, struct draft_node, draft).place];
        struct figures *figures = &row_for(work, leaf->frame)->figures;

        leaf->thread = entry->thread;
        amount_add(&leaf->total, amount_of(entry, count->samples));
        amount_add(&figures->own, amount_of(entry, count->samples));
        figures->gil_wait += entry->state & STATE_WAITS_FOR_GIL ? count->samples : 0;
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

/* A recording's slices hold each entry many times over, so each is looked into once. */
static void add_trends(struct work *work)
{
    struct digest *digest = work->digest;
    g_autofree uint32_t *places =
        g_new0(uint32_t, digest->ledger->totals->len + 1); /* row and state, plus 1 */

    for (guint i = 0; i < work->counts->len; i++) {
        uint32_t id = g_array_index(work->counts, struct count, i).entry;
        const struct entry *entry = catalog_entry(digest->catalog, id);

        places[id] = work->row_of[catalog_path(digest->catalog, path_of(work, entry))->frame] << 1 |
                     (entry->state & STATE_RUNNING);
    }
    for (int slice = 0; slice < SLICES; slice++) {
        const GArray *counts = digest->ledger->slices[slice].counts;

        for (guint i = 0; i < counts->len; i++) {
            const struct count *count = &g_array_index(counts, struct count, i);
            uint32_t place = places[count->entry];

            if (place) {
                struct digest_row *row = &g_array_index(digest->rows, struct digest_row, (place >> 1) - 1);

                (place & STATE_RUNNING ? row->cpu_trend : row->wait_trend)[slice] += count->samples;
            }
        }
    }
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
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(struct count));
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(struct draft_node));
    g_autofree uint8_t *verdicts = scope->filter ? g_new0(uint8_t, catalog->paths->len) : NULL;
    g_autofree uint32_t *draft_of = g_new0(uint32_t, catalog->paths->len);
    g_autofree uint32_t *row_of = g_new0(uint32_t, catalog->frames->len + 1);
    struct work work = {digest, scope, counts, verdicts, draft_of, row_of, drafts};

    *digest = (struct digest){
        .ledger = ledger,
        .catalog = catalog,
        .nodes = g_array_new(FALSE, FALSE, sizeof(struct node)),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct digest_row)),
        .threads =
            g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct thread_sum)), ledger->presences->len),
        .matches = scope->filter ? find_matches(catalog, scope->filter) : NULL,
    };
    find_parked_threads(digest);
    take_all(&work);
    g_array_append_vals(drafts, &(struct draft_node){.size = 1}, 1);
    for (guint i = 0; i < counts->len; i++)
        draft_path(&work,
                   path_of(&work, catalog_entry(catalog, g_array_index(counts, struct count, i).entry)));
    place_nodes(&work);
    add_up(&work);
    add_trends(&work);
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
