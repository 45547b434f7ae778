/* The checks behind `verify` can fail, in each way that they are meant to.
 * ctest: cpu=1 */
#include "array/array.h"
#include "graph/bfs/search.h"
#include "harness.h"
#include "stencil/verify.h"

#include <math.h>
#include <string.h>

TEST(a_search_with_any_one_fault_is_rejected) {
    edge edges[] = {{0, 1}, {0, 2}, {1, 3}, {2, 3}, {1, 2}};
    const edge_list graph = {.vertices = 5, .count = COUNT_OF(edges), .edges = edges};
    const struct {
        uint32_t vertex;
        bfs_label label;
        const char *words;
    } faults[] = {{0, {0, 1}, "its own parent"},        {3, {-1, NO_VERTEX}, "joins depths"},
                  {2, {2, 1}, "joins depths"},          {3, {2, 0}, "no edge from a parent"},
                  {3, {1, 0}, "no edge from a parent"}, {2, {1, 1}, "no edge from a parent"},
                  {4, {0, 4}, "no edge from a parent"}, {4, {-1, 2}, "no edge from a parent"}};
    const bfs_label right[] = {{0, 0}, {1, 0}, {1, 0}, {2, 2}, {-1, NO_VERTEX}};
    bfs_label labels[COUNT_OF(right)];
    bfs_claimed_result claimed = {labels,       (const uint64_t[]){0},       1,
                                  MAX_VERTICES, (const uint64_t[]){1, 2, 1}, 3};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        describe("fault %zu", i);
        memcpy(labels, right, sizeof right);
        EXPECT_OK(verify_bfs(&graph, true, &claimed, &last_error));
        labels[faults[i].vertex] = faults[i].label;
        EXPECT_FAILURE(verify_bfs(&graph, true, &claimed, &last_error), YOKE_WRONG_RESULT, faults[i].words);
    }
    claimed.labels = right;
    claimed.level_sizes = (const uint64_t[]){1, 2, 2};
    EXPECT_FAILURE(verify_bfs(&graph, true, &claimed, &last_error), YOKE_WRONG_RESULT, "have depth 2");
}

TEST(nan_and_the_sign_of_zero_do_not_pass) {
    const float pairs[][2] = {{1, NAN}, {NAN, 1}, {0.0F, -0.0F}, {1, 1.0000001F}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        EXPECT_FAILURE(verify_cells(YOKE_F32, (range){0, 1}, &pairs[i][0], &pairs[i][1], &last_error),
                       YOKE_WRONG_RESULT, "cell 0");
    EXPECT_OK(verify_cells(YOKE_F32, (range){0, 1}, &(float){NAN}, &(float){-NAN}, &last_error));
}

TEST(a_fill_is_rejected_at_its_first_wrong_element) {
    const yoke_array_spec spec = {.dtype = YOKE_I32, .rank = 1, .shape = {100}};
    const yoke_fill_options iota = {.pattern = YOKE_FILL_IOTA};
    EXPECT_FAILURE(
        verify_fill(&spec, &iota, (const int32_t[]){10, 11, 0, 0}, (range){10, 14}, 1, &last_error),
        YOKE_WRONG_RESULT, "element 12");
}
