/* Edge lists as a .npy of two columns, or of two rows as PyTorch Geometric keeps them, and SciPy's sparse
 * matrices. */
#include "base/host.h"
#include "io/archive.h"
#include "io/array/shared_rows.h"
#include "io/graph/vertex_text.h"
#include "io/shared_input.h"
#include <math.h>
#include <stdlib.h>

#include <inttypes.h>
#include <omp.h>

/* In place. A float that is not whole, or so large that it may have been rounded, becomes -1. */
static void make_whole(char *bytes, uint64_t count, size_t stored_width) {
    const double limit = stored_width == 8 ? 0x1p53 : stored_width == 4 ? 0x1p24 : 0x1p11;
#pragma omp parallel for if (count > 100000)
    for (uint64_t i = 0; i < count; i++) {
        double value = 0;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        const int64_t id = value >= 0 && value < limit && value == floor(value) ? (int64_t)value : -1;
        memcpy(bytes + i * sizeof id, &id, sizeof id);
    }
}

static yoke_status read_pairs(graph_file *file, const npy_array *array) {
    const char *name = file->input.name;
    const bool is_float = array->kind == 'f';
    if (array->kind == 'b')
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: it holds booleans, but a graph's ids are integers",
                    name);
    if (array->axes != 2 || array->shape[1] != 2)
        return FAIL(file->error, YOKE_BAD_INPUT,
                    "%s: a graph's array has a row for each edge and two columns, source and target; of "
                    "weighted edges a, save a[:, :2], and save an "
                    "adjacency matrix a with scipy.sparse.save_npz('out.npz', scipy.sparse.csr_matrix(a))",
                    name);
    const range own = {2 * array->rows.begin, 2 * array->rows.end};
    const uint64_t total = range_length(own);
    TRY(buffer_reserve(&file->items, total * sizeof(int64_t), file->error));
    file->items.size = total * sizeof(int64_t);
    const int64_t *ends = (const int64_t *)file->items.bytes;
    npy_read(array, own, is_float ? YOKE_F64 : YOKE_I64, file->items.bytes, omp_get_max_threads());
    if (is_float)
        make_whole(file->items.bytes, total, array->width);
    TRY(npy_require_intact(array, name, file->error));
    uint64_t first_bad = UINT64_MAX;
#pragma omp parallel for reduction(min : first_bad) if (total > 100000)
    for (uint64_t i = 0; i < total; i++)
        first_bad = ends[i] < 0 ? min_u64(first_bad, own.begin + i) : first_bad;
    uint64_t complement = ~first_bad;
    TRY(ranks_combine(file->input.ranks, COMBINE_MAX, &complement, 1, file->error));
    if (complement != 0)
        return FAIL(
            file->error, YOKE_BAD_INPUT, "%s: edge %" PRIu64 " has an id %s", name, ~complement / 2,
            is_float
                ? "that is negative, not whole, or too large for its float to be exact; save ids as integers"
                : "outside 0 to 2^63 - 1");
    return YOKE_OK;
}

static yoke_status load_pairs(graph_file *file, npy_array *array) {
    TRY(rows_open_npy(array, &file->input, file->error));
    /* The transpose is the same bytes in the other order. */
    if (array->axes == 2 && array->shape[0] == 2 && array->shape[1] != 2) {
        array->shape[0] = array->shape[1];
        array->shape[1] = 2;
        array->is_fortran = !array->is_fortran;
    }
    TRY(rows_load_npy(array, &file->input, NULL, file->sizes.window_bytes, file->error));
    return read_pairs(file, array);
}

/* The arrays of scipy.sparse.save_npz that place the entries. */
typedef struct sparse_matrix {
    int64_t *shape, *major, *minor; /* `major` has each entry's row, or each row's start */
    uint64_t axes, majors, entries;
} sparse_matrix;

static yoke_status read_integers(graph_file *file, npy_array *array, int64_t **numbers) {
    TRY(npy_open(array, &file->input, file->error));
    TRY(npy_load(array, &file->input, file->error));
    if (array->axes != 1 || array->kind == 'f')
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: its sparse matrix's indices are not a list of integers",
                    file->input.name);
    TRY(host_allocate(numbers, array->shape[0], sizeof **numbers, "the sparse matrix", file->error));
    npy_read(array, array->rows, YOKE_I64, *numbers, omp_get_max_threads());
    return YOKE_OK;
}

