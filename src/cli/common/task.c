#include "cli/common/task.h"

#include "cli/common/json.h"
#include "cli/common/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST_COMMAND(name) &name##_command,
const command *const commands[] = {COMMANDS(LIST_COMMAND) NULL};

const command *command_find(const char *name) {
    const command *const *entry = commands;
    while (*entry && (!name || strcmp(name, (*entry)->name) != 0))
        entry++;
    return *entry;
}

void command_list_tasks(char list[256], const char *before_last) {
    const char *held = NULL;
    int length = 0;
    for (const command *const *entry = commands; *entry; entry++) {
        if (!(*entry)->run_hosted)
            continue;
        if (held)
            length += snprintf(list + length, 32, "%s%s", length ? ", " : "", held);
        held = (*entry)->name;
    }
    snprintf(list + length, 32, "%s%s", before_last, held ? held : "");
}

static const option common_options[COMMON_OPTIONS + 1] = {
    [DEVICES] = {"--devices", "LIST", "all, or a list such as 0,2 or 0-3 or cpu",
                 "all (default, or $YOKE_DEVICES), 0,2 or 0-3, 0,0,0, cpu, 0,cpu"},
    [OUTPUT] = {"-o", "FILE", "a file name",
                "write the result, or with - to stdout; an older file stays whole until then"},
    [VERIFY] = {"--verify", NULL, NULL, "check the result on the host; exit 3 if it is wrong"},
    [JSON] = {"--json", NULL, NULL, "print JSON, an object a line, instead of the summary"},
    [QUIET] = {"--quiet", NULL, NULL, "no progress and no notices"},
    [STAGE] = {"--force-staging", NULL, NULL, "exchange through host memory, never by peer copy"},
    [HOST_ROUTE] = {"--force-host-route", NULL, NULL, "let the host end every pass and level, not the GPUs"},
    [TRACE] = {"--trace", "FILE", "a file name", "write a timeline for Perfetto or chrome://tracing"},
};

static void declare_common(const task *job) {
    task_needs *needs = job->needs;
    needs->devices = job->common[DEVICES].value;
    needs->wants_json = task_has(job, JSON);
    needs->is_quiet = task_has(job, QUIET);
    task_declare(job, (file_use){job->input, USE_READ});
    task_declare(job, (file_use){job->common[TRACE].value, USE_WRITE});
}

int task_parse_hosted(task *job, const command *self, char **arguments, option *own, task_host *host) {
    *job = (task){.name = self->name, .own = own, .host = host, .started = host_seconds()};
    job->needs = host && host->needs ? host->needs : &job->own_needs;
    memcpy(job->common, common_options, sizeof common_options);
    for (int i = 0; i < COMMON_OPTIONS; i++)
        job->common[i].name = self->lacks >> i & 1 ? "" : job->common[i].name;
    job->wants_help = asks_for_help(arguments);
    if (!job->wants_help) {
        TRY(options_parse(arguments, own, job->common, &job->input));
        if (!host && task_has(job, OUTPUT) && strcmp(job->common[OUTPUT].value, "-") == 0)
            job->common[OUTPUT].value = "/proc/self/fd/1";
        declare_common(job);
        return EXIT_DONE;
    }
    if (host)
        return usage_error("--help is not a task; type yoke %s --help", self->name);
    print_summary("%s\n\nUsage:\n%s\nOptions:\n", self->summary, self->usage);
    options_print_help(own);
    options_print_help(job->common);
    print_summary("\nExamples:\n%s", self->examples);
    return EXIT_DONE;
}

int task_parse(task *job, const command *self, char **arguments, option *own) {
    return task_parse_hosted(job, self, arguments, own, NULL);
}

int task_run_alone(const command *self, char **arguments) {
    return self->run_hosted(self, arguments, NULL);
}

