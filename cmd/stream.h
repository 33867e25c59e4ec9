/* Writing to a pipe or a device whose reader may stall, while a session has our signals blocked. */
#pragma once

#include "outputs.h"

/* Call when sampling has ended. From then on, SIGINT, SIGTERM or SIGHUP fails any write that makes no
 * progress for a second. The signal stays pending, for the session to pass on. */
void streams_begin_finishing(void);

/* For an output that has a stream. */
bool stream_write(const struct output *output, const void *bytes, size_t size, GError **error);
bool stream_write_document(const struct output *output, const struct document *document, GError **error);

/* Waits until standard error takes a message. If it is given up, later messages go nowhere. */
void stream_await_stderr(void);
