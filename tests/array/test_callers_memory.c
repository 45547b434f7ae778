/* Arrays and graphs in a caller's memory. On the CPU, the checking mode gives it a GPU's route. */
#include "array/array.h"
#include "block.h"

#include <yoke/graphs.h>
#include <yoke/memory.h>

#include <sys/mman.h>

static float *random_floats(uint64_t count) {
    float *values = scratch(count, sizeof *values);
    for (uint64_t i = 0; i < count; i++)
        values[i] = (float)draw(0, 999);
    return values;
}

static yoke_team *open_alike(void) {
    yoke_team_options options = team_options(repeated_device((int)draw(1, 4)), "seed=3");
    options.force_staging = draw(0, 1) == 0;
    yoke_team *team = open_with(options);
    team->piece_limit = draw(100, 300);
    return team;
}

static void step(yoke_array *array, uint64_t steps, yoke_boundary boundary) {
    const yoke_stencil_options options = {sizeof options, YOKE_HEAT, .steps = steps, .boundary = boundary};
    EXPECT_OK(yoke_stencil(array, &options, NULL, &last_error));
}

static double sum_of(yoke_array *array) {
    yoke_reduce_result sum = {.size = sizeof sum};
    EXPECT_OK(yoke_array_reduce(array, YOKE_SUM, &sum, &last_error));
    return sum.value;
}

TEST_CASES(a_wrapped_array_has_its_results_in_the_callers_memory, 16) {
    yoke_team *team = open_alike();
    const yoke_array_spec spec = {sizeof spec, YOKE_F32, 2, .shape = {draw(2, 90), 4 * draw(10, 30)}};
    const uint64_t cells = spec.shape[0] * spec.shape[1];
    const uint64_t front = case_number % 2 ? 1 : 4;
    float *expected = random_floats(cells + 8);
    const memory_block theirs = allocate_block(test_device, expected, (cells + 8) * sizeof(float));
    void *pointers[4];
    for (int p = 0; p < team->size; p++) {
        yoke_slab share = {.size = sizeof share};
        EXPECT_OK(yoke_array_split(team, &spec, p, &share, &last_error));
        pointers[p] = share.rows ? theirs.memory + (front + share.offset) * sizeof(float) : NULL;
    }
    yoke_array *wrapped = NULL;
    EXPECT_OK(yoke_array_wrap(team, &spec, pointers, &wrapped, &last_error));
    yoke_array *plain = make_array(team, YOKE_F32, 2, spec.shape);
    EXPECT_OK(yoke_array_scatter(plain, expected + front, cells * sizeof(float), &last_error));

    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM, .verify = 1};
    for (uint64_t turn = 0; turn < 3; turn++) {
        for (int i = 0; i < 2 && turn == 2; i++)
            EXPECT_OK(yoke_fill(i ? plain : wrapped, &noise, NULL, &last_error));
        for (int i = 0; i < 2 && turn < 2; i++)
            step(i ? plain : wrapped, 1 + turn, case_number / 2 % 2 ? YOKE_WRAP : YOKE_FIXED);
        EXPECT(sum_of(wrapped) == sum_of(plain));
        EXPECT_OK(yoke_array_gather(plain, expected + front, cells * sizeof(float), &last_error));
        EXPECT(memcmp(read_block(theirs), (void *)expected, (cells + 8) * sizeof(float)) == 0);
    }
    yoke_array_destroy(wrapped);
    yoke_array_destroy(plain);
    close_team(team);
    free_block(theirs);
}

TEST_CASES(a_stencil_may_start_from_the_callers_memory, 12) {
    yoke_team *team = case_number < 8 ? open_team(1, "seed=2") : open_alike();
    const uint64_t shape[] = {draw(4, 90), 4 * draw(10, 30)};
    const uint64_t bytes = shape[0] * shape[1] * sizeof(float);
    const void *given = random_floats(shape[0] * shape[1]);
    const memory_block theirs = allocate_block(test_device, given, bytes);
    yoke_stencil_options options = {sizeof options,
                                    YOKE_HEAT,
                                    .steps = (uint64_t)case_number / 2,
                                    .fuse = on_gpu() ? 0 : 2,
                                    .boundary = case_number % 2 ? YOKE_WRAP : YOKE_FIXED,
                                    .has_tolerance = case_number / 2 == 1};
    yoke_stencil_result results[2] = {{sizeof *results}, {sizeof *results}};
    for (int i = 0; i < 2; i++) {
        yoke_array *array = make_array(team, YOKE_F32, 2, shape);
        options.start = i ? theirs.memory : NULL;
        options.verify = case_number == 6;
        if (!options.start)
            EXPECT_OK(yoke_array_scatter(array, given, bytes, &last_error));
        EXPECT_OK(yoke_stencil(array, &options, &results[i], &last_error));
        yoke_array_destroy(array);
    }
    EXPECT(results[0].checksum == results[1].checksum);
    EXPECT(!options.has_tolerance || results[0].residual == results[1].residual);
    EXPECT(memcmp(read_block(theirs), given, bytes) == 0);
    close_team(team);
    free_block(theirs);
}

