/* Arrays whose memory a caller knows, having given it or been shown it.
 *
 * That memory is the array's home. A task may swap or move the slabs as it does any array's: the home's
 * buffers are in pools of their own, so it cannot release them. When the call ends, the cells go back. */
#include "array/array.h"
#include "base/abi.h"
#include "team/callers_memory.h"

#include <yoke/memory.h>

#include <stdio.h>
#include <stdlib.h>

struct array_home {
    team_loan loan;
    yoke_array *array;
    bool is_wrapped;
    slab slabs[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];
};

static yoke_status copy_home(partition *part, void *context) {
    const array_home *home = context;
    const int p = part->index;
    const char *away = home->array->slabs[p].cells;
    if (away == home->slabs[p].cells)
        return YOKE_OK;
    TRY(device_copy(&part->device, QUEUE_MAIN, COPY_WITHIN, home->slabs[p].cells, away,
                    range_length(array_byte_range(home->array, p))));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status go_home(team_loan *loan) {
    array_home *home = (array_home *)loan;
    yoke_array *array = home->array;
    yoke_team *team = array->team;
    const size_t bytes = (size_t)(team->end - team->first) * sizeof(slab);
    if (memcmp(&array->slabs[team->first], &home->slabs[team->first], bytes) == 0)
        return YOKE_OK;
    const yoke_status status = team_run(team, copy_home, home);
    team_release(team, array->pools);
    memcpy(&array->slabs[team->first], &home->slabs[team->first], bytes);
    return status;
}

/* Makes the array's present slabs its home. */
static yoke_status settle_down(yoke_array *array) {
    yoke_team *team = array->team;
    array_home *home = calloc(1, sizeof *home);
    if (!home)
        return FAIL_HOST_MEMORY(&team->error, sizeof *home);
    home->loan = (team_loan){team->loans, go_home};
    home->array = array;
    for (int p = team->first; p < team->end; p++) {
        home->slabs[p] = array->slabs[p];
        home->pools[p] = array->pools[p];
        array->pools[p] = NULL;
    }
    team->loans = &home->loan;
    array->home = home;
    return YOKE_OK;
}

/* The memory may be kept for another array, while a kernel of the caller's is still reading it. */
static yoke_status await_all_streams(partition *part, void *unused) {
    (void)unused;
    const backend *hardware = part->device.hardware;
    return hardware->drain_device ? hardware->drain_device(&part->device) : YOKE_OK;
}

void array_release_home(yoke_array *array) {
    array_home *home = array->home;
    team_loan **link = &array->team->loans;
    while (*link != &home->loan)
        link = &(*link)->next;
    *link = home->loan.next;
    if (!home->is_wrapped)
        team_clean_up(array->team, await_all_streams, NULL);
    team_release(array->team, home->pools);
    free(home);
}

static yoke_status require_partition(const yoke_team *team, int index, yoke_error *error) {
    if (index < 0 || index >= team->size)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the partitions are 0 to %d, not %d", team->size - 1, index);
    return YOKE_OK;
}

yoke_status yoke_array_split(const yoke_team *team, const yoke_array_spec *spec, int index, yoke_slab *shown,
                             yoke_error *error) {
    REQUIRE(team, error);
    REQUIRE(spec, error);
    REQUIRE(shown, error);
    TRY(abi_check(shown, error));
    TRY(require_partition(team, index, error));
    yoke_array outline = {(yoke_team *)team};
    TRY(abi_read(&outline.spec, sizeof outline.spec, spec, error));
    TRY(array_measure(&outline, error));
    const yoke_slab ours = array_describe_slab(&outline, index);
    abi_write(shown, &ours, sizeof ours);
    return YOKE_OK;
}

static yoke_status require_on_device(const yoke_array *array, int p, const void *cells) {
    yoke_team *team = array->team;
    const device *self = &team->parts[p].device;
    char name[48];
    snprintf(name, sizeof name, "the cells of partition %d", p);
    const callers_memory memory = {name, cells, range_length(array_byte_range(array, p)),
                                   dtype_size(array->spec.dtype)};
    int ordinal = CPU_ORDINAL;
    TRY(memory_find_device(team, &memory, &ordinal));
    if (ordinal == device_real_ordinal(self))
        return YOKE_OK;
    char place[24] = "the host";
    if (ordinal != CPU_ORDINAL)
        snprintf(place, sizeof place, "GPU %d", ordinal);
    return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%s: the memory is on %s, not on device %s", name, place,
                self->name);
}

static yoke_status borrow_slab(partition *part, void *context) {
    yoke_array *array = context;
    const int p = part->index;
    const uint64_t bytes = range_length(array_byte_range(array, p));
    return bytes > 0 ? pool_borrow(&array->pools[p], &part->device, array->slabs[p].cells, bytes)
                     : slab_allocate(array, part, 0, &array->pools[p], &array->slabs[p]);
}

static yoke_status wrap(yoke_array *array, const void *context) {
    void *const *cells = context;
    yoke_team *team = array->team;
    if (array->spec.halo > 0)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "a wrapped array has no room for a halo");
    for (int p = team->first; p < team->end; p++) {
        if (range_length(array_rows(array, p)) > 0)
            TRY(require_on_device(array, p, cells[p]));
        array->slabs[p].cells = cells[p];
    }
    TRY(team_run(team, borrow_slab, array));
    TRY(settle_down(array));
    array->home->is_wrapped = true;
    return YOKE_OK;
}

yoke_status yoke_array_wrap(yoke_team *team, const yoke_array_spec *spec, void *const *cells,
                            yoke_array **array, yoke_error *error) {
    REQUIRE(array, error);
    *array = NULL;
    REQUIRE(team, error);
    REQUIRE(spec, error);
    REQUIRE(cells, error);
    return array_open(team, spec, wrap, (const void *)cells, array, error);
}

static yoke_status show(yoke_array *array, int p, yoke_slab *shown) {
    yoke_team *team = array->team;
    TRY(require_partition(team, p, &team->error));
    if (!team_drives(team, p))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "partition %d belongs to another rank", p);
    if (!array->home) {
        TRY(array_reserve_halo(array, array->spec.halo));
        TRY(settle_down(array));
    }
    const yoke_slab ours = array_describe_slab(array, p);
    abi_write(shown, &ours, sizeof ours);
    return YOKE_OK;
}

yoke_status yoke_array_slab(yoke_array *array, int index, yoke_slab *shown, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(shown, error);
    TRY(abi_check(shown, error));
    return team_conclude(array->team, show(array, index, shown), error);
}
