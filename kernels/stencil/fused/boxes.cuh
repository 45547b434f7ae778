// Hopper's copy engine (TMA) fetches a box of a 3-D array into shared memory on one thread's word, and fills
// what lies outside the array with zeros. That spares every thread its addresses, and the registers for them.

// A CUtensorMap.
struct alignas(64) box_map {
    unsigned long long opaque[16];
};

// Counts the bytes of one stage as they arrive, and then starts its next turn.
class arrival {
  public:
    __device__ explicit arrival(void *shared) : address(unsigned(__cvta_generic_to_shared(shared))) {}

    __device__ void set_up() const {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;\n fence.proxy.async;" ::"r"(address) : "memory");
    }

    __device__ void take_down() const {
        asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(address) : "memory");
    }

    __device__ void expect(unsigned bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                     : "memory");
    }

    // `shared` is on a boundary of 128 bytes.
    __device__ void request_box(void *shared, const box_map &map, int x, int y, int z) const {
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3, %4}], [%5];" ::"r"(unsigned(__cvta_generic_to_shared(shared))),
                     "l"(&map), "r"(x), "r"(y), "r"(z), "r"(address)
                     : "memory");
    }

    // Each try sleeps for a while. A copy that never comes ends the kernel with an error.
    __device__ void await(unsigned turn) const {
        unsigned has_come = 0;
#pragma unroll 1
        for (int tries = 0; !has_come; tries++) {
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2, 1000; selp.u32 "
                         "%0, 1, 0, p; }"
                         : "=r"(has_come)
                         : "r"(address), "r"(turn & 1)
                         : "memory");
            if (tries == 1 << 21)
                __trap();
        }
    }

  private:
    const unsigned address;
};
