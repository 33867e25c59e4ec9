#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "target/mapped_file.h"

#define VERSION "0.1.0"

static const struct command {
    const char *name, *arguments, *summary;
    command_function *run;
} commands[] = {
    {"top", "[TARGET | FILE]", "live view of where the time goes (the default)", command_top},
    {"record", "TARGET [-o FILE]...", "sample into one or more files", command_record},
    {"dump", "-p PID", "every stack, now", command_dump},
    {"report", "FILE... [-o FILE]...", "merge, filter and convert recordings", command_report},
    {"snapshot", "TARGET -o FILE", "a small summary, fit to commit", command_snapshot},
    {"check", "[OLD] NEW", "fail on a regression between snapshots, or a broken budget", command_check},
    {"diff", "OLD NEW [-o FILE]", "what changed between two snapshots or recordings", command_diff},
};

static void print_usage(FILE *out)
{
    fputs("pyframetop: a sampling profiler for running CPython programs\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  pyframetop %-8s %-21s %s\n", commands[i].name, commands[i].arguments,
                commands[i].summary);
    fputs("\nTARGET is -p PID, or -- PROGRAM [ARGUMENT...] to start one.\n"
          "'pyframetop COMMAND --help' lists a command's options.\n",
          out);
}

static bool dispatch(char **argv, int *status, GError **error)
{
    if (argv[1][0] == '-') {
        argv[0] = (char *)commands[0].name;
        return commands[0].run(argv, status, error);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (!strcmp(argv[1], commands[i].name))
            return commands[i].run(argv + 1, status, error);
    return fail(error,
                "'%s' is not a command. To start a program put -- before it; --help lists the commands",
                argv[1]);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    char *alone[] = {argv[0], (char *)commands[0].name, NULL};
    int status = 0;

    setlocale(LC_CTYPE, "");
    mapped_files_guard();
    if (argc < 2)
        argv = alone;
    if (!strcmp(argv[1], "-h") || !strcmp(argv[1], "--help")) {
        print_usage(stdout);
        return 0;
    }
    if (!strcmp(argv[1], "-V") || !strcmp(argv[1], "--version")) {
        puts("pyframetop " VERSION);
        return 0;
    }
    if (dispatch(argv, &status, &error))
        return status;
    fprintf(stderr, "pyframetop: %s\n", error->message);
    return status ? status : EXIT_TROUBLE;
}
