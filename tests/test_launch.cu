// launch.cuh and the library beside a caller's own CUDA code.
#include "core/backend.h"
#include "geometries.h"

#include <cstdlib>
#include <vector>

static __global__ void count_visits(unsigned *visits, uint64_t count) {
    if (yoke_thread_count() == count && yoke_thread_index() < count)
        atomicAdd(&visits[yoke_thread_index()], 1);
}

static __global__ void write_far_away(unsigned *near) {
    near[uint64_t(1) << 44] = 1;
}

static unsigned *device_zeros(uint64_t count) {
    unsigned *memory = nullptr;
    EXPECT(cudaSetDevice(atoi(test_device)) == cudaSuccess);
    EXPECT(cudaMalloc(&memory, count * sizeof *memory) == cudaSuccess);
    EXPECT(cudaMemset(memory, 0, count * sizeof *memory) == cudaSuccess);
    return memory;
}

TEST(the_index_is_a_bijection_on_the_gpu) {
    for (int number = 0; number < GEOMETRIES; number++) {
        describe("geometry %d", number);
        const yoke_geometry geometry = geometry_number(number);
        const uint64_t count = yoke_volume(geometry.grid) * yoke_volume(geometry.block);
        unsigned *visits = device_zeros(count);
        std::vector<unsigned> seen(count);
        EXPECT(yoke_launch(count_visits, geometry, nullptr, visits, count) == cudaSuccess);
        EXPECT(cudaMemcpy(seen.data(), visits, count * sizeof *visits, cudaMemcpyDeviceToHost) ==
               cudaSuccess);
        EXPECT(seen == std::vector<unsigned>(count, 1));
        EXPECT(cudaFree(visits) == cudaSuccess);
    }
}

TEST(a_host_pointer_is_refused_before_the_launch) {
    unsigned ordinary = 0;
    unsigned *pinned = nullptr;
    EXPECT(cudaMallocHost(&pinned, sizeof *pinned) == cudaSuccess);
    *pinned = 0;
    for (unsigned *pointer : {&ordinary, pinned})
        EXPECT(yoke_launch(count_visits, {{1, 1, 1}, {1, 1, 1}}, nullptr, pointer, 1) ==
               cudaErrorInvalidDevicePointer);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(ordinary == 0 && *pinned == 0);
    EXPECT(cudaFreeHost(pinned) == cudaSuccess);
}

TEST(an_illegal_geometry_is_reported) {
    EXPECT(yoke_launch(count_visits, {{1, 65536, 1}, {1, 1, 1}}, nullptr, nullptr, 0) ==
           cudaErrorInvalidConfiguration);
}

TEST(the_callers_device_is_left_as_it_was) {
    int devices = 0;
    EXPECT(cudaGetDeviceCount(&devices) == cudaSuccess);
    for (int ordinal = 0; ordinal < devices; ordinal++) {
        EXPECT(cudaSetDevice(ordinal) == cudaSuccess);
        close_team(open_team(3, nullptr));
        int after = -1;
        EXPECT(cudaGetDevice(&after) == cudaSuccess && after == ordinal);
    }
}

// Last, because it spoils CUDA for the rest of the process.
TEST(a_sticky_error_is_reported_once_and_for_all) {
    yoke_team *team = open_team(3, nullptr);
    const uint64_t shape[] = {1000};
    yoke_array *array = make_array(team, YOKE_F32, 1, shape);
    EXPECT(yoke_launch(write_far_away, {{1, 1, 1}, {1, 1, 1}}, nullptr, device_zeros(1)) == cudaSuccess);
    EXPECT(cudaDeviceSynchronize() != cudaSuccess);

    EXPECT_FAILURE(yoke_fill(array, nullptr, nullptr, &last_error), YOKE_DEVICE_FAILED, "illegal");
    const yoke_error first = last_error;
    EXPECT(strstr(first.message, "device ") && strstr(first.message, "(partition 0): "));
    std::vector<float> host(1000);
    EXPECT_FAILURE(yoke_array_gather(array, host.data(), 4000, &last_error), YOKE_DEVICE_FAILED,
                   first.message);
    yoke_array_destroy(array);
    EXPECT_FAILURE(yoke_team_close(team, &last_error), YOKE_DEVICE_FAILED, first.message);
}
