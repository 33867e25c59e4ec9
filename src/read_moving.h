/* Reading a thread without stopping it: which copies of its frames to believe. */
#pragma once

#include "read_frames.h"

struct moving_reader;

/* Borrows `frames`. */
struct moving_reader *moving_reader_new(struct frame_reader *frames, const struct runtime *runtime);
void moving_reader_free(struct moving_reader *reader);

/* Reads `thread->stack`, and accepts only what it can verify. */
enum read_status read_moving(struct moving_reader *reader, struct python_thread *thread);
