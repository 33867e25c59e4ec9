#include "summaries.h"

#include "compare/summary_file.h"

struct summary *summaries_load(const char *path, GError **error)
{
    bool cut_short = false;
    struct summary *summary = summary_load(path, &cut_short, error);

    if (summary && cut_short)
        fprintf(stderr, "pyframetop: %s was cut short, or is still being written. Using what it has\n", path);
    return summary;
}
