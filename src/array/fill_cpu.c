/* Fills and checksums on the CPU. */
#include "array/fill.h"
#include "device/device.h"

static inline void store(void *data, yoke_dtype dtype, uint64_t index, uint64_t bits) {
    if (dtype_size(dtype) == 8)
        ((uint64_t *)data)[index] = bits;
    else
        ((uint32_t *)data)[index] = (uint32_t)bits;
}

static inline uint64_t load(const void *data, yoke_dtype dtype, uint64_t index) {
    return dtype_size(dtype) == 8 ? ((const uint64_t *)data)[index] : ((const uint32_t *)data)[index];
}

static inline __attribute__((always_inline)) void fill_as(const fill_arguments *work, range cells,
                                                          yoke_fill_pattern pattern, yoke_dtype dtype) {
    const fill_arguments own = *work; /* a copy, which the stores cannot alias */
    for (uint64_t i = cells.begin; i < cells.end; i++)
        store(own.target, dtype, i, fill_bits(&own.rule, pattern, dtype, own.elements.begin + i));
}

VECTORISED static void fill_range(const fill_arguments *work, range cells) {
    USE_STANDARD_ARITHMETIC;
    if (work->rule.pattern != YOKE_FILL_VALUE)
        fill_as(work, cells, work->rule.pattern, work->rule.dtype);
    else if (dtype_size(work->rule.dtype) == 8)
        fill_as(work, cells, YOKE_FILL_VALUE, YOKE_I64);
    else
        fill_as(work, cells, YOKE_FILL_VALUE, YOKE_I32);
}

static yoke_dim3 coordinates(uint64_t number, yoke_dim3 extent) {
    return (yoke_dim3){(uint32_t)(number % extent.x), (uint32_t)(number / extent.x % extent.y),
                       (uint32_t)(number / extent.x / extent.y)};
}

/* Plays the threads of a forced launch, through the same index function as the GPU. */
static void fill_by_geometry(const device *self, const fill_arguments *work) {
    const yoke_geometry geometry = work->geometry;
    const fill_rule *rule = &work->rule;
    const uint64_t count = range_length(work->elements);
    const uint64_t block_threads = yoke_volume(geometry.block);
    const uint64_t stride = yoke_volume(geometry.grid) * block_threads;
    const uint64_t busy_blocks = min_u64(yoke_volume(geometry.grid), divide_up(count, block_threads));
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS)
    for (uint64_t block = 0; block < busy_blocks; block++) {
        USE_STANDARD_ARITHMETIC;
        for (uint64_t thread = 0; thread < block_threads; thread++) {
            uint64_t i = yoke_linear_index(geometry, coordinates(block, geometry.grid),
                                           coordinates(thread, geometry.block));
            for (; i < count; i += stride)
                store(work->target, rule->dtype, i,
                      fill_bits(rule, rule->pattern, rule->dtype, work->elements.begin + i));
        }
    }
}

static yoke_status fill_on_cpu(device *self, const void *arguments) {
    const fill_arguments *work = arguments;
    if (work->geometry.grid.x != 0) {
        fill_by_geometry(self, work);
        return YOKE_OK;
    }
    const uint64_t count = range_length(work->elements);
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS)
    for (int share = 0; share < self->threads; share++)
        fill_range(work, range_share(count, (uint64_t)self->threads, (uint64_t)share));
    return YOKE_OK;
}

static yoke_status checksum_on_cpu(device *self, const void *arguments) {
    const checksum_arguments *work = arguments;
    const uint64_t count = range_length(work->elements);
    uint64_t checksum = 0;
    uint64_t non_finite = 0;
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS) reduction(+ : checksum, non_finite)
    for (uint64_t i = 0; i < count; i++) {
        array_sums sums = {0, 0};
        const uint64_t bits = load(work->data, work->dtype, i);
        const uint64_t standard = array_sums_add(&sums, work->dtype, work->elements.begin + i, bits);
        if (standard != bits && work->standardise_nans)
            store(work->data, work->dtype, i, standard);
        checksum += sums.checksum;
        non_finite += sums.non_finite;
    }
    work->sums->checksum += work->skips_checksum ? 0 : checksum;
    work->sums->non_finite += non_finite;
    return YOKE_OK;
}

static uint64_t filled_bytes(const fill_arguments *work) {
    return range_length(work->elements) * dtype_size(work->rule.dtype);
}

static void list_filled(const void *arguments, footprint *used) {
    const fill_arguments *work = arguments;
    footprint_add(used, WRITES, work->target, filled_bytes(work));
}

static void annotate_fill(const void *arguments, yoke_span *span) {
    span->bytes = span->lane == YOKE_LANE_HOST ? 0 : filled_bytes(arguments);
}

static void list_summed(const void *arguments, footprint *used) {
    const checksum_arguments *work = arguments;
    footprint_add(used, READS | IS_RESULT | (work->standardise_nans ? WRITES : 0), work->data,
                  range_length(work->elements) * dtype_size(work->dtype));
    footprint_add(used, READS | WRITES, work->sums, sizeof *work->sums);
}

DEFINE_OPERATION(fill, "fill", list_filled, fill_on_cpu, annotate_fill);
DEFINE_OPERATION(checksum, "checksum", list_summed, checksum_on_cpu);
