#include "dump_gather.h"

#include "base/clock.h"
#include "jit_frames.h"

enum {
    LOOKS = 5
};

const GArray *dump_frames(const struct dump *dump, const struct observed_thread *thread)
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

bool dump_shows(const struct observed_thread *thread)
{
    const GArray *merged = thread->python.native.merged;

    return thread->task && (thread->python.states->len || (merged && merged->len) || thread->unreadable);
}

const char *dump_state_name(const struct observed_thread *thread)
{
    return thread->state & STATE_RUNNING ? "running" : "sleeping";
}

char *dump_evaluator(const struct dump *dump, const struct observed_thread *thread,
                     const struct named_frame *named)
{
    g_autofree char *text = jit_frames_evaluator(named, &thread->python, dump->objects, dump->observer->hook);

    return g_utf8_make_valid(text, -1);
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

static bool observe(struct dump *dump, GError **error)
{
    const struct sampler_options *sampling = dump->options.sampling;
    unsigned wishes =
        WISH_PATIENCE | (sampling->native ? WISH_NATIVE : 0) | (dump->options.in_detail ? WISH_UNWOUND : 0);
    sigset_t blocked, before;
    struct tracer tracer;

    sigprocmask(SIG_BLOCK, NULL, &before);
    blocked = before;
    attach_block_signals(&blocked);
    tracer_init(&tracer, dump->options.our_child ? dump->options.pid : 0);
    dump->observer = observer_new_patiently(dump->process, sampling->nonblocking ? NULL : &tracer, error);
    if (dump->observer)
        observer_follow_code(dump->observer, dump->store, wishes);

    bool seen = dump->observer && look(dump->observer, error);
    tracer_clear(&tracer);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return seen;
}

struct dump *dump_gather(const struct dump_options *options, GError **error)
{
    g_autoptr(Dump) dump = g_new0(struct dump, 1);
    struct naming_options naming = sampler_naming(options->sampling);

    dump->options = *options;
    dump->objects = objects_new(&options->sampling->native_options);
    dump->store = jit_store_new(&options->sampling->jit, dump->objects);
    dump->process = process_open(options->pid, error);
    if (!dump->process || !observe(dump, error))
        return NULL;
    dump->profile = profile_new();
    dump->symbolizer = symbolizer_new(dump->observer->runtime, naming);
    dump->sites = site_frames_new(naming);
    symbolizer_use_profile(dump->symbolizer, dump->profile);
    site_frames_use_profile(dump->sites, dump->profile);
    if (dump->observer->native || dump->observer->hook)
        name_native_frames(dump);
    return g_steal_pointer(&dump);
}

void dump_free(struct dump *dump)
{
    g_clear_pointer(&dump->sites, site_frames_free);
    g_clear_pointer(&dump->symbolizer, symbolizer_free);
    g_clear_pointer(&dump->profile, profile_free);
    g_clear_pointer(&dump->observer, observer_free);
    g_clear_pointer(&dump->process, process_close);
    jit_store_free(dump->store);
    objects_free(dump->objects);
    g_free(dump);
}
