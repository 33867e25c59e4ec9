/* The report as one page: assets/page/page.html, with its style, its script and the profile filled in. */
#include <string.h>

#include "base/clock.h"
#include "formats/assets.h"
#include "formats/flamegraph_look.h"
#include "formats/formats.h"
#include "formats/html_data.h"
#include "formats/markup.h"
#include "profile/time_kind.h"

static json_t *describe_facts(const struct run_facts *facts)
{
    return json_pack("{so so so sf sf sf sf sf sb}", "python", json_printable(facts->python), "jits",
                     json_printable(facts->jits), "hook", json_printable(facts->eval_hook), "start",
                     (double)facts->start / NS_PER_S, "duration", (double)facts->duration / NS_PER_S,
                     "sampleTime", (double)facts_sample_time(facts) / NS_PER_S, "dropped",
                     (double)facts->dropped, "unwindFailures", (double)facts->unwind_failures,
                     "approximateLines", facts->approximate_lines);
}

/* A bit for each combination of thread_state bits that counts. */
static int states_taken(bool idle, bool gil)
{
    int states = 0;

    for (uint8_t state = 0; state < 8; state++)
        states |= selection_takes_state(&(struct selection){.idle = idle, .gil = gil}, state) << state;
    return states;
}

static json_t *describe_selection(const struct selection *selection)
{
    return json_pack("{ss sb s{si si si}}", "mode",
                     selection->gil ? "gil" : (selection->idle ? "wall" : "cpu"), "byFunction",
                     selection->by_function, "states", "cpu", states_taken(false, false), "wall",
                     states_taken(true, false), "gil", states_taken(selection->idle, true));
}

static json_t *describe_color(enum frame_color color, const char *name)
{
    return json_pack("{ss ss}", "style", color_names[color].style, "name", name);
}

static json_t *describe_frame_kinds(void)
{
    json_t *kinds = json_array();

    for (enum frame_color color = 0; color < COLORS; color++)
        json_array_append_new(kinds, describe_color(color, color_names[color].legend));
    return kinds;
}

static json_t *describe_time_kinds(const struct run_facts *facts)
{
    static const enum frame_color colors[TIME_WAITING] = {
        [TIME_INTERPRETED] = COLOR_PYTHON, [TIME_JIT_CODE] = COLOR_JIT, [TIME_JIT_COMPILE] = COLOR_COMPILE,
        [TIME_NATIVE] = COLOR_NATIVE,      [TIME_GC] = COLOR_GC,
    };
    json_t *kinds = json_array();

    for (enum time_kind kind = 0; kind < TIME_WAITING; kind++)
        json_array_append_new(kinds, describe_color(colors[kind], time_kind_name_in(kind, facts)));
    return kinds;
}

static json_t *describe_threads(const struct profile *profile)
{
    json_t *threads = json_array();

    for (thread_id id = 0; id < profile_thread_count(profile); id++) {
        const struct profile_thread *thread = profile_thread(profile, id);

        json_array_append_new(threads, json_pack("{si si so}", "pid", thread->pid, "tid", thread->tid, "name",
                                                 json_printable(thread->name)));
    }
    return threads;
}

/* With no '<' in it, nothing can end its element. */
static void write_json(const json_t *value, FILE *out)
{
    char *text = json_dumps(value, JSON_COMPACT);

    for (const char *at = text; at && *at; at++) {
        if (*at == '<')
            fputs_unlocked("\\u003c", out);
        else
            putc_unlocked(*at, out);
    }
    free(text);
}

/* For the page's security policy, which lets no other script run and nothing be loaded. */
static void write_script_hash(FILE *out)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;

    g_checksum_update(checksum, (const guchar *)asset_page_script, -1);
    g_checksum_get_digest(checksum, digest, &size);

    g_autofree char *hash = g_base64_encode(digest, size);
    fputs(hash, out);
}

/* Writes the template up to a placeholder, and returns what follows that. */
static const char *copy_up_to(const char *placeholder, const char *template, FILE *out)
{
    const char *found = strstr(template, placeholder);

    fwrite(template, 1, found - template, out);
    return found + strlen(placeholder);
}

static const char *write_profile(const struct document *document, const char *rest, FILE *out)
{
    const struct run_facts *facts = profile_read_facts(document->profile);
    struct selection everything = *document->selection; /* the page narrows it down */

    everything.idle = true;
    everything.gil = everything.by_function = false;

    g_autoptr(Aggregate) aggregate = aggregate_new(document->profile, &everything);
    g_autoptr(GHashTable) string_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) path_numbers = g_hash_table_new(NULL, NULL);
    struct page_strings strings = {string_numbers, json_array()}, paths = {path_numbers, NULL};

    rest = copy_up_to("{{numbers}}", rest, out);
    html_write_numbers(aggregate, &strings, &paths, out);

    json_auto_t *about =
        json_pack("{sb so so so so so so so}", "timed",
                  !facts->untimed && facts_sample_time(facts) > 0 && aggregate->samples, "facts",
                  describe_facts(facts), "selection", describe_selection(document->selection), "frameKinds",
                  describe_frame_kinds(), "timeKinds", describe_time_kinds(facts), "threads",
                  describe_threads(aggregate->profile), "strings", strings.texts, "sources",
                  document->sources ? html_excerpts(aggregate, document->sources, &paths) : json_null());
    rest = copy_up_to("{{about}}", rest, out);
    write_json(about, out);
    return rest;
}

void html_write(const struct document *document, FILE *out)
{
    const char *rest = copy_up_to("{{hash}}", asset_page, out);

    write_script_hash(out);
    rest = copy_up_to("{{title}}", rest, out);
    markup_write_text(document->title, -1, out);
    rest = copy_up_to("{{style}}", rest, out);
    fputs(asset_page_style, out);
    rest = copy_up_to("{{title}}", rest, out);
    markup_write_text(document->title, -1, out);
    rest = write_profile(document, rest, out);
    rest = copy_up_to("{{script}}", rest, out);
    fputs(asset_page_script, out);
    fputs(rest, out);
}