TEST(a_shown_array_stays_where_it_was_shown) {
    yoke_team *team = open_team(2, "seed=1");
    const uint64_t shape[] = {20, 8};
    yoke_array *array = make_array(team, YOKE_F32, 2, shape);
    float *whole = random_floats(160);
    EXPECT_OK(yoke_array_scatter(array, whole, 160 * sizeof(float), &last_error));
    yoke_slab shown = {.size = sizeof shown};
    EXPECT_OK(yoke_array_slab(array, 1, &shown, &last_error));
    EXPECT(shown.first_row == 10 && shown.rows == 10 && shown.count == 80);
    step(array, 3, YOKE_WRAP);
    EXPECT_OK(yoke_array_gather(array, whole, 160 * sizeof(float), &last_error));

    yoke_team *other = open_team(1, NULL);
    yoke_array *copy = make_array(other, YOKE_F32, 1, &shown.count);
    EXPECT_OK(yoke_array_scatter_rows(copy, 0, 80, shown.cells, 80 * sizeof(float), &last_error));
    EXPECT_OK(yoke_array_gather(copy, whole, 80 * sizeof(float), &last_error));
    EXPECT(memcmp((void *)whole, (void *)(whole + 80), 80 * sizeof(float)) == 0);
    EXPECT_FAILURE(yoke_array_slab(array, 2, &shown, &last_error), YOKE_BAD_ARGUMENT, "0 to 1, not 2");
    yoke_array_destroy(copy);
    yoke_array_destroy(array);
    close_team(other);
    close_team(team);
}

TEST_CASES(any_range_of_rows_comes_and_goes, 12) {
    const bool is_on_device = case_number % 2;
    yoke_team *team = is_on_device ? open_alike() : open_team((int)draw(1, 5), NULL);
    const uint64_t shape[] = {draw(1, 60), draw(1, 9)};
    const uint64_t row_bytes = shape[1] * sizeof(float);
    yoke_array *array = make_array(team, YOKE_F32, 2, shape);
    float *expected = random_floats(shape[0] * shape[1]);
    EXPECT_OK(yoke_array_scatter(array, expected, shape[0] * row_bytes, &last_error));

    const uint64_t rows = draw(1, shape[0]);
    const float *given = random_floats(rows * shape[1]);
    const memory_block theirs = allocate_block(is_on_device ? test_device : "cpu", given, rows * row_bytes);
    uint64_t first = draw(0, shape[0] - rows);
    EXPECT_OK(yoke_array_scatter_rows(array, first, rows, theirs.memory, rows * row_bytes, &last_error));
    memcpy(expected + first * shape[1], given, rows * row_bytes);
    void *whole = scratch(shape[0], row_bytes);
    EXPECT_OK(yoke_array_gather(array, whole, shape[0] * row_bytes, &last_error));
    EXPECT(memcmp(whole, (void *)expected, shape[0] * row_bytes) == 0);
    first = draw(0, shape[0] - rows);
    EXPECT_OK(yoke_array_gather_rows(array, first, rows, theirs.memory, rows * row_bytes, &last_error));
    EXPECT(memcmp(read_block(theirs), (void *)(expected + first * shape[1]), rows * row_bytes) == 0);

    EXPECT_OK(yoke_array_gather_rows(array, shape[0], 0, NULL, 0, &last_error));
    EXPECT_FAILURE(yoke_array_gather_rows(array, shape[0], 1, whole, row_bytes, &last_error),
                   YOKE_BAD_ARGUMENT, "rows, so none from");
    EXPECT_FAILURE(yoke_array_scatter_rows(array, 0, 1, whole, row_bytes + 1, &last_error), YOKE_BAD_ARGUMENT,
                   "bytes, not");
    yoke_array_destroy(array);
    close_team(team);
    free_block(theirs);
}

