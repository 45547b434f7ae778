// Fills and checksums.
#include "array/fill.h"
#include "device/cuda/gpu.cuh"
#include "kernels/common/warp.cuh"

#include <type_traits>

namespace {

template <yoke_dtype DTYPE>
using word_of = std::conditional_t<DTYPE == YOKE_F64 || DTYPE == YOKE_I64, uint64_t, uint32_t>;

template <typename Word, int COUNT>
struct alignas(COUNT * sizeof(Word)) pack {
    Word words[COUNT];
};

// A thread stores COUNT elements at once. Sixteen-byte stores are what reach the memory's limit; a
// forced geometry gets the one element a thread that its user expects.
template <yoke_fill_pattern PATTERN, yoke_dtype DTYPE, int COUNT>
__global__ void fill(void *target, uint64_t first, uint64_t count, const __grid_constant__ fill_rule rule) {
    using word = word_of<DTYPE>;
    const uint64_t packs = count / COUNT;
    for (uint64_t i = yoke_thread_index(); i < packs; i += yoke_thread_count()) {
        pack<word, COUNT> values;
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            values.words[j] = word(fill_bits(&rule, PATTERN, DTYPE, first + i * COUNT + j));
        static_cast<pack<word, COUNT> *>(target)[i] = values;
    }
    const uint64_t rest = packs * COUNT + yoke_thread_index();
    if (COUNT > 1 && rest < count)
        static_cast<word *>(target)[rest] = word(fill_bits(&rule, PATTERN, DTYPE, first + rest));
}

using fill_kernel = void (*)(void *, uint64_t, uint64_t, fill_rule);

constexpr int PACK_BYTES = 16;
constexpr int PACKS_PER_THREAD = 2;

bool is_forced(const fill_arguments &work) {
    return work.geometry.grid.x != 0;
}

template <yoke_dtype DTYPE, int COUNT>
fill_kernel kernel_for_pattern(yoke_fill_pattern pattern) {
    const fill_kernel kernels[] = {fill<YOKE_FILL_VALUE, DTYPE, COUNT>, fill<YOKE_FILL_IOTA, DTYPE, COUNT>,
                                   fill<YOKE_FILL_RANDOM, DTYPE, COUNT>, fill<YOKE_FILL_PULSE, DTYPE, COUNT>};
    return kernels[pattern];
}

template <yoke_dtype DTYPE>
fill_kernel kernel_for_type(const fill_arguments &work) {
    return is_forced(work)
               ? kernel_for_pattern<DTYPE, 1>(work.rule.pattern)
               : kernel_for_pattern<DTYPE, PACK_BYTES / sizeof(word_of<DTYPE>)>(work.rule.pattern);
}

fill_kernel kernel_for(const fill_arguments &work) {
    switch (work.rule.dtype) {
    case YOKE_F32:
        return kernel_for_type<YOKE_F32>(work);
    case YOKE_F64:
        return kernel_for_type<YOKE_F64>(work);
    case YOKE_I32:
        return kernel_for_type<YOKE_I32>(work);
    default:
        return kernel_for_type<YOKE_I64>(work);
    }
}

template <yoke_dtype DTYPE, typename Word>
__device__ __forceinline__ void add_cell(array_sums &sums, const checksum_arguments &work, uint64_t i,
                                         Word bits) {
    const Word standard = Word(array_sums_add(&sums, DTYPE, work.elements.begin + i, bits));
    if (standard != bits && work.standardise_nans)
        static_cast<Word *>(work.data)[i] = standard;
}

// The first `packs` packs are loaded whole, and the other cells singly. Unless it HASHES, the compiler drops
// the checksum's arithmetic, which takes longer than the loads.
template <yoke_dtype DTYPE, bool HASHES>
__global__ void checksum(const checksum_arguments work, uint64_t packs) {
    using word = word_of<DTYPE>;
    constexpr int COUNT = PACK_BYTES / sizeof(word);
    array_sums sums = {0, 0};
    for (uint64_t i = yoke_thread_index(); i < packs; i += yoke_thread_count()) {
        const auto loaded = static_cast<const pack<word, COUNT> *>(work.data)[i];
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            add_cell<DTYPE>(sums, work, i * COUNT + j, loaded.words[j]);
    }
    for (uint64_t i = packs * COUNT + yoke_thread_index(); i < range_length(work.elements);
         i += yoke_thread_count())
        add_cell<DTYPE>(sums, work, i, static_cast<const word *>(work.data)[i]);
    if (HASHES)
        warp_add(&work.sums->checksum, sums.checksum);
    warp_add(&work.sums->non_finite, sums.non_finite);
}

template <bool HASHES>
auto checksum_for(yoke_dtype dtype) {
    const decltype(&checksum<YOKE_F32, HASHES>) kernels[] = {
        checksum<YOKE_F32, HASHES>, checksum<YOKE_F64, HASHES>, checksum<YOKE_I32, HASHES>,
        checksum<YOKE_I64, HASHES>};
    return kernels[dtype - YOKE_F32];
}

cudaError_t load_fill(device *, fill_arguments &work) {
    return preload(kernel_for(work));
}

cudaError_t launch_fill(device *, cudaStream_t stream, const fill_arguments &work) {
    const uint64_t count = range_length(work.elements);
    const uint64_t threads = divide_up(count * dtype_size(work.rule.dtype), PACK_BYTES * PACKS_PER_THREAD);
    return yoke_launch(kernel_for(work), is_forced(work) ? work.geometry : yoke_geometry_for(threads), stream,
                       work.target, work.elements.begin, count, work.rule);
}

cudaError_t launch_checksum(device *self, cudaStream_t stream, const checksum_arguments &work) {
    const uint64_t count = range_length(work.elements);
    const bool is_aligned = reinterpret_cast<uintptr_t>(work.data) % PACK_BYTES == 0;
    return yoke_launch(work.skips_checksum ? checksum_for<false>(work.dtype) : checksum_for<true>(work.dtype),
                       resident_geometry(self, count), stream, work,
                       is_aligned ? count * dtype_size(work.dtype) / PACK_BYTES : 0);
}

} // namespace

const gpu_code fill_on_gpu = gpu_code_of<launch_fill, load_fill>();
const gpu_code checksum_on_gpu = gpu_code_of<launch_checksum>();
