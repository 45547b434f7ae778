/* yoke closeness */
#include "cli/common/json.h"
#include "cli/tasks/graph_output.h"
#include "cli/tasks/sources.h"

#include <inttypes.h>

enum { COLUMNS = 6 };

static void print_closest(const graph_input *input, const yoke_closeness_result *result) {
    size_t best = 0;
    int64_t deepest = 0;
    for (size_t i = 0; i < result->source_count; i++) {
        best = result->closeness[i] > result->closeness[best] ? i : best;
        deepest = result->eccentricity[i] > deepest ? result->eccentricity[i] : deepest;
    }
    print_summary("  %zu source%s, at %.3g ms each; the greatest eccentricity is %" PRId64 "\n",
                  result->source_count, result->source_count == 1 ? "" : "s",
                  1000 * result->compute_seconds / (double)result->source_count, deepest);
    print_summary("  the closest is ");
    graph_output_print_vertex(input, result->vertex[best]);
    print_summary(": closeness %.6g, harmonic %.6g, reached %" PRId64 "\n", result->closeness[best],
                  result->harmonic[best], result->reached[best]);
}

static void report(graph_input *input, const yoke_closeness_result *result) {
    task *base = input->base;
    if (task_wants_json(base)) {
        task_json_begin(base);
        graph_input_json(input);
        json_count("source_count", result->source_count);
        task_json_end(base);
    }
    if (task_has(base, JSON))
        return;
    graph_input_print(input);
    print_closest(input, result);
    task_print_summary(base);
}

static int run_job(graph_input *input, source_list *sources) {
    task *base = input->base;
    TRY(sources_parse(sources));
    if (graph_output_is_npy(base))
        return usage_error("-o: the table mixes ids and fractions, which a .npy cannot hold; write a .csv");
    task_declare(base, (file_use){base->common[OUTPUT].value, USE_WRITE});
    if (task_is_planning(base))
        return EXIT_DONE;
    TRY(sources_take(sources, NULL));
    TRY(graph_input_open(input, true));
    TRY(graph_input_build(input));
    TRY(sources_choose(sources));
    TRY(graph_output_validate(input, sources->count ? 1 : input->info.vertices, COLUMNS));

    const yoke_closeness_options options = {sizeof options, sources->ids, sources->count,
                                            task_has(base, VERIFY)};
    yoke_closeness_result result = {.size = sizeof result};
    TRY(task_call_verified(base, yoke_closeness(sources->graph, &options, &result, &base->error), NULL));
    base->setup += result.setup_seconds;
    base->compute = result.compute_seconds;
    base->checksum = result.checksum;
    TRY(graph_output_save(base, sources->graph, yoke_closeness_save, base->common[OUTPUT].value));
    graph_output_note_format(base);
    report(input, &result);
    return EXIT_DONE;
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[SOURCE_OPTIONS + GRAPH_OPTIONS + 1] = {0};
    task base = {0};
    graph_input input;
    source_list sources;
    sources_start(&sources, &input, own);
    graph_input_start(&input, &base, own + SOURCE_OPTIONS);
    TRY(task_parse_hosted(&base, self, arguments, own, host));
    const int code = base.wants_help ? EXIT_DONE : run_job(&input, &sources);
    graph_input_close(&input);
    sources_free(&sources);
    return task_end(&base, code);
}

const command closeness_command = {
    .name = "closeness",
    .summary = "Find how near each vertex is to the rest, by many searches at once.",
    .usage = "  yoke closeness (GRAPH | - | --generate KIND) [--seed N]\n"
             "           [--each-source FILE | --random-sources N] [--reverse]\n"
             "           [--directed | --undirected] [-o out.csv]\n" GRAPH_USAGE,
    .examples = "  yoke closeness graph.mtx -o closeness.csv\n"
                "  yoke closeness edges.txt --directed --reverse -o incoming.csv\n"
                "  yoke closeness --generate kron:12 --random-sources 256 --verify\n",
    .run = task_run_alone,
    .run_hosted = run,
};
