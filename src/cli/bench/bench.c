/* yoke bench: its options, and the choice of benchmark. */
#include "cli/bench/suite.h"
#include "cli/check/junit.h"
#include "cli/common/launch.h"

#include <string.h>

enum {
    SCALE,
    QUICK,
    SEED,
    REPEATS,
    ALL,
    ONLY,
    GRAPH,
    REPLAY,
    BASELINE,
    TOLERANCE,
    PARTIAL,
    ANY_HARDWARE,
    JUNIT,
    OPTIONS
};
enum { USUAL_REPEATS = 5, FEWEST_REPEATS = 3 };

static int parse_request(const task *base, const option *own, bench_request *request) {
    request->benchmark = base->input;
    request->only = own[ONLY].value;
    request->graph = own[GRAPH].value;
    request->is_quick = own[QUICK].value != NULL;
    request->wants_all = own[ALL].value != NULL;
    request->repeats = request->is_quick ? FEWEST_REPEATS : USUAL_REPEATS;
    TRY(options_exclude(&own[SCALE], 2));
    TRY(option_number(&own[SCALE], 8, 30, &request->scale));
    TRY(option_number(&own[SEED], 0, UINT64_MAX, &request->seed));
    return option_number(&own[REPEATS], FEWEST_REPEATS, MOST_REPEATS, &request->repeats);
}

/* Never over a file that is to be read. Of several ranks, only the first writes. */
static int reserve_junit(const option *own) {
    for (int i = GRAPH; i <= BASELINE && own[JUNIT].value; i++)
        if (own[i].value && paths_collide(own[JUNIT].value, own[i].value))
            return usage_error("--junit would replace %s, which is the input of %s", own[i].value,
                               own[i].name);
    return console_redirected() ? EXIT_DONE : junit_reserve(&own[JUNIT], "yoke bench", "bench", "results");
}

static int parse_judging(task *base, const option *own, bench_judging *rules) {
    TRY(reserve_junit(own));
    task_declare(base, (file_use){own[BASELINE].value, USE_READ});
    rules->baseline = own[BASELINE];
    rules->junit = own[JUNIT];
    rules->is_partial = own[PARTIAL].value || own[ONLY].value || base->input;
    rules->takes_any_hardware = own[ANY_HARDWARE].value != NULL;
    for (int i = REPLAY; i < JUNIT && !own[BASELINE].value; i++)
        if (own[i].value)
            return usage_error("%s goes with --baseline", own[i].name);
    double percent = 5;
    int count = 0;
    TRY(option_reals(&own[TOLERANCE], &percent, 1, &count));
    if (!(percent >= 0 && percent <= 1000))
        return option_refuse(&own[TOLERANCE]);
    rules->tolerance = percent / 100;
    TRY(launch_require_plain_file(&own[BASELINE]));
    return own[BASELINE].value ? stored_load(&rules->before, &own[BASELINE]) : EXIT_DONE;
}

static int replay(const task *base, const option *own, const bench_judging *rules) {
    for (int i = 0; i < REPLAY; i++)
        if (own[i].value || base->input)
            return usage_error("--replay measures nothing, so it takes no %s",
                               base->input ? base->input : own[i].name);
    return bench_replay(base, rules, &own[REPLAY]);
}

static int run_benchmark(task *base, const option *own, bench_request *request) {
    TRY(parse_judging(base, own, &request->judging));
    TRY(parse_request(base, own, request));
    if (own[REPLAY].value)
        return replay(base, own, &request->judging);
    base->common[VERIFY].value = "";
    if (!request->benchmark || strcmp(request->benchmark, "graph500") != 0)
        return own[SCALE].value ? usage_error("--scale goes with graph500") : suite_run(base, request);
    for (int i = REPEATS; i < REPLAY; i++)
        if (own[i].value)
            return usage_error("graph500 takes no %s: it is one case, of 64 searches", own[i].name);
    return graph500_run(base, request);
}

static int run(const command *self, char **arguments) {
    option own[OPTIONS + 1] = {
        [SCALE] = {"--scale", "N", "a scale from 8 to 30",
                   "graph500 on 2^N vertices (default 24, or 20 on the CPU)"},
        [QUICK] = {"--quick", NULL, NULL, "small sizes, done in seconds; for graph500, scale 14"},
        [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1", "of fields, graphs and sources (default 0)"},
        [REPEATS] = {"--repeats", "N", "a number from 3 to 100",
                     "timed runs of each case (default 5, or 3 with --quick)"},
        [ALL] = {"--all", NULL, NULL, "also borders, forcing, odd sizes, more graphs, every device count"},
        [ONLY] = {"--only", "CASE[,CASE]", "names of cases, such as 2d-5pt-f32,kron",
                  "just these cases, by the names in the report"},
        [GRAPH] = {"--graph", "FILE", "a graph file", "also time closeness and components on this graph"},
        [REPLAY] = {"--replay", "FILE", "a file name", "compare this stored report, and measure nothing"},
        [BASELINE] = {"--baseline", "FILE", "a file name",
                      "an earlier --json report; exit 3 if a case is slower"},
        [TOLERANCE] = {"--tolerance", "PERCENT", "a percentage from 0 to 1000",
                       "the least slowdown that counts (default 5)"},
        [PARTIAL] = {"--partial", NULL, NULL, "allow cases of the baseline to be missing"},
        [ANY_HARDWARE] = {"--any-hardware", NULL, NULL, "allow a baseline from other hardware"},
        [JUNIT] = {"--junit", "FILE", "a file name", "also write each case's verdict as JUnit XML"},
    };
    task base = {0};
    const int parsed = task_parse(&base, self, arguments, own);
    if (parsed != EXIT_DONE) {
        for (int i = GRAPH; i <= BASELINE; i++)
            junit_find_older(&own[i], arguments);
        junit_find_older(&own[JUNIT], arguments);
        reserve_junit(own);
        return parsed;
    }
    bench_request request = {arguments};
    const int code = base.wants_help ? EXIT_DONE : run_benchmark(&base, own, &request);
    stored_free(&request.judging.before);
    return task_end(&base, code);
}

const command bench_command = {
    .name = "bench",
    .summary = "Measure the tasks and the copies, verified, beside the devices' own limits.",
    .usage = "  yoke bench [fill|stencil|evolve|bfs|closeness|components|copy] [--quick] [--all]\n"
             "             [--only CASES] [--repeats N] [--graph FILE] [--baseline FILE] [--junit FILE]\n"
             "  yoke bench graph500 [--scale N | --quick] [--seed N]\n"
             "  yoke bench --baseline FILE --replay FILE\n",
    .examples = "  yoke bench --quick\n"
                "  yoke bench copy --quick --json\n"
                "  yoke bench --quick --only 2d-5pt-f32,kron --devices cpu,cpu\n"
                "  yoke bench graph500 --scale 12 --seed 7\n",
    .run = run,
    .lacks = 1 << OUTPUT,
};