static void expect_wrap_refused(yoke_team *team, uint64_t cells, void *pointer, const char *words) {
    const yoke_array_spec spec = {sizeof spec, YOKE_F32, 1, .shape = {cells}};
    yoke_array *array = NULL;
    EXPECT_FAILURE(yoke_array_wrap(team, &spec, &pointer, &array, &last_error), YOKE_BAD_ARGUMENT, words);
    EXPECT(array == NULL);
}

TEST(pointers_of_the_wrong_kind_are_refused) {
    enum { SPAN = 1 << 16 };
    char *pages = mmap(NULL, (size_t)2 * SPAN, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && mprotect(pages + SPAN, SPAN, PROT_NONE) == 0);
    yoke_team *team = open_team(1, NULL);
    expect_wrap_refused(team, 4, NULL, "is NULL");
    expect_wrap_refused(team, 4, pages + 2, "not aligned");
    expect_wrap_refused(team, 4, pages + SPAN, "neither the host's nor");
    expect_wrap_refused(team, SPAN / 4 + 1, pages, "fewer than");
    yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){4});
    EXPECT_FAILURE(yoke_array_scatter(array, pages + SPAN, 16, &last_error), YOKE_BAD_ARGUMENT, "neither");
    if (on_gpu()) {
        const memory_block theirs = allocate_block(test_device, pages, 16);
        yoke_team *host = open_with(team_options("cpu", NULL));
        expect_wrap_refused(team, 4, pages, "on the host, not on device");
        expect_wrap_refused(team, 1ULL << 42, theirs.memory, "fewer than");
        expect_wrap_refused(host, 4, theirs.memory, "neither the host's nor");
        close_team(host);
        free_block(theirs);
    }
    EXPECT_OK(yoke_array_scatter(array, pages, 16, &last_error));
    yoke_array_destroy(array);
    close_team(team);
    munmap(pages, (size_t)2 * SPAN);
}

/* A server of several GPUs, as far as the refusals go: CUDA's answer about one block is made up. */
static struct {
    const backend *real;
    const char *block;
    int ordinal, launches;
} pretence;

static yoke_status locate_as_pretended(device *self, const void *memory, int *ordinal) {
    (void)self;
    *ordinal = (uintptr_t)memory - (uintptr_t)pretence.block < 64 ? pretence.ordinal : CPU_ORDINAL;
    return YOKE_OK;
}

static yoke_status count_launch(device *self, queue_id queue, const device_operation *work,
                                const void *arguments) {
    __atomic_add_fetch(&pretence.launches, 1, __ATOMIC_RELAXED);
    return pretence.real->submit(self, queue, work, arguments);
}

static void expect_all_refused(yoke_array *array, yoke_graph *graph, void *memory, const char *words) {
    const yoke_edge_arrays edges = {sizeof edges, 4, 2, memory, memory, .dtype = YOKE_I32};
    const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, .steps = 1, .start = memory};
    const yoke_components_options least = {sizeof least, .component = memory};
    const yoke_distances_options matrix = {sizeof matrix, .depths = memory};
    yoke_graph *unmade = NULL;
    yoke_error *error = &last_error;
    EXPECT_FAILURE(yoke_array_scatter(array, memory, 16, error), YOKE_BAD_ARGUMENT, words);
    EXPECT_FAILURE(yoke_array_gather_rows(array, 1, 2, memory, 8, error), YOKE_BAD_ARGUMENT, words);
    EXPECT_FAILURE(yoke_stencil(array, &heat, NULL, error), YOKE_BAD_ARGUMENT, words);
    EXPECT_FAILURE(yoke_graph_from_arrays(array->team, &edges, NULL, &unmade, error), YOKE_BAD_ARGUMENT,
                   words);
    EXPECT_FAILURE(yoke_graph_ids(graph, memory, 4, error), YOKE_BAD_ARGUMENT, words);
    EXPECT_FAILURE(yoke_bfs_gather(graph, NULL, (int64_t[4]){0}, memory, 4, error), YOKE_BAD_ARGUMENT, words);
    EXPECT_FAILURE(yoke_components(graph, &least, NULL, error), YOKE_BAD_ARGUMENT, words);
    EXPECT_FAILURE(yoke_distances(graph, &matrix, NULL, NULL, NULL, error), YOKE_BAD_ARGUMENT, words);
}