static yoke_status read_member(graph_file *file, const char *name, int64_t **numbers, uint64_t *count) {
    TRY(archive_select(&file->input, name, file->error));
    /* A matrix without entries has empty arrays, which npy_open refuses. */
    if (memmem(file->input.head, file->input.head_size, "(0,)", 4))
        return YOKE_OK;
    npy_array array;
    const yoke_status status = read_integers(file, &array, numbers);
    *count = array.shape[0];
    npy_free(&array);
    return status;
}

static bool is_stored_as(const input_file *member, const char *format) {
    return member->head_size > 3 && memcmp(member->head + member->head_size - 3, format, 3) == 0;
}

static yoke_status read_sparse(graph_file *file, sparse_matrix *matrix) {
    const char *name = file->input.name;
    TRY(archive_select(&file->input, "format.npy", file->error));
    const bool is_coo = is_stored_as(&file->input, "coo");
    const bool is_csc = is_stored_as(&file->input, "csc");
    if (!is_coo && !is_csc && !is_stored_as(&file->input, "csr"))
        return FAIL(file->error, YOKE_BAD_INPUT,
                    "%s: its sparse matrix is not CSR, CSC or COO; save its .tocsr()", name);
    TRY(read_member(file, "shape.npy", &matrix->shape, &matrix->axes));
    if (matrix->axes != 2 || matrix->shape[0] != matrix->shape[1] || matrix->shape[0] < 1 ||
        matrix->shape[0] > MAX_VERTICES)
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: a graph's matrix is square, with 1 to %u rows", name,
                    MAX_VERTICES);
    TRY(read_member(file, is_coo ? "row.npy" : "indptr.npy", &matrix->major, &matrix->majors));
    TRY(read_member(file, is_coo ? "col.npy" : "indices.npy", &matrix->minor, &matrix->entries));
    const uint64_t vertices = (uint64_t)matrix->shape[0];
    const uint64_t entries = matrix->entries;
    const int64_t *major = matrix->major;
    bool is_valid =
        is_coo ? matrix->majors == entries
               : matrix->majors == vertices + 1 && major[0] == 0 && (uint64_t)major[vertices] == entries;
    edge_list *list = file->list;
    TRY(host_allocate(&list->edges, entries, sizeof(edge), "the edges", file->error));
    for (uint64_t row = 0; row < vertices && is_valid && !is_coo; row++)
        is_valid = major[row] <= major[row + 1];
    for (uint64_t i = 0, row = 0; i < entries && is_valid; i++) {
        while (!is_coo && (uint64_t)major[row + 1] <= i)
            row++;
        const uint64_t ends[] = {is_coo ? (uint64_t)major[i] : row, (uint64_t)matrix->minor[i]};
        is_valid = ends[0] < vertices && ends[1] < vertices;
        list->edges[list->count++] = (edge){(uint32_t)ends[is_csc], (uint32_t)ends[!is_csc]};
    }
    list->vertices = (uint32_t)vertices;
    return is_valid ? YOKE_OK
                    : FAIL(file->error, YOKE_BAD_INPUT,
                           "%s: its sparse matrix's indices do not fit its shape", name);
}

/* Entry (row, column) is an edge from row to column. Rank 0 keeps them all. */
static yoke_status read_archive(graph_file *file) {
    yoke_ranks *ranks = file->input.ranks;
    if (file->options->vertices)
        return FAIL(file->error, YOKE_BAD_ARGUMENT,
                    "%s: --vertices is not for a sparse matrix, whose shape gives the vertices",
                    file->input.name);
    sparse_matrix matrix = {0};
    const yoke_status status = ranks_index(ranks) == 0 ? read_sparse(file, &matrix)
                                                       : host_allocate(&file->list->edges, 0, sizeof(edge),
                                                                       "the edges", file->error);
    free(matrix.shape);
    free(matrix.major);
    free(matrix.minor);
    TRY(shared_verdict(ranks, 0, status, file->error));
    file->list->declared = YOKE_DIRECTED;
    return ranks_broadcast(ranks, 0, &file->list->vertices, sizeof file->list->vertices, file->error);
}

yoke_status edge_npy_read(graph_file *file) {
    if (input_is_archive(&file->input))
        return read_archive(file);
    npy_array array;
    const yoke_status status = load_pairs(file, &array);
    npy_free(&array);
    return status ? status : vertex_text_finish(&(vertex_text){.file = file}, (tally){0});
}
