#include "cli/tasks/graph_output.h"

#include "cli/common/json.h"

#include <inttypes.h>
#include <string.h>

enum { NPY_CELL_BYTES = 8, SHORTEST_CSV_CELL = 2 };

bool graph_output_is_npy(const task *base) {
    const char *path = base->common[OUTPUT].value;
    return path && strcasecmp(path_suffix(path), ".npy") == 0;
}

int graph_output_validate(const graph_input *input, uint64_t rows, uint64_t columns) {
    const bool is_npy = graph_output_is_npy(input->base);
    if (is_npy && input->info.has_names)
        return usage_error("-o: the vertices are names, which a .npy cannot hold; write a .csv");
    return task_require_room(input->base, rows * columns * (is_npy ? NPY_CELL_BYTES : SHORTEST_CSV_CELL));
}

int graph_output_save(task *base, yoke_graph *graph, table_saver save, const char *path) {
    if (!path || base->is_wrong)
        return EXIT_DONE;
    const double started = host_seconds();
    TRY(task_call(base, save(graph, task_output(base, path), &base->error), "-o"));
    base->gather = host_seconds() - started;
    return EXIT_DONE;
}

void graph_output_note_format(const task *base) {
    if (task_has(base, OUTPUT) && !base->is_wrong && !graph_output_is_npy(base))
        task_note_format(base, &base->common[OUTPUT], ".csv", "plain CSV");
}

void graph_output_print_vertex(const graph_input *input, int64_t id) {
    if (input->info.has_names)
        print_summary("%s", yoke_graph_name(input->graph, id));
    else
        print_summary("%" PRId64, id);
}

void graph_output_json_vertices(const graph_input *input, const char *name, const int64_t ids[],
                                size_t count) {
    if (!input->info.has_names) {
        json_counts(name, (const uint64_t *)ids, count);
        return;
    }
    print_json(",\"%s\":", name);
    for (size_t i = 0; i < count; i++) {
        print_json("%c", i ? ',' : '[');
        json_string(yoke_graph_name(input->graph, ids[i]));
    }
    print_json("]");
}
