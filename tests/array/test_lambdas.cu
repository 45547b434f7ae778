// for_each.cuh, in a program on the shared library. The tests named "anywhere" need no GPU.
#include "base/sizes.h"
#include "plain_callback.h"

#include <yoke/for_each.cuh>

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/sequence.h>

#include <atomic>
#include <memory>
#include <vector>

namespace {

using numbers = yoke_view<int64_t>;

// A team and an array of zeros on it, which must outlive whatever the test does.
struct fixture {
    yoke_team *team;
    yoke_array *array;

    explicit fixture(uint64_t cells, int partitions = 3)
        : team(open_team(partitions, "seed=1")), array(make_array(team, YOKE_I64, 1, &cells)) {
        EXPECT_OK(yoke_fill(array, nullptr, nullptr, &last_error));
    }
    ~fixture() {
        EXPECT_OK(run([](yoke_worker, numbers) {}));
        yoke_array_destroy(array);
        close_team(team);
    }

    template <typename Lambda>
    yoke_status run(Lambda lambda) {
        return yoke_for_each(team, {array}, &last_error, lambda);
    }

    int64_t sum() {
        yoke_reduce_result result = {sizeof result, 0, 0};
        EXPECT_OK(yoke_array_reduce(array, YOKE_SUM, &result, &last_error));
        return result.integer;
    }
};

__global__ void number(numbers cells, unsigned delay_microseconds) {
    for (unsigned slept = 0; slept < delay_microseconds; slept++)
        __nanosleep(1000);
    for (uint64_t i = yoke_thread_index(); i < cells.count; i += yoke_thread_count())
        cells[i] = cells.offset + i;
}

__global__ void count_below(yoke_view<const int64_t> cells, int64_t limit, yoke_counter counter) {
    for (uint64_t i = yoke_thread_index(); i < cells.count; i += yoke_thread_count())
        if (uint64_t place; cells[i] < limit)
            yoke_claim(counter, &place);
}

__global__ void store(int64_t *cell) {
    if (cell)
        *cell = 1;
}

void number_all(yoke_worker part, numbers cells) {
    part.launch(number, cells.count, cells, 0);
}

yoke_status launch_too_wide(void *, const yoke_part *part, yoke_error *) {
    store<<<1, part->index == 1 ? 2048 : 1, 0, part->stream>>>(nullptr);
    return YOKE_OK;
}

} // namespace

// First, while this program's runtime has not been given a device on any thread.
TEST(the_callers_runtime_is_on_the_partitions_device) {
    for (const char *devices : {repeated_device(4), "all"}) {
        yoke_team *team = open_with(team_options(devices, nullptr));
        EXPECT_OK(yoke_for_each(team, {}, &last_error, [](yoke_worker part) {
            int current = -1;
            EXPECT(cudaGetDevice(&current) == cudaSuccess && current == part.device);
            int64_t *own = nullptr;
            int64_t seen = 0;
            yoke_check_cuda(cudaMalloc(&own, sizeof *own));
            part.launch(store, 1, own);
            yoke_check_cuda(cudaMemcpyAsync(&seen, own, sizeof seen, cudaMemcpyDeviceToHost, part.stream));
            yoke_check_cuda(cudaFree(own));
            EXPECT(seen == 1);
        }));
        close_team(team);
    }
}

TEST(exceptions_become_errors_anywhere) {
    fixture on(10);
    const auto throwing = [](auto thrown) {
        return [=](yoke_worker part, numbers) {
            if (part.index == 2)
                throw thrown;
        };
    };
    EXPECT_FAILURE(on.run(throwing(std::runtime_error("no luck"))), YOKE_CALLBACK_FAILED,
                   "(partition 2): callback: no luck");
    EXPECT_FAILURE(on.run(throwing(std::bad_alloc())), YOKE_OUT_OF_MEMORY, "bad_alloc");
    EXPECT_FAILURE(on.run(throwing(yoke_failure(YOKE_BAD_INPUT, "mine"))), YOKE_BAD_INPUT, "mine");
    EXPECT_FAILURE(on.run(throwing(yoke_failure(YOKE_OK, "mine"))), YOKE_CALLBACK_FAILED, "mine");
    EXPECT_FAILURE(on.run(throwing(42)), YOKE_CALLBACK_FAILED, "no std::exception");
    EXPECT_FAILURE(yoke_for_each(
                       on.team, {}, &last_error,
                       [](const yoke_part &) { yoke_check_cuda(cudaErrorInvalidValue, "copy"); }, "set up"),
                   YOKE_CALLBACK_FAILED, "set up: copy: invalid argument");
}

