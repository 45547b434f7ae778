/* A team across ranks gives what one partition of one process gives. */
#include "base/arithmetic.h"
#include "workloads.h"
#include "world.h"

#include "base/host.h"
#include "graph/graph.h"

#include <yoke/mpi.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CASES = 24 };

static void *read_file(const char *path, size_t *bytes) {
    FILE *file = fopen(path, "rb");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    *bytes = (size_t)ftell(file);
    char *content = scratch(*bytes, 1);
    EXPECT(fseek(file, 0, SEEK_SET) == 0 && fread(content, 1, *bytes, file) == *bytes);
    fclose(file);
    return content;
}

/* Removes both. */
static void compare_files(const char *wide, const char *lone) {
    if (ranks_index(world()) == 0) {
        size_t sizes[2];
        const void *contents[] = {read_file(shared_path(wide), &sizes[0]),
                                  read_file(shared_path(lone), &sizes[1])};
        EXPECT(sizes[0] == sizes[1] && memcmp(contents[0], contents[1], sizes[0]) == 0);
        EXPECT(unlink(shared_path(wide)) == 0 && unlink(shared_path(lone)) == 0);
    }
}

static void expect_same_files(const char *wide, const char *lone) {
    compare_files(wide, lone);
    EXPECT(shared_files() == 0);
}

static yoke_team *open_lone_team(void) {
    return open_with(team_options("cpu", NULL));
}

static yoke_array *make_noise(yoke_team *team, const yoke_array_spec *spec, uint64_t seed) {
    yoke_array *array = make_array(team, spec->dtype, spec->rank, spec->shape);
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM, .verify = 1, .seed = seed};
    EXPECT_OK(yoke_fill(array, &noise, NULL, &last_error));
    return array;
}

/* Sometimes with fewer rows than there are ranks. */
static yoke_array_spec any_field(void) {
    return (yoke_array_spec){sizeof(yoke_array_spec), draw(0, 1) ? YOKE_F32 : YOKE_F64, (int)draw(1, 3),
                             .shape = {draw(0, 3) ? draw(8, 70) : draw(1, 4), draw(1, 20), draw(1, 20)}};
}

static size_t field_bytes(const yoke_array_spec *spec) {
    size_t bytes = dtype_size(spec->dtype);
    for (int axis = 0; axis < spec->rank; axis++)
        bytes *= spec->shape[axis];
    return bytes;
}

TEST(gpu_memory_stays_out_of_messages_unless_it_is_asked_for) {
    SKIP_IF(getenv("YOKE_MPI_BUFFERS") != NULL, "YOKE_MPI_BUFFERS is set");
    EXPECT(!world()->takes_gpu_memory);
    yoke_team_options options = team_options(test_device, NULL);
    options.ranks = world();
    yoke_team *team = open_with(options);
    EXPECT(!on_gpu() || !team->parts[0].is_reachable);
    close_team(team);
}

TEST(every_rank_knows_all_the_partitions) {
    const int size = ranks_size(world());
    yoke_team_options options = team_options(repeated_device(ranks_index(world()) + 1), NULL);
    options.ranks = world();
    yoke_team *team = open_with(options);
    yoke_array *array =
        make_noise(team, &(yoke_array_spec){.dtype = YOKE_I64, .rank = 1, .shape = {1000}}, 1);
    EXPECT(yoke_team_size(team) == size * (size + 1) / 2 && yoke_ranks_size(world()) == size);
    yoke_partition_info info = {.size = sizeof info};
    for (int rank = 0, p = 0; rank < size; rank++) {
        for (int i = 0; i <= rank; i++) {
            const uint64_t next = info.end;
            EXPECT_OK(yoke_team_partition(team, p++, &info, &last_error));
            EXPECT(info.rank == rank && strcmp(info.device, test_device) == 0 && *info.model);
            EXPECT(info.begin == next && info.seconds > 0);
        }
    }
    EXPECT(info.end == 1000);
    yoke_array_destroy(array);
    close_team(team);
}

TEST(arrays_are_scattered_gathered_saved_and_drawn) {
    for (int i = 0; i < CASES / 2; i++) {
        const yoke_array_spec spec = any_field();
        const size_t bytes = field_bytes(&spec);
        yoke_team *teams[] = {open_lone_team(), open_any_wide_team()};
        yoke_array *lone = make_noise(teams[0], &spec, 5);
        yoke_array *wide = make_array(teams[1], spec.dtype, spec.rank, spec.shape);
        char *cells[] = {scratch(bytes, 1), scratch(bytes, 1)};
        EXPECT_OK(yoke_array_gather(lone, cells[0], bytes, &last_error));
        EXPECT_OK(yoke_array_scatter(wide, cells[0], bytes, &last_error));
        EXPECT_OK(yoke_array_save(wide, shared_path("wide.npy"), &last_error));
        yoke_array_destroy(wide);
        EXPECT_OK(yoke_array_load(teams[1], shared_path("wide.npy"), NULL, &wide, &last_error));
        EXPECT_OK(yoke_array_gather(wide, cells[1], bytes, &last_error));
        EXPECT(memcmp(cells[0], cells[1], bytes) == 0);
        if (ranks_index(world()) == 0)
            EXPECT_OK(yoke_array_save(lone, shared_path("lone.npy"), &last_error));
        expect_same_files("wide.npy", "lone.npy");
#ifdef YOKE_HAS_PNG
        EXPECT_OK(yoke_array_draw(wide, shared_path("wide.png"), &last_error));
        if (ranks_index(world()) == 0)
            EXPECT_OK(yoke_array_draw(lone, shared_path("lone.png"), &last_error));
        expect_same_files("wide.png", "lone.png");
#endif
        yoke_array_destroy(lone);
        yoke_array_destroy(wide);
        close_team(teams[0]);
        close_team(teams[1]);
    }
}

