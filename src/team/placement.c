/* The threads are the caller's and OpenMP's, so none stays bound after a phase. Nor need it: a phase can be
 * shorter than two system calls, and Linux leaves a thread where it is. So each phase only looks at which
 * core it is on, and moves its thread if that is far from the GPU. */
#include "team/placement.h"

#ifdef YOKE_HAS_HWLOC

#include <hwloc.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

typedef struct place {
    hwloc_bitmap_t near; /* the cores of its node that the process may use; NULL if it is not placed */
    hwloc_bitmap_t before, narrowed; /* its thread's affinity, and that within `near` */
    bool is_held;                    /* the thread is bound to `narrowed` */
    bool lasts;                      /* and may stay so until the phase ends */
    const backend *inner;
    backend calls; /* the inner ones, but for `allocate` */
} place;

struct placement {
    hwloc_topology_t topology;
    place places[];
};

static void hold(hwloc_topology_t topology, place *own) {
    own->is_held = hwloc_get_cpubind(topology, own->before, HWLOC_CPUBIND_THREAD) == 0 &&
                   hwloc_bitmap_and(own->narrowed, own->before, own->near) == 0 &&
                   !hwloc_bitmap_iszero(own->narrowed) &&
                   hwloc_set_cpubind(topology, own->narrowed, HWLOC_CPUBIND_THREAD) == 0;
}

static void let_go(hwloc_topology_t topology, place *own) {
    if (own->is_held)
        hwloc_set_cpubind(topology, own->before, HWLOC_CPUBIND_THREAD);
    own->is_held = false;
}

void placement_enter(partition *part) {
    struct placement *plan = part->team->placement;
    place *own = plan ? &plan->places[part->index] : NULL;
    if (!own || !own->near || hwloc_bitmap_isset(own->near, (unsigned)sched_getcpu()))
        return;
    /* A thread that serves several partitions would only move to and fro. */
    if (omp_get_num_threads() < part->team->end - part->team->first)
        return;
    hold(plan->topology, own);
    if (!own->lasts)
        let_go(plan->topology, own);
}

void placement_leave(partition *part) {
    struct placement *plan = part->team->placement;
    if (plan)
        let_go(plan->topology, &plan->places[part->index]);
}

/* Pages come from the node of the thread that pins them, unless the user has a memory policy. */
static yoke_status allocate_near(device *self, memory_kind kind, size_t bytes, void **memory) {
    const partition *part = (const partition *)((const char *)self - offsetof(partition, device));
    struct placement *plan = part->team->placement;
    place *own = &plan->places[part->index];
    if (kind != MEMORY_HOST || own->is_held)
        return own->inner->allocate(self, kind, bytes, memory);
    hold(plan->topology, own);
    const yoke_status status = own->inner->allocate(self, kind, bytes, memory);
    let_go(plan->topology, own);
    return status;
}

static bool has_own_binding(void) {
    static const char *const names[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return true;
    }
    return false;
}

/* Caches, and the x86 part's visit to every core, would take much of the time. Packages and groups must
 * stay: a node has the cores of the object that it hangs from. */
static bool load_nodes(hwloc_topology_t *topology) {
    if (hwloc_topology_init(topology) != 0)
        return false;
    hwloc_topology_set_cache_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(*topology) == 0)
        return true;
    hwloc_topology_destroy(*topology);
    return false;
}

static void choose_place(struct placement *plan, partition *part, int node_number) {
    place *own = &plan->places[part->index];
    const struct hwloc_obj *node =
        node_number < 0 ? NULL : hwloc_get_numanode_obj_by_os_index(plan->topology, (unsigned)node_number);
    own->before = hwloc_bitmap_alloc();
    own->narrowed = hwloc_bitmap_alloc();
    if (!node || !own->before || !own->narrowed ||
        hwloc_get_cpubind(plan->topology, own->before, HWLOC_CPUBIND_THREAD) != 0 ||
        hwloc_bitmap_and(own->narrowed, own->before, node->cpuset) != 0 || hwloc_bitmap_iszero(own->narrowed))
        return;
    own->near = hwloc_bitmap_dup(own->narrowed);
    if (!own->near)
        return;
    /* Threads started in a phase inherit its binding. Those that copy need room, and a lone partition's stay
     * in OpenMP's pool for good. */
    const int partitions = part->team->end - part->team->first;
    own->lasts = partitions > 1 && hwloc_bitmap_weight(own->near) >= part->device.threads;
    own->inner = part->device.calls;
    own->calls = *own->inner;
    own->calls.allocate = allocate_near;
    part->device.calls = &own->calls;
}

void placement_assign(yoke_team *team, const int nodes[]) {
    if (has_own_binding())
        return;
    struct placement *plan = calloc(1, sizeof *plan + (size_t)team->size * sizeof(place));
    if (!plan || !load_nodes(&plan->topology)) {
        free(plan);
        return;
    }
    team->placement = plan;
    for (int p = team->first; p < team->end; p++)
        choose_place(plan, &team->parts[p], nodes[p]);
}

static bool has_several_nodes(void) {
    char nodes[64];
    return host_read_entry("/sys/devices/system/node/online", "", nodes, sizeof nodes) &&
           strpbrk(nodes, ",-");
}

void placement_open(yoke_team *team) {
    int nodes[MAX_PARTITIONS];
    bool is_needed = false;
    for (int p = team->first; p < team->end; p++) {
        device *self = &team->parts[p].device;
        yoke_device_info info = {0};
        /* A GPU that cannot be described will say why when it is opened. */
        const bool is_known =
            self->ordinal != CPU_ORDINAL && has_several_nodes() && device_describe(self, &info) == YOKE_OK;
        nodes[p] = is_known ? info.numa_node : -1;
        is_needed |= nodes[p] >= 0;
    }
    if (is_needed)
        placement_assign(team, nodes);
}

void placement_close(yoke_team *team) {
    struct placement *plan = team->placement;
    if (!plan)
        return;
    for (int p = 0; p < team->size; p++) {
        hwloc_bitmap_free(plan->places[p].near);
        hwloc_bitmap_free(plan->places[p].before);
        hwloc_bitmap_free(plan->places[p].narrowed);
    }
    hwloc_topology_destroy(plan->topology);
    free(plan);
}

#else

void placement_open(yoke_team *team) {
    (void)team;
}

void placement_close(yoke_team *team) {
    (void)team;
}

void placement_enter(partition *part) {
    (void)part;
}

void placement_leave(partition *part) {
    (void)part;
}

#endif
