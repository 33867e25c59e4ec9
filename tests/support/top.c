#include "support/top.h"

#include <locale.h>

#include "base/clock.h"
#include "profile/label.h"

struct stage *stage_new(struct history_options options)
{
    struct stage *stage = keep(g_new0(struct stage, 1));

    cr_assert(setlocale(LC_CTYPE, "C.UTF-8"));
    stage->profile = profile_new();
    stage->history = history_new(&options);
    stage->display = display_new(stage->history, &(struct display_options){.title = "app.py", .pid = 1});
    stage->canvas.has_colour = true;
    canvas_resize(&stage->canvas, 80, 24);
    return stage;
}

void stage_sample(struct stage *stage, int tid, const char *stack, uint8_t state, uint32_t count)
{
    g_auto(GStrv) labels = g_strsplit(stack, ";", 0);
    g_autofree frame_id *ids = g_new(frame_id, g_strv_length(labels) + 1);
    g_autofree char *name = g_strdup_printf("T%d", tid);
    uint32_t depth = 0;

    for (; labels[depth]; depth++) {
        struct frame frame = label_parse(labels[depth]);
        g_autofree char *path = g_strconcat("/", frame.file, NULL);

        frame.path = path;
        frame.first_line = frame.line / 10 * 10;
        ids[depth] = profile_intern_frame(stage->profile, &frame);
    }
    profile_add_sample(
        stage->profile,
        &(struct sample){
            .time = stage->cursor.span.duration,
            .count = count,
            .thread = profile_intern_thread(stage->profile, &(struct profile_thread){tid / 100, tid, name}),
            .stack = profile_intern_stack(stage->profile, (struct stack){ids, depth}),
            .state = state,
        });
}

static void hand_over(struct stage *stage, bool retires)
{
    *profile_facts(stage->profile) = (struct run_facts){.duration = stage->cursor.span.duration + NS_PER_S,
                                                        .ticks = stage->cursor.span.ticks + TICKS,
                                                        .period = NS_PER_S / TICKS,
                                                        .python = "3.13.1"};

    g_autoptr(Batch) batch = batch_new(stage->profile, &stage->cursor, 0);
    profile_clear_samples(stage->profile);
    batch->ends_slice = true;
    if (retires) {
        batch->retired = stage->profile;
        stage->profile = profile_new();
        stage->cursor = (struct batch_cursor){.span = stage->cursor.span};
    }
    display_add(stage->display, batch);
}

void stage_second(struct stage *stage)
{
    hand_over(stage, false);
}

void stage_second_and_retire(struct stage *stage)
{
    hand_over(stage, true);
}

const char *stage_press(struct stage *stage, int key)
{
    display_draw(stage->display, &stage->canvas);
    if (key)
        display_press(stage->display, key);
    display_draw(stage->display, &stage->canvas);
    return keep(canvas_text(&stage->canvas));
}

const char *stage_type(struct stage *stage, const char *keys)
{
    for (; *keys; keys++)
        stage_press(stage, *keys);
    return stage_press(stage, 0);
}

const char *stage_cursor_text(const struct stage *stage)
{
    const struct canvas *canvas = &stage->canvas;
    GString *text = g_string_new(NULL);

    for (int i = 0; i < canvas->width * canvas->height; i++) {
        const struct cell *cell = &canvas->cells[i],
                          *last = &canvas->cells[(i / canvas->width + 1) * canvas->width - 1];

        if (cell->style == STYLE_CURSOR_BOX || last->style == STYLE_CURSOR)
            g_string_append_unichar(text, cell->character ?: ' ');
    }
    return g_strstrip(keep(g_string_free(text, FALSE)));
}

char *canvas_text(const struct canvas *canvas)
{
    GString *text = g_string_new(NULL);
    const struct cell *cell = canvas->cells;

    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++, cell++) {
            if (cell->character)
                g_string_append_unichar(text, cell->character);
            if (cell->accent)
                g_string_append_unichar(text, cell->accent);
        }
        while (text->len && text->str[text->len - 1] == ' ')
            g_string_truncate(text, text->len - 1);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}
