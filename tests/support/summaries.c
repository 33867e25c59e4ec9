#include "support/summaries.h"

#include <math.h>

#include "base/clock.h"
#include "compare/summary_file.h"
#include "compare/tally.h"
#include "profile/label.h"

static double normal(GRand *chance)
{
    return sqrt(-2 * log(1 - g_rand_double(chance))) * cos(2 * G_PI * g_rand_double(chance));
}

static uint32_t poisson(GRand *chance, double mean)
{
    uint32_t count = 0;

    if (mean > 30)
        return (uint32_t)MAX(round(mean + sqrt(mean) * normal(chance)), 0);
    while ((mean += log(1 - g_rand_double(chance))) > 0)
        count++;
    return count;
}

struct load_line {
    struct sample sample;
    double mean;
};

static GArray *parse_program(struct profile *profile, const char *program)
{
    g_auto(GStrv) lines = g_strsplit(program, "\n", 0);
    GArray *parsed = g_array_new(FALSE, FALSE, sizeof(struct load_line));

    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        struct load_line load = {.sample.state = **line == '~' ? 0 : STATE_RUNNING,
                                 .mean = g_strtod(space, NULL)};
        frame_id frames[32];
        uint32_t depth = 0;

        *space = '\0';

        g_auto(GStrv) labels = g_strsplit(*line + (**line == '~'), ";", G_N_ELEMENTS(frames));
        for (; labels[depth]; depth++) {
            struct frame frame = label_parse(labels[depth]);

            frames[depth] = profile_intern_frame(profile, &frame);
        }
        load.sample.stack = profile_intern_stack(profile, (struct stack){frames, depth});
        g_array_append_val(parsed, load);
    }
    return parsed;
}

struct summary *simulate(GRand *chance, const char *program, struct simulation how)
{
    struct summary *summary = summary_new(how.runs ?: 5);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GArray) lines = parse_program(profile, program);

    while (summary->runs->len < summary->room) {
        double slowness = (how.slowness > 0 ? how.slowness : 1) * exp(2 * how.dispersion * normal(chance));

        profile_clear_samples(profile);
        profile_facts(profile)->duration = 0;
        for (guint i = 0; i < lines->len; i++) {
            struct load_line line = g_array_index(lines, struct load_line, i);

            line.sample.count = poisson(chance, line.mean * (line.sample.state ? slowness : 1) *
                                                    exp(how.dispersion * normal(chance)));
            profile_add_sample(profile, &line.sample);
            profile_facts(profile)->duration += line.sample.count * NS_PER_MS * (1 + how.queueing);
        }

        g_autoptr(Summary) run = tally_recording(profile);
        summary_merge(summary, run);
    }
    return summary;
}

const char *simulated_file(const char *name, const char *program, struct simulation how)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(g_str_hash(name));
    g_autoptr(Summary) summary = simulate(chance, program, how);
    FILE *out = fopen(scratch(name), "w");

    cr_assert_not_null(out);
    summary_write(summary, out);
    fclose(out);
    return scratch(name);
}

const char *background(void)
{
    GString *program = g_string_new(NULL);

    for (int i = 1; i <= 60; i++)
        g_string_append_printf(program, "main (app.py);stage%d (app.py);step%d (lib.py) %.1f\n", i % 4, i,
                               890.0 / (i + 2.5));
    return keep(g_string_free(program, FALSE));
}
