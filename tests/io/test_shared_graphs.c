/* Graph files read by several ranks. */
#include "trials.h"

static void check_listed(const char *header, const char *prefix, uint64_t stride, const char *line_end) {
    describe("%s, stride %" PRIu64, header, stride);
    content.size = 0;
    put("%s", header);
    put_edges(prefix, stride, line_end, (range){0, EDGES});
    try_content(agree_on_graph, (trial){.is_even = true}, 4000, NULL);
    content.size -= strlen(line_end);
    put("%s", draw(0, 1) ? "\x1a" : "");
    try_content(agree_on_graph, (trial){.is_even = true}, 0, NULL);

    /* Of many faults, which fall to every rank, the first is told. */
    const uint64_t good = draw(200, EDGES - 1);
    content.size = 0;
    put("%s", header);
    put_edges(prefix, stride, line_end, (range){0, good});
    for (uint64_t i = good; i < EDGES; i++)
        put("%s1 oops%s", prefix, line_end);
    char place[32];
    snprintf(place, sizeof place, ":%" PRIu64 ": ", good + 3);
    try_content(agree_on_graph, (trial){0}, 4000, place);
}

TEST(listed_edges_are_shared_evenly_and_the_first_fault_is_told) {
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    for (size_t i = 0; i < COUNT_OF(line_ends); i++) {
        check_listed("%%MatrixMarket matrix coordinate pattern symmetric\n900 900 4000\n", "", 1,
                     line_ends[i]);
        check_listed("c\np sp 900 4000\n", "a ", 1, line_ends[i]);
        check_listed("\xef\xbb\xbf# Directed\nfrom to\n", "", 3, line_ends[i]);
        check_listed("# sparse\nfrom to\n", "", (uint64_t)1 << 44, line_ends[i]);
    }
}

