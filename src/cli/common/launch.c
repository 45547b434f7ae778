#include "cli/common/launch.h"

#include "cli/common/console.h"
#include "cli/common/heap.h"

#include <yoke/ranks.h>

#include <errno.h>
#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static yoke_ranks *ranks;

yoke_ranks *launched_ranks(void) {
    return ranks;
}

int launch_require_plain_file(const option *file) {
    struct stat facts;
    if (ranks && file->value &&
        (strcmp(file->value, "-") == 0 ||
         (stat(file->value, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode))))
        return usage_error("%s cannot come from stdin or a pipe across ranks; name a plain file", file->name);
    return EXIT_DONE;
}

const option *launch_own_file(const option *file) {
    static char path[PATH_MAX + 16];
    static option own;
    if (!ranks || !file->value || strcmp(file->value, "-") == 0)
        return file;
    const char *suffix = path_suffix(file->value);
    snprintf(path, sizeof path, "%.*s.rank%d%s", (int)(suffix - file->value), file->value,
             yoke_ranks_index(ranks), suffix);
    own = *file;
    own.value = path;
    return &own;
}

bool asks_for_help(char **arguments) {
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (strcmp(*arguments, "--help") == 0 || strcmp(*arguments, "-h") == 0)
            return true;
    return false;
}

int flush_output(int code) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return code;
    print_error("stdout: cannot be written: %s", strerror(errno));
    clearerr(stdout);
    return code ? code : EXIT_FAILED;
}

static bool has_word(char **arguments, const char *word) {
    while (*arguments && strcmp(*arguments, word) != 0)
        arguments++;
    return *arguments != NULL;
}

static int run_across_ranks(const command *chosen, char **arguments) {
    if (chosen->run_hosted || (chosen == &bench_command && has_word(arguments, "graph500")))
        return flush_output(chosen->run(chosen, arguments));
    char tasks[256];
    command_list_tasks(tasks, ", ");
    return usage_error(
        "%s does not run across ranks, and %d were started; %s and bench graph500 do. To run it "
        "apart on each, set YOKE_MPI=off",
        chosen == &bench_command ? "this benchmark" : chosen->name, yoke_ranks_size(ranks), tasks);
}

static void keep_first(void *context, const char *message) {
    yoke_error *kept = context;
    if (!kept->message[0])
        snprintf(kept->message, sizeof kept->message, "%s", message);
}

/* What concerns one rank alone names it; rank 0 gives all other notices. */
static void print_own_notice(void *context, const char *message) {
    (void)context;
    if (strncmp(message, "rank ", strlen("rank ")) == 0)
        fprintf(stderr, "yoke: %s\n", message);
}

static int run_as_rank(const command *chosen, char **arguments) {
    static const yoke_status statuses[] = {
        [EXIT_FAILED] = YOKE_SYSTEM_FAILED, [EXIT_USAGE] = YOKE_BAD_INPUT, [EXIT_WRONG] = YOKE_WRONG_RESULT};
    const bool speaks = yoke_ranks_index(ranks) == 0;
    yoke_error error = {0};
    const console silent = {.error = keep_first, .notice = print_own_notice, .context = &error};
    console_redirect(speaks ? NULL : &silent);
    const int own = run_across_ranks(chosen, arguments);
    console_redirect(NULL);

    const yoke_status agreed = yoke_ranks_agree(ranks, statuses[own], &error);
    if (agreed != YOKE_OK && speaks && own == EXIT_DONE)
        print_error("%s", error.message);
    return exit_code_of(agreed);
}

static void say_waiting(int number) {
    static const char text[] = "yoke: still waiting for the other ranks. To run alone, set YOKE_MPI=off\n";
    const int before = errno;
    const ssize_t written = write(STDERR_FILENO, text, sizeof text - 1);
    (void)number, (void)written;
    errno = before;
}

/* MPI waits for ever for a rank that runs something else, and cannot tell that from a slow start. */
static int join(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    timer_t timer = NULL;
    const struct sigaction action = {.sa_handler = say_waiting, .sa_flags = SA_RESTART};
    const bool is_timed =
        sigaction(SIGRTMIN, &action, NULL) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (is_timed)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 20}, NULL);
    yoke_error error;
    const yoke_status status = yoke_ranks_join(&ranks, &error);
    if (is_timed)
        timer_delete(timer);
    if (status != YOKE_OK)
        print_error("%s", error.message);
    return exit_code_of(status);
}

/* A rank can start MPI only once, and a script that asks for the version may go on to a task. A script has
 * its rank in its environment, which a launcher does not. */