TEST(memory_on_another_gpu_is_refused_before_any_launch) {
    yoke_team *team = open_team(2, NULL);
    yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){4});
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_generate(team, "grid:2x2", NULL, &graph, &last_error));
    EXPECT_OK(yoke_bfs(graph, NULL, NULL, &last_error));
    const memory_block theirs = allocate_block(test_device, (const char[64]){0}, 64);
    const int ordinal = team->parts[0].device.ordinal;
    backend watched = *(pretence.real = team->parts[0].device.hardware);
    watched.locate = locate_as_pretended;
    watched.submit = count_launch;
    pretence.block = theirs.memory;
    for (int p = 0; p < 2; p++) {
        team->parts[p].device.calls = team->parts[p].device.hardware = &watched;
        team->parts[p].device.ordinal = 100 + p;
    }

    pretence.ordinal = 102;
    expect_all_refused(array, graph, theirs.memory, "on GPU 102, which is not among the team's devices");
    pretence.ordinal = 100;
    yoke_array *wrapped = NULL;
    EXPECT_FAILURE(yoke_array_wrap(team, &array->spec, (void *[]){theirs.memory, theirs.memory + 8}, &wrapped,
                                   &last_error),
                   YOKE_BAD_ARGUMENT, "partition 1: the memory is on GPU 100, not on device");
    EXPECT(pretence.launches == 0);
    EXPECT_OK(yoke_graph_ids(graph, (int64_t *)theirs.memory, 4, &last_error));
    EXPECT(pretence.launches > 0);

    for (int p = 0; p < 2; p++) {
        team->parts[p].device.calls = team->parts[p].device.hardware = pretence.real;
        team->parts[p].device.ordinal = ordinal;
    }
    yoke_graph_destroy(graph);
    yoke_array_destroy(array);
    close_team(team);
    free_block(theirs);
}

TEST(a_team_keeps_freed_buffers_up_to_its_limit) {
    yoke_team_options options = team_options(test_device, NULL);
    options.most_kept_bytes = 10000;
    yoke_team *team = open_with(options);
    const device *self = &team->parts[0].device;
    const uint64_t cells[] = {1000, 2000, 3000};
    yoke_array *array = make_array(team, YOKE_F32, 1, &cells[0]);
    const char *first = array->slabs[0].cells;
    yoke_array_destroy(array);
    EXPECT(self->kept_bytes == 4000);
    array = make_array(team, YOKE_F32, 1, &cells[0]);
    EXPECT(array->slabs[0].cells == first && self->kept_bytes == 0);
    yoke_array_destroy(array);
    for (int i = 1; i < 3; i++) {
        yoke_array_destroy(make_array(team, YOKE_F32, 1, &cells[i]));
        EXPECT(self->kept_bytes == 8000);
    }
    close_team(team);
}

/* ---- Graphs ---- */

enum { VERTICES = 300, EDGES = 700 };
typedef enum layout { PAIRS, ROWS, COLUMNS, LAYOUTS } layout;

/* Pairs, then offsets: room for either layout. */
enum { INTEGERS = 2 * EDGES + VERTICES + 1 };

static int64_t *draw_edges(layout form) {
    int64_t *integers = scratch(INTEGERS, sizeof *integers);
    int64_t *offsets = integers + (size_t)2 * EDGES;
    for (uint64_t i = 0, row = 0; i < EDGES; i++) {
        row = min_u64(row + draw(0, 9) / 8 * 2, VERTICES - 1);
        integers[2 * i + (form == COLUMNS)] = (int64_t)row;
        integers[2 * i + (form != COLUMNS)] = (int64_t)draw(0, VERTICES - 1);
        offsets[row + 1]++;
    }
    for (int v = 0; v < VERTICES; v++)
        offsets[v + 1] += offsets[v];
    return integers;
}

