/* From a label back to a frame, for files that hold only text; and the labels of processes and threads. */
#pragma once

#include "profile/profile.h"

/* Cuts up `label`, which the frame's strings then point into. */
struct frame label_parse(char *label);

/* Takes _[j] or _[i] off `name` into the frame's flags. */
void label_take_suffix(char *name, struct frame *frame);

/* The kind that a frame's name, file and flags suggest. Its strings may be NULL. */
enum frame_kind label_guess_kind(const struct frame *frame);

/* The two roots of a stack that is grouped by thread: "process 41", "thread (42): Worker". Free them. */
char *label_of_process(int pid);
char *label_of_thread(int tid, const char *name);

/* The reverse, also of py-spy's `process 41:"app"`. False if `label` is no root; else it is cut up. */
bool label_take_root(char *label, struct profile_thread *thread);