static bool is_in_rank_script(void) {
    static const char *const signs[] = {"PMIX_RANK=", "PMI_RANK=", "PMI_ID=", "PALS_RANKID=", NULL};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", (int)getppid());
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *entry = NULL;
    size_t size = 0;
    bool is_found = false;
    while (!is_found && getdelim(&entry, &size, '\0', file) > 0)
        for (const char *const *sign = signs; *sign; sign++)
            is_found |= strncmp(entry, *sign, strlen(*sign)) == 0;
    free(entry);
    fclose(file);
    return is_found;
}

int launch_without_task(int code) {
    if (is_in_rank_script() || yoke_ranks_join(&ranks, NULL) != YOKE_OK || !ranks)
        return code;
    yoke_error error = {0};
    const yoke_status agreed = yoke_ranks_agree(ranks, YOKE_OK, &error);
    if (agreed != YOKE_OK && yoke_ranks_index(ranks) == 0)
        print_error("%s", error.message);
    yoke_ranks_close(ranks, NULL);
    return code ? code : exit_code_of(agreed);
}

int launch_command(const command *chosen, char **arguments) {
    TRY(join());
    if (!ranks)
        return chosen->run(chosen, arguments);
    /* Closing waits for all, so no launcher ends rank 0 before it has had its say. */
    const int code = run_as_rank(chosen, arguments);
    yoke_error error;
    if (yoke_ranks_close(ranks, &error) == YOKE_OK || code != EXIT_DONE)
        return code;
    print_error("%s", error.message);
    return EXIT_FAILED;
}

/* ---- OpenMP's settings, which its runtime reads only as the program is loaded ---- */

/* Holds a line for each setting that was changed: NAME=VALUE as it was, or NAME if there was none. */
static const char outer_settings[] = "YOKE_OUTER_OPENMP";

/* NULL removes it. Returns true if that was a change. */
static bool change_setting(const char *name, const char *value) {
    const char *before = getenv(name);
    if (!before && !value)
        return false;
    const char *others = getenv(outer_settings);
    char *all = formatted("%s%s%s%s\n", others ? others : "", name, before ? "=" : "", before ? before : "");
    setenv(outer_settings, all, 1);
    free(all);
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

void openmp_restore_environment(void) {
    char *rest = getenv(outer_settings);
    unsetenv(outer_settings);
    while (rest && *rest)
        putenv(strsep(&rest, "\n"));
}

/* OpenMP has confined this thread to its first place, and a fresh start would know of no others. */
static void regain_places(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int place = 0; place < omp_get_num_places() && omp_get_place_num_procs(place) <= CPU_SETSIZE;
         place++) {
        int members[CPU_SETSIZE];
        omp_get_place_proc_ids(place, members);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET((size_t)members[i], &cores);
    }
    if (CPU_COUNT(&cores) > 0)
        sched_setaffinity(0, sizeof cores, &cores);
}

/* OpenMP binds every thread that it did not start to its first place, so the workers would all share that. */
static bool drop_binding(void) {
    if (omp_get_proc_bind() == omp_proc_bind_false)
        return false;
    static const char *const names[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
                                        NULL};
    bool has_changed = false;
    for (const char *const *name = names; *name; name++)
        has_changed |= change_setting(*name, NULL);
    return has_changed;
}

/* A guess, since asking CUDA is slow. A wrong one costs only time. */
static bool computes_on_cpu(char **arguments) {
    const char *devices = getenv("YOKE_DEVICES");
    for (; *arguments; arguments++)
        if (strncmp(*arguments, "--devices", strlen("--devices")) == 0)
            devices = strchr(*arguments, '=') ? *arguments : arguments[1];
    const bool has_driver = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
    return !has_driver || (devices && strstr(devices, "cpu"));
}

/* GCC's threads spin for milliseconds before they sleep. That suits threads that drive GPUs, but on a busy
 * host it takes the core from a thread that has work to do. This is some tens of microseconds. */
static bool shorten_spinning(char **arguments) {
    return !getenv("OMP_WAIT_POLICY") && !getenv("GOMP_SPINCOUNT") && computes_on_cpu(arguments) &&
           change_setting("GOMP_SPINCOUNT", "1000");
}

void openmp_settle(char **arguments, bool has_workers) {
    /* Where the loader was run by hand, its options would be lost. */
    if (getauxval(AT_BASE) == 0)
        return;
    const bool is_unbound = has_workers && drop_binding();
    if (!shorten_spinning(arguments) && !is_unbound)
        return;
    regain_places();
    execv((const char *)getauxval(AT_EXECFN), arguments); /* NOLINT(performance-no-int-to-ptr) */
}
