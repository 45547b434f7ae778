#include "io/array/shared_rows.h"

#include "base/host.h"
#include "io/mapping.h"
#include "io/shared_input.h"
#include "io/text/pieces.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK_BYTES = 4 << 20 };

/* The stored data is a series of periods, in each of which every row has `unit` bytes: one period in C order,
 * and one for each column in Fortran order. A rank that keeps its stretch of each has an array of its rows in
 * the same order. */
typedef struct dealer {
    row_owners owners;
    uint64_t rows, unit;
    range *shares; /* of `packed`, for each rank */
    byte_buffer chunk, packed;
    byte_buffer kept;
    yoke_error *error;
} dealer;

static range rows_of(row_owners owners, uint64_t rows, int rank) {
    return owners.starts ? ranks_share_by_partition(owners.ranks, owners.starts, rank, rows)
                         : range_share(rows, (uint64_t)ranks_size(owners.ranks), (uint64_t)rank);
}

static uint64_t row_bytes(const npy_array *array) {
    return multiply_capped(npy_row_length(array), array->width);
}

static yoke_status dealer_open(dealer *self, const npy_array *array, row_owners owners, yoke_error *error) {
    *self = (dealer){.owners = owners,
                     .rows = array->shape[0],
                     .unit = array->is_fortran ? array->width : row_bytes(array),
                     .error = error};
    return host_allocate(&self->shares, (uint64_t)ranks_size(owners.ranks), sizeof *self->shares,
                         "dealing out the rows", error);
}

/* Gives the array what was kept in place of what it held. */
static void dealer_close(dealer *self, npy_array *array) {
    npy_release(array);
    array->held = self->kept;
    array->data = array->held.bytes;
    free(self->shares);
    free(self->chunk.bytes);
    free(self->packed.bytes);
}

/* `source` has the bytes `stored` of the data, and each rank's follow those of the rank before it. Appends
 * what arrives to `kept`. */
static yoke_status deal(dealer *self, const char *source, range stored) {
    yoke_ranks *ranks = self->owners.ranks;
    const uint64_t period = self->rows * self->unit;
    TRY(buffer_reserve(&self->packed, range_length(stored), self->error));
    uint64_t filled = 0;
    for (int r = 0; r < ranks_size(ranks); r++) {
        const range rows = rows_of(self->owners, self->rows, r);
        self->shares[r].begin = filled;
        for (uint64_t start = stored.begin / period * period; start < stored.end && range_length(rows) > 0;
             start += period) {
            const range stretch = range_overlap(
                stored, (range){start + rows.begin * self->unit, start + rows.end * self->unit});
            if (range_length(stretch) > 0)
                memcpy(self->packed.bytes + filled, source + (stretch.begin - stored.begin),
                       range_length(stretch));
            filled += range_length(stretch);
        }
        self->shares[r].end = filled;
    }
    char *received = NULL;
    uint64_t bytes = 0;
    yoke_status status = ranks_deal(ranks, self->packed.bytes, self->shares, &received, &bytes, self->error);
    status = status ? status : buffer_append(&self->kept, received, bytes, self->error);
    free(received);
    return status;
}

