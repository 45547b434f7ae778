/* yoke components */
#include "cli/common/json.h"
#include "cli/tasks/graph_output.h"

#include <inttypes.h>

enum { COLUMNS = 2 };

static void report(graph_input *input, const yoke_components_result *result) {
    task *base = input->base;
    if (task_wants_json(base)) {
        task_json_begin(base);
        graph_input_json(input);
        json_count("components", result->components);
        json_count("largest", result->largest);
        task_json_end(base);
    }
    if (task_has(base, JSON))
        return;
    graph_input_print(input);
    print_summary("  %" PRIu64 " component%s%s; the largest has %" PRIu64 " of the vertices (%.4g%%)\n",
                  result->components, result->components == 1 ? "" : "s",
                  input->info.directed ? ", with direction ignored" : "", result->largest,
                  100 * (double)result->largest / (double)input->info.vertices);
    graph_input_print_unused(input);
    task_print_summary(base);
}

static int run_job(graph_input *input) {
    task *base = input->base;
    TRY(graph_input_parse(input));
    task_declare(base, (file_use){base->common[OUTPUT].value, USE_WRITE});
    if (task_is_planning(base))
        return EXIT_DONE;
    TRY(graph_input_open(input, false));
    TRY(graph_output_validate(input, input->info.vertices, COLUMNS));
    TRY(graph_input_build(input));

    const yoke_components_options options = {sizeof options, task_has(base, VERIFY)};
    yoke_components_result result = {.size = sizeof result};
    TRY(task_call_verified(base, yoke_components(input->graph, &options, &result, &base->error), NULL));
    base->setup += result.setup_seconds;
    base->compute = result.compute_seconds;
    base->checksum = result.checksum;
    TRY(graph_output_save(base, input->graph, yoke_components_save, base->common[OUTPUT].value));
    graph_output_note_format(base);
    report(input, &result);
    return EXIT_DONE;
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[GRAPH_OPTIONS + 1] = {0};
    task base = {0};
    graph_input input;
    graph_input_start(&input, &base, own);
    TRY(task_parse_hosted(&base, self, arguments, own, host));
    const int code = base.wants_help ? EXIT_DONE : run_job(&input);
    graph_input_close(&input);
    return task_end(&base, code);
}

const command components_command = {
    .name = "components",
    .summary = "Find the connected pieces of a graph, ignoring direction.",
    .usage = "  yoke components (GRAPH | - | --generate KIND) [--seed N] [-o out.csv|out.npy]\n"
             "           [--directed | --undirected]\n" GRAPH_USAGE,
    .examples = "  yoke components graph.mtx -o pieces.csv\n"
                "  yoke components --generate uniform:10000,6000 --verify --json\n",
    .run = task_run_alone,
    .run_hosted = run,
};
