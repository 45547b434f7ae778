/* yoke_for_each with a lambda, typed arrays and launches that cannot fail unnoticed. Needs nvcc and C++17.
 *
 *     yoke_for_each(team, {array}, &error, [](yoke_worker part, yoke_view<float> cells) {
 *         part.launch(scale, cells.count, cells, 2.0f);
 *     });
 */
#ifndef YOKE_FOR_EACH_CUH
#define YOKE_FOR_EACH_CUH

#ifndef __CUDACC__
#error "yoke/for_each.cuh needs nvcc; from plain C or C++, call yoke_for_each in yoke/yoke.h"
#else

#include <yoke/launch.cuh>
#include <yoke/schedule.h>

#include <array>
#include <cstdio>
#include <functional>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

/* Thrown in a lambda, it ends the call with this status and message. */
struct yoke_failure : std::runtime_error {
    yoke_status status;
    yoke_failure(yoke_status kind, const std::string &message) : std::runtime_error(message), status(kind) {}
};

/* Throws a yoke_failure if a CUDA call failed. */
inline void yoke_check_cuda(cudaError_t status, const char *operation = "CUDA") {
    if (status != cudaSuccess)
        throw yoke_failure(status == cudaErrorMemoryAllocation ? YOKE_OUT_OF_MEMORY : YOKE_CALLBACK_FAILED,
                           std::string(operation) + ": " + cudaGetErrorString(status) + " (" +
                               cudaGetErrorName(status) + ")");
}

/* A lambda's partition. */
struct yoke_worker : yoke_part {
    /* For a kernel that appends to a buffer of `capacity` items. */
    yoke_counter counter_for(uint64_t capacity) const {
        return {counter, capacity};
    }

    /* yoke_launch on the partition's stream, throwing if that fails. With a yoke_counter among the arguments
     * it waits for the kernel and returns the count, or throws YOKE_OVERFLOW if that passed the capacity. */
    template <typename... Parameters>
    auto launch(void (*kernel)(Parameters...), yoke_geometry geometry,
                typename yoke_detail::exactly<Parameters>::type... arguments) const {
        constexpr int counters = (0 + ... + std::is_same_v<Parameters, yoke_counter>);
        static_assert(counters <= 1,
                      "a partition has one counter; for more, use yoke_launch and your memory");
        if (device == YOKE_CPU)
            throw yoke_failure(YOKE_CALLBACK_FAILED, "launch: a CPU partition cannot run a kernel");
        check_launch(yoke_launch(kernel, geometry, stream, arguments...));
        if constexpr (counters == 1)
            return (claims_of(arguments) + ...);
    }

    /* The same with yoke_geometry_for(items), so the kernel should loop with a stride. */
    template <typename... Parameters>
    auto launch(void (*kernel)(Parameters...), uint64_t items,
                typename yoke_detail::exactly<Parameters>::type... arguments) const {
        return launch(kernel, yoke_geometry_for(items), arguments...);
    }

  private:
    static void check_launch(cudaError_t status) {
        yoke_check_cuda(status, status == cudaErrorInvalidDevicePointer ? "launch with a host pointer"
                                : status == cudaErrorInvalidDevice ? "launch with another device's pointer"
                                                                   : "launch");
    }

    template <typename T>
    uint64_t claims_of(const T &) const {
        return 0;
    }

    uint64_t claims_of(const yoke_counter &used) const {
        uint64_t claims = 0;
        const cudaError_t status = yoke_counter_read(used, stream, &claims);
        if (claims > used.capacity)
            throw yoke_failure(YOKE_OVERFLOW, std::to_string(claims) +
                                                  " items were appended to a buffer for " +
                                                  std::to_string(used.capacity));
        yoke_check_cuda(status, "read the counter");
        return claims;
    }
};

