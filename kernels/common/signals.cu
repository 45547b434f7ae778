// The trial of stores and signals. It can pass only if the partitions' kernels run at the same time.
#include "kernels/common/signals.cuh"

namespace {

constexpr unsigned TRIAL_BLOCK = 256;

// A block for each partition.
__global__ void __launch_bounds__(TRIAL_BLOCK)
    try_pairs(const __grid_constant__ signal_trial_arguments trial) {
    const resident_launch &launch = trial.launch;
    const signaller signals(launch);
    const int own = signals.own();
    const uint32_t epoch = launch.epoch + 1;
    const auto is_tried = [&](int peer) { return peer < launch.partitions && trial.peers[own] >> peer & 1; };
    for (int to = 0; to < launch.partitions; to++)
        for (uint64_t i = threadIdx.x; i < trial.words && is_tried(to) && signals.may_store(to, epoch);
             i += TRIAL_BLOCK)
            signal_trial_place(&trial, own, to)[i] = signal_trial_word(&trial, own, to, i);
    __syncthreads();
    const int peer = int(threadIdx.x);
    if (is_tried(peer) && signals.may_signal(peer, epoch)) {
        fence_system();
        signal_post(signal_note(&launch, own, peer, epoch), epoch, 0);
    }
    __syncthreads();
    uint64_t unused = 0;
    if (is_tried(peer))
        signals.receive<true>(signal_note(&launch, peer, own, epoch), peer, epoch, unused);
    __syncthreads();
    for (int from = 0; from < launch.partitions; from++) {
        bool is_spoiled = false;
        for (uint64_t i = threadIdx.x; i < trial.words && is_tried(from); i += TRIAL_BLOCK)
            is_spoiled |= signal_trial_place(&trial, from, own)[i] != signal_trial_word(&trial, from, own, i);
        if (__syncthreads_or(is_spoiled) && threadIdx.x == 0)
            launch.watch->is_spoiled[own][from] = true;
    }
    if (own == 0 && threadIdx.x == 0)
        launch.watch->last_epoch = epoch;
}

cudaError_t launch_trial(device *, cudaStream_t stream, const signal_trial_arguments &trial) {
    return launch_resident(try_pairs, 1, TRIAL_BLOCK, stream, trial);
}

cudaError_t load_trial(device *, signal_trial_arguments &) {
    return preload(try_pairs);
}

} // namespace

const gpu_code signal_trial_on_gpu = gpu_code_of<launch_trial, load_trial>();
