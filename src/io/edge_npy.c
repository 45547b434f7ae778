/* Edge lists as an integer .npy of two columns, or of two rows as PyTorch Geometric keeps them. */
#include "io/npy.h"
#include "io/vertex_ids.h"

#include <inttypes.h>
#include <omp.h>

static yoke_status read_pairs(graph_file *file, npy_array array) {
    const char *name = file->input.name;
    if (array.kind != 'i' && array.kind != 'u')
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: it holds %s, but a graph's ids are integers", name,
                    array.kind == 'f' ? "floating-point numbers" : "booleans");
    if (array.rank != 2 || (array.shape[0] != 2 && array.shape[1] != 2))
        return FAIL(file->error, YOKE_BAD_INPUT,
                    "%s: a graph's array has a row for each edge and two columns, source and target", name);
    if (array.shape[1] != 2) { /* the transpose is the same bytes in the other order */
        array.shape[0] = array.shape[1];
        array.shape[1] = 2;
        array.is_fortran = !array.is_fortran;
    }
    const uint64_t total = 2 * array.shape[0];
    TRY(buffer_reserve(&file->items, total * sizeof(int64_t), file->error));
    file->items.size = total * sizeof(int64_t);
    const int64_t *ends = (const int64_t *)file->items.bytes;
    npy_read(&array, (range){0, total}, YOKE_I64, file->items.bytes, omp_get_max_threads());
    uint64_t first_bad = total;
#pragma omp parallel for reduction(min : first_bad) if (total > 100000)
    for (uint64_t i = 0; i < total; i++)
        first_bad = ends[i] < 0 ? min_u64(first_bad, i) : first_bad;
    if (first_bad < total)
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: edge %" PRIu64 " has an id outside 0 to 2^63 - 1", name,
                    first_bad / 2);
    return YOKE_OK;
}

yoke_status edge_npy_read(graph_file *file) {
    npy_array array;
    yoke_status status = npy_load(&array, &file->input, file->error);
    status = status ? status : read_pairs(file, array);
    npy_free(&array);
    return status ? status : edges_from_ids(file);
}