TEST(views_must_match_their_arrays_anywhere) {
    fixture on(10);
    EXPECT_FAILURE(on.run([](yoke_worker, yoke_view<const double>) {}), YOKE_BAD_ARGUMENT,
                   "array 0 is i64, but its view is f64");
    EXPECT_FAILURE(on.run([](yoke_worker, numbers, numbers) {}), YOKE_BAD_ARGUMENT,
                   "array 1 of the work is NULL");
    EXPECT_OK(on.run([](const yoke_worker &, const yoke_view<const long long> &) {}));
}

TEST(a_cpu_partition_runs_loops_but_no_kernel_anywhere) {
    yoke_team *team = open_with(team_options("cpu,cpu", "seed=1"));
    const uint64_t shape[] = {5, 2};
    yoke_array *array = make_array(team, YOKE_I64, 2, shape);
    EXPECT_FAILURE(yoke_for_each(team, {array}, &last_error, number_all), YOKE_CALLBACK_FAILED,
                   "a CPU partition");
    EXPECT_OK(yoke_for_each(team, {array}, &last_error, [](yoke_worker, numbers cells) {
        for (int64_t &cell : cells)
            cell = 100 * cells.first_row + 10 * cells.rows + cells.row_cells;
    }));
    std::vector<int64_t> seen(10);
    EXPECT_OK(yoke_array_gather(array, seen.data(), 80, &last_error));
    EXPECT(seen == std::vector<int64_t>({32, 32, 32, 32, 32, 32, 322, 322, 322, 322}));
    yoke_array_destroy(array);
    close_team(team);
}

TEST(kernels_number_the_whole_array_on_any_number_of_partitions) {
    for (const int64_t cells : {1, 2, 257, 1000003}) {
        for (int partitions = 1; partitions <= 5; partitions += 2) {
            fixture on(cells, partitions);
            EXPECT_OK(on.run(number_all));
            EXPECT(on.sum() == cells * (cells - 1) / 2);
            EXPECT_OK(yoke_fill(on.array, nullptr, nullptr, &last_error));
            EXPECT_OK(on.run([](yoke_worker part, numbers own) {
                part.launch(number, {{2, 3, 4}, {5, 6, 7}}, own, 0);
            }));
            EXPECT(on.sum() == cells * (cells - 1) / 2);
        }
    }
}

TEST(work_on_the_default_stream_is_waited_for) {
    fixture on(1000, 1);
    EXPECT_OK(on.run([](yoke_worker, numbers cells) { number<<<1, 32>>>(cells, 50000); }));
    EXPECT(cudaStreamQuery(nullptr) == cudaSuccess);
    EXPECT(on.sum() == 999 * 1000 / 2);
}

TEST(refused_and_unchecked_launches_are_errors) {
    fixture on(10);
    int64_t on_host = 0;
    EXPECT_FAILURE(on.run([&](yoke_worker part, numbers) { part.launch(store, 1, &on_host); }),
                   YOKE_CALLBACK_FAILED, "launch with a host pointer");
    EXPECT_FAILURE(on.run([](yoke_worker part, numbers) {
        part.launch(store, {{1, 1, 1}, {1, 1, 65}}, nullptr);
    }),
                   YOKE_CALLBACK_FAILED, "cudaErrorInvalidConfiguration");
    const char *words = "(partition 1): callback: a launch or another CUDA call failed unchecked";
    EXPECT_FAILURE(on.run([](yoke_worker part, numbers) { launch_too_wide(nullptr, &part, nullptr); }),
                   YOKE_CALLBACK_FAILED, words);
    EXPECT_FAILURE(call_from_c(on.team, launch_too_wide), YOKE_CALLBACK_FAILED, words);

    store<<<1, 2048>>>(nullptr);
    EXPECT(cudaPeekAtLastError() != cudaSuccess);
    EXPECT_OK(on.run(number_all));
}

