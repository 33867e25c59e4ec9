#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "commands.h"
#include "jit_frames.h"
#include "jit_report.h"
#include "observer.h"
#include "options.h"
#include "site_frames.h"

enum {
    LOOKS = 5
};

struct dump {
    struct observer *observer;
    struct symbolizer *symbolizer;
    struct profile *profile;
    struct site_frames *sites;
    struct objects *objects;
    bool in_detail; /* --frames */
};

static const GArray *frames_of(const struct dump *dump, const struct observed_thread *thread)
{
    return site_frames_expand(dump->sites, symbolize(dump->symbolizer, &thread->python));
}

/* Asks for all threads' names first, so that their libraries are loaded side by side. */
static void name_native_frames(const struct dump *dump)
{
    for (guint i = 0; i < dump->observer->threads->len; i++)
        site_frames_are_ready(symbolize(
            dump->symbolizer, &((struct observed_thread *)dump->observer->threads->pdata[i])->python));
    objects_wait(dump->objects);
}

static bool is_shown(const struct observed_thread *thread)
{
    const GArray *merged = thread->python.native.merged;

    return thread->task && (thread->python.states->len || (merged && merged->len) || thread->unreadable);
}

static const char *state_name(const struct observed_thread *thread)
{
    return thread->state & STATE_RUNNING ? "running" : "sleeping";
}

static char *evaluator_of(const struct dump *dump, const struct observed_thread *thread,
                          const struct named_frame *named)
{
    g_autofree char *text = jit_frames_evaluator(named, &thread->python, dump->objects, dump->observer->hook);

    return g_utf8_make_valid(text, -1);
}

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
    if (named->raw && dump->in_detail) {
        g_autofree char *evaluator = evaluator_of(dump, thread, named);

        json_object_set_new(object, "evaluator", json_string(evaluator));
    }
    return object;
}

static json_t *thread_as_json(const struct dump *dump, const struct observed_thread *thread)
{
    const GArray *named = frames_of(dump, thread);
    json_t *frames = json_array();

    for (guint i = named->len; i-- > 0;)
        json_array_append_new(frames,
                              frame_as_json(dump, thread, &g_array_index(named, struct named_frame, i)));
    return json_pack("{si ss? ss sb sb sb so}", "tid", thread->tid, "name", thread->name, "state",
                     state_name(thread), "holds_gil", thread->state & STATE_HOLDS_GIL, "waits_for_gil",
                     thread->state & STATE_WAITS_FOR_GIL, "unreadable", thread->unreadable, "frames", frames);
}

static void print_json(const struct dump *dump)
{
    const struct observer *observer = dump->observer;
    json_t *threads = json_array();

    for (guint i = 0; i < observer->threads->len; i++)
        if (is_shown(observer->threads->pdata[i]))
            json_array_append_new(threads, thread_as_json(dump, observer->threads->pdata[i]));

    json_auto_t *root =
        json_pack("{s[{si ss so so}]}", "processes", "pid", observer->process->pid, "python",
                  observer->runtime->version, "eval_hook", hook_as_json(observer->hook), "threads", threads);
    /* ASCII, so that no name can act on a terminal. */
    json_dumpf(root, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
}

static void append_frame(GString *text, const struct dump *dump, const struct observed_thread *thread,
                         const struct named_frame *named)
{
    g_string_append(text, "    ");
    frame_append_label(text, profile_frame(dump->profile, named->id), false);
    g_string_append(text, named->jit ? "  (line approximate)\n" : "\n");
    if (dump->in_detail && named->raw) {
        g_autofree char *evaluator = evaluator_of(dump, thread, named);

        g_string_append_printf(
            text, "        frame 0x%" PRIx64 ", code 0x%" PRIx64 ", lasti %d, line %d, evaluated by ",
            named->raw->address, named->raw->code_address, named->raw->lasti,
            profile_frame(dump->profile, named->id)->line);
        text_append_printable(text, evaluator);
        g_string_append_c(text, '\n');
    } else if (dump->in_detail && named->pc) {
        g_string_append_printf(text, "        pc 0x%" PRIx64 "\n", named->pc);
    }
}

static void append_thread(GString *text, const struct dump *dump, const struct observed_thread *thread)
{
    const GArray *named = frames_of(dump, thread);

    g_string_append_printf(text, "\nThread %d", thread->tid);
    if (thread->name) {
        g_string_append(text, " \"");
        text_append_printable(text, thread->name);
        g_string_append_c(text, '"');
    }
    g_string_append_printf(text, ": %s%s%s\n", state_name(thread),
                           thread->state & STATE_HOLDS_GIL ? ", holds the GIL" : "",
                           thread->state & STATE_WAITS_FOR_GIL ? ", waits for the GIL" : "");
    for (guint i = named->len; i-- > 0;)
        append_frame(text, dump, thread, &g_array_index(named, struct named_frame, i));
    if (!named->len)
        g_string_append(text, thread->unreadable ? "    (its stack could not be read)\n"
                                                 : "    (no Python frames)\n");
}

static void print_text(const struct dump *dump)
{
    const struct observer *observer = dump->observer;
    g_autofree char *name = process_name(observer->process);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "Process %d (%s), Python %s\n", observer->process->pid, name,
                    observer->runtime->version);
    if (observer->hook) {
        g_autofree char *hook =
            g_strdup_printf("Eval hook: %s (%s)", observer->hook->places->name, observer->hook->object->name);
        g_autofree char *shown = text_printable(hook);

        g_string_append_printf(text, "%s\n", shown);
    }
    for (guint i = 0; i < observer->threads->len; i++)
        if (is_shown(observer->threads->pdata[i]))
            append_thread(text, dump, observer->threads->pdata[i]);
    fputs(text->str, stdout);
}

