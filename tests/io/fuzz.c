#include "fuzz.h"

#include "agreement.h"
#include "insist.h"
#include "io/array/reader.h"
#include "io/graph/numbering.h"
#include "io/graph/reader.h"

#include <unistd.h>

#define SAMPLE(text)                                                                                         \
    { (text), sizeof(text) - 1 }

enum { MOST_ELEMENTS = 1 << 16, ON_RANKS_EVERY = 16 };

static const text_sizes whole = {0};
static const text_sizes small_pieces = {.piece_bytes = 3};
static const text_sizes small_windows = {.window_bytes = 16, .piece_bytes = 5};

/* This is slow, so it takes only some inputs. The length picks the number of ranks, the windows, and whether
 * the file is a stream. */
static void run_on_ranks(rank_body *agree, const char *bytes, size_t size, yoke_graph_options options) {
    if (key_hash(bytes, size) % ON_RANKS_EVERY != 0)
        return;
    trial given = {.sizes = size / 2 % 4 ? (text_sizes){1 + size % 19, 5} : whole, .options = options};
    const int descriptor = make_file(given.path, bytes, size, size % 2);
    run_on_threads(2 + (int)(size % 3), agree, &given);
    close(descriptor);
}

typedef struct graph_reading {
    edge_list list;
    note_list notes;
    yoke_error error;
    yoke_status status;
} graph_reading;

static void check_list(const edge_list *list) {
    INSIST(list->vertices > 0 && list->vertices <= MAX_VERTICES);
    for (uint64_t i = 0; i < list->count; i++)
        INSIST(list->edges[i].from < list->vertices && list->edges[i].to < list->vertices);
    for (uint32_t v = 0; list->ids && v < list->vertices; v++)
        INSIST(edge_list_id(list, v) >= 0 && edge_list_find(list, edge_list_id(list, v)) == v);
    for (uint32_t v = 0; list->names && v < list->vertices; v++)
        INSIST(*edge_list_name(list, v) && edge_list_find_name(list, edge_list_name(list, v)) == v);
}

static void read_graph(graph_reading *reading, const char *path, yoke_graph_options options,
                       text_sizes sizes) {
    reading->notes.count = 0;
    reading->error.message[0] = '\0';
    reading->status = graph_read(&reading->list, &reading->notes, path, &options, sizes, &reading->error);
    if (reading->status == YOKE_OK)
        check_list(&reading->list);
    else
        INSIST(reading->status == YOKE_BAD_ARGUMENT ||
               (reading->status == YOKE_BAD_INPUT && strstr(reading->error.message, path)));
}

static bool same_edges(const edge_list *a, const edge_list *b) {
    return a->vertices == b->vertices && a->count == b->count &&
           (a->count == 0 || memcmp(a->edges, b->edges, a->count * sizeof(edge)) == 0);
}

/* How the text is cut into pieces must change neither the edges nor the message. Windows may change only
 * what is guessed from the first one. */
static int run_graph(const char *bytes, size_t size, yoke_graph_options options) {
    char path[PATH_BYTES];
    const int descriptor = make_file(path, bytes, size, false);
    graph_reading first;
    graph_reading again;
    read_graph(&first, path, options, whole);
    read_graph(&again, path, options, small_pieces);
    INSIST(first.status == again.status && strcmp(first.error.message, again.error.message) == 0);
    INSIST(first.status != YOKE_OK || same_edges(&first.list, &again.list));
    edge_list_free(&again.list);
    read_graph(&again, path, options, small_windows);
    const bool is_guessed =
        !options.format || substring_is_any(substring_of(options.format), "edges adjlist");
    if (!is_guessed && again.status == YOKE_OK)
        INSIST(first.status == YOKE_OK && same_edges(&first.list, &again.list));
    edge_list_free(&again.list);
    edge_list_free(&first.list);
    close(descriptor);
    run_on_ranks(agree_on_graph, bytes, size, options);
    return first.status == YOKE_OK;
}

static int run_matrix_market(const char *bytes, size_t size) {
    return run_graph(bytes, size, (yoke_graph_options){.format = "mtx"});
}

