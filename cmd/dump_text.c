#include <inttypes.h>

#include "base/text.h"
#include "dump_gather.h"

static void append_frame(GString *text, const struct dump *dump, const struct observed_thread *thread,
                         const struct named_frame *named)
{
    g_string_append(text, "    ");
    frame_append_label(text, profile_frame(dump->profile, named->id), false);
    g_string_append(text, named->jit ? "  (line approximate)\n" : "\n");
    if (dump->options.in_detail && named->raw) {
        g_autofree char *evaluator = dump_evaluator(dump, thread, named);

        g_string_append_printf(
            text, "        frame 0x%" PRIx64 ", code 0x%" PRIx64 ", lasti %d, line %d, evaluated by ",
            named->raw->address, named->raw->code_address, named->raw->lasti,
            profile_frame(dump->profile, named->id)->line);
        text_append_printable(text, evaluator);
        g_string_append_c(text, '\n');
    } else if (dump->options.in_detail && named->pc) {
        g_string_append_printf(text, "        pc 0x%" PRIx64 "\n", named->pc);
    }
}

static void append_thread(GString *text, const struct dump *dump, const struct observed_thread *thread)
{
    const GArray *named = dump_frames(dump, thread);

    g_string_append_printf(text, "\nThread %d", thread->tid);
    if (thread->name) {
        g_string_append(text, " \"");
        text_append_printable(text, thread->name);
        g_string_append_c(text, '"');
    }
    g_string_append_printf(text, ": %s%s%s\n", dump_state_name(thread),
                           thread->state & STATE_HOLDS_GIL ? ", holds the GIL" : "",
                           thread->state & STATE_WAITS_FOR_GIL ? ", waits for the GIL" : "");
    for (guint i = named->len; i-- > 0;)
        append_frame(text, dump, thread, &g_array_index(named, struct named_frame, i));
    if (!named->len)
        g_string_append(text, thread->unreadable ? "    (its stack could not be read)\n"
                                                 : "    (no Python frames)\n");
}

void dump_print_text(const struct dump *dump, FILE *out)
{
    const struct observer *observer = dump->observer;
    g_autofree char *name = process_name(observer->process);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "Process %d (%s), Python %s\n", observer->process->pid, name,
                    observer->runtime->version);
    if (observer->hook) {
        g_autofree char *hook =
            g_strdup_printf("Eval hook: %s (%s)", observer->hook->places->name, observer->hook->object->name);
        g_autofree char *shown = text_printable(hook);

        g_string_append_printf(text, "%s\n", shown);
    }
    for (guint i = 0; i < observer->threads->len; i++)
        if (dump_shows(observer->threads->pdata[i]))
            append_thread(text, dump, observer->threads->pdata[i]);
    fputs(text->str, out);
}
