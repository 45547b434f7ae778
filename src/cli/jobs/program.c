#include "cli/jobs/program.h"

#include "cli/common/heap.h"
#include "cli/common/json.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- The words of a line ---- */

enum { READS = PROGRAM_OPTIONS, WRITES, EXEC_OPTIONS };

const command exec_command = {.name = "exec"};

const option program_options[PROGRAM_OPTIONS] = {
    [PROGRAM_MEMORY] = {"--memory", "SIZE", "a size with its unit, such as 500M or 20G",
                        "start a program only once each of its GPUs has this much free"},
    [PROGRAM_TIMEOUT] = {"--timeout", "DURATION", "a duration such as 90s, 10m or 1h30m",
                         "end a program that has run for this long"},
    [PROGRAM_RETRIES] = {"--retries", "N", "a number from 0 to 1000",
                         "start a program that fails up to N more times"},
};

int program_limits_parse(program_limits *limits, const option options[PROGRAM_OPTIONS]) {
    TRY(option_size(&options[PROGRAM_MEMORY], &limits->memory));
    limits->timeout = options[PROGRAM_TIMEOUT].value ? 0 : limits->timeout;
    TRY(option_duration(&options[PROGRAM_TIMEOUT], &limits->timeout));
    return option_number(&options[PROGRAM_RETRIES], 0, 1000, &limits->retries);
}

static bool is_option(const char *word) {
    return word && *word == '-' && strcmp(word, "--") != 0;
}

int program_parse(char ***words, program_limits *limits, int (*declare)(void *context, file_use use),
                  void *context) {
    option own[EXEC_OPTIONS + 1] = {
        [READS] = {"--reads", "FILE", "a file name"}, [WRITES] = {"--writes", "FILE", "a file name"}};
    memcpy(own, program_options, sizeof program_options);
    for (++*words; is_option(**words); ++*words) {
        if (!option_find(own, **words, strcspn(**words, "=")))
            return usage_error("exec takes --reads, --writes, --memory, --timeout and --retries, not %s",
                               **words);
        TRY(option_take(words, own, own));
        const char *path = own[READS].value ? own[READS].value : own[WRITES].value;
        if (path && strcmp(path, "-") == 0)
            return usage_error("--reads and --writes take a file name, not '-'");
        if (path && declare)
            TRY(declare(context, (file_use){path, own[READS].value ? USE_READ : USE_WRITE}));
        own[READS].value = own[WRITES].value = NULL;
    }
    *words += **words && strcmp(**words, "--") == 0;
    if (!**words || !***words)
        return usage_error("exec needs a program to run");
    return program_limits_parse(limits, own);
}

/* ---- Its output ---- */

typedef struct program {
    runner *run;
    const job_line *line;
    group *own;
    program_limits limits;
    char *const *arguments;
    FILE *log;
    FILE *held[2]; /* by stream, until it ends */
    int cause;     /* an errno, if its output could not be kept */
    uint64_t attempts;
    process_result end; /* of the latest */
} program;

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static FILE *open_temporary(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/yoke-XXXXXX", temporary_folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    return must(fdopen(descriptor, "w+"));
}

static void receive(void *context, process_stream stream, const char *bytes, size_t count) {
    program *self = context;
    /* With one group there is nothing to interleave with. */
    if (!self->log && self->run->groups.count == 1) {
        view_output(&self->run->view, self->line, stream, bytes, count);
        return;
    }
    if (self->cause != 0)
        return;
    if (!self->log && !self->held[stream])
        self->held[stream] = open_temporary();
    FILE *file = self->log ? self->log : self->held[stream];
    if (!file || fwrite(bytes, 1, count, file) < count || fflush(file) != 0)
        self->cause = errno;
}

static int should_end(void *context) {
    return ((const program *)context)->cause != 0 ? SIGTERM : interruption();
}

/* ---- Running it ---- */

