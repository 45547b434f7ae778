/* yoke run */
#include "cli/jobs/plan.h"
#include "cli/jobs/records.h"
#include "cli/jobs/runner.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PER_TASK, RESULTS, RESUME, KEEP_GOING, DRY_RUN, SHELL, LOGS, OPTIONS };

typedef struct run_job {
    task base;
    const option *own;
    job_plan plan;
    results_file results;
    runner runner;
} run_job;

static int parse(run_job *job) {
    const task *base = &job->base;
    const option *own = job->own;
    if (!base->input)
        return usage_error("run needs a job file, or - for stdin");
    if (own[RESUME].value && !own[RESULTS].value)
        return usage_error("--resume needs --results, whose records say what is done");
    const device_choice chosen = task_devices(base);
    group_options devices = {.devices = chosen.list,
                             .blamed = chosen.blamed,
                             .force_staging = task_has(base, STAGE),
                             .force_host_route = task_has(base, HOST_ROUTE)};
    TRY(option_number(&own[PER_TASK], 1, INT32_MAX, &devices.per_task));
    job->runner = (runner){.plan = &job->plan,
                           .results = &job->results,
                           .devices = devices,
                           .keeps_going = own[KEEP_GOING].value,
                           .prints_json = task_has(base, JSON),
                           .is_quiet = task_has(base, QUIET)};
    TRY(program_limits_parse(&job->runner.limits, own + OPTIONS));
    return devices.devices ? validate_devices(devices.devices, devices.blamed) : EXIT_DONE;
}

static int prepare(run_job *job) {
    const option *own = job->own;
    TRY(plan_read(&job->plan,
                  (plan_options){job->base.input, own[RESULTS].value, job->base.common[TRACE].value,
                                 own[LOGS].value, own[SHELL].value}));
    TRY(results_open(&job->results, own[RESULTS].value, !own[DRY_RUN].value));
    if (!own[RESULTS].value && !task_has(&job->base, JSON))
        return EXIT_DONE;
    line_key *keys = records_make_keys(&job->plan);
    const int code = own[RESUME].value ? resume_plan(&job->plan, keys, &job->results) : EXIT_DONE;
    free(keys);
    return code;
}

/* With any that are missing above it. */
static int make_logs_folder(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/", path);
    bool is_made = true;
    for (char *slash = folder; is_made && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        is_made = mkdir(folder, 0777) == 0 || errno == EEXIST;
    }
    if (is_made && access(folder, W_OK) == 0)
        return EXIT_DONE;
    print_error("--logs: %s: cannot be written: %s", path, strerror(errno));
    return EXIT_FAILED;
}

static int run_plan(run_job *job) {
    TRY(parse(job));
    TRY(prepare(job));
    if (job->own[DRY_RUN].value) {
        order_print(&job->plan, task_has(&job->base, JSON));
        return EXIT_DONE;
    }
    job->runner.resumes = job->own[RESUME].value && !job->results.is_new;
    TRY(job->plan.logs ? make_logs_folder(job->plan.logs) : EXIT_DONE);
    TRY(results_mend(&job->results));
    trace_file **trace = &job->runner.devices.trace;
    TRY(trace_open(trace, &job->base.common[TRACE]));
    const int code = runner_run(&job->runner);
    trace_span(*trace, 0, job->base.name, job->base.started, host_seconds());
    return trace_close(*trace, code);
}

static int run(const command *self, char **arguments) {
    option own[OPTIONS + PROGRAM_OPTIONS + 1] = {
        [PER_TASK] = {"--per-task", "N", "a number of devices, 1 or more",
                      "run tasks side by side, on N devices each (default: in turn, on all)"},
        [RESULTS] = {"--results", "FILE", "a file name",
                     "append each task's JSON object, with its line and status"},
        [RESUME] = {"--resume", NULL, NULL, "skip what --results records as done, if nothing has changed"},
        [KEEP_GOING] = {"--keep-going", NULL, NULL, "after a failure, skip only the tasks that depend on it"},
        [DRY_RUN] = {"--dry-run", NULL, NULL, "check the file, show the order, and run nothing"},
        [SHELL] = {"--shell", NULL, NULL, "every line of the file is a command for sh"},
        [LOGS] = {"--logs", "FOLDER", "a folder's name", "keep each line's output there, as LINE.log"},
    };
    memcpy(own + OPTIONS, program_options, sizeof program_options);
    run_job job = {.own = own};
    TRY(task_parse(&job.base, self, arguments, own));
    if (job.base.wants_help)
        return EXIT_DONE;
    interrupts_listen();
    const int code = results_close(&job.results, run_plan(&job));
    plan_free(&job.plan);
    interrupts_end();
    return code;
}

const command run_command = {
    .name = "run",
    .summary = "Run a file of tasks and programs, one a line, across the GPUs.",
    .usage =
        "  yoke run (JOBS | -) [--per-task N] [--results FILE] [--resume] [--keep-going] [--dry-run]\n"
        "           [--shell] [--logs FOLDER] [--memory SIZE] [--timeout DURATION] [--retries N]\n"
        "  A line is a task, as you would type it after yoke, or a program:\n"
        "    exec [--reads FILE]... [--writes FILE]... [--memory SIZE] [--timeout DURATION] [--retries N]\n"
        "         [--] PROGRAM [ARGUMENT]...\n",
    .examples = "  yoke run jobs.txt --dry-run\n"
                "  yoke run jobs.txt --per-task 1 --keep-going\n"
                "  yoke run jobs.txt --results results.jsonl --resume\n"
                "  yoke run commands.txt --shell --per-task 1 --logs logs\n",
    .run = run,
    .lacks = 1U << OUTPUT | 1U << VERIFY,
};
