/* Array files read by several ranks. */
#include "trials.h"

static void put_table(int rows, int columns) {
    content.size = 0;
    for (int i = 0; i < rows * columns; i++)
        put("%d.5%s", i, (i + 1) % columns ? " " : "\n");
}

TEST(a_table_s_rows_reach_their_owners) {
    static const int shapes[][2] = {{1, 1}, {3, 3}, {20000, 1}, {1, 2000}, {700, 30}, {14, 3000}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        describe("%d by %d", shapes[i][0], shapes[i][1]);
        put_table(shapes[i][0], shapes[i][1]);
        try_content(agree_on_array, (trial){0}, 3000, NULL);
        try_content(agree_on_array, (trial){.sizes.flattens = true}, 0, NULL);
    }
    put_table(700, 30);
    put("1.5 2.5\n");
    try_content(agree_on_array, (trial){0}, 3000, ":701: this row has 2 numbers");
}

/* The longer ones pass the MiB that is read with the header. */
TEST(a_npy_file_s_rows_reach_their_owners) {
    static const struct {
        const char *shape;
        uint64_t count;
    } cases[] = {{"1,", 1}, {"2, 3", 6}, {"5000,", 5000}, {"3, 7, 500", 10500}, {"701, 400", 280400}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const char *shape = cases[i / 2].shape;
        const uint64_t count = cases[i / 2].count;
        describe("(%s), order %zu", shape, i % 2);
        put_npy(i % 3 ? "<i4" : ">u4", i % 2, shape, count);
        try_content(agree_on_array, (trial){0}, count / 4 + 1, NULL);
        content.size--;
        try_content(agree_on_array, (trial){0}, count / 4 + 1, "its header promises");
        put("too much");
        try_content(agree_on_array, (trial){0}, count / 4 + 1, "its header promises");
    }
    put_npy("<f8", false, "4000000000, 4000000000", 300000);
    try_content(agree_on_array, (trial){0}, 0, "but it holds 1200000");
}

#ifdef YOKE_HAS_ZLIB
TEST(a_stream_that_is_cut_short_fails_as_it_does_alone) {
    for (int is_array = 0; is_array < 2; is_array++) {
        content.size = 0;
        if (is_array)
            put_npy("<i4", false, "1000, 400", 400000);
        else
            put_edges("", 1, "\n", (range){0, 100000});
        trial given = {.sizes.window_bytes = 50000};
        const int descriptor = make_file(given.path, content.bytes, content.size, true);
        EXPECT(ftruncate(descriptor, lseek(descriptor, 0, SEEK_END) - 3) == 0);
        on_ranks(is_array ? agree_on_array : agree_on_graph, &given);
        EXPECT(ranks_index(world()) > 0 || strstr(given.outcome.message, "truncated"));
        close(descriptor);
    }
}
#endif