device_choice task_devices(const task *job) {
    const char *usual = job->host ? job->host->devices : getenv("YOKE_DEVICES");
    if (!task_has(job, DEVICES) && usual && *usual)
        return (device_choice){usual, "YOKE_DEVICES"};
    return (device_choice){job->common[DEVICES].value, "--devices"};
}

static int prepare_opening(task *job) {
    TRY(task_validate_files(job));
    TRY(task_require_room(job, 1));
    const device_choice devices = task_devices(job);
    /* A host keeps its teams from task to task, and does its own silencing. */
    const bool is_quiet = task_has(job, QUIET) && !job->host;
    progress_start(&job->meter);
    const yoke_team_options options = {
        .size = sizeof options,
        .devices = devices.list,
        .check = getenv("YOKE_CHECK"),
        .force_staging = task_has(job, STAGE) || (job->host && job->host->force_staging),
        .force_host_route = task_has(job, HOST_ROUTE) || (job->host && job->host->force_host_route),
        .notice = is_quiet ? NULL : progress_notice,
        .progress = is_quiet ? NULL : progress_update,
        .context = &job->meter,
        .most_partitions = devices.list || launched_ranks() ? 0 : job->most_partitions,
        .ranks = launched_ranks()};
    job->opening = (team_opening){.options = options, .blamed = devices.blamed};
    if (!job->trace)
        TRY(trace_open(&job->trace, launch_own_file(&job->common[TRACE])));
    trace_attach(job->trace, &job->opening.options);
    if (options.check && *options.check)
        job->opening.blamed = devices.list && !task_has(job, DEVICES) ? "YOKE_DEVICES or YOKE_CHECK"
                                                                      : "--devices or YOKE_CHECK";
    return EXIT_DONE;
}

static void *open_team(void *context) {
    team_opening *opening = context;
    const double started = host_seconds();
    opening->status = yoke_team_open(&opening->options, &opening->team, &opening->error);
    opening->seconds = host_seconds() - started;
    return NULL;
}

int task_start_team(task *job) {
    TRY(prepare_opening(job));
    /* Ranks talk on one thread only. */
    job->opening.has_thread =
        !launched_ranks() && pthread_create(&job->opening.thread, NULL, open_team, &job->opening) == 0;
    return EXIT_DONE;
}

int task_await_team(task *job) {
    team_opening *opening = &job->opening;
    if (opening->has_thread)
        pthread_join(opening->thread, NULL);
    else
        open_team(opening);
    job->team = opening->team;
    job->setup += opening->seconds;
    if (opening->status != YOKE_OK)
        job->error = opening->error;
    return task_call(job, opening->status, opening->blamed);
}

int task_open_team(task *job) {
    TRY(prepare_opening(job));
    return task_borrows_team(job) ? job->host->lend_team(job->host, job) : task_await_team(job);
}

int task_call(task *job, yoke_status status, const char *blamed) {
    progress_clear(&job->meter);
    if (status == YOKE_OK)
        return EXIT_DONE;
    if (job->host)
        job->host->failure = status;
    /* Where the ranks disagree, any option may be the cause. */
    if (status == YOKE_BAD_ARGUMENT && blamed &&
        strncmp(job->error.message, "the ranks ", strlen("the ranks ")) != 0)
        return usage_error("%s: %s", blamed, job->error.message);
    print_error("%s%s", status == YOKE_WRONG_RESULT ? "the check failed: " : "", job->error.message);
    return exit_code_of(status);
}

int task_call_verified(task *job, yoke_status status, const char *blamed) {
    const int code = task_call(job, status, blamed);
    job->is_wrong = code == EXIT_WRONG;
    return job->is_wrong ? EXIT_DONE : code;
}

yoke_status graph_origin_load(const graph_origin *origin, yoke_edges **edges, yoke_error *error) {
    return origin->generator ? yoke_edges_generate(origin->generator, &origin->reading, edges, error)
                             : yoke_edges_load(origin->path, &origin->reading, edges, error);
}

