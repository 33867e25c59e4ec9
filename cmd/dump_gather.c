#include "dump_gather.h"

#include "base/clock.h"
#include "cpython/greenlets.h"
#include "jit_frames.h"

enum {
    LOOKS = 5
};

const GArray *dump_frames(const struct dump *dump, const struct observed_thread *thread)
{
    return site_frames_expand(dump->sites, symbolize(dump->symbolizer, &thread->python));
}

const GArray *dump_parked_frames(const struct dump *dump, const struct parked *parked)
{
    return symbolize_parked(dump->symbolizer, &parked->stack, dump->observer->rosters[0]->main_interpreter);
}

/* Asks for all threads' names first, so that their libraries are loaded side by side. */
static void name_native_frames(const struct dump *dump)
{
    for (guint i = 0; i < dump->observer->threads->len; i++)
        site_frames_are_ready(symbolize(
            dump->symbolizer, &((struct observed_thread *)dump->observer->threads->pdata[i])->python));
    objects_wait(dump->objects);
}

bool dump_shows(const struct wait *wait)
{
    const struct observed_thread *thread = wait->thread;
    const GArray *merged = thread->python.native.merged;

    return thread->task &&
           (thread->python.states->len || (merged && merged->len) || thread->unreadable || wait->is_awaited);
}

int dump_fatal_tid(const struct dump *dump)
{
    const struct core *core = dump->process->core;

    return core && core->signal ? g_array_index(core->threads, struct core_thread, 0).tid : 0;
}

char *dump_signal_name(const struct core *core)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };

    return g_strdup((size_t)core->signal < G_N_ELEMENTS(names) ? names[core->signal] : NULL)
               ?: g_strdup_printf("signal %d", core->signal);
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

    for (guint i = 0; i < observer->threads->len; i++) {
        const struct observed_thread *thread = observer->threads->pdata[i];

        /* On a busy machine it got no CPU in time to tell its registers. */
        if (observer->native && thread->python.stack.frames->len && !thread->python.native.captured)
            return false;
        holders += !!(thread->state & STATE_HOLDS_GIL);
    }
    return !observer->dropped && (holders < 2 || layout_is_free_threaded(&observer->runtime->layout));
}

struct looking {
    struct dump *dump;
    bool has_ended;
};

/* A sampler can drop a stack and go on; a dump has only this one, and tries again. It also does so for the
 * threads that it read before a JIT showed itself. */
static void look(void *data)
{
    struct looking *looking = data;
    struct observer *observer = looking->dump->observer;
    struct locals *locals = looking->dump->locals;
    int looks = observer->process->core ? 1 : LOOKS;
    bool was_unwinding = observer->native;

    for (int i = 0; i < looks && (i == 0 || !is_consistent(observer) || (observer->native && !was_unwinding));
         i++) {
        was_unwinding = observer->native;
        observer_forget(observer);
        if (locals)
            locals_forget(locals);
        looking->has_ended = !observer_look(observer, clock_now());
        if (looking->has_ended)
            return;
    }
}

struct runtime *dump_find_runtimes(const struct process *process, const struct dump_cache *cache,
                                   GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct runtime *runtime = runtime_find(process, cache->known_files, process->core ? &cause : error);

    if (cause && process->core->size < process->core->full_size)
        fail(error, "the interpreter's state is not in what is left of the core. %s",
             (char *)process->core->warnings->pdata[0]);
    else if (cause)
        fail(error, "cannot read Python in the core: %s", cause->message);
    return runtime;
}