TEST(promises_are_checked_against_all_the_shares) {
    static const struct {
        int promised;
        const char *words;
    } cases[] = {{4001, "holds 4000"}, {3999, "holds 4000"}, {1000, "holds at least"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        content.size = 0;
        put("%%%%MatrixMarket matrix coordinate pattern general\n");
        for (int line = 0; line < 2000; line++)
            put("%% a comment, of several windows\n");
        put("900 900 %d\n", cases[i].promised);
        put_edges("", 1, "\n", (range){0, EDGES});
        try_content(agree_on_graph, (trial){0}, 4000, cases[i].words);
    }
    for (int announced = EDGES; announced <= EDGES + 1; announced++) {
        content.size = 0;
        put("# Nodes: 900 Edges: %d\n", announced);
        put_edges("", 1, "\n", (range){0, EDGES});
        EXPECT(try_content(agree_on_graph, (trial){0}, 4000, NULL) == announced - EDGES);
    }
}

TEST(the_first_edges_are_judged_whichever_ranks_have_them) {
    content.size = 0;
    put("0 1 1 7\n1 0 1 1\n1 1 0 1\n7 1 1 0\n");
    try_content(agree_on_graph, (trial){0}, 0, "adjacency matrix");
    content.size = 0;
    put("# a comment that is longer than the rest\n4 3\n1 2\n1 3\n1 4\n");
    EXPECT(try_content(agree_on_graph, (trial){0}, 0, NULL) == 1);
}

TEST(names_get_one_numbering_however_late_they_come) {
    content.size = 0;
    put_edges("", 1, "\n", (range){0, EDGES});
    put("Bern Gen\xe8ve\n");
    try_content(agree_on_graph, (trial){0}, 4000, ":4001: the source is 'Bern'");
    EXPECT(try_content(agree_on_graph, (trial){.options.names = 1, .is_even = true}, 4000, NULL) == 2);
}

/* Vertex 1 is a hub whose line spans many windows, and every third vertex is isolated. */
static void put_star(int vertices, int promised_vertices, int lost) {
    content.size = 0;
    put("%d %d\r\n", promised_vertices, vertices - vertices / 3 - 1);
    for (int v = 2; v <= vertices; v++)
        if (v % 3)
            put("%d ", v);
    for (int v = 2; v <= vertices; v++)
        if (v != lost)
            put("\r\n%s%s", v % 7 ? "" : "% note\r\n", v % 3 ? "1" : "");
}

TEST(metis_rows_are_numbered_across_ranks) {
    const trial metis = {.options.format = "metis"};
    put_star(5000, 5000, 0);
    try_content(agree_on_graph, metis, 300, NULL);
    put_star(5000, 5000, 3000);
    try_content(agree_on_graph, metis, 300, "only one of its ends");
    put_star(5000, 5002, 0);
    try_content(agree_on_graph, metis, 300, "has lines for 5000");
    put_star(5000, 5000, 0);
    put("\n1\n");
    try_content(agree_on_graph, metis, 300, "has lines for 5001");
}

TEST(edges_in_a_npy_file_are_shared_in_any_layout) {
    for (int layout = 0; layout < 4; layout++) {
        describe("layout %d", layout);
        put_npy("<i4", layout % 2, layout / 2 ? "2, 9000" : "9000, 2", 18000);
        try_content(agree_on_graph, (trial){.is_even = true}, 5000, NULL);
        content.bytes[content.size - 1] = content.bytes[content.size - 4001] = -1;
        try_content(agree_on_graph, (trial){0}, 5000, layout % 3 ? "edge 7999 has" : "edge 8499 has");
    }
}

TEST(only_rank_0_reads_stdin) {
    content.size = 0;
    put_edges("", 1, "\n", (range){0, EDGES});
    int ends[2];
    EXPECT(pipe(ends) == 0);
    EXPECT(ranks_index(world()) > 0 || write(ends[1], content.bytes, content.size) == (ssize_t)content.size);
    EXPECT(close(ends[1]) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO && close(ends[0]) == 0);
    on_ranks(expect_reading, &(expectation){"-", NULL});
    on_ranks(expect_reading, &(expectation){"-", "stdin:1: the file has no edges"});
    on_ranks(expect_reading, &(expectation){"/no/such/file", "/no/such/file: cannot be read"});
}

/* Most cuts fall within quotes, before lines that would pass for edges. */
TEST(fields_that_span_lines_are_joined_wherever_they_begin) {
    static const uint64_t plain_rows[] = {0, 150, EDGES};
    for (size_t i = 0; i < COUNT_OF(plain_rows); i++) {
        content.size = 0;
        put("note,from,to\r\n");
        for (uint64_t row = 0; row < plain_rows[i]; row++)
            put("plain,%" PRIu64 ",1\r\n", row);
        for (int row = 0; row < 1000; row++)
            put("\"a\r\n,7,8\n,\"\"9\"\",10\n\",%d,2\r\n", row);
        EXPECT(try_content(agree_on_graph, (trial){0}, 4000, NULL) == 2);
        put("x,1,oops\n");
        char place[32];
        snprintf(place, sizeof place, ":%" PRIu64 ": the target", plain_rows[i] + 4002);
        try_content(agree_on_graph, (trial){0}, 4000, place);
    }
}

TEST(directions_and_lone_vertices_are_counted_across_ranks) {
    for (int is_mixed = 0; is_mixed < 2; is_mixed++) {
        content.size = 0;
        put("Source,Target,Type\n");
        for (int row = 0; row < EDGES; row++)
            put("v%d,v%d,Undirected\n", row, row / 2);
        put("alone,,\nv0,v1,%s\n", is_mixed ? "Directed" : "Undirected");
        EXPECT(try_content(agree_on_graph, (trial){0}, 4000, NULL) == 2 + is_mixed);
    }
    content.size = 0;
    put_edges("", 1, " 5 6\n1000\n", (range){0, EDGES});
    try_content(agree_on_graph, (trial){.options.format = "adjlist"}, 4000, NULL);
}
