// Moves runs of cells between registers, shared memory and global memory, up to 16 bytes at a time.

template <typename Cell, int COUNT>
struct alignas(COUNT * sizeof(Cell)) pack_of {
    Cell cells[COUNT];
};

template <int COUNT, typename Cell>
__device__ __forceinline__ void load_pack(Cell *registers, const Cell *memory) {
    const pack_of<Cell, COUNT> pack = *reinterpret_cast<const pack_of<Cell, COUNT> *>(memory);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        registers[i] = pack.cells[i];
}

template <int COUNT, typename Cell>
__device__ __forceinline__ void store_pack(Cell *memory, const Cell *registers) {
    pack_of<Cell, COUNT> pack;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        pack.cells[i] = registers[i];
    *reinterpret_cast<pack_of<Cell, COUNT> *>(memory) = pack;
}

// From global to shared memory. Since Ampere the copy goes on in the background, and holds no register.
template <int COUNT, typename Cell>
__device__ __forceinline__ void request_pack(Cell *shared, const Cell *global) {
    using pack = pack_of<Cell, COUNT>;
#if __CUDA_ARCH__ >= 800
    const unsigned address = unsigned(__cvta_generic_to_shared(shared));
    if constexpr (sizeof(pack) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global),
                     "n"(sizeof(pack)));
#else
    *reinterpret_cast<pack *>(shared) = *reinterpret_cast<const pack *>(global);
#endif
}

// Under an `if`, the compiler would work out both addresses anew for each pack.
template <int COUNT, typename Cell>
__device__ __forceinline__ void request_pack_if(unsigned condition, Cell *shared, const Cell *global) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = unsigned(__cvta_generic_to_shared(shared));
#define COPY_IF(cache)                                                                                       \
    "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p cp.async" cache ".shared.global [%1], [%2], %3; }"
    if constexpr (COUNT * sizeof(Cell) == 16)
        asm volatile(COPY_IF(".cg")::"r"(condition), "r"(address), "l"(global), "n"(16));
    else
        asm volatile(COPY_IF(".ca")::"r"(condition), "r"(address), "l"(global), "n"(COUNT * sizeof(Cell)));
#undef COPY_IF
#else
    if (condition)
        request_pack<COUNT>(shared, global);
#endif
}

// Makes a group of the thread's requests since the last group.
__device__ __forceinline__ void group_requests() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;");
#endif
}

// Waits for all the thread's groups but the newest LEFT.
template <int LEFT>
__device__ __forceinline__ void await_requests() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(LEFT) : "memory");
#endif
}

// When registers are short, the compiler works addresses and flags out again in every turn of a loop, which
// can take a fifth of the instructions. It cannot see through these three.

// The whole warp must call it.
__device__ __forceinline__ unsigned pinned(unsigned value) {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return __shfl_sync(~0U, value, lane);
}

template <typename Cell>
__device__ __forceinline__ Cell *pinned_shared(Cell *shared) {
    return static_cast<Cell *>(__cvta_shared_to_generic(pinned(unsigned(__cvta_generic_to_shared(shared)))));
}

// A global address `count * bytes` further on, in one instruction.
template <typename Cell>
__device__ __forceinline__ Cell *advanced(Cell *global, int count, int bytes) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(global) : "r"(count), "r"(bytes));
    __builtin_assume(__isGlobal(global));
    return global;
}

// On Hopper the host may let a kernel start while the one before it still runs, which hides most of a launch.
// It touches no global memory before this, and lets the next kernel start in its turn.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// To global memory. An `if` would become a branch, which no arithmetic can be moved across.
template <int COUNT, typename Cell>
__device__ __forceinline__ void store_pack_if(unsigned condition, Cell *global, const Cell *registers) {
    unsigned w[4];
    memcpy(w, registers, COUNT * sizeof(Cell));
#define STORE_IF(what) "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global" what "; }"
    if constexpr (COUNT * sizeof(Cell) == 16)
        asm volatile(STORE_IF(".v4.b32 [%1], {%2, %3, %4, %5}")::"r"(condition), "l"(global), "r"(w[0]),
                     "r"(w[1]), "r"(w[2]), "r"(w[3]));
    else if constexpr (COUNT * sizeof(Cell) == 8)
        asm volatile(STORE_IF(".v2.b32 [%1], {%2, %3}")::"r"(condition), "l"(global), "r"(w[0]), "r"(w[1]));
    else
        asm volatile(STORE_IF(".b32 [%1], %2")::"r"(condition), "l"(global), "r"(w[0]));
#undef STORE_IF
}
