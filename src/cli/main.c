/* yoke: picks the command. */
#include "cli/common/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void print_help(FILE *stream) {
    fputs("yoke runs a task across the GPUs of this machine, or on its CPU, or under mpirun across many.\n\n"
          "Usage:\n  yoke COMMAND [OPTIONS]\n  yoke COMMAND --help\n  yoke --version\n\nCommands:\n",
          stream);
    for (const command *const *entry = commands; *entry; entry++)
        fprintf(stream, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
    fputs("\nExamples:\n"
          "  yoke fill --shape 256x256x256 --random 7 --verify\n"
          "  yoke stencil field.npy --preset heat --steps 500 -o later.npy\n"
          "  yoke bfs graph.mtx --source 1 -o depths.csv\n\n"
          "Exit codes: 0 done, 1 a device or the system failed, 2 bad arguments or input,\n"
          "3 a result failed its check.\n",
          stream);
}

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* All that starts no task. */
static int explain(char **arguments) {
    const char *word = arguments[0];
    if (!word) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(word, "--version") == 0) {
        printf("yoke %s\n", yoke_version());
        return EXIT_DONE;
    }
    if (is_help(word) && !arguments[1]) {
        print_help(stdout);
        return EXIT_DONE;
    }
    const char *name = arguments[is_help(word)];
    const command *named = command_find(name);
    if (!named)
        return usage_error("there is no command '%s'; yoke --help lists them", name);
    return named->run(named, is_help(word) ? (char *[]){"--help", NULL} : arguments + 1);
}

static int dispatch(char **program_and_arguments) {
    char **arguments = program_and_arguments + (*program_and_arguments != NULL);
    const command *chosen = command_find(arguments[0]);
    if (!chosen || asks_for_help(arguments + 1))
        return launch_without_task(flush_output(explain(arguments)));
    openmp_settle(program_and_arguments, !chosen->run_hosted && chosen != &bench_command);
    return launch_command(chosen, arguments + 1);
}

/* An output file would take the number of a closed stdout, and get the summaries. These
 * stand-ins are open the wrong way, so using one still fails. */
static int occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return EXIT_FAILED;
    return EXIT_DONE;
}

int main(int count, char **arguments) {
    (void)count;
    TRY(occupy_closed_streams());
    /* A file-size limit is then an error to report, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    return flush_output(dispatch(arguments));
}