int task_load_edges(task *job, const graph_origin *origin, yoke_edges **edges) {
    return task_call(job, graph_origin_load(origin, edges, &job->error),
                     origin->generator ? "--generate" : NULL);
}

int task_end(task *job, int code) {
    if (code == EXIT_DONE && task_is_planning(job))
        code = task_validate_files(job);
    const yoke_status status = task_borrows_team(job) ? YOKE_OK : yoke_team_close(job->team, &job->error);
    if (code == EXIT_DONE)
        code = job->is_wrong ? EXIT_WRONG : task_call(job, status, NULL);
    trace_span(job->trace, 0, job->name, job->started, host_seconds());
    if (job->host && job->trace)
        job->host->has_written(job->host, job->common[TRACE].value);
    return trace_close(job->trace, code);
}

static yoke_partition_info partition_of(const task *job, int index) {
    yoke_partition_info info = {.size = sizeof info};
    yoke_team_partition(job->team, index, &info, NULL);
    return info;
}

void task_json_begin(task *job) {
    print_json("{\"schema\":%d", JSON_SCHEMA);
    json_word("task", job->name);
    print_json(",\"devices\":[");
    for (int p = 0; p < yoke_team_size(job->team); p++)
        print_json("%s\"%s\"", p ? "," : "", partition_of(job, p).device);
    print_json("]");
}

void task_json_end(const task *job) {
    if (task_has(job, VERIFY))
        json_flag("verified", !job->is_wrong);
    else
        print_json(",\"verified\":null");
    json_text("route", partition_of(job, 0).route);
    print_json(",\"checksum\":\"%016" PRIx64 "\",\"partitions\":[", job->checksum);
    for (int p = 0; p < yoke_team_size(job->team); p++) {
        const yoke_partition_info info = partition_of(job, p);
        print_json("%s{\"device\":\"%s\"", p ? "," : "", info.device);
        if (launched_ranks())
            json_count("rank", (uint64_t)info.rank);
        json_counts("range", (const uint64_t[]){info.begin, info.end}, 2);
        json_real("seconds", info.seconds);
        print_json("}");
    }
    print_json("],\"seconds\":{\"load\":%.9g", job->load);
    json_real("setup", job->setup);
    json_real("compute", job->compute);
    json_real("gather", job->gather);
    json_real("total", host_seconds() - job->started);
    print_json("}}\n");
}

static void print_time(const char *name, double seconds, const char *ending) {
    if (seconds > 0 && seconds < 0.9995)
        print_summary("%s %.3g ms%s", name, 1000 * seconds, ending);
    else if (seconds > 0)
        print_summary("%s %.2f s%s", name, seconds, ending);
}

void task_print_summary(const task *job) {
    const int size = yoke_team_size(job->team);
    print_summary("  devices   ");
    for (int p = 0; p < size; p++) {
        const yoke_partition_info info = partition_of(job, p);
        const bool ends_run = p + 1 == size || strcmp(info.model, partition_of(job, p + 1).model) != 0;
        print_summary("%s%s",
                      p == 0                                       ? ""
                      : partition_of(job, p - 1).rank == info.rank ? ","
                                                                   : " | ",
                      info.device);
        if (ends_run)
            print_summary(" (%s)", info.model);
    }
    if (launched_ranks())
        print_summary(", on %d ranks", partition_of(job, size - 1).rank + 1);
    print_summary("\n  time      ");
    print_time("load", job->load, ", ");
    print_time("setup", job->setup, ", ");
    print_time("compute", job->compute, ", ");
    print_time("gather", job->gather, ", ");
    print_time("total", host_seconds() - job->started, "\n");
    print_summary("  checksum  %016" PRIx64 "%s\n", job->checksum,
                  !task_has(job, VERIFY) ? ""
                  : job->is_wrong        ? ", WRONG"
                                         : ", verified");
}
