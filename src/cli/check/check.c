/* yoke check */
#include "cli/check/checkup.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SOAK, MEMORY, JUNIT, OPTIONS };

static int list_subjects(checkup *run) {
    const int count = run->base.list.count;
    run->subjects = calloc((size_t)count * (size_t)count + 2, sizeof *run->subjects);
    if (!run->subjects) {
        print_error("out of host memory");
        return EXIT_FAILED;
    }
    subject *next = run->subjects;
    for (int p = 0; p < count; p++, next++) {
        *next = (subject){SUBJECT_DEVICE, p, p};
        snprintf(next->label, sizeof next->label, "%s", survey_label(&run->base, p).text);
        run->devices[p].verdicts = next;
    }
    for (int from = 0; from < count; from++) {
        for (int to = 0; to < count; to++) {
            if (to == from)
                continue;
            *next = (subject){SUBJECT_PAIR, from, to};
            snprintf(next++->label, sizeof next->label, "%s to %s", survey_label(&run->base, from).text,
                     survey_label(&run->base, to).text);
        }
    }
    *(run->together = next++) = (subject){SUBJECT_TOGETHER, .label = "all together"};
    *(run->whole = next++) = (subject){SUBJECT_RUN, .label = "the server"};
    run->subject_count = (int)(next - run->subjects);
    return EXIT_DONE;
}

static int prepare_tasks(checkup *run) {
    bool has_gpu = false;
    for (int p = 0; p < run->base.list.count; p++)
        has_gpu |= strcmp(run->base.list.names[p], "cpu") != 0;
    yoke_error error;
    if (workloads_prepare(&run->tasks, has_gpu, &error) == YOKE_OK)
        return EXIT_DONE;
    print_error("the CPU could not make the results to compare with: %s", error.message);
    return error.status == YOKE_WRONG_RESULT ? EXIT_WRONG : EXIT_FAILED;
}

static void first_pass(checkup *run) {
    enum { STAGES = 4 };
    survey_progress(&run->base, "check", 0, STAGES);
    survey_side_by_side(&run->base, test_device, run);
    survey_progress(&run->base, "check", 1, STAGES);
    compare_speeds(run);
    survey_progress(&run->base, "check", 2, STAGES);
    test_pairs(run);
    survey_progress(&run->base, "check", 3, STAGES);
    test_together(run);
}

static void examine(checkup *run) {
    const yoke_device_names *list = &run->base.list;
    if (list->why_no_gpu[0])
        verdict_set(run->whole, TEST_GPUS, FAILED,
                    "no GPU was checked, as none is usable: %s; --devices cpu checks the CPU alone",
                    list->why_no_gpu);
    survey_side_by_side(&run->base, open_device, run);
    /* Before any test, so that partitions of one device all see the same free memory. */
    for (int p = 0; p < list->count; p++)
        plan_memory(run, p);
    if (run->soak_seconds > 0)
        soak(run, first_pass);
    else
        first_pass(run);
    for (int p = 0; p < list->count; p++)
        close_device(&run->devices[p]);
    progress_clear(&run->base.job.meter);
}

/* Puts each subject's first finding on stderr, which a script that takes stdout still shows. */
static void announce(const checkup *run) {
    for (const subject *about = run->subjects; about < run->subjects + run->subject_count; about++) {
        const outcome worst = subject_outcome(about);
        if (worst < WARNED || (worst == WARNED && task_has(&run->base.job, QUIET)))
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

static int check_devices(checkup *run, const option *own) {
    TRY(junit_reserve_file(&own[JUNIT]));
    TRY(option_duration(&own[SOAK], &run->soak_seconds));
    TRY(option_percent(&own[MEMORY], &run->memory_percent));
    TRY(survey_list(&run->base));
    TRY(list_subjects(run));
    TRY(prepare_tasks(run));
    examine(run);
    announce(run);
    const int saved = report_as_junit(run, &own[JUNIT]);
    if (task_has(&run->base.job, JSON))
        report_as_json(run);
    else
        report_for_people(run);
    const outcome overall = checkup_outcome(run);
    return overall == FAILED ? EXIT_WRONG : overall == UNFINISHED ? EXIT_FAILED : saved;
}

/* A mistyped option must not leave an earlier pass either, and parsing may not have come to --junit. */
static void void_older_report(option junit, char **arguments) {
    const size_t length = strlen(junit.name);
    for (char **word = arguments; *word && !junit.value; word++)
        if (strcspn(*word, "=") == length && strncmp(*word, junit.name, length) == 0)
            junit.value = (*word)[length] ? *word + length + 1 : word[1];
    if (junit.value && access(junit.value, F_OK) == 0)
        junit_reserve_file(&junit);
}

static int run_check(const command *self, char **arguments) {
    option own[OPTIONS + 1] = {
        [SOAK] = {"--soak", "DURATION", "a time of up to a year, such as 90s, 10m or 1h30m",
                  "then repeat under load for 90s, 10m or 1h30m, reading the GPUs' health"},
        [MEMORY] = {"--memory", "PERCENT", "a percentage above 0 and up to 100",
                    "of free memory to test (default 90, and on the CPU 128 MiB)"},
        [JUNIT] = {"--junit", "FILE", "a file name", "also write the verdicts as JUnit XML"},
    };
    checkup run = {0};
    const int parsed = survey_parse(&run.base, self, arguments, own);
    if (parsed != EXIT_DONE) {
        void_older_report(own[JUNIT], arguments);
        return parsed;
    }
    const int code = run.base.job.wants_help ? EXIT_DONE : check_devices(&run, own);
    workloads_free(&run.tasks);
    free(run.subjects);
    return code;
}

const command check_command = {
    .name = "check",
    .summary = "Test each GPU and each pair, and give a verdict on each.",
    .usage = "  yoke check [--soak DURATION] [--memory PERCENT] [--json] [--junit FILE]\n",
    .examples = "  yoke check --devices cpu,cpu\n"
                "  yoke check --devices cpu --memory 0.1 --json\n"
                "  yoke check --devices cpu --soak 1s --junit check.xml\n",
    .run = run_check,
    .lacks = SURVEY_LACKS,
};