static yoke_stencil_result step_on(yoke_team *team, const yoke_array_spec *spec, yoke_stencil_options options,
                                   bool is_forced) {
    yoke_array *array = make_noise(team, spec, 3);
    options.forcing = is_forced ? make_noise(team, spec, 4) : NULL;
    yoke_stencil_result result = {.size = sizeof result};
    EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    yoke_array_destroy(array);
    yoke_array_destroy(options.forcing);
    close_team(team);
    return result;
}

TEST(stencils_agree_with_one_process) {
    for (int i = 0; i < CASES; i++) {
        const yoke_array_spec spec = any_field();
        double weights[9 * 3 * 3];
        for (size_t w = 0; w < COUNT_OF(weights); w++)
            weights[w] = (double)draw(0, 4) / 64;
        yoke_stencil_options options = {sizeof options,
                                        (yoke_preset)draw(0, YOKE_BOX),
                                        .steps = draw(0, 9),
                                        .fuse = (int)draw(0, on_gpu() && i % 4 ? 0 : 4),
                                        .verify = 1,
                                        .boundary = (yoke_boundary)(i % 6),
                                        .has_tolerance = (int)draw(0, 1)};
        if (!options.preset) {
            options.weights = weights;
            for (int axis = 0; axis < spec.rank; axis++)
                options.weight_shape[axis] = 2 * (uint32_t)draw(0, axis ? 1 : 4) + 1;
        }
        const bool is_forced = draw(0, 2) == 0;
        describe("case %d: preset %d on %" PRIu64 " rows", i, options.preset, spec.shape[0]);
        const yoke_stencil_result lone = step_on(open_lone_team(), &spec, options, is_forced);
        const yoke_stencil_result wide = step_on(open_any_wide_team(), &spec, options, is_forced);
        EXPECT(wide.checksum == lone.checksum && wide.steps == lone.steps);
        EXPECT(bits_of_f64(wide.residual) == bits_of_f64(lone.residual));
    }
}

typedef struct search_case {
    const char *recipe;
    yoke_graph_options reading;
    uint64_t forced, forced_up, max_levels;
    size_t source_count;
} search_case;

static yoke_bfs_result search_on(yoke_team *team, const search_case *chosen, yoke_graph_info *info) {
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_generate(team, chosen->recipe, &chosen->reading, &graph, &last_error));
    EXPECT_OK(yoke_graph_describe(graph, info, &last_error));
    force_directions(graph, chosen->forced, chosen->forced_up);
    int64_t sources[2];
    EXPECT_OK(yoke_graph_sample(graph, 9, sources, chosen->source_count, &last_error));
    const yoke_bfs_options options = {sizeof options, sources, chosen->source_count, chosen->max_levels, 1};
    yoke_bfs_result result = {.size = sizeof result};
    EXPECT_OK(yoke_bfs(graph, &options, &result, &last_error));

    int64_t *depths = scratch(info->vertices, sizeof *depths);
    EXPECT_OK(yoke_bfs_gather(graph, NULL, depths, NULL, info->vertices, &last_error));
    uint64_t depth_sum = 0;
    for (uint64_t v = 0; v < info->vertices; v++)
        depth_sum += depths[v] > 0 ? (uint64_t)depths[v] : 0;
    EXPECT(depth_sum == result.depth_sum);
    yoke_graph_destroy(graph);
    close_team(team);
    return result;
}

TEST(searches_agree_with_one_process) {
    const char *const recipes[] = {"kron:10",       "grid:7x20", "uniform:6000,20000",
                                   "uniform:40,30", "grid:1x3",  "kron:4"};
    for (int i = 0; i < CASES; i++) {
        const search_case chosen = {
            recipes[(size_t)i % COUNT_OF(recipes)],
            {sizeof chosen.reading, draw(0, 1) ? YOKE_DIRECTED : YOKE_UNDIRECTED, .seed = draw(0, 99)},
            draw(0, 1) ? UINT64_MAX : 0,
            draw(0, 1) * draw(0, 1 << 20),
            draw(0, 3) ? 0 : 3,
            draw(0, 2)};
        describe("case %d: %s", i, chosen.recipe);
        yoke_graph_info infos[] = {{.size = sizeof *infos}, {.size = sizeof *infos}};
        const yoke_bfs_result lone = search_on(open_lone_team(), &chosen, &infos[0]);
        const yoke_bfs_result wide = search_on(open_any_wide_team(), &chosen, &infos[1]);
        EXPECT(infos[1].edges == infos[0].edges && infos[1].input_edges == infos[0].input_edges);
        EXPECT(wide.checksum == lone.checksum && wide.source == lone.source && wide.reached == lone.reached);
        EXPECT(wide.traversed_edges == lone.traversed_edges &&
               wide.reached_input_edges == lone.reached_input_edges);
    }
}

