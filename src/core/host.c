#include "core/host.h"

#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The number after `key` at the start of a line, or `otherwise`. */
static uint64_t read_figure(const char *path, const char *key, uint64_t otherwise) {
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    uint64_t figure = otherwise;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *end = NULL;
        const uint64_t parsed = strtoull(line + strlen(key), &end, 10);
        if (end != line + strlen(key))
            figure = parsed;
        break;
    }
    fclose(file);
    return figure;
}

uint64_t host_free_memory(void) {
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t available = KIB * read_figure("/proc/meminfo", "MemAvailable:", installed / KIB);
    const uint64_t limit = read_figure("/sys/fs/cgroup/memory.max", "", UINT64_MAX);
    /* File pages count against the limit too, but give way. */
    return min_u64(available, subtract_capped(limit, read_figure("/sys/fs/cgroup/memory.stat", "anon ", 0)));
}

yoke_status host_allocate(void *pointer, uint64_t count, size_t item_bytes, const char *purpose,
                          yoke_error *error) {
    const uint64_t bytes = multiply_capped(count, item_bytes);
    const bool fits = bytes < 64 * MIB || bytes <= host_free_memory();
    void *memory = fits ? malloc(max_u64(bytes, 1)) : NULL;
    memcpy(pointer, &memory, sizeof memory);
    if (!memory)
        return FAIL(error, YOKE_OUT_OF_MEMORY, "out of host memory for %s: %s needed, %s free", purpose,
                    bytes_as_text(bytes).text, bytes_as_text(host_free_memory()).text);
    return YOKE_OK;
}

void host_copy(void *target, const void *source, size_t bytes, int threads) {
    const int shares = (int)min_u64((uint64_t)threads, bytes / (256 * KIB));
    if (shares <= 1) {
        memcpy(target, source, bytes);
        return;
    }
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int i = 0; i < shares; i++) {
        const range share = range_share(bytes, (uint64_t)shares, (uint64_t)i);
        memcpy((char *)target + share.begin, (const char *)source + share.begin, range_length(share));
    }
}

byte_text bytes_as_text(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    byte_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 " bytes (%.1f %s)", bytes, amount, units[unit]);
    return result;
}
