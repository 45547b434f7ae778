#include "cli/tasks/graph_input.h"

#include "cli/common/json.h"
#include "cli/common/launch.h"

#include <yoke/server.h>

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GENERATE,
    SEED,
    DIRECTED,
    UNDIRECTED,
    FORMAT,
    COLUMNS,
    SEPARATOR,
    HEADER,
    NO_HEADER,
    NAMES,
    VERTICES,
    RAW_NAMES
};

/* Partitions meet after every level. That costs more than they save on a graph with fewer edges than
 * this, or with fewer to a vertex, which is what makes road networks and meshes deep. docs/scaling.md has the
 * reckoning. */
#define LARGE_ON_DEVICE_ROUTE ((uint64_t)1 << 28)
#define LARGE_ON_HOST_ROUTE ((uint64_t)1 << 31)
enum { DENSE_EDGES_PER_VERTEX = 6 };

static const option graph_options[GRAPH_OPTIONS] = {
    [GENERATE] = {"--generate", "KIND", "kron:SCALE, uniform:VERTICES,EDGES or grid:ROWSxCOLS",
                  "kron:SCALE, uniform:VERTICES,EDGES or grid:ROWSxCOLS"},
    [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1", "for --generate and --random-sources (default 0)"},
    [DIRECTED] = {"--directed", NULL, NULL, "edges go one way, whatever the file declares"},
    [UNDIRECTED] = {"--undirected", NULL, NULL, "edges go both ways, whatever the file declares"},
    [FORMAT] = {"--format", "NAME", "mtx, edges, adjlist, dimacs, metis or npy",
                "mtx, edges, adjlist, dimacs, metis or npy (default: by the content)"},
    [COLUMNS] = {"--columns", "A,B", "two header names, or two column numbers from 1",
                 "an edge list's source and target, by header name or number from 1"},
    [SEPARATOR] = {"--separator", "MARK", ", ; | : tab or space",
                   "between its columns: , ; | : tab or space (default: by the content)"},
    [HEADER] = {"--header", NULL, NULL, "its first row is a header"},
    [NO_HEADER] = {"--no-header", NULL, NULL, "its first row is an edge"},
    [NAMES] = {"--names", NULL, NULL, "its vertices are names, even those that look like numbers"},
    [VERTICES] = {"--vertices", "FILE", "a file with a vertex on each line",
                  "more vertices, one a line, that need no edge (default: NAME.v for NAME.e)"},
    [RAW_NAMES] = {"--raw-names", NULL, NULL, "write =A1 in CSV as it is, though a spreadsheet would run it"},
};

void graph_input_start(graph_input *input, task *base, option options[GRAPH_OPTIONS]) {
    memcpy(options, graph_options, sizeof graph_options);
    *input = (graph_input){.base = base, .own = options, .info.size = sizeof input->info};
}

static int parse_reading(graph_input *input) {
    const option *own = input->own;
    for (int i = FORMAT; i <= VERTICES && own[GENERATE].value; i++)
        if (own[i].value)
            return usage_error("%s is for a graph file, not for --generate", own[i].name);
    TRY(options_exclude(&own[DIRECTED], 2));
    TRY(options_exclude(&own[HEADER], 2));
    yoke_graph_options *reading = &input->reading;
    *reading = (yoke_graph_options){.size = sizeof *reading,
                                    .format = own[FORMAT].value,
                                    .columns = own[COLUMNS].value,
                                    .separator = own[SEPARATOR].value,
                                    .names = own[NAMES].value != NULL,
                                    .ranks = launched_ranks(),
                                    .vertices = own[VERTICES].value,
                                    .raw_names = own[RAW_NAMES].value != NULL};
    if (own[DIRECTED].value || own[UNDIRECTED].value)
        reading->direction = own[DIRECTED].value ? YOKE_DIRECTED : YOKE_UNDIRECTED;
    if (own[HEADER].value || own[NO_HEADER].value)
        reading->header = own[HEADER].value ? YOKE_HAS_HEADER : YOKE_NO_HEADER;
    const char *word = reading->separator ? reading->separator : "";
    if (strcmp(word, "tab") == 0 || strcmp(word, "\\t") == 0)
        reading->separator = "\t";
    if (strcmp(word, "space") == 0)
        reading->separator = " ";
    return option_number(&own[SEED], 0, UINT64_MAX, &reading->seed);
}

/* Options are refused as bad arguments and files as bad input, so any file shows what is wrong with them. */
static int try_reading(graph_input *input, const char *path, const yoke_graph_options *reading) {
    yoke_edges *edges = NULL;
    const yoke_status status = yoke_edges_load(path, reading, &edges, &input->base->error);
    yoke_edges_destroy(edges);
    return status == YOKE_BAD_ARGUMENT ? task_call(input->base, status, NULL) : EXIT_DONE;
}

static int validate_reading(graph_input *input) {
    TRY(input->reading.format ? try_reading(input, "", &input->reading) : EXIT_DONE);
    if (!input->reading.columns && !input->reading.separator)
        return EXIT_DONE;
    yoke_graph_options reading = input->reading;
    reading.format = "edges";
    reading.vertices = NULL;
    const int sample = memfd_create("edges", MFD_CLOEXEC);
    if (sample < 0)
        return EXIT_DONE;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", sample);
    const int code = dprintf(sample, "1 2\n") > 0 ? try_reading(input, path, &reading) : EXIT_DONE;
    close(sample);
    return code;
}

int graph_input_parse(graph_input *input) {
    task *base = input->base;
    const option *generator = &input->own[GENERATE];
    if (!base->input == !generator->value)
        return usage_error("%s needs either a graph file or --generate: %s", base->name, generator->takes);
    TRY(parse_reading(input));
    task_declare(base, (file_use){input->reading.vertices, USE_READ});
    const bool looks_beside = base->input && !input->reading.vertices;
    for (int i = looks_beside ? path_vertex_files(base->needs->implied, base->input) : 0; i > 0; i--)
        task_declare(base, (file_use){base->needs->implied[i - 1], USE_READ, .is_implied = true});
    base->needs->graph = (graph_origin){base->input, generator->value, input->reading};
    if (!task_is_planning(base))
        return EXIT_DONE;
    /* Edges are generated only when a graph is built from them. */
    return base->input ? validate_reading(input) : task_load_edges(base, &base->needs->graph, &input->edges);
}

static int borrow(graph_input *input) {
    task *base = input->base;
    TRY(task_open_team(base));
    TRY(base->host->lend_graph(base->host, base, &base->needs->graph, &input->graph));
    yoke_graph_describe(input->graph, &input->info, NULL);
    return EXIT_DONE;
}

int graph_input_open(graph_input *input, bool suits_all_devices) {
    task *base = input->base;
    if (base->host)
        return borrow(input);
    const graph_origin *origin = &base->needs->graph;
    base->most_partitions = suits_all_devices ? 0 : 1;
    /* Starting CUDA takes as long as reading a large file, so the two overlap. */
    TRY(task_start_team(base));
    const yoke_status status = graph_origin_load(origin, &input->edges, &base->error);
    TRY(task_await_team(base));
    TRY(task_call(base, status, origin->generator ? "--generate" : NULL));
    yoke_edges_describe(input->edges, &input->info, NULL);
    base->load += input->info.load_seconds;
    return EXIT_DONE;
}

/* Returns true if the team may grow, to `most` partitions or with 0 to all. */
static bool can_grow(task *base, size_t most) {
    base->most_partitions = most;
    return yoke_team_size(base->team) < yoke_team_listed(base->team);
}

static int reopen_team(task *base) {
    yoke_team *smaller = base->team;
    base->team = NULL;
    TRY(task_call(base, yoke_team_close(smaller, &base->error), NULL));
    return task_open_team(base);
}

static bool has_device_route(const yoke_team *team) {
    yoke_link_info link = {.size = sizeof link};
    for (int from = 0; from < yoke_team_size(team); from++)
        for (int to = 0; to < yoke_team_size(team); to++)
            if (from != to && (yoke_team_link(team, from, to, &link, NULL) != YOKE_OK || !link.has_signals))
                return false;
    return true;
}

/* Only an open team knows its route. */
static int suit_team_to_graph(const graph_input *input) {
    task *base = input->base;
    const uint64_t edges = input->info.input_edges;
    if (edges < LARGE_ON_DEVICE_ROUTE || edges < DENSE_EDGES_PER_VERTEX * input->info.vertices ||
        !can_grow(base, 0))
        return EXIT_DONE;
    TRY(reopen_team(base));
    if (edges >= LARGE_ON_HOST_ROUTE || has_device_route(base->team))
        return EXIT_DONE;
    base->most_partitions = 1;
    return reopen_team(base);
}

int graph_input_build(graph_input *input) {
    if (input->graph)
        return EXIT_DONE;
    task *base = input->base;
    TRY(suit_team_to_graph(input));
    yoke_status status = yoke_graph_build(base->team, input->edges, &input->graph, &base->error);
    while (status == YOKE_OUT_OF_MEMORY && can_grow(base, 2 * (size_t)yoke_team_size(base->team))) {
        TRY(reopen_team(base));
        status = yoke_graph_build(base->team, input->edges, &input->graph, &base->error);
    }
    TRY(task_call(base, status, NULL));
    yoke_graph_describe(input->graph, &input->info, NULL);
    base->setup += input->info.setup_seconds;
    return EXIT_DONE;
}

void graph_input_close(graph_input *input) {
    if (!task_borrows_team(input->base))
        yoke_graph_destroy(input->graph);
    yoke_edges_destroy(input->edges);
}

void graph_input_json(const graph_input *input) {
    json_count("vertices", input->info.vertices);
    json_count("edges", input->info.edges);
    json_count("input_edges", input->info.input_edges);
    json_flag("directed", input->info.directed);
}

void graph_input_print(const graph_input *input) {
    const char *why = input->info.declared ? "as the file declares" : "the default; --directed changes it";
    print_summary("%s: %" PRIu64 " vertices, %" PRIu64 " edges, %s (%s)\n", input->base->name,
                  input->info.vertices, input->info.edges, input->info.directed ? "directed" : "undirected",
                  input->reading.direction ? "as asked" : why);
}

void graph_input_print_unused(const graph_input *input) {
    const task *base = input->base;
    if (yoke_team_size(base->team) < yoke_team_listed(base->team))
        print_summary(
            "  using %d of %d devices, since more would slow a graph this small or sparse; --devices all "
            "overrides\n",
            yoke_team_size(base->team), yoke_team_listed(base->team));
}