static yoke_status build_from(yoke_team *team, const int64_t *integers, layout form, yoke_dtype dtype,
                              yoke_graph **graph) {
    const size_t width = dtype_size(dtype);
    int32_t *narrow = scratch(INTEGERS, sizeof *narrow);
    for (int i = 0; i < INTEGERS; i++)
        narrow[i] = (int32_t)integers[i];
    const memory_block theirs =
        allocate_block(team->checker ? test_device : "cpu",
                       dtype == YOKE_I32 ? (const void *)narrow : integers, INTEGERS * width);
    const yoke_edge_arrays arrays = {sizeof arrays,
                                     VERTICES,
                                     EDGES,
                                     .from = form == ROWS ? NULL : theirs.memory,
                                     .to = form == COLUMNS ? NULL : theirs.memory + width,
                                     .offsets = form == PAIRS ? NULL : theirs.memory + width * 2 * EDGES,
                                     .stride = 2,
                                     .dtype = dtype};
    const yoke_graph_options directed = {sizeof directed, YOKE_DIRECTED};
    const yoke_status status = yoke_graph_from_arrays(team, &arrays, &directed, graph, &last_error);
    const yoke_error kept = last_error;
    free_block(theirs);
    last_error = kept;
    return status;
}

static int note_checksum(void *sum, yoke_graph *searched, const yoke_bfs_result *result, yoke_status status) {
    (void)searched;
    *(uint64_t *)sum += result->checksum;
    return status != YOKE_OK;
}

static uint64_t search_and_destroy(yoke_graph *graph, const int64_t sources[4], int verify) {
    uint64_t sum = 0;
    const yoke_bfs_options options = {sizeof options, sources, 4, .verify = verify};
    EXPECT_OK(yoke_bfs_each(graph, &options, note_checksum, &sum, &last_error));
    yoke_graph_destroy(graph);
    return sum;
}

TEST_CASES(every_layout_gives_the_graph_of_its_pairs, 4 * LAYOUTS) {
    const layout form = (layout)(case_number % LAYOUTS);
    const yoke_dtype dtype = case_number / LAYOUTS % 2 ? YOKE_I32 : YOKE_I64;
    yoke_team *team = case_number < 2 * LAYOUTS ? open_alike() : open_team(2, NULL);
    int64_t *integers = draw_edges(form);
    const int64_t sources[] = {integers[0], integers[200], integers[400], integers[600]};
    const yoke_graph_options directed = {sizeof directed, YOKE_DIRECTED};
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_create(team, VERTICES, integers, EDGES, &directed, &graph, &last_error));
    const uint64_t expected = search_and_destroy(graph, sources, 1);
    EXPECT_OK(build_from(team, integers, form, dtype, &graph));
    EXPECT(search_and_destroy(graph, sources, case_number % 2) == expected);

    integers[2 * 650 + (form != COLUMNS)] = VERTICES;
    integers[2 * 600 + (form != COLUMNS)] = -1;
    EXPECT_FAILURE(build_from(team, integers, form, dtype, &graph), YOKE_BAD_ARGUMENT, "edge 600 is");
    integers[2 * EDGES + 100] = INT32_MAX;
    if (form != PAIRS)
        EXPECT_FAILURE(build_from(team, integers, form, dtype, &graph), YOKE_BAD_ARGUMENT, "number 101 is");
    EXPECT(graph == NULL);
    close_team(team);
}

TEST(without_a_count_the_vertices_are_the_ids_that_appear) {
    yoke_team *team = open_team(2, NULL);
    int64_t pairs[] = {INT64_MAX, 7, 7, 1000};
    const yoke_edge_arrays arrays = {sizeof arrays, 0, 2, pairs, pairs + 1, .stride = 2, .dtype = YOKE_I64};
    yoke_graph *graph = NULL;
    int64_t ids[3];
    EXPECT_OK(yoke_graph_from_arrays(team, &arrays, NULL, &graph, &last_error));
    EXPECT_OK(yoke_graph_ids(graph, ids, 3, &last_error));
    EXPECT(ids[0] == 7 && ids[1] == 1000 && ids[2] == INT64_MAX);
    EXPECT_FAILURE(yoke_graph_ids(graph, ids, 2, &last_error), YOKE_BAD_ARGUMENT, "3 vertices, not 2");
    yoke_graph_destroy(graph);
    pairs[3] = -1;
    EXPECT_FAILURE(yoke_graph_from_arrays(team, &arrays, NULL, &graph, &last_error), YOKE_BAD_ARGUMENT,
                   "edge 1 has a negative id");
    close_team(team);
}
