/* From a label back to a frame, for files that hold only text. */
#pragma once

#include "profile/frame.h"

/* Cuts up `label`, which the frame's strings then point into. */
struct frame label_parse(char *label);

/* Takes _[j] or _[i] off `name` into the frame's flags. */
void label_take_suffix(char *name, struct frame *frame);

/* The kind that a frame's name, file and flags suggest. Its strings may be NULL. */
enum frame_kind label_guess_kind(const struct frame *frame);
