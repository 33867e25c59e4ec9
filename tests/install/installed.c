#include "install/installed.h"

const char *stage(const char *goal)
{
    const char *root = scratch("staged files");

    make(goal, format("BUILD=%s", g_getenv("PYFRAMETOP_BUILD") ?: "build"), format("DESTDIR=%s", root),
         "PREFIX=/usr");
    return root;
}

void expect_main_job(const char *program)
{
    write_file(scratch("app.py"), "import time\n"
                                  "def crunch():\n"
                                  "    while time.process_time() < 0.5:\n"
                                  "        pass\n"
                                  "crunch()\n");
    must_run(
        WORDS("env", "-C", scratch(""), program, "record", "-o", "run.pb.gz", "--", any_python(), "app.py"));
    must_run(WORDS("env", "-C", scratch(""), program, "report", "run.pb.gz", "-o", "run.folded", "-o",
                   "run.html"));
    cr_expect_geq(folded_count(read_file(scratch("run.folded")), "^<module> \\(app.py:5\\);crunch "), 5);
    expect_contains(read_file(scratch("run.html")), "\"crunch\"");
}
