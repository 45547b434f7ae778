// Signals on the GPU; device/signals.h has their layout. A kernel that uses them is launched with
// launch_resident: each row of its grid is one partition.
#pragma once

#include "device/cuda/gpu.cuh"
#include "device/signals.h"
#include "kernels/common/warp.cuh"

#include <cuda/atomic>

// A cooperative launch runs all its blocks at once, or fails.
template <typename Arguments>
cudaError_t launch_resident(void (*kernel)(Arguments), uint32_t blocks, unsigned threads, cudaStream_t stream,
                            const Arguments &work) {
    void *arguments[] = {const_cast<Arguments *>(&work)};
    return cudaLaunchCooperativeKernel(reinterpret_cast<const void *>(kernel),
                                       dim3(blocks, unsigned(work.launch.count)), threads, arguments, 0,
                                       stream);
}

__device__ __forceinline__ void fence_system() {
    cuda::atomic_thread_fence(cuda::memory_order_acq_rel, cuda::thread_scope_system);
}

__device__ __forceinline__ void signal_post(signal_slot *slot, uint32_t epoch, uint64_t value) {
    const signal_slot packed = signal_pack(epoch, value);
    asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(slot), "l"(packed.low), "l"(packed.high)
                 : "memory");
}

// With ACQUIRES, the block then sees all that the sender stored before its fence.
template <bool ACQUIRES>
__device__ __forceinline__ bool signal_read(const signal_slot *slot, uint32_t epoch, uint64_t &value) {
    signal_slot seen;
    if (ACQUIRES)
        asm volatile("ld.acquire.sys.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(seen.low), "=l"(seen.high)
                     : "l"(slot)
                     : "memory");
    else
        asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(seen.low), "=l"(seen.high)
                     : "l"(slot)
                     : "memory");
    return signal_unpack(seen, epoch, &value);
}

// One partition's end of the signals.
class signaller {
  public:
    const resident_launch &launch;

    __device__ explicit signaller(const resident_launch &launch) : launch(launch) {}

    __device__ int own() const {
        return launch.own[blockIdx.y];
    }

    // Every wait of a kernel goes through here. False if it ran out, or the run was aborted.
    template <typename Condition>
    __device__ bool wait_until(int sender, uint32_t epoch, Condition is_met) const {
        uint64_t started = 0;
        for (unsigned polls = 1; !is_met(); polls++) {
            if (polls % POLLS_PER_LOOK != 0)
                continue;
            started = started ? started : nanoseconds();
            if (is_aborted() || nanoseconds() - started > signal_patience(&launch, epoch)) {
                launch.watch->missed[own()][sender] = epoch;
                abort_word().store(1, cuda::memory_order_relaxed);
                return false;
            }
        }
        return true;
    }

    template <bool ACQUIRES = false>
    __device__ bool receive(const signal_slot *slot, int sender, uint32_t epoch, uint64_t &value) const {
        return wait_until(sender, epoch, [&] { return signal_read<ACQUIRES>(slot, epoch, value); });
    }

    // Asked before a meeting's signal is posted. True unless the checking mode loses it.
    __device__ bool may_signal(int to, uint32_t epoch) const {
        if (signal_is_late(&launch, own(), epoch))
            for (const uint64_t started = nanoseconds();
                 nanoseconds() - started < launch.lateness && !is_aborted();)
                __nanosleep(100000);
        return !signal_fault_strikes(&launch, launch.lost, own(), to, epoch);
    }

    // The same for the stores before that meeting.
    __device__ bool may_store(int to, uint32_t epoch) const {
        return !signal_fault_strikes(&launch, launch.dropped, own(), to, epoch);
    }

    // For every thread of every partition. The last of a partition's blocks to arrive calls `compose(to)` for
    // each receiver's Note, and every block gets all the notes for its partition in `heard`, in shared
    // memory. Whatever anybody stored before the meeting can then be read. False if the run is to end.
    template <typename Note, typename Compose>
    __device__ bool meet(uint32_t epoch, bool has_pushed, Note *heard, Compose compose) const {
        static_assert(sizeof(Note) == NOTE_WORDS * sizeof(uint64_t));
        __syncthreads();
        if (threadIdx.x < WARP && arrives_last(has_pushed))
            for (int to = int(threadIdx.x); to < launch.partitions; to += WARP)
                post_note(to, epoch, compose(to));
        bool has_heard = true;
        for (int i = int(threadIdx.x); i < launch.partitions * NOTE_WORDS; i += int(blockDim.x))
            has_heard &= receive<true>(signal_note(&launch, i / NOTE_WORDS, own(), epoch) + i % NOTE_WORDS,
                                       i / NOTE_WORDS, epoch, reinterpret_cast<uint64_t *>(heard)[i]);
        return __syncthreads_and(has_heard);
    }

  private:
    // The abort word is across the bus, so only a long wait looks at it.
    static constexpr unsigned POLLS_PER_LOOK = 1024;

    __device__ static uint64_t nanoseconds() {
        uint64_t now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        return now;
    }

    __device__ cuda::atomic_ref<uint32_t, cuda::thread_scope_system> abort_word() const {
        return cuda::atomic_ref<uint32_t, cuda::thread_scope_system>(launch.watch->is_aborted);
    }

    __device__ bool is_aborted() const {
        return abort_word().load(cuda::memory_order_relaxed) != 0;
    }

    // For a block's first warp.
    __device__ bool arrives_last(bool has_pushed) const {
        if (has_pushed)
            fence_system();
        else
            cuda::atomic_thread_fence(cuda::memory_order_acq_rel, cuda::thread_scope_device);
        const unsigned last = gridDim.x - 1;
        const bool is_last = lane_id() == 0 && atomicInc(&launch.boards[own()]->arrivals, last) == last;
        if (!__any_sync(ALL_LANES, is_last))
            return false;
        __syncwarp();
        fence_system();
        return true;
    }

    template <typename Note>
    __device__ void post_note(int to, uint32_t epoch, const Note &note) const {
        uint64_t words[NOTE_WORDS];
        memcpy(words, &note, sizeof words);
        if (!may_signal(to, epoch))
            return;
#pragma unroll
        for (int i = 0; i < NOTE_WORDS; i++)
            signal_post(signal_note(&launch, own(), to, epoch) + i, epoch, words[i]);
    }
};
