#include <inttypes.h>
#include <jansson.h>

#include "dump_gather.h"

static json_t *hook_as_json(const struct site *hook)
{
    if (!hook)
        return json_null();

    g_autofree char *symbol = g_utf8_make_valid(hook->places->name, -1);
    g_autofree char *module = g_utf8_make_valid(hook->object->name, -1);
    return json_pack("{ss ss}", "symbol", symbol, "module", module);
}

static json_t *address_as_json(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static json_t *locals_as_json(const GArray *locals)
{
    json_t *array = locals ? json_array() : json_null();

    for (guint i = 0; locals && i < locals->len; i++) {
        const struct local *local = &g_array_index(locals, struct local, i);

        json_array_append_new(array,
                              json_pack("{ss sb ss? ss}", "name", local->name, "argument", local->is_argument,
                                        "type", local->type, "value", local->value));
    }
    return array;
}

static json_t *frame_as_json(const struct dump *dump, const struct observed_thread *thread,
                             const struct named_frame *named)
{
    const struct frame *frame = profile_frame(dump->profile, named->id);
    json_t *object = json_pack("{ss ss}", "kind", frame_kind_name(frame->kind), "name", frame->name);

    if (frame->kind == FRAME_PYTHON) {
        json_object_set_new(object, "file", json_string(frame->path));
        json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "address", address_as_json(named->raw->address));
        json_object_set_new(object, "lasti", json_integer(named->raw->lasti));
    } else if (frame->kind != FRAME_MARKER) {
        json_object_set_new(object, "file", *frame->path ? json_string(frame->path) : json_null());
        json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "module", *frame->module ? json_string(frame->module) : json_null());
        json_object_set_new(object, "address", address_as_json(named->pc));
        json_object_set_new(object, "inlined", json_boolean(frame->inlined));
    }
    if (named->jit)
        json_object_update_new(object, json_pack("{ss sb sb}", "jit", named->jit, "inlined", frame->inlined,
                                                 "line_is_approximate", true));
    if (named->raw && dump->locals)
        json_object_set_new(object, "locals", locals_as_json(locals_of(dump->locals, named->raw)));
    if (named->raw && thread && dump->options.in_detail) {
        g_autofree char *evaluator = dump_evaluator(dump, thread, named);

        json_object_set_new(object, "evaluator", json_string(evaluator));
    }
    return object;
}

static json_t *frames_as_json(const struct dump *dump, const struct observed_thread *thread,
                              const GArray *named)
{
    json_t *frames = json_array();

    for (guint i = named->len; i-- > 0;)
        json_array_append_new(frames,
                              frame_as_json(dump, thread, &g_array_index(named, struct named_frame, i)));
    return frames;
}

static json_t *tids_as_json(const GPtrArray *waits)
{
    json_t *tids = json_array();

    for (guint i = 0; waits && i < waits->len; i++)
        json_array_append_new(tids, json_integer(((const struct wait *)waits->pdata[i])->thread->tid));
    return tids;
}

static json_t *lock_as_json(const struct wait *wait)
{
    static const char *const kinds[] = {
        [LOCK_PLAIN] = "lock",    [LOCK_RECURSIVE] = "rlock",
        [LOCK_IMPORT] = "import", [LOCK_CONDITION] = "condition",
        [LOCK_QUEUE] = "queue",   [LOCK_JOIN] = "join",
        [LOCK_GIL] = "gil",       [LOCK_MUTEX] = "mutex",
    };

    if (!wait->lock.kind)
        return json_null();
    return json_pack("{ss so ss? sb so sb so}", "kind", kinds[wait->lock.kind], "address",
                     address_as_json(wait->lock.address), "name", wait->lock_name, "timed", wait->timed,
                     "owner", wait->owner ? json_integer(wait->owner->thread->tid) : json_null(),
                     "owner_is_gone", wait->lock.owner && !wait->owner, "inside_with",
                     tids_as_json(wait->inside));
}

