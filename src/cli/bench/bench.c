/* yoke bench: its options, and the choice of benchmark. */
#include "cli/bench/suite.h"

#include <string.h>

enum { SCALE, QUICK, SEED, REPEATS, ALL, ONLY, GRAPH, OPTIONS };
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

static int run_benchmark(task *base, const option *own, char **arguments) {
    bench_request request = {arguments};
    TRY(parse_request(base, own, &request));
    base->common[VERIFY].value = "";
    if (!request.benchmark || strcmp(request.benchmark, "graph500") != 0)
        return own[SCALE].value ? usage_error("--scale goes with graph500") : suite_run(base, &request);
    for (int i = REPEATS; i < OPTIONS; i++)
        if (own[i].value)
            return usage_error("graph500 takes no %s: it is one case, of 64 searches", own[i].name);
    return graph500_run(base, &request);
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
    };
    task base = {0};
    TRY(task_parse(&base, self, arguments, own));
    return task_end(&base, base.wants_help ? EXIT_DONE : run_benchmark(&base, own, arguments));
}

const command bench_command = {
    .name = "bench",
    .summary = "Measure the tasks and the copies, verified, beside the devices' own limits.",
    .usage = "  yoke bench [fill|stencil|bfs|closeness|components|copy] [--quick] [--all]\n"
             "             [--only CASES] [--repeats N] [--graph FILE]\n"
             "  yoke bench graph500 [--scale N | --quick] [--seed N]\n",
    .examples = "  yoke bench --quick\n"
                "  yoke bench copy --quick --json\n"
                "  yoke bench --quick --only 2d-5pt-f32,kron --devices cpu,cpu\n"
                "  yoke bench graph500 --scale 12 --seed 7\n",
    .run = run,
    .lacks = 1 << OUTPUT,
};
