/* How figures and frames are written, and sorted by. */
#pragma once

#include "top/digest.h"
#include "top/list.h"

/* Each of own and total time: both parts, then each alone. */
enum sort {
    SORT_OWN,
    SORT_OWN_CPU,
    SORT_OWN_WAIT,
    SORT_TOTAL,
    SORT_TOTAL_CPU,
    SORT_TOTAL_WAIT,
    SORTS,
};

enum sort sort_as_total(enum sort sort);

/* The part of an amount that the sort goes by. */
uint64_t sort_weight(enum sort sort, struct amount amount);

struct ranked_row {
    uint64_t key;
    uint64_t weights[3]; /* the sort's, then the other of own and total, then its depth */
    const struct digest_row *row;
};

/* An array of struct ranked_row: those that match the filter, the heaviest first. */
GArray *columns_rank(const struct digest *digest, enum sort sort);

/* "12.5", as a percentage of one thread's time, in five characters. */
struct figure_text {
    char text[24];
};
struct figure_text columns_percent(const struct digest *digest, uint64_t samples);

/* "1.25s", "4m10s", "3h05m" */
struct figure_text columns_time(int64_t time);

struct columns {
    const struct digest *digest;
    enum sort sort;
    bool has_trend;
};

/* Takes its lines off the area. `title` is above the labels, and `note` above that. */
void columns_draw_heading(const struct columns *columns, struct area *area, const char *title,
                          const char *note);

/* Leaves the pen where the label goes. Without figures the columns stay empty. */
void columns_draw(const struct columns *columns, struct pen *pen, const struct figures *figures,
                  const struct trend *trend);

void columns_draw_percent(struct pen *pen, const struct digest *digest, uint64_t samples, enum style style);

/* The mark of a frame's kind, in four cells. */
void columns_draw_mark(struct pen *pen, const struct known_frame *frame);

/* The name, then as much of the end of the place as fits. */
void columns_draw_label(struct pen *pen, const struct digest *digest, frame_id frame);