static int run_dimacs(const char *bytes, size_t size) {
    return run_graph(bytes, size, (yoke_graph_options){.format = "dimacs"});
}

static int run_metis(const char *bytes, size_t size) {
    return run_graph(bytes, size, (yoke_graph_options){.format = "metis"});
}

/* Recognition by content, then one set of options, which the length picks. */
static int run_edges(const char *bytes, size_t size) {
    static const char *const formats[8] = {"edges", "adjlist"};
    static const char *const columns[8] = {[2] = "3,1", "to,from"};
    static const yoke_header headers[8] = {[4] = YOKE_NO_HEADER, YOKE_HAS_HEADER};
    const size_t pick = size % 8;
    run_graph(bytes, size,
              (yoke_graph_options){.format = formats[pick],
                                   .columns = columns[pick],
                                   .header = headers[pick],
                                   .names = pick == 6,
                                   .separator = pick == 7 ? ";" : NULL});
    return run_graph(bytes, size, (yoke_graph_options){0});
}

/* Returns a hash of the elements, or 0 if the file is refused. */
static uint64_t read_array(const char *path, text_sizes sizes) {
    npy_array array;
    note_list notes = {0};
    yoke_error error;
    const yoke_status status = array_read(&array, &notes, path, NULL, sizes, &error);
    INSIST(status == YOKE_OK || (status == YOKE_BAD_INPUT && strstr(error.message, path)));
    uint64_t count = status == YOKE_OK;
    for (int axis = 0; axis < array.axes && status == YOKE_OK; axis++)
        count *= array.shape[axis];
    INSIST(status != YOKE_OK || count > 0);
    uint64_t hash = count;
    for (uint64_t i = subtract_capped(count, MOST_ELEMENTS); i < count; i++) {
        double value = 0;
        npy_read(&array, (range){i, i + 1}, YOKE_F64, &value, 1);
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        hash = (hash * 31 + bits) | 1;
    }
    npy_free(&array);
    return hash;
}

static int run_table(const char *bytes, size_t size) {
    char path[PATH_BYTES];
    const int descriptor = make_file(path, bytes, size, false);
    const uint64_t hash = read_array(path, whole);
    INSIST(hash == read_array(path, small_pieces));
    read_array(path, small_windows);
    close(descriptor);
    run_on_ranks(agree_on_array, bytes, size, (yoke_graph_options){0});
    return hash != 0;
}

static int run_npy(const char *bytes, size_t size) {
    run_graph(bytes, size, (yoke_graph_options){.format = "npy"});
    return run_table(bytes, size);
}

/* gzip, zstd and UTF-16. */
static int run_decoders(const char *bytes, size_t size) {
    char path[PATH_BYTES];
    const int descriptor = make_file(path, bytes, size, false);
    input_file file;
    yoke_status status = input_open(&file, path, NULL);
    char block[4093];
    size_t got = sizeof block;
    for (int blocks = 0; status == YOKE_OK && got == sizeof block && blocks < 256; blocks++)
        status = input_read(&file, block, sizeof block, &got, NULL);
    INSIST(got <= sizeof block && (status == YOKE_OK || status == YOKE_BAD_INPUT));
    input_close(&file);
    close(descriptor);
    return status == YOKE_OK;
}

static const fuzz_sample matrix_market_samples[] = {
    SAMPLE("%%MatrixMarket matrix coordinate pattern symmetric\n% note\n4 4 3\n2 1\n3 2\n4 4\n"),
    SAMPLE("%MatrixMarket MATRIX Coordinate Real General\r\n\r\n 3 3 2\r\n1.0 2 -.5e-3\r\n3\t1 inf"),
    SAMPLE("%%MatrixMarket matrix coordinate complex hermitian\r2 2 1\r2 1 1D3 0,5\r"),
    {0}};

static const fuzz_sample dimacs_samples[] = {SAMPLE("c roads\np sp 3 2\na 1 2 7\nc between\na 2 3 1\n"),
                                             SAMPLE("p edge 3 2\nn 1 5\ne 1 2\ne 3 2\n"),
                                             SAMPLE("p tw 3 2\r\n1 2\r\n2 3"),
                                             {0}};

