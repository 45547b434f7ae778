#include "agreement.h"

#include "base/hash.h"
#include "insist.h"
#include "io/array/reader.h"
#include "io/graph/reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef YOKE_HAS_ZLIB
#include <zlib.h>
#endif

enum { FIRST_DESCRIPTOR = 200, MOST_RANKS = 64 };

int make_file(char path[PATH_BYTES], const void *bytes, size_t size, bool is_stream) {
    const int made = memfd_create("input", MFD_CLOEXEC);
    const int descriptor = fcntl(made, F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
    INSIST(descriptor >= 0);
    snprintf(path, PATH_BYTES, "/proc/self/fd/%d", descriptor);
#ifdef YOKE_HAS_ZLIB
    if (is_stream) {
        gzFile packed = gzdopen(made, "w1");
        INSIST(packed && gzwrite(packed, bytes, (unsigned)size) == (int)size && gzclose(packed) == Z_OK);
        return descriptor;
    }
#endif
    (void)is_stream;
    INSIST(write(made, bytes, size) == (ssize_t)size && close(made) == 0);
    return descriptor;
}

typedef struct report {
    yoke_status status;
    yoke_error error;
    note_list notes;
} report;

/* Returns whether the file was read. */
static bool compare_reports(yoke_ranks *ranks, trial *given, const report *lone, report *shared) {
    shared->status = ranks_conclude(ranks, shared->status, &shared->error);
    const bool is_same = shared->status == lone->status &&
                         (lone->status == YOKE_OK || strcmp(shared->error.message, lone->error.message) == 0);
    if (!is_same)
        fprintf(stderr, "alone: %s\nrank %d of %d: %s\n", lone->error.message, ranks_index(ranks),
                ranks_size(ranks), shared->error.message);
    INSIST(is_same && shared->notes.count == lone->notes.count);
    for (int i = 0; i < lone->notes.count; i++)
        INSIST(strcmp(shared->notes.texts[i], lone->notes.texts[i]) == 0);
    if (ranks_index(ranks) == 0) {
        given->outcome = lone->status ? lone->error : (yoke_error){0};
        given->notes = lone->notes.count;
    }
    return lone->status == YOKE_OK;
}

static uint64_t sum_of_hashes(const edge_list *list) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < list->count; i++)
        sum += random_at(list->edges[i].from, list->edges[i].to);
    return sum;
}

static void compare_lists(yoke_ranks *ranks, const trial *given, const edge_list *whole,
                          const edge_list *part) {
    INSIST(part->vertices == whole->vertices && part->first_id == whole->first_id);
    INSIST(part->declared == whole->declared && part->is_mirrored == whole->is_mirrored);
    INSIST(part->unlisted == whole->unlisted);
    INSIST(!part->ids == !whole->ids && !part->names == !whole->names);
    INSIST(!whole->ids || memcmp(part->ids, whole->ids, whole->vertices * sizeof *whole->ids) == 0);
    for (uint32_t v = 0; whole->names && v < whole->vertices; v++)
        INSIST(strcmp(edge_list_name(part, v), edge_list_name(whole, v)) == 0);
    uint64_t sums[] = {part->count, sum_of_hashes(part)};
    INSIST(ranks_combine(ranks, COMBINE_SUM, sums, COUNT_OF(sums), NULL) == YOKE_OK);
    INSIST(sums[0] == whole->count && sums[1] == sum_of_hashes(whole));
    INSIST(!given->is_even || 4 * part->count * (uint64_t)ranks_size(ranks) <= 5 * whole->count);
}

void agree_on_graph(yoke_ranks *ranks, void *context) {
    trial *given = context;
    yoke_graph_options options = given->options;
    edge_list whole;
    edge_list part;
    report lone = {0};
    report shared = {0};
    lone.status = graph_read(&whole, &lone.notes, given->path, &options, given->sizes, &lone.error);
    options.ranks = ranks;
    shared.status = graph_read(&part, &shared.notes, given->path, &options, given->sizes, &shared.error);
    if (compare_reports(ranks, given, &lone, &shared))
        compare_lists(ranks, given, &whole, &part);
    edge_list_free(&whole);
    edge_list_free(&part);
}

static void compare_rows(const npy_array *whole, const npy_array *part, const int *starts,
                         const yoke_ranks *ranks) {
    INSIST(part->axes == whole->axes && memcmp(part->shape, whole->shape, sizeof whole->shape) == 0);
    INSIST(part->kind == whole->kind && part->width == whole->width);
    const uint64_t length = npy_row_length(whole);
    uint64_t own_bytes = 0;
    for (int p = starts[ranks_index(ranks)]; p < starts[ranks_index(ranks) + 1]; p++) {
        const range rows = range_share(whole->shape[0], (uint64_t)starts[ranks_size(ranks)], (uint64_t)p);
        const range elements = {rows.begin * length, rows.end * length};
        const uint64_t count = range_length(elements);
        double *values = calloc(2 * count + 1, sizeof *values);
        INSIST(values);
        npy_read(whole, elements, YOKE_F64, values, 1);
        npy_read(part, elements, YOKE_F64, values + count, 1);
        INSIST(memcmp((char *)values, (char *)(values + count), count * sizeof *values) == 0);
        free(values);
        own_bytes += count * whole->width;
    }
    INSIST(ranks_size(ranks) == 1 ||
           part->held.size <= own_bytes + (part->is_mapped ? (uint64_t)sysconf(_SC_PAGESIZE) : 0));
}

void agree_on_array(yoke_ranks *ranks, void *context) {
    trial *given = context;
    int starts[MOST_RANKS + 1] = {0};
    INSIST(ranks_size(ranks) <= MOST_RANKS);
    for (int r = 0; r < ranks_size(ranks); r++)
        starts[r + 1] = starts[r] + 1 + (r + ranks_size(ranks)) % 3;
    npy_array whole;
    npy_array part;
    report lone = {0};
    report shared = {0};
    lone.status = array_read(&whole, &lone.notes, given->path, NULL, given->sizes, &lone.error);
    shared.status = array_read(&part, &shared.notes, given->path, &(row_owners){ranks, starts}, given->sizes,
                               &shared.error);
    if (compare_reports(ranks, given, &lone, &shared))
        compare_rows(&whole, &part, starts, ranks);
    npy_free(&whole);
    npy_free(&part);
}
