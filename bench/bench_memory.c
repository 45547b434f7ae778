/* Measures what the command line cannot show: fill beside cudaMemset, and gather into host memory.
 * Usage: bench_memory DEVICES GIB. Prints one JSON object, in GB/s. */
#include <yoke/yoke.h>

#include <cuda_runtime_api.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILL_RUNS = 31, GATHER_RUNS = 5 };

static yoke_error error;

static void require(int has_failed, const char *message) {
    if (has_failed) {
        fprintf(stderr, "bench_memory: %s\n", message);
        exit(1);
    }
}

static void require_cuda(cudaError_t status) {
    require(status != cudaSuccess, cudaGetErrorString(status));
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_rate(double seconds[], size_t runs, size_t bytes) {
    qsort(seconds, runs, sizeof *seconds, by_value);
    return (double)bytes / seconds[runs / 2] / 1e9;
}

/* Each is timed on the host, from the launch to the end of the wait, and they take turns. */
static void measure_fills(yoke_array *array, size_t bytes) {
    void *plain = NULL;
    require_cuda(cudaMalloc(&plain, 2 * bytes));
    double fills[FILL_RUNS];
    double sets[FILL_RUNS];
    double copies[FILL_RUNS];
    for (int run = 0; run < FILL_RUNS; run++) {
        const yoke_fill_options options = {.size = sizeof options, .value = 1.7, .verify = run == 0};
        yoke_fill_result result = {.size = sizeof result};
        require(yoke_fill(array, &options, &result, &error) != YOKE_OK, error.message);
        fills[run] = result.compute_seconds;
        const double started = omp_get_wtime();
        require_cuda(cudaMemset(plain, 0x5a, bytes));
        require_cuda(cudaDeviceSynchronize());
        sets[run] = omp_get_wtime() - started;
        require_cuda(cudaMemcpy((char *)plain + bytes, plain, bytes, cudaMemcpyDeviceToDevice));
        require_cuda(cudaDeviceSynchronize());
        copies[run] = omp_get_wtime() - started - sets[run];
    }
    require_cuda(cudaFree(plain));
    printf("\"fill\":%.1f,\"memset\":%.1f,\"copy\":%.1f", median_rate(fills, FILL_RUNS, bytes),
           median_rate(sets, FILL_RUNS, bytes), median_rate(copies, FILL_RUNS, 2 * bytes));
}

static void measure_gather(yoke_array *array, size_t bytes) {
    float *host = malloc(bytes);
    require(!host, "out of host memory");
    double gathers[GATHER_RUNS];
    for (int run = 0; run < GATHER_RUNS; run++) {
        memset(host, 1, bytes);
        const double started = omp_get_wtime();
        require(yoke_array_gather(array, host, bytes, &error) != YOKE_OK, error.message);
        gathers[run] = omp_get_wtime() - started;
    }
    for (size_t i = 0; i < bytes / sizeof *host; i++)
        require(host[i] != 1.7F, "the gathered array is wrong");
    free(host);
    printf(",\"gather\":%.1f", median_rate(gathers, GATHER_RUNS, bytes));
}

int main(int count, char **arguments) {
    require(count != 3, "usage: bench_memory DEVICES GIB");
    const size_t bytes = strtoull(arguments[2], NULL, 10) << 30;
    const yoke_team_options options = {.size = sizeof options, .devices = arguments[1]};
    const yoke_array_spec spec = {.size = sizeof spec, .rank = 1, .shape = {bytes / sizeof(float)}};
    yoke_team *team = NULL;
    yoke_array *array = NULL;
    require(yoke_team_open(&options, &team, &error) != YOKE_OK, error.message);
    require(yoke_array_create(team, &spec, &array, &error) != YOKE_OK, error.message);
    yoke_partition_info first = {.size = sizeof first};
    require(yoke_team_partition(team, 0, &first, &error) != YOKE_OK, error.message);
    require_cuda(cudaSetDevice((int)strtol(first.device, NULL, 10)));
    printf("{\"model\":\"%s\",", first.model);
    measure_fills(array, bytes);
    measure_gather(array, bytes);
    puts("}");
    yoke_array_destroy(array);
    require(yoke_team_close(team, &error) != YOKE_OK, error.message);
    return 0;
}
