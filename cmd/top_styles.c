#include "top_styles.h"

#include "profile/time_kind.h"

#define AS_IS (-1)
#define KIND(kind, colour) [STYLE_KIND + (kind)] = {colour, AS_IS, 0, 0, 0}
#define BOXES(kind, colour, shade, other)                                                                    \
    [STYLE_BOX + (kind)] = {COLOR_BLACK, colour, shade, 0, A_UNDERLINE},                                     \
                 [STYLE_OTHER_BOX + (kind)] = {COLOR_BLACK, colour, other, 0, A_UNDERLINE}

enum {
    TRUE_BLACK = 16,
    ALL_COLOURS = 256,
};

G_STATIC_ASSERT(STYLE_BOX - STYLE_KIND == TIME_KINDS);

/* Text keeps to the first colours, which users have tuned to their background. */
static const struct look {
    short ink, paper;
    short fine_paper; /* among 256, or 0 */
    attr_t attributes, without_colour;
} looks[STYLES] = {
    [STYLE_PLAIN] = {AS_IS, AS_IS, 0, 0, 0},
    [STYLE_DIM] = {AS_IS, AS_IS, 0, A_DIM, 0},
    [STYLE_STRONG] = {AS_IS, AS_IS, 0, A_BOLD, A_BOLD},
    [STYLE_LABEL] = {COLOR_CYAN, AS_IS, 0, 0, 0},
    [STYLE_HEADING] = {COLOR_BLACK, COLOR_GREEN, 0, 0, A_UNDERLINE},
    [STYLE_SORTED] = {COLOR_BLACK, COLOR_YELLOW, 0, 0, A_UNDERLINE | A_BOLD},
    [STYLE_CURSOR] = {COLOR_BLACK, COLOR_CYAN, 0, 0, A_REVERSE},
    [STYLE_NOTICE] = {COLOR_BLACK, COLOR_YELLOW, 0, 0, A_REVERSE | A_BOLD},
    [STYLE_CPU] = {COLOR_YELLOW, AS_IS, 0, A_BOLD, 0},
    [STYLE_WAIT] = {COLOR_CYAN, AS_IS, 0, 0, 0},
    [STYLE_MATCH] = {COLOR_MAGENTA, AS_IS, 0, A_BOLD, A_BOLD},
    KIND(TIME_INTERPRETED, COLOR_YELLOW),
    KIND(TIME_JIT_CODE, COLOR_GREEN),
    KIND(TIME_JIT_COMPILE, COLOR_MAGENTA),
    [STYLE_KIND + TIME_NATIVE] = {COLOR_BLUE, AS_IS, 0, A_BOLD, 0},
    KIND(TIME_GC, COLOR_RED),
    KIND(TIME_WAITING, COLOR_CYAN),
    BOXES(TIME_INTERPRETED, COLOR_YELLOW, 215, 222),
    BOXES(TIME_JIT_CODE, COLOR_GREEN, 114, 150),
    BOXES(TIME_JIT_COMPILE, COLOR_MAGENTA, 183, 177),
    BOXES(TIME_NATIVE, COLOR_BLUE, 111, 75),
    BOXES(TIME_GC, COLOR_RED, 211, 217),
    BOXES(TIME_WAITING, COLOR_CYAN, 152, 116),
    [STYLE_MATCHING_BOX] = {COLOR_BLACK, COLOR_MAGENTA, 207, 0, A_UNDERLINE | A_BOLD},
    [STYLE_CURSOR_BOX] = {AS_IS, AS_IS, 0, A_REVERSE | A_BOLD, A_REVERSE},
};

static bool has_colour;

bool styles_start(void)
{
    has_colour = !*(g_getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
                 use_default_colors() == OK && COLOR_PAIRS > STYLES;
    for (int style = 1; has_colour && style < STYLES; style++) {
        const struct look *look = &looks[style];
        bool is_fine = look->fine_paper && COLORS == ALL_COLOURS;

        init_pair(style, is_fine ? TRUE_BLACK : look->ink, is_fine ? look->fine_paper : look->paper);
    }
    return has_colour;
}

void styles_apply(cchar_t *character, const struct cell *cell)
{
    const struct look *look = &looks[cell->style];

    setcchar(character, (wchar_t[]){cell->character, cell->accent, 0},
             has_colour ? look->attributes : look->without_colour, has_colour ? cell->style : 0, NULL);
}
