/* Memory and cores, on made-up machines. */
#include "base/cores.h"
#include "base/host.h"
#include "base/sizes.h"
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

static char root[256];

static void put(const char *name, const char *text) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void make_up_machine(const char *groups) {
    snprintf(root, sizeof root, "%s/yoke-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    EXPECT(mkdtemp(root));
    put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    1000 kB\n");
    put("proc/self/cgroup", groups);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_machine(void) {
    EXPECT(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static bool has_room(uint64_t bytes, const char *limit) {
    const host_room room = host_room_in(root);
    describe("%s free%s", bytes_as_text(room.bytes).text, room.limit);
    return room.bytes == bytes && strcmp(room.limit, limit) == 0;
}

TEST(the_group_with_the_least_room_binds) {
    make_up_machine("0::/slurm/job:7/step\n");
    put("sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n");
    put("sys/fs/cgroup/other/memory.max", "1\n");
    EXPECT(has_room(1000 * KIB, ""));
    put("sys/fs/cgroup/slurm/job:7/memory.max", "5000\n");
    put("sys/fs/cgroup/slurm/job:7/memory.stat", "anon_thp 1\nanon 700\nfile 4000\nshmem 300\n");
    EXPECT(has_room(4000, " under memory.max of cgroup /slurm/job:7"));
    put("sys/fs/cgroup/slurm/memory.max", "9000\n");
    put("sys/fs/cgroup/slurm/memory.stat", "anon 9001\n");
    EXPECT(has_room(0, " under memory.max of cgroup /slurm"));
    remove_machine();
}

TEST(version_1_and_containers_are_understood) {
    make_up_machine("5:cpu,cpuacct:/other\n4:memory:/docker/a\n0::/\n");
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    EXPECT(has_room(1000 * KIB, ""));
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
    EXPECT(has_room(8000, " under memory.limit_in_bytes of cgroup /"));
    put("sys/fs/cgroup/memory/docker/a/memory.limit_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/docker/a/memory.stat",
        "rss 1\ntotal_cache 900\ntotal_rss 70\ntotal_shmem 30\n");
    EXPECT(has_room(4900, " under memory.limit_in_bytes of cgroup /docker/a"));
    remove_machine();
}

/* The limit is too high to bind this process, and the made-up one has used nearly all of it. */
static void expect_ulimit(unsigned resource, const char *key, const char *limit) {
    struct rlimit before;
    EXPECT(getrlimit(resource, &before) == 0);
    const uint64_t kibibytes = min_u64(before.rlim_cur / KIB, (uint64_t)1 << 45);
    char status[64];
    snprintf(status, sizeof status, "%s\t%llu kB\n", key, (unsigned long long)kibibytes - 3);
    put("proc/self/status", status);
    EXPECT(setrlimit(resource, &(struct rlimit){kibibytes * KIB, before.rlim_max}) == 0);
    EXPECT(has_room(3 * KIB, limit));
    EXPECT(setrlimit(resource, &before) == 0);
}

TEST(ulimits_bind_what_is_not_mapped_yet) {
    make_up_machine("0::/\n");
    expect_ulimit(RLIMIT_AS, "VmSize:", " under ulimit -v");
    expect_ulimit(RLIMIT_DATA, "VmData:", " under ulimit -d");
    remove_machine();
}

static int share_of(size_t first, size_t end, int sharers) {
    cpu_set_t own;
    CPU_ZERO(&own);
    int users[CPU_SETSIZE];
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        users[core] = core < 64 ? sharers : 1;
        if (core >= first && core < end)
            CPU_SET(core, &own);
    }
    return cores_share(&own, users);
}

TEST(ranks_divide_the_cores_that_they_may_use) {
    EXPECT(share_of(8, 16, 1) == 8);
    EXPECT(share_of(0, 16, 4) == 4);
    EXPECT(share_of(0, 21, 7) == 3);
    EXPECT(share_of(0, 2, 5) == 1);
    EXPECT(share_of(60, 68, 2) == 6);
}