/* Threads are read one after another, and the GIL may pass between them meanwhile. */
static bool is_consistent(const struct observer *observer)
{
    unsigned holders = 0;

    for (guint i = 0; i < observer->threads->len; i++)
        holders += !!(((const struct observed_thread *)observer->threads->pdata[i])->state & STATE_HOLDS_GIL);
    return !observer->dropped && (holders < 2 || layout_is_free_threaded(&observer->runtime->layout));
}

/* A sampler can drop a stack and go on; a dump has only this one, and tries again. It also does so for the
 * threads that it read before a JIT showed itself. */
static bool look(struct observer *observer, GError **error)
{
    bool was_unwinding = observer->native;

    for (int i = 0; i < LOOKS && (i == 0 || !is_consistent(observer) || (observer->native && !was_unwinding));
         i++) {
        was_unwinding = observer->native;
        observer_forget(observer);
        if (!observer_look(observer, clock_now()))
            return fail(error, "the interpreter of process %d ended while it was being read",
                        observer->process->pid);
    }
    return true;
}

static struct observer *observe_once(const struct process *process, bool nonblocking, struct jit_store *store,
                                     unsigned wishes, GError **error)
{
    sigset_t blocked, before;
    struct tracer tracer;

    sigprocmask(SIG_BLOCK, NULL, &before);
    blocked = before;
    attach_block_signals(&blocked);
    tracer_init(&tracer, 0);

    g_autoptr(Observer) observer = observer_new_patiently(process, nonblocking ? NULL : &tracer, error);
    if (observer)
        observer_follow_code(observer, store, wishes | WISH_PATIENCE);

    bool seen = observer && look(observer, error);
    tracer_clear(&tracer);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return seen ? g_steal_pointer(&observer) : NULL;
}

bool command_dump(char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    g_autoptr(GOptionContext) context =
        options_new("dump", "-p PID", "Print the stack of every thread, innermost frame first.");
    CLEANUP(target_options_clear) struct target_options target = {0};
    gboolean as_json = FALSE, in_detail = FALSE;
    const GOptionEntry entries[] = {
        {"json", 'j', 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with each frame's address and lasti",
         NULL},
        {"frames", 0, 0, G_OPTION_ARG_NONE, &in_detail,
         "Print each frame's address, lasti and line, and what evaluates it", NULL},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_process(context, argv, &target, error))
        return false;

    const struct sampler_options *options = &target.sampling;
    struct naming_options naming = sampler_naming(options);
    unsigned wishes = (options->native ? WISH_NATIVE : 0) | (in_detail ? WISH_UNWOUND : 0);
    g_autoptr(Objects) objects = objects_new(&options->native_options);
    g_autoptr(JitStore) store = jit_store_new(&options->jit, objects);
    g_autoptr(Process) process = process_open(target.pid, error);
    g_autoptr(Observer) observer =
        process ? observe_once(process, options->nonblocking, store, wishes, error) : NULL;
    if (!observer)
        return false;

    g_autoptr(Profile) profile = profile_new();
    struct dump dump = {observer, symbolizer_new(observer->runtime, naming),
                        profile,  site_frames_new(naming),
                        objects,  in_detail};
    symbolizer_use_profile(dump.symbolizer, profile);
    site_frames_use_profile(dump.sites, profile);
    if (observer->native || observer->hook)
        name_native_frames(&dump);
    jit_report_warnings(store);
    (as_json ? print_json : print_text)(&dump);
    site_frames_free(dump.sites);
    symbolizer_free(dump.symbolizer);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail(error, "cannot write the dump: %s", g_strerror(errno));
}