static json_t *thread_as_json(const struct dump *dump, const struct wait *wait)
{
    const struct observed_thread *thread = wait->thread;
    json_t *object =
        json_pack("{si ss? ss sb sb sb so so? so}", "tid", thread->tid, "name", thread->name, "state",
                  dump_state_name(thread), "holds_gil", thread->state & STATE_HOLDS_GIL, "waits_for_gil",
                  thread->state & STATE_WAITS_FOR_GIL, "unreadable", thread->unreadable, "waits_for",
                  lock_as_json(wait), "syscall",
                  wait->call ? json_pack("{ss ss?}", "name", wait->call, "on", wait->subject) : NULL,
                  "frames", frames_as_json(dump, thread, dump_frames(dump, thread)));

    if (dump->locals)
        json_object_set_new(object, "exception",
                            json_pack("s?", g_hash_table_lookup(dump->exceptions, wait)));
    return object;
}

static json_t *parked_as_json(const struct dump *dump, const struct parked *parked, bool is_task)
{
    json_t *object = json_pack("{so ss? sb so}", "address", address_as_json(parked->address), "name",
                               parked->name, "unreadable", parked->unreadable, "frames",
                               frames_as_json(dump, NULL, dump_parked_frames(dump, parked)));

    if (is_task) {
        json_t *awaiters = json_array();

        for (guint i = 0; i < parked->awaiters->len; i++)
            json_array_append_new(awaiters,
                                  address_as_json(g_array_index(parked->awaiters, struct awaiter, i).task));
        json_object_set_new(object, "state", json_string(parked->running ? "running" : "suspended"));
        json_object_set_new(object, "awaited_by", awaiters);
    }
    return object;
}

static json_t *cycles_as_json(const GPtrArray *cycles)
{
    json_t *array = json_array();

    for (guint i = 0; i < cycles->len; i++)
        json_array_append_new(array, tids_as_json(cycles->pdata[i]));
    return array;
}

static json_t *core_as_json(const struct dump *dump)
{
    const struct core *core = dump->process->core;

    if (!core)
        return json_null();

    g_autofree char *name = dump_signal_name(core);
    json_t *signal =
        core->signal
            ? json_pack("{si ss si so?}", "number", core->signal, "name", name, "tid", dump_fatal_tid(dump),
                        "address", core->has_fault_address ? address_as_json(core->fault_address) : NULL)
            : NULL;
    return json_pack("{sb so?}", "truncated", core->size < core->full_size, "signal", signal);
}

/* Takes the value. ASCII, so that no name can act on a terminal. */
static void print_value(FILE *out, const char *before, json_t *value, size_t flags)
{
    char *text = json_dumps(value, JSON_ENSURE_ASCII | flags);

    fputs(before, out);
    fputs(text, out);
    free(text);
    json_decref(value);
}

static void print_parked(const struct dump *dump, FILE *out, const char *key, const struct parked_list *list)
{
    fprintf(out, ", \"%s\": [", key);
    for (guint i = 0; list && i < list->all->len; i++)
        print_value(out, i ? ", " : "", parked_as_json(dump, list->all->pdata[i], list == dump->tasks), 0);
    fputc(']', out);
}

/* Row by row: there may be very many. */
void dump_print_json(const struct dump *dump, FILE *out)
{
    const struct waits *waits = dump->waits;
    json_t *warnings = json_array();
    guint shown = 0;

    for (guint i = 0; i < dump->warnings->len; i++)
        json_array_append_new(warnings, json_string(dump->warnings->pdata[i]));
    print_value(out, "{",
                json_pack("{si ss so so so so so}", "pid", dump->process->pid, "python",
                          dump->observer->runtime->version, "eval_hook", hook_as_json(dump->observer->hook),
                          "core", core_as_json(dump), "warnings", warnings, "deadlocks",
                          cycles_as_json(waits->deadlocks), "probable_deadlocks",
                          cycles_as_json(waits->suspects)),
                JSON_EMBED);
    fputs(", \"threads\": [", out);
    for (guint i = 0; i < waits->count; i++)
        if (dump_shows(&waits->all[i]))
            print_value(out, shown++ ? ", " : "", thread_as_json(dump, &waits->all[i]), 0);
    fputc(']', out);
    print_parked(dump, out, "tasks", dump->tasks);
    print_parked(dump, out, "greenlets", dump->greenlets);
    fputc('}', out);
}
