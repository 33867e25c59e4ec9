/* Whatever happens to an output, the target goes on and the samples are kept. See docs/safety.md. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/faults.h"

/* The directory of a small file system, which lasts as long as the test. */
static const char *small_disk(void)
{
    const char *directory = scratch("disk");

    cr_assert_eq(mkdir(directory, 0700), 0);
    if (run(WORDS("unshare", "-rm", "true")).status != 0) {
        cr_assert_not(g_getenv("CI"), "CI needs user namespaces");
        cr_skip_test("mounting a small disk needs user namespaces");
    }

    struct child *holder =
        start_ready(WORDS("unshare", "-rm", "sh", "-c",
                          "mount -t tmpfs -o size=256k none \"$0\" && echo && exec cat", directory));
    return format("/proc/%d/root%s", holder->pid, directory);
}

static void fill(const char *path)
{
    static const char block[4096];
    int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0600);

    while (write(fd, block, sizeof block) > 0)
        continue;
    close(fd);
}

/* The one file that matches and is not empty, or NULL. */
static const char *find_file(const char *pattern)
{
    glob_t files = {0};
    struct stat status;
    const char *path =
        glob(pattern, 0, NULL, &files) == 0 && files.gl_pathc == 1 ? format("%s", files.gl_pathv[0]) : NULL;

    globfree(&files);
    return path && stat(path, &status) == 0 && status.st_size ? path : NULL;
}

Test(faults, the_disk_fills)
{
    struct survivor target = survivor_start();
    const char *disk = small_disk(), *ballast = format("%s/ballast", disk),
               *kept = format("%s/*.pb.gz", disk);

    REPEAT (round, 2) {
        const char *output = format("%s/%s", disk, round % 2 ? "run.pb.gz" : "run.html");
        struct child *profiler =
            start_pyframetop("record", "-r", "20000", "-o", output, "-p", target.process->pid_text);

        AWAIT(find_file(kept));
        fill(ballast);

        struct outcome outcome = finish(profiler);
        expect_refusal(outcome, "No space left on device");
        expect_contains(outcome.err, find_file(kept));
        cr_assert_gt(samples_in(find_file(kept), "repeat"), 0);
        expect_unharmed(&target);
        cr_assert(unlink(find_file(kept)) == 0 && unlink(ballast) == 0);
        cr_assert_null(find_file(format("%s/*", disk)));
    }
}

Test(outputs, a_file_is_replaced_behind_another_root)
{
    struct survivor target = survivor_start();
    const char *output = format("%s/run.folded", small_disk());

    write_file(output, "");
    output_of(pyframetop("record", "-id", "50ms", "-o", output, "-p", target.process->pid_text));
    cr_expect_gt(folded_count(read_file(output), "repeat"), 0);
    cr_expect_null(find_file(scratch("disk/*")));
}

Test(faults, sigkill_leaves_the_samples_of_an_unwritten_page)
{
    struct survivor target = survivor_start();

    REPEAT (round, 2) {
        struct child *profiler = start_pyframetop("record", "-r", "1000", "-o", scratch("run.html"), "-p",
                                                  target.process->pid_text);
        const char *spool;

        AWAIT((spool = find_file(scratch("pyframetop-partial-*.pb.gz"))));
        dawdle(20);
        kill(profiler->pid, SIGKILL);
        finish(profiler);
        cr_assert_gt(samples_in(spool, "repeat"), 0);
        unlink(spool);
    }
}

/* Into the recording(), and as one into a pipe, which the test holds at `*reader`. */
static struct child *record_into_pipe(const struct survivor *target, bool is_full, int *reader)
{
    const char *path = scratch("pipe.pb.gz");

    unlink(recording());
    unlink(path);
    cr_assert_eq(mkfifo(path, 0600), 0);
    *reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (is_full)
        fill(path);

    struct child *profiler = start_pyframetop("record", "-r", "10000", "-o", recording(), "-o", path, "-p",
                                              target->process->pid_text);
    await_samples();
    return profiler;
}

Test(faults, the_pipe_closes)
{
    struct survivor target = survivor_start();

    REPEAT (round, 2) {
        int reader;
        struct child *profiler = record_into_pipe(&target, round % 2, &reader);

        dawdle(10);
        close(reader);
        expect_refusal(finish(profiler), "Broken pipe");
        cr_assert_gt(samples_in(recording(), "repeat"), 0);
        expect_text(pyframetop("report", "-i", recording()).err, "");
        expect_unharmed(&target);
    }
}

/* A reader that never comes back is in record.c. */
Test(faults, the_pipe_stalls)
{
    struct survivor target = survivor_start();

    REPEAT (round, 2) {
        int reader;
        struct child *profiler = record_into_pipe(&target, true, &reader);
        g_autoptr(GString) piped = g_string_new(NULL);
        char block[4096];

        dawdle(60);
        expect_unharmed(&target);
        kill(profiler->pid, SIGTERM);
        dawdle(10);
        expect_unharmed(&target);
        fcntl(reader, F_SETFL, 0);
        for (ssize_t size; (size = read(reader, block, sizeof block)) > 0;)
            g_string_append_len(piped, block, size);
        g_string_erase(piped, 0, fcntl(reader, F_GETPIPE_SZ));
        close(reader);
        output_of(finish(profiler));
        cr_assert(g_file_set_contents(scratch("piped"), piped->str, (gssize)piped->len, NULL));
        cr_assert_gt(samples_in(scratch("piped"), "repeat"), 0);
        cr_assert_eq(samples_in(scratch("piped"), "repeat"), samples_in(recording(), "repeat"));
    }
}
