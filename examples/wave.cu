// A wave crosses a square that wraps around, by leapfrog steps on every GPU. Usage: wave [DEVICES]
#include <yoke/for_each.cuh>

#include <chrono>

constexpr int SIDE = 512, STEPS = 10000;
constexpr double COURANT = 0.5;
using field = yoke_view<double>;

// A diagonal wave, at the speed that the discrete scheme gives it.
__device__ double exact(uint64_t cell, int step) {
    const double k = 6 * M_PI / SIDE, omega = 2 * asin(sqrt(2.0) * COURANT * sin(k / 2));
    return cos(k * (cell / SIDE + cell % SIDE) - omega * step);
}

__global__ void start(field before, field now) {
    for (uint64_t i = yoke_thread_index(); i < now.count; i += yoke_thread_count())
        before[i] = exact(now.offset + i, -1), now[i] = exact(now.offset + i, 0);
}

// Writes the next step over the one before. Rows -1 and now.rows are the halo.
__global__ void leap(field before, field now) {
    for (uint64_t i = yoke_thread_index(); i < now.count; i += yoke_thread_count()) {
        const int64_t x = i % SIDE, row = i - x;
        const double around = now[row - SIDE + x] + now[row + SIDE + x] + now[row + (x + 1) % SIDE] +
                              now[row + (x + SIDE - 1) % SIDE];
        before[i] = 2 * now[i] - before[i] + COURANT * COURANT * (around - 4 * now[i]);
    }
}

__global__ void compare(field misses, field now) {
    for (uint64_t i = yoke_thread_index(); i < now.count; i += yoke_thread_count())
        misses[i] = fabs(now[i] - exact(now.offset + i, STEPS));
}

// Adds a step to the schedule. Most of its rows are computed while the halos travel.
bool add_step(yoke_schedule *steps, yoke_array *before, yoke_array *now, yoke_error *error) {
    const yoke_exchange_options wrap = {.size = sizeof wrap, .boundary = YOKE_WRAP};
    const auto launch = [](yoke_worker part, field a, field b) { part.launch(leap, b.count, a, b); };
    return yoke_schedule_exchange(steps, now, &wrap, error) ||
           yoke_schedule_for_each(steps, {before, now}, error, launch, YOKE_OVERLAP_EXCHANGE);
}

int main(int count, char **arguments) {
    if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0)
        return puts("skipped: no GPU"), 77;
    const yoke_team_options options = {.size = sizeof options, .devices = count > 1 ? arguments[1] : "all"};
    const yoke_array_spec spec = {
        .size = sizeof spec, .dtype = YOKE_F64, .rank = 2, .shape = {SIDE, SIDE}, .halo = 1};
    yoke_reduce_result worst = {.size = sizeof worst};
    yoke_team *team = nullptr;
    yoke_array *before = nullptr, *now = nullptr;
    yoke_schedule *steps = nullptr;
    yoke_error error;
    const auto run = [&](void (*kernel)(field, field)) {
        return yoke_for_each(team, {before, now}, &error,
                             [&](yoke_worker part, field a, field b) { part.launch(kernel, b.count, a, b); });
    };

    bool failed = yoke_team_open(&options, &team, &error) ||
                  yoke_array_create(team, &spec, &before, &error) ||
                  yoke_array_create(team, &spec, &now, &error) || run(start);
    // The arrays change places at every step, so two steps are what repeats.
    failed = failed || yoke_schedule_create(team, &steps, &error) || add_step(steps, before, now, &error) ||
             add_step(steps, now, before, &error);
    const auto started = std::chrono::steady_clock::now();
    failed = failed || yoke_schedule_run(steps, STEPS / 2, &error);
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - started;
    failed = failed || run(compare) || yoke_array_reduce(before, YOKE_MAX, &worst, &error);
    yoke_schedule_destroy(steps);
    yoke_array_destroy(before);
    yoke_array_destroy(now);
    if (yoke_team_close(team, &error) || failed)
        return fprintf(stderr, "%s\n", error.message), 1;
    printf("greatest error after %d steps of %.1f us: %g\n", STEPS, taken.count() / STEPS, worst.value);
    return worst.value < 1e-9 ? 0 : 1;
}
