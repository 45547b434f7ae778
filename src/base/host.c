#include "base/host.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The number after `key` at the start of a line, or `otherwise`. */
static uint64_t read_figure(const char *folder, const char *name, const char *key, uint64_t otherwise) {
    FILE *file = open_in(folder, name);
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

typedef struct cgroup_version {
    const char *mount, *limit, *private_key, *shared_key;
} cgroup_version;

/* A group is held to the limits of all above it. A container may see only its own group, at the mount and
 * not under its name, and the walk ends there too. */
static void heed_cgroups(host_room *room, const char *root, const cgroup_version *version, char *group) {
    for (;;) {
        char folder[2 * PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%s", root, version->mount, group);
        uint64_t left = read_figure(folder, version->limit, "", UINT64_MAX);
        /* Version 1 writes "no limit" as nearly 2^63. File pages count too, but give way. */
        if (left < INT64_MAX / 2)
            left = subtract_capped(left, read_figure(folder, "memory.stat", version->private_key, 0) +
                                             read_figure(folder, "memory.stat", version->shared_key, 0));
        if (left < room->bytes) {
            room->bytes = left;
            snprintf(room->limit, sizeof room->limit, " under %s of cgroup %.200s", version->limit,
                     *group ? group : "/");
        }
        char *slash = strrchr(group, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static void heed_own_cgroups(host_room *room, const char *root) {
    static const cgroup_version first = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ",
                                         "total_shmem "};
    static const cgroup_version second = {"/sys/fs/cgroup", "memory.max", "anon ", "shmem "};
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return;
    /* Each line is "number:controllers:group", and version 2 names no controllers. */
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && (!*controllers || strstr(controllers, "memory")))
            heed_cgroups(room, root, *controllers ? &first : &second, strsep(&group, "\n"));
    }
    fclose(file);
}

static void heed_ulimit(host_room *room, const char *root, unsigned resource, const char *used_key,
                        char flag) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return;
    const uint64_t left =
        subtract_capped(limit.rlim_cur, KIB * read_figure(root, "proc/self/status", used_key, 0));
    if (left < room->bytes) {
        room->bytes = left;
        snprintf(room->limit, sizeof room->limit, " under ulimit -%c", flag);
    }
}

host_room host_room_in(const char *root) {
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    host_room room = {KIB * read_figure(root, "proc/meminfo", "MemAvailable:", installed / KIB)};
    heed_own_cgroups(&room, root);
    heed_ulimit(&room, root, RLIMIT_AS, "VmSize:", 'v');
    heed_ulimit(&room, root, RLIMIT_DATA, "VmData:", 'd');
    return room;
}

uint64_t host_free_memory(void) {
    return host_find_room().bytes;
}

yoke_status host_allocate(void *pointer, uint64_t count, size_t item_bytes, const char *purpose,
                          yoke_error *error) {
    const uint64_t bytes = multiply_capped(count, item_bytes);
    const bool fits = bytes < 64 * MIB || bytes <= host_free_memory();
    void *memory = fits ? malloc(max_u64(bytes, 1)) : NULL;
    memcpy(pointer, &memory, sizeof memory);
    if (memory)
        return YOKE_OK;
    const host_room room = host_find_room();
    return FAIL(error, YOKE_OUT_OF_MEMORY, "out of host memory for %s: %s needed, %s free%s", purpose,
                bytes_as_text(bytes).text, bytes_as_text(room.bytes).text, room.limit);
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

bool host_read_entry(const char *path, const char *key, char *text, size_t size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[256];
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, file))
        is_found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!is_found)
        return false;
    const char *value = line + strlen(key);
    value += strspn(value, " \t:");
    snprintf(text, size, "%.*s", (int)strcspn(value, "\n"), value);
    return true;
}
