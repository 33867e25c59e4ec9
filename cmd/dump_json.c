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

static json_t *frame_as_json(const struct dump *dump, const struct observed_thread *thread,
                             const struct named_frame *named)
{
    const struct frame *frame = profile_frame(dump->profile, named->id);
    json_t *object = json_pack("{ss ss}", "kind", frame_kind_name(frame->kind), "name", frame->name);

    if (frame->kind == FRAME_PYTHON) {
        json_object_set_new(object, "file", json_string(frame->path));
        json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, named->raw->address));
        json_object_set_new(object, "lasti", json_integer(named->raw->lasti));
    } else if (frame->kind != FRAME_MARKER) {
        json_object_set_new(object, "file", *frame->path ? json_string(frame->path) : json_null());
        json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "module", *frame->module ? json_string(frame->module) : json_null());
        json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, named->pc));
        json_object_set_new(object, "inlined", json_boolean(frame->inlined));
    }
    if (named->jit)
        json_object_update_new(object, json_pack("{ss sb sb}", "jit", named->jit, "inlined", frame->inlined,
                                                 "line_is_approximate", true));
    if (named->raw && dump->options.in_detail) {
        g_autofree char *evaluator = dump_evaluator(dump, thread, named);

        json_object_set_new(object, "evaluator", json_string(evaluator));
    }
    return object;
}

static json_t *thread_as_json(const struct dump *dump, const struct observed_thread *thread)
{
    const GArray *named = dump_frames(dump, thread);
    json_t *frames = json_array();

    for (guint i = named->len; i-- > 0;)
        json_array_append_new(frames,
                              frame_as_json(dump, thread, &g_array_index(named, struct named_frame, i)));
    return json_pack("{si ss? ss sb sb sb so}", "tid", thread->tid, "name", thread->name, "state",
                     dump_state_name(thread), "holds_gil", thread->state & STATE_HOLDS_GIL, "waits_for_gil",
                     thread->state & STATE_WAITS_FOR_GIL, "unreadable", thread->unreadable, "frames", frames);
}

void dump_print_json(const struct dump *dump, FILE *out)
{
    const struct observer *observer = dump->observer;
    json_t *threads = json_array();

    for (guint i = 0; i < observer->threads->len; i++)
        if (dump_shows(observer->threads->pdata[i]))
            json_array_append_new(threads, thread_as_json(dump, observer->threads->pdata[i]));

    json_auto_t *root =
        json_pack("{s[{si ss so so}]}", "processes", "pid", observer->process->pid, "python",
                  observer->runtime->version, "eval_hook", hook_as_json(observer->hook), "threads", threads);
    /* ASCII, so that no name can act on a terminal. */
    json_dumpf(root, out, JSON_ENSURE_ASCII);
    fputc('\n', out);
}