TEST(the_counter_starts_afresh_and_overflows_aloud) {
    fixture on(30000);
    EXPECT_OK(on.run(number_all));
    for (int round = 0; round < 50; round++) {
        const int64_t limit = draw(0, 30000);
        uint64_t counts[3] = {};
        EXPECT_OK(on.run([&](yoke_worker part, numbers cells) {
            for (int again = 0; again < 2; again++)
                counts[part.index] =
                    part.launch(count_below, cells.count, cells, limit, part.counter_for(cells.count));
        }));
        EXPECT(counts[0] + counts[1] + counts[2] == uint64_t(limit));
    }
    EXPECT_FAILURE(on.run([](yoke_worker part, numbers cells) {
        part.launch(count_below, cells.count, cells, 101, part.counter_for(100));
    }),
                   YOKE_OVERFLOW, "101 items were appended to a buffer for 100");
}

TEST(thrust_works_and_its_exceptions_stop) {
    fixture on(100000);
    EXPECT_OK(on.run([](yoke_worker part, numbers cells) {
        thrust::sequence(thrust::cuda::par_nosync.on(part.stream), cells.begin(), cells.end(),
                         int64_t(cells.offset));
    }));
    EXPECT(on.sum() == int64_t(99999) * 100000 / 2);
    EXPECT_FAILURE(on.run([](yoke_worker, numbers) { thrust::device_vector<char> huge(uint64_t(1) << 50); }),
                   YOKE_OUT_OF_MEMORY, "out of memory");
}

namespace {

__global__ void add(numbers cells, int64_t amount) {
    for (uint64_t i = yoke_thread_index(); i < cells.count; i += yoke_thread_count())
        cells[i] += amount;
}

} // namespace

TEST(a_scheduled_lambda_is_recorded_unless_it_waits) {
    for (const bool waits : {false, true}) {
        fixture zeros(1000);
        yoke_schedule *steps = nullptr;
        auto calls = std::make_shared<std::atomic<int>>(0);
        EXPECT_OK(yoke_schedule_create(zeros.team, &steps, &last_error));
        EXPECT_OK(
            yoke_schedule_for_each(steps, {zeros.array}, &last_error, [=](yoke_worker part, numbers cells) {
                ++*calls;
                part.launch(add, cells.count, cells, 2);
                if (waits)
                    yoke_check_cuda(cudaStreamSynchronize(part.stream));
            }));
        EXPECT_OK(yoke_schedule_run(steps, 20, &last_error));
        EXPECT(zeros.sum() == 40000);
        EXPECT(waits ? *calls >= 60 && strstr(notices, "could not record") : *calls == 3 && !notices[0]);
        yoke_schedule_destroy(steps);
        EXPECT(calls.use_count() == 1);
    }
}

// Last, because it spoils CUDA for the rest of the process.
TEST(a_kernels_fault_ends_the_team) {
    yoke_team *team = open_team(3, nullptr);
    const auto write_far_away = [](yoke_worker part) {
        if (part.index == 1)
            store<<<1, 1, 0, part.stream>>>(reinterpret_cast<int64_t *>(part.counter) + (uint64_t(1) << 44));
    };
    EXPECT_FAILURE(yoke_for_each(team, {}, &last_error, write_far_away), YOKE_DEVICE_FAILED, "illegal");
    const yoke_error first = last_error;
    EXPECT_FAILURE(yoke_for_each(team, {}, &last_error, [](yoke_worker) {}), YOKE_DEVICE_FAILED,
                   first.message);
    EXPECT_FAILURE(yoke_team_close(team, &last_error), YOKE_DEVICE_FAILED, first.message);
}
