#include "task.h"

#include "json.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { JSON_SCHEMA = 1 };

static const option common_options[COMMON_OPTIONS + 1] = {
    [DEVICES] = {"--devices", "LIST", "all, or a list such as 0,2 or 0-3 or cpu",
                 "all (default, or $YOKE_DEVICES), 0,2 or 0-3, 0,0,0, cpu, 0,cpu"},
    [OUTPUT] = {"-o", "FILE", "a file name", "write the result; an older file stays whole until then"},
    [VERIFY] = {"--verify", NULL, NULL, "check the result on the host; exit 3 if it is wrong"},
    [JSON] = {"--json", NULL, NULL, "print one JSON object instead of the summary"},
    [QUIET] = {"--quiet", NULL, NULL, "no progress and no notices"},
    [STAGE] = {"--force-staging", NULL, NULL, "exchange through host memory, never by peer copy"},
};

int task_parse(task *job, const command *self, char **arguments, option *own) {
    *job = (task){.name = self->name, .started = clock_seconds()};
    memcpy(job->common, common_options, sizeof common_options);
    for (char **word = arguments; *word && strcmp(*word, "--") != 0; word++)
        job->wants_help |= strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0;
    if (!job->wants_help)
        return options_parse(arguments, own, job->common, &job->input);
    printf("%s\n\nUsage:\n%s\nOptions:\n", self->summary, self->usage);
    options_print_help(own);
    options_print_help(job->common);
    printf("\nExamples:\n%s", self->examples);
    return EXIT_DONE;
}

/* So that a long run does not end in finding that its result has nowhere to go. */
static int check_writable(const char *path) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    if (exists && S_ISDIR(facts.st_mode))
        errno = EISDIR;
    else if ((exists || errno == ENOENT) && access(exists ? path : folder, W_OK) == 0)
        return EXIT_DONE;
    fprintf(stderr, "yoke: -o: %s: cannot be written: %s\n", path, strerror(errno));
    return EXIT_FAILED;
}

int task_open_team(task *job) {
    if (task_has(job, OUTPUT) && strcmp(job->common[OUTPUT].value, "-") == 0)
        return usage_error("-o takes a file name, not '-': stdout carries the summary");
    if (task_has(job, OUTPUT))
        CHECK(check_writable(job->common[OUTPUT].value));
    const char *usual = getenv("YOKE_DEVICES");
    const bool is_usual = !task_has(job, DEVICES) && usual && *usual;
    const bool is_quiet = task_has(job, QUIET);
    progress_start(&job->meter);
    const yoke_team_options options = {.size = sizeof options,
                                       .devices = is_usual ? usual : job->common[DEVICES].value,
                                       .check = getenv("YOKE_CHECK"),
                                       .force_staging = task_has(job, STAGE),
                                       .notice = is_quiet ? NULL : progress_notice,
                                       .progress = is_quiet ? NULL : progress_update,
                                       .context = &job->meter};
    const double started = clock_seconds();
    const yoke_status status = yoke_team_open(&options, &job->team, &job->error);
    job->setup += clock_seconds() - started;
    if (options.check && *options.check)
        return task_check(job, status, is_usual ? "YOKE_DEVICES or YOKE_CHECK" : "--devices or YOKE_CHECK");
    return task_check(job, status, is_usual ? "YOKE_DEVICES" : "--devices");
}

int task_check(task *job, yoke_status status, const char *blamed) {
    progress_clear(&job->meter);
    if (status == YOKE_OK)
        return EXIT_DONE;
    if (status == YOKE_BAD_ARGUMENT && blamed)
        return usage_error("%s: %s", blamed, job->error.message);
    fprintf(stderr, "yoke: %s%s\n", status == YOKE_WRONG_RESULT ? "the check failed: " : "",
            job->error.message);
    if (status == YOKE_BAD_ARGUMENT || status == YOKE_BAD_INPUT)
        return EXIT_USAGE;
    return status == YOKE_WRONG_RESULT ? EXIT_WRONG : EXIT_FAILED;
}

int task_check_result(task *job, yoke_status status, const char *blamed) {
    const int code = task_check(job, status, blamed);
    job->is_wrong = code == EXIT_WRONG;
    return job->is_wrong ? EXIT_DONE : code;
}

int task_end(task *job, int code) {
    const yoke_status status = yoke_team_close(job->team, &job->error);
    if (code == EXIT_DONE)
        code = job->is_wrong ? EXIT_WRONG : task_check(job, status, NULL);
    return code;
}

static yoke_partition_info partition_of(const task *job, int index) {
    yoke_partition_info info = {.size = sizeof info};
    yoke_team_partition(job->team, index, &info, NULL);
    return info;
}

void task_json_begin(task *job) {
    printf("{\"schema\":%d", JSON_SCHEMA);
    json_word("task", job->name);
    printf(",\"devices\":[");
    for (int p = 0; p < yoke_team_size(job->team); p++)
        printf("%s\"%s\"", p ? "," : "", partition_of(job, p).device);
    putchar(']');
}

void task_json_end(const task *job) {
    if (task_has(job, VERIFY))
        json_flag("verified", !job->is_wrong);
    else
        printf(",\"verified\":null");
    printf(",\"checksum\":\"%016" PRIx64 "\",\"partitions\":[", job->checksum);
    for (int p = 0; p < yoke_team_size(job->team); p++) {
        const yoke_partition_info info = partition_of(job, p);
        printf("%s{\"device\":\"%s\"", p ? "," : "", info.device);
        json_counts("range", (const uint64_t[]){info.begin, info.end}, 2);
        json_real("seconds", info.seconds);
        putchar('}');
    }
    printf("],\"seconds\":{\"load\":%.9g", job->load);
    json_real("setup", job->setup);
    json_real("compute", job->compute);
    json_real("gather", job->gather);
    json_real("total", clock_seconds() - job->started);
    puts("}}");
}

static void print_time(const char *name, double seconds, const char *ending) {
    if (seconds > 0 && seconds < 0.9995)
        printf("%s %.3g ms%s", name, 1000 * seconds, ending);
    else if (seconds > 0)
        printf("%s %.2f s%s", name, seconds, ending);
}

void task_print_summary(const task *job) {
    const int size = yoke_team_size(job->team);
    printf("  devices   ");
    for (int p = 0; p < size; p++) {
        const yoke_partition_info info = partition_of(job, p);
        const bool ends_run = p + 1 == size || strcmp(info.model, partition_of(job, p + 1).model) != 0;
        printf("%s%s", p ? "," : "", info.device);
        if (ends_run)
            printf(" (%s)", info.model);
    }
    printf("\n  time      ");
    print_time("load", job->load, ", ");
    print_time("setup", job->setup, ", ");
    print_time("compute", job->compute, ", ");
    print_time("gather", job->gather, ", ");
    print_time("total", clock_seconds() - job->started, "\n");
    printf("  checksum  %016" PRIx64 "%s\n", job->checksum,
           !task_has(job, VERIFY) ? ""
           : job->is_wrong        ? ", WRONG"
                                  : ", verified");
}