/* As a shell and timeout(1) have them. */
enum { EXIT_TIMED_OUT = 124, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* Returns the exit code of the latest attempt. Unless that is 0, `why` gets what follows the program's name.
 */
static int judge(const program *self, char why[PATH_MAX]) {
    const process_result *end = &self->end;
    if (end->cause != 0) {
        snprintf(why, PATH_MAX, "cannot be started: %s%s", strerror(end->cause),
                 end->cause == ENOEXEC ? "; a script needs a #! line" : "");
        return end->cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    if (self->cause != 0) {
        snprintf(why, PATH_MAX, "failed, since its output cannot be kept in %s: %s",
                 self->log ? "its log" : temporary_folder(), strerror(self->cause));
        return EXIT_FAILED;
    }
    if (end->is_lost) {
        snprintf(why, PATH_MAX, "was lost, and some of its processes may still be running");
        return EXIT_FAILED;
    }
    if (end->has_timed_out) {
        snprintf(why, PATH_MAX, "timed out after %g s", self->limits.timeout);
        return EXIT_TIMED_OUT;
    }
    /* One that saves its state and exits with 0 when it is told to stop has still not done its work. */
    const int number = end->asked ? end->asked : end->signal;
    if (number != 0) {
        snprintf(why, PATH_MAX, "was %s by signal %d (%s)", end->asked ? "interrupted" : "killed", number,
                 strsignal(number));
        return EXIT_SIGNALLED + number;
    }
    snprintf(why, PATH_MAX, "exited with code %d", end->exit_code);
    for (const file_access *access = self->line->accesses; access && !end->exit_code; access = access->next) {
        struct stat facts;
        if (access->kind == ACCESS_WRITE && stat(access->path, &facts) != 0) {
            snprintf(why, PATH_MAX, "exited with code 0, but did not write %s", access->path);
            return EXIT_FAILED;
        }
    }
    return end->exit_code;
}

/* Of the inputs that an attempt could change. NO_STAMP if it would use one up. */
static uint64_t stamp_changeable_inputs(const job_line *line) {
    uint64_t sum = 1;
    for (const file_access *access = line->accesses; access; access = access->next) {
        if (access->kind == ACCESS_READ && access->file->is_stream)
            return NO_STAMP;
        if (access->kind == ACCESS_READ && access->file->is_rewritten) {
            file_forget(access->file);
            sum += file_stamp(access->file);
        }
    }
    return sum;
}

static int run_attempts(program *self) {
    const process_options options = {self->arguments, self->limits.timeout, self->log != NULL,
                                     receive,         should_end,           self};
    const char *name = self->line->words.is_verbatim ? "the command" : self->arguments[0];
    const uint64_t inputs = self->limits.retries > 0 ? stamp_changeable_inputs(self->line) : NO_STAMP;
    for (;;) {
        self->attempts++;
        self->end = process_run(&self->own->keeper, &options);
        if (self->end.has_left_children)
            print_notice("%s left processes running, which have been ended", name);
        char why[PATH_MAX];
        const int code = judge(self, why);
        if (code == EXIT_DONE)
            return code;
        const bool wants_another = self->attempts <= self->limits.retries && !self->end.cause &&
                                   !self->end.is_lost && !should_end(self);
        if (!wants_another || inputs == NO_STAMP || inputs != stamp_changeable_inputs(self->line)) {
            print_error("%s %s%s", name, why,
                        wants_another ? "; it is not tried again, since its input has changed" : "");
            return code;
        }
        print_notice("%s %s; trying again", name, why);
    }
}

static int prepare_files(const program *self) {
    for (const file_access *access = self->line->accesses; access; access = access->next) {
        struct stat facts;
        if (access->kind == ACCESS_READ && stat(access->path, &facts) != 0)
            return usage_error("--reads: %s: %s", access->path, strerror(errno));
    }
    for (const file_access *access = self->line->accesses; access; access = access->next)
        if (access->kind == ACCESS_WRITE && self->run->results->path)
            TRY(file_mark_exposed(access->file));
    return EXIT_DONE;
}

static void print_result(const program *self, double started, double admitted) {
    print_json("{\"schema\":%d,\"task\":\"exec\",\"devices\":[\"", JSON_SCHEMA);
    for (const char *letter = self->own->devices; *letter; letter++)
        print_json(*letter == ',' ? "\"%c\"" : "%c", *letter);
    print_json("\"]");
    json_count("group", (uint64_t)self->line->group);
    json_count("attempts", self->attempts);
    if (self->end.signal != 0)
        json_count("signal", (uint64_t)self->end.signal);
    if (self->end.has_timed_out)
        json_flag("timed_out", true);
    const double now = host_seconds();
    print_json(",\"seconds\":{\"wait\":%.9g", admitted - started);
    json_real("total", now - started);
    print_json("}}\n");
}

/* Graphs that are kept for later lines must not hold the memory that this one is waiting for. */
static void free_idle_graphs(group_set *set) {
    for (group *each = set->groups; each < set->groups + set->count; each++) {
        if (pthread_mutex_trylock(&each->lock) == 0) {
            shelf_clear(&each->shelf);
            pthread_mutex_unlock(&each->lock);
        }
    }
}

static int await_memory(const program *self) {
    runner *run = self->run;
    for (uint64_t round = 0;; round++) {
        uint64_t least = 0;
        TRY(gpus_promise(&run->groups.gpus, self->own->gpus, self->limits.memory, &least));
        if (least >= self->limits.memory)
            return EXIT_DONE;
        free_idle_graphs(&run->groups);
        if (round == 1)
            print_notice("waiting for %.4g GiB of GPU memory, with %.4g GiB to be had",
                         (double)self->limits.memory / 0x1p30, (double)least / 0x1p30);
        view_progress(&run->view, self->line->group, "free memory",
                      (double)least / (double)self->limits.memory);
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        if (interruption() || queue_is_stopped(&run->queue))
            return NOT_BEGUN;
    }
}

static int run_with_memory(program *self) {
    const double started = host_seconds();
    TRY(prepare_files(self));
    TRY(await_memory(self));
    const double admitted = host_seconds();
    view_progress(&self->run->view, self->line->group, NULL, 0);
    const int code = run_attempts(self);
    gpus_release(&self->run->groups.gpus, self->own->gpus, self->limits.memory);
    print_result(self, started, admitted);
    return code;
}

int program_run(runner *run, const job_line *line, FILE *log, task_host *host) {
    char **words = words_vector(line->words);
    char **arguments = words;
    char *const for_shell[] = {"/bin/sh", "-c", "--", words[0], NULL};
    program self = {run, line, &run->groups.groups[line->group], run->limits, .log = log};
    if (!line->words.is_verbatim)
        program_parse(&arguments, &self.limits, NULL, NULL);
    self.arguments = line->words.is_verbatim ? for_shell : arguments;
    const int code = run_with_memory(&self);
    free((void *)words);
    view_replay(&run->view, line, self.held);
    for (const file_access *access = line->accesses; access; access = access->next)
        if (access->kind == ACCESS_WRITE && code == EXIT_DONE)
            host->has_written(host, access->path);
    return code;
}
