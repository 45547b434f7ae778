/* yoke check */
#include "cli/check/checkup.h"

enum { SOAK, MEMORY, JUNIT, STRICT, TIMEOUT, OPTIONS };

/* A test takes seconds, but many times that on a GPU that others keep busy, or over all of a host's memory.
 */
static const double usual_timeout = 300;

static void examine(checkup *run) {
    start_watching(run);
    open_devices(run, run->together);
    send_to_devices(run, test_device, TEST_MEMORY);
    run->stage++;
    compare_devices(run);
    run->stage++;
    test_groups(run);
    if (run->soak_seconds > 0)
        soak(run);
    close_devices(run);
    judge_health(run);
    progress_clear(&run->base->job.meter);
}

/* Puts each subject's first finding on stderr, which a script that takes stdout still shows. */
static void announce(const checkup *run) {
    for (const subject *about = run->subjects; about < run->subjects + run->subject_count; about++) {
        const outcome worst = subject_outcome(about);
        if (worst < WARNED || (worst == WARNED && !run->is_strict && task_has(&run->base->job, QUIET)))
            continue;
        test_id test = 0;
        while (about->tests[test].outcome != worst)
            test++;
        print_error("%s: %s: %s: %s",
                    worst == FAILED   ? "the check failed"
                    : worst == WARNED ? "warning"
                                      : "the check is unfinished",
                    about->label, test_name(test), about->tests[test].message);
    }
}

static int reserve_junit(const option *file) {
    return junit_reserve(file, "yoke check", "the server", test_name(TEST_GPUS));
}

static int check_devices(checkup *run, const option *own) {
    TRY(reserve_junit(&own[JUNIT]));
    TRY(option_duration(&own[SOAK], &run->soak_seconds));
    TRY(option_duration(&own[TIMEOUT], &run->timeout));
    run->timeout = own[TIMEOUT].value ? run->timeout : usual_timeout;
    TRY(option_percent(&own[MEMORY], &run->memory_percent));
    TRY(call_roll(run));
    if (run->soak_seconds > 0)
        workers_catch_signals();
    examine(run);
    announce(run);
    const int saved = report_as_junit(run, &own[JUNIT]);
    if (task_has(&run->base->job, JSON))
        report_as_json(run);
    else
        report_for_people(run);
    const outcome overall = checkup_outcome(run);
    return overall == FAILED ? EXIT_WRONG : overall == UNFINISHED ? EXIT_FAILED : saved;
}

static int run_check(const command *self, char **arguments) {
    option own[OPTIONS + 1] = {
        [SOAK] = {"--soak", "DURATION", "a time of up to a year, such as 90s, 10m or 1h30m",
                  "then repeat under load for 90s, 10m or 1h30m"},
        [MEMORY] = {"--memory", "PERCENT", "a percentage above 0 and up to 100",
                    "of free memory to test (default 90, and on the CPU 128 MiB)"},
        [JUNIT] = {"--junit", "FILE", "a file name", "also write the verdicts as JUnit XML"},
        [STRICT] = {"--strict", NULL, NULL, "exit 3 on a warning too"},
        [TIMEOUT] = {"--timeout", "DURATION", "a time of up to a year, such as 90s, 10m or 1h30m",
                     "fail a device that takes this long over one test (default 5m)"},
    };
    survey base;
    const int parsed = survey_parse(&base, self, arguments, own);
    if (parsed != EXIT_DONE)
        reserve_junit(junit_find_older(&own[JUNIT], arguments));
    if (parsed != EXIT_DONE || base.job.wants_help)
        return parsed;
    checkup *run = allocate_shared(sizeof *run);
    run->base = &base;
    run->is_strict = own[STRICT].value != NULL;
    const int code = check_devices(run, own);
    workers_end(run, 0, WORKERS);
    return code;
}

const command check_command = {
    .name = "check",
    .summary = "Test each GPU and each pair, and give a verdict on each.",
    .usage = "  yoke check [--soak DURATION] [--memory PERCENT] [--timeout DURATION] [--strict]\n"
             "             [--json] [--junit FILE]\n",
    .examples = "  yoke check --devices cpu,cpu\n"
                "  yoke check --devices cpu --memory 0.1 --strict --json\n"
                "  yoke check --devices cpu --soak 0.5s --junit check.xml\n",
    .run = run_check,
    .lacks = SURVEY_LACKS,
};
