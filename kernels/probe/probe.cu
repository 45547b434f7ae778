// Patterns, memset and chains of multiply-adds.
#include "device/cuda/gpu.cuh"
#include "kernels/common/warp.cuh"
#include "probe/operation.h"

namespace {

__global__ void write_pattern(uint64_t *data, range words, const __grid_constant__ word_pattern pattern) {
    for (uint64_t i = yoke_thread_index(); i < range_length(words); i += yoke_thread_count())
        data[i] = pattern_word(&pattern, words.begin + i);
}

__global__ void compare_pattern(const uint64_t *data, range words,
                                const __grid_constant__ word_pattern pattern, wrong_words *result) {
    uint64_t wrong = 0;
    uint64_t inverted = 0;
    for (uint64_t i = yoke_thread_index(); i < range_length(words); i += yoke_thread_count()) {
        if (data[i] != pattern_word(&pattern, words.begin + i)) {
            wrong++;
            inverted = max_u64(inverted, ~(words.begin + i));
        }
    }
    if (wrong != 0)
        atomicMax(reinterpret_cast<unsigned long long *>(&result->first_inverted), inverted);
    warp_add(&result->count, wrong);
}

// A thread takes one period of the pattern. Its chains are independent, and the loop is unrolled until
// nearly every instruction is a multiply-add.
template <typename Real>
__global__ void run_chains(Real *data, uint64_t periods, Real factor, Real term) {
    constexpr int CHAINS = PATTERN_PERIOD * sizeof(uint64_t) / sizeof(Real);
    for (uint64_t i = yoke_thread_index(); i < periods; i += yoke_thread_count()) {
        Real values[CHAINS];
#pragma unroll
        for (int j = 0; j < CHAINS; j++)
            values[j] = data[i * CHAINS + j];
#pragma unroll 32
        for (int link = 0; link < CHAIN_LINKS; link++)
#pragma unroll
            for (int j = 0; j < CHAINS; j++)
                values[j] = fma(values[j], factor, term);
#pragma unroll
        for (int j = 0; j < CHAINS; j++)
            data[i * CHAINS + j] = values[j];
    }
}

template <typename Real>
cudaError_t launch_chains(cudaStream_t stream, const probe_arguments &work) {
    const uint64_t periods = range_length(work.words) / PATTERN_PERIOD;
    return yoke_launch(run_chains<Real>, yoke_geometry_for(periods), stream,
                       reinterpret_cast<Real *>(work.data), periods, Real(CHAIN_FACTOR), Real(CHAIN_TERM));
}

cudaError_t launch_probe(device *self, cudaStream_t stream, const probe_arguments &work) {
    const uint64_t count = range_length(work.words);
    switch (work.action) {
    case PROBE_WRITE:
        return yoke_launch(write_pattern, resident_geometry(self, count), stream, work.data, work.words,
                           work.pattern);
    case PROBE_COMPARE:
        return yoke_launch(compare_pattern, resident_geometry(self, count), stream, work.data, work.words,
                           work.pattern, work.result);
    case PROBE_SET:
        return cudaMemsetAsync(work.data, uint8_t(work.pattern.cycle[0]), count * sizeof(uint64_t), stream);
    case PROBE_CHAIN_F32:
        return launch_chains<float>(stream, work);
    default:
        return launch_chains<double>(stream, work);
    }
}

} // namespace

const gpu_code probe_on_gpu = gpu_code_of<launch_probe>();