static bool observe(struct dump *dump, struct runtime *runtime, GError **error)
{
    const struct sampler_options *sampling = dump->options.sampling;
    unsigned wishes =
        WISH_PATIENCE | (sampling->native ? WISH_NATIVE : 0) | (dump->options.in_detail ? WISH_UNWOUND : 0);
    sigset_t blocked, before;
    struct tracer tracer;

    sigprocmask(SIG_BLOCK, NULL, &before);
    blocked = before;
    attach_block_signals(&blocked);
    tracer_init(&tracer, dump->options.own_child);
    dump->observer =
        observer_of(runtime, dump->process->core || sampling->nonblocking ? NULL : &tracer, error);
    if (dump->observer)
        observer_follow_code(dump->observer, dump->store, wishes);
    if (dump->observer && dump->options.locals) {
        dump->locals = dump->observer->held_data =
            locals_new(dump->observer->runtime, !dump->options.show_secrets);
        dump->observer->while_held = locals_read_held;
    }

    struct looking looking = {.dump = dump};
    if (dump->observer)
        tracer_run(&tracer, look, &looking);
    tracer_clear(&tracer);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (looking.has_ended)
        return fail_as(error, ERROR_GONE, "the interpreter of process %d ended while it was being read",
                       dump->process->pid);
    return dump->observer;
}

static void investigate(struct dump *dump, struct sockets *sockets)
{
    struct observer *observer = dump->observer;
    const struct core *core = dump->process->core;

    for (guint i = 0; core && i < core->warnings->len; i++)
        g_ptr_array_add(dump->warnings, core->warnings->pdata[i]);
    if (observer->runtime->passed_over)
        g_ptr_array_add(dump->warnings, observer->runtime->passed_over->message);
    dump->heap = heap_new(observer->runtime);
    dump->waits = waits_find(observer, dump->heap, sockets);
    /* Now, and not when they are printed: naming native frames takes a while. */
    for (guint i = 0; dump->locals && i < dump->waits->count; i++)
        g_hash_table_insert(dump->exceptions, &dump->waits->all[i],
                            locals_read_thread(dump->locals, dump->waits->all[i].thread));

    struct asyncio *asyncio = asyncio_find(dump->heap, observer->rosters[0]->main_interpreter);
    if (asyncio)
        dump->tasks = parked_tasks(observer, dump->heap, asyncio);
    g_clear_pointer(&asyncio, asyncio_free);
    if (greenlets_are_loaded(dump->heap, observer->rosters[0]->main_interpreter))
        dump->greenlets = parked_greenlets(observer, dump->heap);
    if (dump->tasks && dump->tasks->incomplete)
        g_ptr_array_add(dump->warnings,
                        "Some asyncio tasks may be missing: their list kept changing, or cannot be read");
    if (dump->greenlets && dump->greenlets->incomplete)
        g_ptr_array_add(dump->warnings, "Some greenlets may be missing: the collector's lists kept changing, "
                                        "or this build has none that can be read");
}

struct dump_cache dump_cache_new(const struct sampler_options *sampling)
{
    struct objects *objects = objects_new(&sampling->native_options);

    return (struct dump_cache){known_files_new(), objects, jit_store_new(&sampling->jit, objects),
                               sockets_new()};
}

void dump_cache_clear(struct dump_cache *cache)
{
    sockets_free(cache->sockets);
    jit_store_free(cache->store);
    objects_free(cache->objects);
    known_files_free(cache->known_files);
}

struct dump *dump_gather(struct runtime *runtime, const struct dump_options *options,
                         const struct dump_cache *cache, GError **error)
{
    g_autoptr(Dump) dump = g_new0(struct dump, 1);
    struct naming_options naming = sampler_naming(options->sampling);

    dump->options = *options;
    dump->process = runtime->process;
    dump->objects = cache->objects;
    dump->store = cache->store;
    dump->exceptions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    dump->warnings = g_ptr_array_new();
    if (!observe(dump, runtime, error))
        return NULL;
    investigate(dump, cache->sockets);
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
    g_ptr_array_unref(dump->warnings);
    g_hash_table_unref(dump->exceptions);
    g_clear_pointer(&dump->greenlets, parked_list_free);
    g_clear_pointer(&dump->tasks, parked_list_free);
    g_clear_pointer(&dump->locals, locals_free);
    g_clear_pointer(&dump->waits, waits_free);
    g_clear_pointer(&dump->heap, heap_free);
    g_clear_pointer(&dump->sites, site_frames_free);
    g_clear_pointer(&dump->symbolizer, symbolizer_free);
    g_clear_pointer(&dump->profile, profile_free);
    g_clear_pointer(&dump->observer, observer_free);
    g_free(dump);
}