namespace yoke_detail {

template <typename T>
constexpr yoke_dtype dtype_of() {
    constexpr bool is_integer = std::is_integral_v<T> && std::is_signed_v<T>;
    static_assert((is_integer || std::is_floating_point_v<T>)&&(sizeof(T) == 4 || sizeof(T) == 8),
                  "an array holds float, double, int32_t or int64_t");
    return sizeof(T) == 4 ? (is_integer ? YOKE_I32 : YOKE_F32) : (is_integer ? YOKE_I64 : YOKE_F64);
}

template <typename T>
void point_at(yoke_view<T> &view, const yoke_slab &slab, size_t position) {
    const char *const names[] = {"", "f32", "f64", "i32", "i64"};
    if (slab.dtype != dtype_of<T>())
        throw yoke_failure(YOKE_BAD_ARGUMENT, "array " + std::to_string(position) + " is " +
                                                  names[slab.dtype] + ", but its view is " +
                                                  names[dtype_of<T>()]);
    view = {static_cast<T *>(slab.cells),
            slab.offset,
            slab.count,
            slab.first_row,
            slab.rows,
            slab.row_cells,
            slab.halo};
}

template <typename View>
View view_of(const yoke_part &part, size_t position) {
    View view{};
    point_at(view, *part.slabs[position], position);
    return view;
}

/* Takes apart a lambda's type, by way of the std::function that would hold it. */
template <typename Function>
struct signature;

template <typename Result, typename Worker, typename... Views>
struct signature<std::function<Result(Worker, Views...)>> {
    static_assert(std::is_void_v<Result>, "the lambda returns nothing: to fail, it throws");
    using arrays = std::array<yoke_array *, sizeof...(Views)>;
    using positions = std::index_sequence_for<Views...>;

    template <typename Lambda, size_t... POSITIONS>
    static void call(const Lambda &lambda, const yoke_part &part, std::index_sequence<POSITIONS...>) {
        lambda(yoke_worker{part}, view_of<std::decay_t<Views>>(part, POSITIONS)...);
    }
};

template <typename Lambda>
using signature_of = signature<decltype(std::function(std::declval<Lambda>()))>;

inline yoke_status explain(yoke_error *error, yoke_status status, const char *message) {
    std::snprintf(error->message, sizeof error->message, "%s", message);
    return status == YOKE_OK ? YOKE_CALLBACK_FAILED : status;
}

template <typename Lambda>
yoke_status guarded(void *lambda, const yoke_part *part, yoke_error *error) {
    try {
        signature_of<Lambda>::call(*static_cast<const Lambda *>(lambda), *part,
                                   typename signature_of<Lambda>::positions());
        return YOKE_OK;
    } catch (const yoke_failure &failure) {
        return explain(error, failure.status, failure.what());
    } catch (const std::bad_alloc &failure) {
        return explain(error, YOKE_OUT_OF_MEMORY, failure.what());
    } catch (const std::exception &failure) {
        return explain(error, YOKE_CALLBACK_FAILED, failure.what());
    } catch (...) {
        return explain(error, YOKE_CALLBACK_FAILED, "it threw something that is no std::exception");
    }
}

template <typename Lambda>
yoke_work work_of(Lambda *lambda, const typename signature_of<Lambda>::arrays &arrays, const char *name) {
    yoke_work work = {};
    work.size = sizeof work;
    work.callback = guarded<Lambda>;
    work.context = lambda;
    work.arrays = arrays.data();
    work.array_count = arrays.size();
    work.name = name;
    return work;
}

} // namespace yoke_detail

/* yoke_for_each, where `lambda` takes a yoke_worker and then a yoke_view of each array. All partitions share
 * the one lambda. A view of the wrong type is YOKE_BAD_ARGUMENT. Exceptions stop here: std::bad_alloc is
 * YOKE_OUT_OF_MEMORY and the rest YOKE_CALLBACK_FAILED, with their messages. Thrust's are among them. */
template <typename Lambda>
[[nodiscard]] yoke_status yoke_for_each(yoke_team *team,
                                        const typename yoke_detail::signature_of<Lambda>::arrays &arrays,
                                        yoke_error *error, Lambda lambda, const char *name = nullptr) {
    const yoke_work work = yoke_detail::work_of(&lambda, arrays, name);
    return yoke_for_each(team, &work, error);
}

/* For yoke_schedule_options.overlaps. */
enum yoke_overlap { YOKE_AFTER_EXCHANGE, YOKE_OVERLAP_EXCHANGE };

/* Likewise, yoke_schedule_for_each. The schedule keeps a copy of the lambda, so what that captures by
 * reference must last until the schedule's last run. */
template <typename Lambda>
[[nodiscard]] yoke_status
yoke_schedule_for_each(yoke_schedule *schedule,
                       const typename yoke_detail::signature_of<Lambda>::arrays &arrays, yoke_error *error,
                       Lambda lambda, yoke_overlap overlap = YOKE_AFTER_EXCHANGE,
                       const char *name = nullptr) {
    const yoke_work work = yoke_detail::work_of(new Lambda(std::move(lambda)), arrays, name);
    yoke_schedule_options options = {};
    options.size = sizeof options;
    options.overlaps = overlap == YOKE_OVERLAP_EXCHANGE;
    options.release = [](void *kept) { delete static_cast<Lambda *>(kept); };
    return yoke_schedule_for_each(schedule, &work, &options, error);
}

#endif
#endif
