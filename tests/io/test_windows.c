/* Files far longer than a window, against the edges and numbers that they were written from. */
#include "base/hash.h"
#include "harness.h"
#include "io/array/reader.h"
#include "io/graph/reader.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EDGES = 70000, VERTICES = 5000, ROUNDS = 3 };

static char path[32];
static const char *line_end;

/* Starts a file in memory, with one of the three line ends. */
static FILE *new_file(int round) {
    line_end = (const char *[]){"\n", "\r\n", "\r"}[round];
    omp_set_num_threads(4);
    const int descriptor = memfd_create("test", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    FILE *file = fdopen(descriptor, "w");
    EXPECT(file);
    return file;
}

static text_sizes any_sizes(void) {
    return (text_sizes){draw(1000, 40000), draw(1, 900)};
}

static yoke_status read_graph(FILE *file, edge_list *list) {
    EXPECT(fflush(file) == 0);
    note_list notes = {0};
    return graph_read(list, &notes, path, &(yoke_graph_options){0}, any_sizes(), &last_error);
}

static uint64_t end_of(uint64_t index, uint64_t vertices) {
    return random_at(7, index) % vertices + 1;
}

/* Ids are multiples of `stride`, which decides how they are numbered. */
static void check_listed(const char *header, const char *prefix, uint64_t vertices, uint64_t stride,
                         int round) {
    describe("%s, stride %" PRIu64 ", round %d", header, stride, round);
    FILE *file = new_file(round);
    fputs(header, file);
    for (uint64_t i = 0; i < EDGES; i++)
        fprintf(file, "%s%" PRIu64 " %" PRIu64 "%s", prefix, stride * end_of(2 * i, vertices),
                stride * end_of(2 * i + 1, vertices), line_end);
    edge_list list;
    EXPECT_OK(read_graph(file, &list));
    EXPECT(list.count == EDGES);
    for (uint64_t i = 0; i < EDGES; i++) {
        EXPECT((uint64_t)edge_list_id(&list, list.edges[i].from) == stride * end_of(2 * i, vertices));
        EXPECT((uint64_t)edge_list_id(&list, list.edges[i].to) == stride * end_of(2 * i + 1, vertices));
    }
    for (uint32_t v = 1; v < list.vertices; v++)
        EXPECT(edge_list_id(&list, v - 1) < edge_list_id(&list, v));
    edge_list_free(&list);

    fprintf(file, "%s1 oops", prefix);
    EXPECT_FAILURE(read_graph(file, &list), YOKE_BAD_INPUT, ":70003: ");
    edge_list_free(&list);
    fclose(file);
}

TEST(edges_and_line_numbers_survive_any_cut) {
    for (int round = 0; round < ROUNDS; round++) {
        check_listed("%%MatrixMarket matrix coordinate pattern general\n5000 5000 70000\n", "", VERTICES, 1,
                     round);
        check_listed("c\np sp 5000 70000\n", "a ", VERTICES, 1, round);
        check_listed("# dense\nfrom to\n", "", VERTICES, 3, round);
        check_listed("# sparse\nfrom to\n", "", 100000, (uint64_t)1 << 44, round);
    }
}

TEST(sparse_ids_outgrow_their_first_table) {
    enum { PAIRS = 600000 };
    FILE *file = new_file(0);
    for (uint64_t i = 0; i < PAIRS; i++)
        fprintf(file, "%" PRIu64 " %" PRIu64 "\n", 2 * i << 20, (2 * i + 1) << 20);
    edge_list list;
    EXPECT_OK(read_graph(file, &list));
    EXPECT(list.vertices == 2 * PAIRS);
    for (uint64_t i = 0; i < PAIRS; i++)
        EXPECT(list.edges[i].from == 2 * i && list.edges[i].to == 2 * i + 1 && list.ids[i] == i << 20);
    edge_list_free(&list);
    fclose(file);
}

TEST(names_keep_their_edges_across_windows) {
    for (int round = 0; round < ROUNDS; round++) {
        FILE *file = new_file(round);
        for (uint64_t i = 0; i < 2 * (uint64_t)EDGES; i++)
            fprintf(file, "town %" PRIu64 "%s", end_of(i, VERTICES), i % 2 ? line_end : ",");
        edge_list list;
        EXPECT_OK(read_graph(file, &list));
        EXPECT(list.count == EDGES && list.vertices == VERTICES);
        for (uint64_t i = 0; i < 2 * (uint64_t)EDGES; i++) {
            char name[32];
            snprintf(name, sizeof name, "town %" PRIu64, end_of(i, VERTICES));
            EXPECT(edge_list_find_name(&list, name) ==
                   (i % 2 ? list.edges[i / 2].to : list.edges[i / 2].from));
        }
        edge_list_free(&list);
        fclose(file);
    }
}

/* Vertices 1 and 2 are joined, 3 is alone, and so on: a blank line gained or lost would shift the rest. */
TEST(metis_is_recognised_and_keeps_its_blank_lines) {
    enum { GROUPS = 20000 };
    for (int round = 0; round < ROUNDS; round++) {
        FILE *file = new_file(round);
        fprintf(file, "%d %d%s", 3 * GROUPS, GROUPS, line_end);
        for (int g = 0; g < GROUPS; g++)
            fprintf(file, "%d%s%%%s%d%s%s", 3 * g + 2, line_end, line_end, 3 * g + 1, line_end, line_end);
        edge_list list;
        EXPECT_OK(read_graph(file, &list));
        EXPECT(list.vertices == 3 * GROUPS && list.count == 2 * (uint64_t)GROUPS);
        for (uint32_t i = 0; i < list.count; i++)
            EXPECT(list.edges[i].from == i / 2 * 3 + i % 2 && list.edges[i].to == i / 2 * 3 + 1 - i % 2);
        edge_list_free(&list);
        fclose(file);
    }
}

TEST(a_table_with_rows_longer_than_a_window_has_the_values_of_strtod) {
    enum { ROWS = 12, COLUMNS = 4000 };
    double *expected = scratch((size_t)ROWS * COLUMNS, sizeof *expected);
    FILE *file = new_file(1);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        char text[64];
        snprintf(text, sizeof text, "%s%" PRIu64 ".%" PRIu64 "e%d", draw(0, 1) ? "-" : "",
                 draw(0, INT64_MAX) >> draw(20, 63), draw(0, INT64_MAX) >> draw(20, 63),
                 (int)draw(0, 60) - 30);
        expected[i] = strtod(text, NULL);
        fprintf(file, "%s%s", text, (i + 1) % COLUMNS ? "," : line_end);
    }
    EXPECT(fflush(file) == 0);
    npy_array array;
    EXPECT_OK(array_read(&array, &(note_list){0}, path, NULL, any_sizes(), &last_error));
    EXPECT(array.shape[0] == ROWS && array.shape[1] == COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        EXPECT(((const double *)array.data)[i] == expected[i]);
    npy_free(&array);
    fclose(file);
}
