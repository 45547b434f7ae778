// launch.cuh and the library beside a caller's own CUDA code.
#include "device/cuda/gpu.cuh"
#include "device/device.h"
#include "geometries.h"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <vector>

static __global__ void count_visits(unsigned *visits, uint64_t count) {
    if (yoke_thread_count() == count && yoke_thread_index() < count)
        atomicAdd(&visits[yoke_thread_index()], 1);
}

static __global__ void write_far_away(unsigned *near) {
    near[uint64_t(1) << 44] = 1;
}

static __global__ void append_indices(yoke_view<uint64_t> buffer, yoke_counter counter, uint64_t items) {
    if (uint64_t place; yoke_thread_index() < items && yoke_claim(counter, &place))
        buffer[place] = yoke_thread_index();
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

TEST(a_host_pointer_in_a_view_or_a_counter_is_refused) {
    uint64_t ordinary = 7;
    auto *memory = reinterpret_cast<uint64_t *>(device_zeros(4));
    const yoke_view<uint64_t> on_host = {&ordinary, 0, 1, 0, 1, 1, 0};
    const yoke_view<uint64_t> on_device = {memory, 0, 1, 0, 1, 1, 0};
    const yoke_geometry one = yoke_geometry_for(1);
    EXPECT(yoke_launch(append_indices, one, nullptr, on_host, {memory + 1, 1}, 1) ==
           cudaErrorInvalidDevicePointer);
    for (uint64_t *count : {&ordinary, static_cast<uint64_t *>(nullptr)})
        EXPECT(yoke_launch(append_indices, one, nullptr, on_device, {count, 1}, 1) ==
               cudaErrorInvalidDevicePointer);
    EXPECT(cudaFree(memory) == cudaSuccess && ordinary == 7);
}

TEST(another_devices_pointer_is_refused) {
    unsigned *memory = device_zeros(1);
    cudaPointerAttributes where;
    EXPECT(cudaPointerGetAttributes(&where, memory) == cudaSuccess);
    EXPECT(yoke_detail::check_memory(where, where.device) == cudaSuccess);
    EXPECT(yoke_detail::check_memory(where, where.device + 1) == cudaErrorInvalidDevice);
    int devices = 0;
    EXPECT(cudaGetDeviceCount(&devices) == cudaSuccess);
    if (devices > 1) {
        EXPECT(cudaSetDevice((where.device + 1) % devices) == cudaSuccess);
        EXPECT(yoke_launch(count_visits, yoke_geometry_for(1), nullptr, memory, 1) == cudaErrorInvalidDevice);
    }
    EXPECT(cudaFree(memory) == cudaSuccess);
}

TEST(a_counter_starts_at_zero_in_every_launch_and_keeps_within_its_buffer) {
    constexpr uint64_t CAPACITY = 100000;
    auto *memory = reinterpret_cast<uint64_t *>(device_zeros(2 * (CAPACITY + 2)));
    const yoke_view<uint64_t> buffer = {memory + 1, 0, CAPACITY, 0, CAPACITY, 1, 0};
    const yoke_counter counter = {memory, CAPACITY};
    cudaStream_t stream = nullptr;
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    for (const uint64_t items : {CAPACITY, uint64_t(0), 3 * CAPACITY, uint64_t(77), CAPACITY + 1}) {
        describe("%d items", int(items));
        for (int unwaited = 0; unwaited < 5; unwaited++)
            EXPECT(yoke_launch(append_indices, yoke_geometry_for(items), stream, buffer, counter, items) ==
                   cudaSuccess);
        uint64_t claims = 0;
        EXPECT(yoke_counter_read(counter, stream, &claims) ==
               (items > CAPACITY ? cudaErrorInvalidValue : cudaSuccess));
        EXPECT(claims == items);
        std::vector<uint64_t> seen(CAPACITY + 1);
        EXPECT(cudaMemcpy(seen.data(), buffer.cells, seen.size() * sizeof seen[0], cudaMemcpyDeviceToHost) ==
               cudaSuccess);
        EXPECT(seen[CAPACITY] == 0);
        seen.resize(std::min(items, CAPACITY));
        std::sort(seen.begin(), seen.end());
        EXPECT(std::adjacent_find(seen.begin(), seen.end()) == seen.end() &&
               (seen.empty() || seen.back() < items));
    }
    EXPECT(cudaStreamDestroy(stream) == cudaSuccess && cudaFree(memory) == cudaSuccess);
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
// Restoring such a thread's "device" would start a context on GPU 0, whichever GPUs the team has.
TEST(a_thread_that_had_no_context_is_left_with_none) {
    std::thread([] {
        yoke_team *team = open_team(1, nullptr);
        CUcontext context = nullptr;
        EXPECT(driver().get_context(&context) == CUDA_SUCCESS && !context);
        close_team(team);
        EXPECT(driver().get_context(&context) == CUDA_SUCCESS && !context);
    }).join();
}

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