TEST(ranks_together_have_more_partitions_than_one_process_can) {
    const int each = (int)min_u64(MAX_DEVICES, divide_up(MAX_DEVICES + 3, (uint64_t)ranks_size(world())));
    yoke_team_options options = team_options(repeated_device(each), NULL);
    options.ranks = world();
    const search_case chosen = {"uniform:9000,30000", {sizeof chosen.reading}, UINT64_MAX, 1 << 6};
    yoke_graph_info info = {.size = sizeof info};
    EXPECT(search_on(open_with(options), &chosen, &info).checksum ==
           search_on(open_lone_team(), &chosen, &info).checksum);
    const yoke_array_spec spec = {.dtype = YOKE_F32, .rank = 2, .shape = {150, 9}};
    const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, .steps = 4, .boundary = YOKE_WRAP};
    EXPECT(step_on(open_with(options), &spec, heat, false).checksum ==
           step_on(open_lone_team(), &spec, heat, false).checksum);
}

/* In a tree, parents are as fixed as depths. */
TEST(a_graph_from_host_edges_is_shared_out_and_its_search_saved) {
    enum { VERTICES = 3000 };
    int64_t *ends = scratch(VERTICES, 2 * sizeof *ends);
    for (int64_t v = 1; v < VERTICES; v++) {
        ends[2 * v - 2] = (int64_t)draw(0, (uint64_t)v - 1);
        ends[2 * v - 1] = v;
    }
    const char *const names[][2] = {{"lone.csv", "lone.npy"}, {"wide.csv", "wide.npy"}};
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        yoke_team *team = is_wide ? open_any_wide_team() : open_lone_team();
        yoke_graph *graph = NULL;
        EXPECT_OK(yoke_graph_create(team, VERTICES, ends, VERTICES - 1, NULL, &graph, &last_error));
        EXPECT(!is_wide || graph->input.count == range_length(ranks_share(world(), VERTICES - 1)));
        EXPECT_OK(
            yoke_bfs(graph, &(yoke_bfs_options){sizeof(yoke_bfs_options), .verify = 1}, NULL, &last_error));
        for (int kind = 0; kind < 2 && (is_wide || ranks_index(world()) == 0); kind++)
            EXPECT_OK(yoke_bfs_save(graph, shared_path(names[is_wide][kind]), &last_error));
        yoke_graph_destroy(graph);
        close_team(team);
    }
    compare_files(names[1][0], names[0][0]);
    expect_same_files(names[1][1], names[0][1]);
}

TEST(a_team_spans_only_its_own_communicator) {
    const int index = ranks_index(world());
    MPI_Comm half = MPI_COMM_NULL;
    EXPECT(MPI_Comm_split(MPI_COMM_WORLD, index % 2, index, &half) == MPI_SUCCESS);
    yoke_team_options options = team_options(test_device, NULL);
    EXPECT_FAILURE(yoke_ranks_open(MPI_COMM_NULL, &options.ranks, &last_error), YOKE_BAD_ARGUMENT,
                   "MPI_COMM_NULL");
    EXPECT_OK(yoke_ranks_open(half, &options.ranks, &last_error));
    MPI_Comm_free(&half);
    yoke_team *team = open_with(options);
    EXPECT(yoke_team_size(team) == (ranks_size(world()) + 1 - index % 2) / 2);
    const yoke_array_spec spec = {.dtype = YOKE_F32, .rank = 2, .shape = {30 + (uint64_t)index % 2, 9}};
    const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, .steps = 5, .verify = 1};
    EXPECT(step_on(team, &spec, heat, false).checksum ==
           step_on(open_lone_team(), &spec, heat, false).checksum);
    EXPECT_OK(yoke_ranks_close(options.ranks, &last_error));
}

TEST(a_message_past_2_gib_arrives_whole) {
    const uint64_t words = (2 * GIB + 12 * MIB) / sizeof(uint64_t);
    uint64_t lacks_room = host_free_memory() < 8 * GIB;
    EXPECT_OK(ranks_combine(world(), COMBINE_MAX, &lacks_room, 1, &last_error));
    SKIP_IF(ranks_size(world()) != 2 || on_gpu(), "left to 2 ranks on the CPU");
    SKIP_IF(lacks_room, "needs 8 GiB of free memory");
    world()->piece_bytes = GIB;
    const bool receives = ranks_index(world()) == 1;
    uint64_t *data = scratch(words, sizeof *data);
    for (uint64_t i = 0; i < words && !receives; i += 509)
        data[i] = i;
    const message whole = {!receives, receives, data, words * sizeof *data};
    EXPECT_OK(ranks_exchange(world(), &whole, 1, &last_error));
    for (uint64_t i = 0; i < words; i += 509)
        EXPECT(data[i] == i);
}