/* Lets the system have the whole pages among bytes that will not be read again. */
static void give_back(char *bytes, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skipped = round_up((uintptr_t)bytes, page) - (uintptr_t)bytes;
    if (size >= skipped + page)
        madvise(bytes + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

/* The windows are taken from each rank's rows by turns, so that all gain memory only as fast as they give
 * it back. */
static yoke_status deal_windows(dealer *self, const npy_array *array, const share_place places[],
                                uint64_t windows) {
    const range own = {array->rows.begin * self->unit, array->rows.end * self->unit};
    TRY(buffer_reserve(&self->kept, range_length(own), self->error));
    const uint64_t stride = divide_up(windows, (uint64_t)ranks_size(self->owners.ranks));
    for (uint64_t turn = 0; turn < stride; turn++) {
        for (uint64_t i = turn; i < windows; i += stride) {
            char *source = array->held.bytes + places[i].offset;
            self->kept.size = min_u64(subtract_capped(places[i].window_begin, own.begin), range_length(own));
            TRY(deal(self, source, places[i].own));
            give_back(source, range_length(places[i].own));
        }
    }
    self->kept.size = range_length(own);
    return YOKE_OK;
}

yoke_status rows_deal_table(npy_array *array, row_owners owners, const byte_buffer *shares,
                            yoke_error *error) {
    array->rows = rows_of(owners, array->shape[0], ranks_index(owners.ranks));
    if (ranks_size(owners.ranks) == 1)
        return YOKE_OK;
    dealer self;
    yoke_status status = dealer_open(&self, array, owners, error);
    if (status == YOKE_OK)
        status = deal_windows(&self, array, (const share_place *)shares->bytes,
                              shares->size / sizeof(share_place));
    dealer_close(&self, array);
    return status;
}

yoke_status rows_open_npy(npy_array *array, input_file *file, yoke_error *error) {
    *array = (npy_array){0};
    const bool is_first = ranks_index(file->ranks) == 0;
    TRY(shared_verdict(file->ranks, 0, is_first ? npy_open(array, file, error) : YOKE_OK, error));
    const npy_array own = *array;
    const yoke_status status = ranks_broadcast(file->ranks, 0, array, sizeof *array, error);
    array->held = own.held;
    array->is_mapped = own.is_mapped;
    return status;
}

/* Rows in C order lie together, so no rank needs another. */
static yoke_status map_rows(npy_array *array, const input_file *file, yoke_error *error) {
    npy_release(array);
    const range own = {array->header_bytes + array->rows.begin * row_bytes(array),
                       array->header_bytes + array->rows.end * row_bytes(array)};
    const uint64_t before = own.begin % (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t bytes = before + range_length(own);
    char *mapped = mapping_open(file->descriptor, (range){own.begin - before, own.end});
    array->is_mapped = mapped != NULL;
    if (array->is_mapped) {
        array->held = (byte_buffer){mapped, bytes, bytes};
        array->data = mapped + before;
        return YOKE_OK;
    }
    TRY(buffer_reserve(&array->held, range_length(own), error));
    array->data = array->held.bytes;
    return input_read_at(file, own, array->held.bytes, error);
}

/* In Fortran order every page can hold rows of every rank, so each reads some pages and deals them out. */
static yoke_status deal_plain(dealer *self, const npy_array *array, const input_file *file,
                              size_t chunk_bytes) {
    const uint64_t total = npy_promised_bytes(array);
    for (uint64_t done = 0; done < total;) {
        const uint64_t round = min_u64(total - done, chunk_bytes * (uint64_t)ranks_size(file->ranks));
        const range own = ranks_share(file->ranks, round);
        const uint64_t start = array->header_bytes + done;
        TRY(buffer_reserve(&self->chunk, range_length(own), self->error));
        TRY(input_read_at(file, (range){start + own.begin, start + own.end}, self->chunk.bytes, self->error));
        TRY(deal(self, self->chunk.bytes, (range){done + own.begin, done + own.end}));
        done += round;
    }
    return YOKE_OK;
}

/* Fills the chunk with the data from `done` on: first with what came along with the header. */
static yoke_status read_chunk(dealer *self, npy_array *array, input_file *file, uint64_t done,
                              size_t wanted) {
    const uint64_t promised = npy_promised_bytes(array);
    const uint64_t early = array->held.size - array->header_bytes;
    if (array->has_ended || early > promised)
        TRY(npy_require_size(array, file, early, self->error));
    /* The last read asks for a byte too many, to see the end. */
    const size_t asked = wanted + (done + wanted == promised);
    TRY(buffer_reserve(&self->chunk, asked, self->error));
    const size_t copied = min_u64(asked, subtract_capped(early, done));
    if (copied > 0)
        memcpy(self->chunk.bytes, array->held.bytes + array->header_bytes + done, copied);
    if (array->has_ended)
        return npy_require_intact(array, file->name, self->error);
    size_t got = 0;
    TRY(input_read(file, self->chunk.bytes + copied, asked - copied, &got, self->error));
    array->has_ended = copied + got < asked;
    return array->has_ended || asked > wanted
               ? npy_require_size(array, file, done + copied + got, self->error)
               : YOKE_OK;
}

static yoke_status deal_stream(dealer *self, npy_array *array, input_file *file, size_t chunk_bytes) {
    const bool is_first = ranks_index(file->ranks) == 0;
    const uint64_t total = npy_promised_bytes(array);
    for (range next = {0, 0}; next.end < total;) {
        next = (range){next.end, next.end + min_u64(chunk_bytes, total - next.end)};
        TRY(shared_verdict(file->ranks, 0,
                           is_first ? read_chunk(self, array, file, next.begin, range_length(next)) : YOKE_OK,
                           self->error));
        TRY(deal(self, self->chunk.bytes, is_first ? next : (range){0, 0}));
    }
    return YOKE_OK;
}

/* Refuses what can be known to be wrong before any row moves. */
static yoke_status require_promise(npy_array *array, input_file *file, yoke_error *error) {
    if (file->is_on_every_rank) {
        array->has_ended = true;
        return npy_require_size(array, file, file->plain_size - array->header_bytes, error);
    }
    uint64_t is_too_large = !npy_can_hold(multiply_capped(range_length(array->rows), row_bytes(array)));
    TRY(ranks_combine(file->ranks, COMBINE_OR, &is_too_large, 1, error));
    if (!is_too_large || array->has_ended)
        return YOKE_OK;
    return shared_verdict(file->ranks, 0,
                          ranks_index(file->ranks) == 0 ? npy_refuse_stream(array, file, error) : YOKE_OK,
                          error);
}

yoke_status rows_load_npy(npy_array *array, input_file *file, const int *starts, size_t chunk_bytes,
                          yoke_error *error) {
    if (!file->ranks)
        return npy_load(array, file, error);
    const row_owners owners = {file->ranks, starts};
    array->rows = rows_of(owners, array->shape[0], ranks_index(file->ranks));
    TRY(require_promise(array, file, error));
    if (file->is_on_every_rank && (!array->is_fortran || npy_row_length(array) == 1))
        return map_rows(array, file, error);
    chunk_bytes = chunk_bytes ? chunk_bytes : CHUNK_BYTES;
    dealer self;
    yoke_status status = dealer_open(&self, array, owners, error);
    if (status == YOKE_OK)
        status = file->is_on_every_rank ? deal_plain(&self, array, file, chunk_bytes)
                                        : deal_stream(&self, array, file, chunk_bytes);
    dealer_close(&self, array);
    return status;
}
