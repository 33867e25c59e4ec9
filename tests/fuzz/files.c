/* The files that a user gives to report, diff, check and dump. */
#include <stdlib.h>

#include "../../cmd/commands.h"
#include "compare/tally.h"
#include "formats/formats.h"
#include "formats/load.h"
#include "fuzz/fuzz.h"
#include "target/core.h"

#define BASELINE "tests/recordings/v1-snapshot.json"

/* The size of the input chooses among formats and options, which leaves its bytes to the parser. */
static void write_some_format(const struct profile *profile, size_t choice)
{
    struct selection selection = {choice & 1, false, choice & 2, choice & 4};
    size_t count = 1, size;
    char *text;
    FILE *out = open_memstream(&text, &size);

    while (profile_formats[count].name)
        count++;

    const struct format *format = &profile_formats[choice % count];
    format->write(&(struct document){.profile = profile, .selection = &selection, .title = "fuzz"}, out);
    fclose(out);
    if (!g_str_equal(format->name, "pprof"))
        require_harmless(text, size);
    free(text);
}

static void convert(struct cursor input)
{
    struct load load = {.totals_only = cursor_left(&input) & 8};
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = load_path(scratch_file(input), &load, &error);

    if (!profile) {
        require_harmless(error->message, strlen(error->message));
        return;
    }
    write_some_format(profile, cursor_left(&input));
    summary_free(tally_recording(profile));
}

/* The content tells the two apart, so they differ in their seeds. */
void fuzz_pprof(struct cursor input)
{
    convert(input);
}

void fuzz_folded(struct cursor input)
{
    convert(input);
}

static void run(command_function *command, const char **words)
{
    g_autoptr(GError) error = NULL;
    int status = 0;

    if (!command((char **)words, &status, &error))
        require_harmless(error->message, strlen(error->message));
}

void fuzz_snapshots(struct cursor input)
{
    static const char *const formats[] = {"text", "json", "markdown", "junit", "flamegraph", "html"};
    size_t choice = cursor_left(&input), format = choice / 4 % G_N_ELEMENTS(formats);
    const char *path = scratch_file(input);
    const char *old = choice & 1 ? path : BASELINE, *new = choice % 4 == 1 ? BASELINE : path;

    if (format < 4)
        run(command_check,
            (const char *[]){"check", old, new, "-f", formats[format], "--budget=p*<9%", NULL});
    else
        run(command_diff, (const char *[]){"diff", old, new, "-f", formats[format], "--idle", NULL});
}

void fuzz_budgets(struct cursor input)
{
    run(command_check, (const char *[]){"check", BASELINE, "--budgets", scratch_file(input), NULL});
}

/* The files that it names are looked for only in the scratch directory. */
void fuzz_cores(struct cursor input)
{
    struct core_source source = {.path = (char *)scratch_file(input), .sysroot = (char *)scratch_directory()};
    g_autoptr(Core) core = core_open(&source, NULL);
    g_autoptr(Maps) maps = core ? core_maps(core) : NULL;
    char bytes[256];

    for (size_t i = 0; maps && i < maps->count; i++) {
        core_read(core, maps->mappings[i].start, bytes, sizeof bytes);
        core_read(core, maps->mappings[i].end - 8, bytes, sizeof bytes);
    }
}