static const fuzz_sample metis_samples[] = {SAMPLE("% a path\n4 2\n2\n1 4\n\n2\n"),
                                            SAMPLE("3 2 111 2\n1 5 6 2 9\n1 7 8 1 9 3 4\n1 2 3 2 4\n"),
                                            SAMPLE("3 1 1\r\n2 5\r\n% note\r\n1 5\r\n"),
                                            {0}};

static const fuzz_sample edge_samples[] = {
    SAMPLE(
        "# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n10\t20\n20\t9223372036854775807\n"),
    SAMPLE("% asym\n% 2 3 3\n1 2 0.5\n2 3\n"),
    SAMPLE("\xef\xbb\xbfRoads;;\r\n;;\r\nweight;to;from\r\n0,5;1,0;2\r\n1;2.0;3e0\r\n"),
    SAMPLE(",source,target\n0,Z\xc3\xbcrich,\"Gen\xe8ve, \"\"GE\"\"\"\n1,=A1,'Bern'\n"),
    SAMPLE("sep=|\nnode1|node2\na|b\n"),
    SAMPLE("a b {'weight': 1, 'k': 'x'}\nb c {}\n"),
    SAMPLE("4 3\n2 3 4\n1\n1\n1\n"),
    SAMPLE("when,Source,Target,Type\n\"1/2/20\r\n9:30\",1,2,Directed\n,3,NA,Undirected\n"),
    SAMPLE("0 a is b 0.5\n1 b is c 1.5\n2 c is a 2\n3 d is a 1\n"),
    SAMPLE("\"from\" \"to\"\n\"1\" 5 6 # note\n\"2\" 6 7\n"),
    {0}};

static const fuzz_sample table_samples[] = {
    SAMPLE("0 .25 0\n.25 -1e-3 nan\n# note\n0 1.0000000000000000000001 \xe2\x88\x92inf\n"),
    SAMPLE("Weights;;\r\n\r\na;b;c\r\n0,5;1,234;2\r\n\"1\";2;3;\r\n"),
    SAMPLE(",0,1\n0,1.5,2.5\n1,3.5,4.5\n"),
    SAMPLE("\"1\",\"2\n\"\nNA,3\n,\n4,5\n"),
    SAMPLE("0,5\t1D2\r1,25\t3"),
    {0}};

static const fuzz_sample npy_samples[] = {
    SAMPLE(
        "\x93NUMPY\1\0\x3c\0{'descr': '<i2', 'fortran_order': False, 'shape': (2, 2), }\n\1\0\2\0\2\0\3\0"),
    SAMPLE("\x93NUMPY\2\0\x3b\0\0\0{'descr': '>f2', 'fortran_order': True, 'shape': "
           "(2L,1,2)}\n\x3c\0\x7c\0\0\1ab"),
    {0}};

static const fuzz_sample decoder_samples[] = {
    SAMPLE("\xff\xfe"
           "a\0,\0\xfc\0\x3d\xd8\0\xde\n\0"),
    SAMPLE("\0"
           "1\0 \0"
           "2"),
#ifdef YOKE_HAS_ZLIB
    SAMPLE("\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x33\x54\x30\xe2\x32\x52\x30\xe6\x32\x24"
           "\x92\x06\x00\xe4\x31\xe1\xeb\x30\x00\x00\x00"),
#endif
#ifdef YOKE_HAS_ZSTD
    SAMPLE("\x28\xb5\x2f\xfd\x04\x58\x75\x00\x00\x40\x31\x20\x32\x0a\x32\x20\x33\x0a\x01\x00"
           "\x57\x16\x2e\x09\xe9\x70\x93"),
#endif
    {0}};

const fuzz_target fuzz_targets[] = {{"mtx", run_matrix_market, matrix_market_samples},
                                    {"dimacs", run_dimacs, dimacs_samples},
                                    {"metis", run_metis, metis_samples},
                                    {"edges", run_edges, edge_samples},
                                    {"table", run_table, table_samples},
                                    {"npy", run_npy, npy_samples},
                                    {"decoders", run_decoders, decoder_samples},
                                    {0}};
