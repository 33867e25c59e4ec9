/* Which source text gets into the page, and which must not. */
#include "formats/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "support/run.h"

/* A profile with one sample at each line from 1 to `lines` of a file. */
static struct profile *profile_of(const char *path, const char *file, int lines)
{
    struct profile *profile = keep(profile_new());

    profile_facts(profile)->start = clock_read(CLOCK_REALTIME);
    profile_intern_thread(profile, &(struct profile_thread){0});
    for (int line = 1; line <= lines; line++) {
        frame_id frame =
            profile_intern_frame(profile, &(struct frame){.file = file, .path = path, .line = line});

        profile_add_sample(
            profile,
            &(struct sample){.count = 1, .stack = profile_intern_stack(profile, (struct stack){&frame, 1})});
    }
    return profile;
}

static struct sources *read_from_scratch(const char *path, const char *file)
{
    struct sources *sources = sources_in_directory(scratch(""), NULL);

    sources_collect(sources, profile_of(path, file, 2));
    sources_wait(sources);
    return sources;
}

Test(html_sources, lines_are_those_that_python_counts)
{
    write_file(scratch("a.py"), format("\ufeffone\r\n\rif\tx\x1b caf\xe9\n%s\nfive\nsix",
                                       (char *)keep(g_strnfill(9000, 'x'))));

    g_autoptr(Sources) sources = read_from_scratch("a.py", "a.py");
    cr_expect_str_eq(sources_line(sources, "a.py", 1), "one");
    cr_expect_str_eq(sources_line(sources, "a.py", 2), "");
    cr_expect_str_eq(sources_line(sources, "a.py", 3), "if      x\\x1b caf\ufffd");
    cr_expect_eq(g_utf8_strlen(sources_line(sources, "a.py", 4), -1), SOURCE_LINE_COLUMNS + 1);
    cr_expect_str_eq(sources_line(sources, "a.py", 5), "five");
    cr_expect_null(sources_line(sources, "a.py", 6), "it is not near a sampled line");
    cr_expect_not(sources_changed(sources, "a.py"));
}

Test(html_sources, a_directory_is_searched_by_the_ends_of_paths)
{
    cr_assert_eq(mkdir(scratch("pkg"), 0700), 0);
    write_file(scratch("pkg/a.py"), "right");
    write_file(scratch("b.py"), "another file of that name");
    cr_assert_eq(utimensat(AT_FDCWD, scratch("pkg/a.py"), (struct timespec[]){{0}, {time(NULL) + 60, 0}}, 0),
                 0);

    g_autoptr(Sources) found = read_from_scratch("/srv/app/pkg/a.py", "pkg/a.py");
    g_autoptr(Sources) missed = read_from_scratch("/srv/app/pkg/b.py", "pkg/b.py");
    g_autoptr(Sources) unshortened = read_from_scratch("/srv/app/pkg/b.py", "/srv/app/pkg/b.py");
    cr_expect_str_eq(sources_line(found, "/srv/app/pkg/a.py", 1), "right");
    cr_expect(sources_changed(found, "/srv/app/pkg/a.py"));
    cr_expect_null(sources_line(missed, "/srv/app/pkg/b.py", 1));
    cr_expect_null(sources_line(unshortened, "/srv/app/pkg/b.py", 1));
}

Test(html_sources, report_reads_only_below_the_directory_that_it_is_given)
{
    cr_assert_eq(mkdir(scratch("app"), 0700), 0);
    write_file(scratch("app/a.py"), "WANTED");
    write_file(scratch("secret.py"), "SECRET");
    cr_assert_eq(symlink(scratch("secret.py"), scratch("app/link.py")), 0);
    cr_assert_eq(mkfifo(scratch("app/fifo.py"), 0600), 0);
    write_file(scratch("in.folded"),
               format("f (a.py:1);g (%s:1);h (../secret.py:1);i (link.py:1);j (fifo.py:1) 3\n",
                      scratch("secret.py")));

    const char *page = pyframetop("report", scratch("in.folded"), "-f", "html").out;
    expect_contains(page, "</html>");
    cr_expect(!strstr(page, "WANTED") && !strstr(page, "SECRET"));
    page = pyframetop("report", scratch("in.folded"), "-f", "html", "--source-dir", scratch("app")).out;
    cr_expect(strstr(page, "WANTED") && !strstr(page, "SECRET"));
}

Test(html_sources, much_source_still_makes_a_small_page)
{
    g_autoptr(GString) source = g_string_new(NULL);
    g_autoptr(GString) folded = g_string_new("f (a.py:9000) 50\n");

    for (int line = 1; line <= 9000; line++) {
        g_string_append_printf(source, "line_%d = a < b %60s\n", line, "# remark");
        if (line % 10 == 1)
            g_string_append_printf(folded, "f (a.py:%d) 1\n", line);
    }
    write_file(scratch("a.py"), source->str);
    write_file(scratch("in.folded"), folded->str);

    const char *page =
        pyframetop("report", scratch("in.folded"), "-f", "html", "--source-dir", scratch("")).out;
    cr_expect(strstr(page, "line_9000 "), "the hottest line comes first");
    cr_expect_lt(strlen(page), 150000);
}

static void make_public_and_secret_files(void)
{
    need_root();
    cr_assert_eq(chmod(scratch(""), 0755), 0);
    write_file(scratch("public.py"), "WANTED");
    write_file(scratch("secret.py"), "SECRET");
    cr_assert(chmod(scratch("public.py"), 0644) == 0 && chmod(scratch("secret.py"), 0600) == 0);
}

Test(html_sources, record_reads_only_what_the_target_may)
{
    make_public_and_secret_files();

    const char *page = pyframetop("record", "-f", "html", "-o", "-", "--", any_python(),
                                  "tests/targets/impostor.py", scratch("public.py"), scratch("secret.py"))
                           .out;
    cr_expect(strstr(page, "secret.py"), "its frames were sampled");
    cr_expect(strstr(page, "WANTED") && !strstr(page, "SECRET"));
    page = pyframetop("record", "-f", "html", "-o", "-", "--no-source", "--", any_python(),
                      "tests/targets/impostor.py", scratch("public.py"))
               .out;
    cr_expect(strstr(page, "public.py") && !strstr(page, "WANTED"));
}

/* Whether a file is read for a sample of another process than the first, taken `age` ago. */
static bool reads_for(const struct child *child, const char *path, int64_t age)
{
    g_autoptr(Sources) sources = sources_of_processes(getpid());
    struct profile *profile = profile_of(path, path, 1);
    size_t count;

    profile_facts(profile)->start -= age;
    profile_edit_samples(profile, &count)->thread =
        profile_intern_thread(profile, &(struct profile_thread){.pid = child->pid});
    sources_collect(sources, profile);
    sources_wait(sources);
    return sources_line(sources, path, 1) != NULL;
}

Test(html_sources, a_descendant_has_its_own_rights)
{
    make_public_and_secret_files();

    struct child *child =
        start_ready(WORDS(any_python(), "-uc", "import os; os.setuid(12345); print(); input()"));
    cr_expect(reads_for(child, scratch("public.py"), 0));
    cr_expect_not(reads_for(child, scratch("secret.py"), 0));
    cr_expect_not(reads_for(child, scratch("public.py"), 60 * NS_PER_S),
                  "another process had its number then");
}
