/* Edge lists as an integer .npy of two columns, or of two rows as PyTorch Geometric keeps them. */
#include "io/array/shared_rows.h"
#include "io/graph/numbering.h"

#include <inttypes.h>
#include <omp.h>

static yoke_status read_pairs(graph_file *file, const npy_array *array) {
    const char *name = file->input.name;
    if (array->kind != 'i' && array->kind != 'u')
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: it holds %s, but a graph's ids are integers", name,
                    array->kind == 'f' ? "floating-point numbers" : "booleans");
    if (array->axes != 2 || array->shape[1] != 2)
        return FAIL(file->error, YOKE_BAD_INPUT,
                    "%s: a graph's array has a row for each edge and two columns, source and target", name);
    const range own = {2 * array->rows.begin, 2 * array->rows.end};
    const uint64_t total = range_length(own);
    TRY(buffer_reserve(&file->items, total * sizeof(int64_t), file->error));
    file->items.size = total * sizeof(int64_t);
    const int64_t *ends = (const int64_t *)file->items.bytes;
    npy_read(array, own, YOKE_I64, file->items.bytes, omp_get_max_threads());
    TRY(npy_require_intact(array, name, file->error));
    uint64_t first_bad = UINT64_MAX;
#pragma omp parallel for reduction(min : first_bad) if (total > 100000)
    for (uint64_t i = 0; i < total; i++)
        first_bad = ends[i] < 0 ? min_u64(first_bad, own.begin + i) : first_bad;
    uint64_t complement = ~first_bad;
    TRY(ranks_combine(file->input.ranks, COMBINE_MAX, &complement, 1, file->error));
    if (complement != 0)
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: edge %" PRIu64 " has an id outside 0 to 2^63 - 1", name,
                    ~complement / 2);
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

yoke_status edge_npy_read(graph_file *file) {
    npy_array array;
    const yoke_status status = load_pairs(file, &array);
    npy_free(&array);
    return status ? status : edges_from_ids(file);
}
