/* Placement on a made-up machine whose two nodes, in one package, have one of this process's cores each. The
 * bindings are real. */
#include "harness.h"
#include "team/placement.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const bindings[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
static cpu_set_t given;
static int cores[2];

typedef struct sighting {
    cpu_set_t allowed[2];
    int core[2];
} sighting;

static sighting seen;

static void confine(int core) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)core, &one);
    EXPECT(sched_setaffinity(0, sizeof one, &one) == 0);
}

static bool is_only(const cpu_set_t *set, int core) {
    return CPU_COUNT(set) == 1 && CPU_ISSET((size_t)core, set);
}

static void make_up_machine(void) {
    EXPECT(sched_getaffinity(0, sizeof given, &given) == 0);
    int found = 0;
    for (int core = 0; core < CPU_SETSIZE && found < 2; core++)
        if (CPU_ISSET((size_t)core, &given))
            cores[found++] = core;
    if (found < 2)
        skip_tests("placement needs two cores");
    /* hwloc reads an affinity only as far as its machine goes, so the process may have no other cores. Each
     * test comes here first, and so OpenMP's threads inherit these. */
    CPU_ZERO(&given);
    CPU_SET((size_t)cores[0], &given);
    CPU_SET((size_t)cores[1], &given);
    EXPECT(sched_setaffinity(0, sizeof given, &given) == 0);
    char machine[96];
    snprintf(machine, sizeof machine, "pack:1 l3:2 [numa(indexes=0,5)] pu:1(indexes=%d,%d)", cores[0],
             cores[1]);
    setenv("HWLOC_SYNTHETIC", machine, 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (getenv(bindings[i]))
            skip_tests("OpenMP has a binding of its own");
}

static yoke_status look(partition *part, void *unused) {
    (void)unused;
    sched_getaffinity(0, sizeof(cpu_set_t), &seen.allowed[part->index]);
    seen.core[part->index] = sched_getcpu();
    return YOKE_OK;
}

static yoke_status look_and_allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    sched_getaffinity(0, sizeof(cpu_set_t), &seen.allowed[kind == MEMORY_HOST]);
    return self->hardware->allocate(self, kind, bytes, memory);
}

static yoke_team *placed_team(int partitions, int threads, const int nodes[]) {
    static backend watched;
    watched = *cpu_backend();
    watched.allocate = look_and_allocate;
    yoke_team *team = open_with(team_options(partitions == 1 ? "cpu" : "cpu,cpu", NULL));
    for (int p = 0; p < partitions; p++) {
        team->parts[p].device.threads = threads;
        team->parts[p].device.calls = &watched;
    }
    placement_assign(team, nodes);
    return team;
}

static void expect_affinity_back(void) {
    cpu_set_t now;
    EXPECT(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &given));
}

/* Leaves this thread on the first node's core, and free to go. Linux may move it, hence the many tries. */
static void run_from_first_core(yoke_team *team) {
    confine(cores[0]);
    EXPECT(sched_setaffinity(0, sizeof given, &given) == 0);
    EXPECT(team_run(team, look, NULL) == YOKE_OK);
    expect_affinity_back();
}

TEST(a_thread_that_is_far_is_bound_for_the_phase_and_no_longer) {
    make_up_machine();
    yoke_team *team = placed_team(2, 1, (const int[]){5, -1});
    int bound = 0;
    for (int round = 0; round < 200; round++) {
        run_from_first_core(team);
        bound += is_only(&seen.allowed[0], cores[1]);
        EXPECT(is_only(&seen.allowed[0], cores[1]) || CPU_EQUAL(&seen.allowed[0], &given));
        EXPECT(CPU_EQUAL(&seen.allowed[1], &given));
    }
    EXPECT(bound > 0);
    close_team(team);
}

TEST(a_thread_that_starts_others_is_moved_but_does_not_confine_them) {
    make_up_machine();
    for (int partitions = 1; partitions <= 2; partitions++) {
        yoke_team *team = placed_team(partitions, partitions, (const int[]){5, 0});
        int moved = 0;
        for (int round = 0; round < 200; round++) {
            run_from_first_core(team);
            moved += seen.core[0] == cores[1];
            EXPECT(CPU_EQUAL(&seen.allowed[0], &given));
        }
        EXPECT(moved > 100);
        close_team(team);
    }
}

static yoke_status allocate_both_kinds(partition *part, void *unused) {
    (void)unused;
    void *memory = NULL;
    TRY(pool_allocate(&part->buffers, &part->device, MEMORY_DEVICE, 64, (void *)&memory));
    return host_area_reserve(&part->staging, &part->device, 64);
}

/* Where a lone partition on `node` may run while it pins memory. */
static const cpu_set_t *pinning_set(int node) {
    yoke_team *team = placed_team(1, 1, &node);
    EXPECT(team_run(team, allocate_both_kinds, NULL) == YOKE_OK);
    close_team(team);
    return &seen.allowed[1];
}

TEST(memory_is_pinned_from_the_gpus_node) {
    make_up_machine();
    EXPECT(is_only(pinning_set(0), cores[0]));
    EXPECT(is_only(pinning_set(5), cores[1]));
    EXPECT(CPU_EQUAL(&seen.allowed[0], &given));
    EXPECT(CPU_EQUAL(pinning_set(1), &given));
    expect_affinity_back();
}

TEST(the_affinity_that_was_given_is_kept_to) {
    make_up_machine();
    confine(cores[0]);
    EXPECT(is_only(pinning_set(5), cores[0]));
    EXPECT(sched_setaffinity(0, sizeof given, &given) == 0);
}

TEST(openmps_own_binding_is_left_alone) {
    make_up_machine();
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        setenv(bindings[i], "false", 1);
        EXPECT(CPU_EQUAL(pinning_set(5), &given));
        unsetenv(bindings[i]);
    }
}

TEST(a_team_of_cpus_loads_no_topology) {
    make_up_machine();
    yoke_team *team = open_with(team_options("cpu,cpu", NULL));
    EXPECT(!team->placement);
    close_team(team);
}
