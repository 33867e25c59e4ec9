#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "commands.h"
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
};

static const GArray *frames_of(const struct dump *dump, const struct observed_thread *thread)
{
    return site_frames_expand(dump->sites, symbolize(dump->symbolizer, &thread->python));
}

/* Asks for all threads' names first, so that their libraries are loaded side by side. */
static void name_native_frames(const struct dump *dump, struct objects *objects)
{
    for (guint i = 0; i < dump->observer->threads->len; i++)
        site_frames_are_ready(symbolize(
            dump->symbolizer, &((struct observed_thread *)dump->observer->threads->pdata[i])->python));
    objects_wait(objects);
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

static json_t *frame_as_json(const struct dump *dump, const struct named_frame *named)
{
    const struct frame *frame = profile_frame(dump->profile, named->id);
    json_t *object = json_pack("{ss ss}", "kind", frame_kind_name(frame->kind), "name", frame->name);

    if (frame->kind == FRAME_PYTHON) {
        json_object_set_new(object, "file", json_string(frame->path));
        json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, named->raw->address));
        json_object_set_new(object, "lasti", json_integer(named->raw->lasti));
    } else if (frame->kind == FRAME_NATIVE) {
        json_object_set_new(object, "file", *frame->path ? json_string(frame->path) : json_null());
        json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
        json_object_set_new(object, "module", *frame->module ? json_string(frame->module) : json_null());
        json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, named->pc));
        json_object_set_new(object, "inlined", json_boolean(frame->inlined));
    }
    return object;
}

static json_t *thread_as_json(const struct dump *dump, const struct observed_thread *thread)
{
    const GArray *named = frames_of(dump, thread);
    json_t *frames = json_array();

    for (guint i = named->len; i-- > 0;)
        json_array_append_new(frames, frame_as_json(dump, &g_array_index(named, struct named_frame, i)));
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

    json_auto_t *root = json_pack("{s[{si ss sn so}]}", "processes", "pid", observer->process->pid, "python",
                                  observer->runtime->version, "eval_hook", "threads", threads);
    /* ASCII, so that no name can act on a terminal. */
    json_dumpf(root, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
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
    for (guint i = named->len; i-- > 0;) {
        g_string_append(text, "    ");
        frame_append_label(text, profile_frame(dump->profile, g_array_index(named, struct named_frame, i).id),
                           false);
        g_string_append_c(text, '\n');
    }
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

/* A sampler can drop a stack and go on; a dump has only this one, and tries again. */
static bool look(struct observer *observer, GError **error)
{
    for (int i = 0; i < LOOKS && (i == 0 || !is_consistent(observer)); i++) {
        observer_forget(observer);
        if (!observer_look(observer, clock_now()))
            return fail(error, "the interpreter of process %d ended while it was being read",
                        observer->process->pid);
    }
    return true;
}

static struct observer *observe_once(const struct process *process, bool nonblocking, struct objects *objects,
                                     GError **error)
{
    sigset_t blocked, before;
    struct tracer tracer;

    sigprocmask(SIG_BLOCK, NULL, &before);
    blocked = before;
    attach_block_signals(&blocked);
    tracer_init(&tracer, 0);

    g_autoptr(Observer) observer = observer_new_patiently(process, nonblocking ? NULL : &tracer, error);
    if (observer && objects) {
        observer->native = native_new(process, objects, observer->runtime->binary);
        observer->native->patient = true;
    }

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
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 'j', 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with each frame's address and lasti",
         NULL},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_process(context, argv, &target, error))
        return false;

    g_autoptr(Objects) objects = target.sampling.native ? objects_new(&target.sampling.native_options) : NULL;
    g_autoptr(Process) process = process_open(target.pid, error);
    g_autoptr(Observer) observer =
        process ? observe_once(process, target.sampling.nonblocking, objects, error) : NULL;
    if (!observer)
        return false;

    g_autoptr(Profile) profile = profile_new();
    struct dump dump = {observer, symbolizer_new(observer->runtime, target.sampling.full_filenames), profile,
                        site_frames_new(target.sampling.full_filenames)};
    symbolizer_use_profile(dump.symbolizer, profile);
    site_frames_use_profile(dump.sites, profile);
    if (objects)
        name_native_frames(&dump, objects);
    (as_json ? print_json : print_text)(&dump);
    site_frames_free(dump.sites);
    symbolizer_free(dump.symbolizer);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail(error, "cannot write the dump: %s", g_strerror(errno));
}
