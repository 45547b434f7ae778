/* What Linux and the back ends know of a team's devices. */
#include "base/abi.h"
#include "base/text.h"
#include "probe/monitor.h"
#include "probe/probe.h"
#include "team/roster.h"

#include <stdio.h>
#include <string.h>

yoke_status require_own_partition(const yoke_team *team, int index, yoke_error *error) {
    if (index < 0 || index >= team->size)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the partitions are 0 to %d, not %d", team->size - 1, index);
    if (!team_drives(team, index))
        return FAIL(error, YOKE_BAD_ARGUMENT, "partition %d belongs to another rank", index);
    return YOKE_OK;
}

static yoke_status identify(device *self, yoke_device_info *info) {
    self->error.status = YOKE_OK;
    TRY(device_describe(self, info));
    /* NVML is slow to start, but some containers hide the module. */
    if (self->ordinal != CPU_ORDINAL &&
        !host_read_entry("/sys/module/nvidia/version", "", info->driver_version, sizeof info->driver_version))
        monitor_driver_version(info->driver_version, sizeof info->driver_version);
    return YOKE_OK;
}

yoke_status yoke_device_describe(const char *name, yoke_device_info *info, yoke_error *error) {
    REQUIRE(name, error);
    TRY(abi_check(info, error));
    const bool is_cpu = strcmp(name, "cpu") == 0;
    const char *rest = name;
    uint64_t ordinal = 0;
    if (!is_cpu && (!accept_number(&rest, &ordinal) || *rest))
        return FAIL(error, YOKE_BAD_ARGUMENT, "a device is cpu or a GPU's number, not '%s'", name);
    char reason[256] = "";
    const int gpus = is_cpu ? 1 : cuda_backend()->count(reason, sizeof reason);
    if (gpus == 0)
        return FAIL(error, YOKE_DEVICE_FAILED, "GPU %s cannot be used: %s", name, reason);
    if (ordinal >= (uint64_t)gpus)
        return FAIL(error, YOKE_BAD_ARGUMENT, "there is no GPU %s: the visible ones are 0 to %d", name,
                    gpus - 1);
    device unopened = {.hardware = is_cpu ? cpu_backend() : cuda_backend(),
                       .ordinal = is_cpu ? CPU_ORDINAL : (int)ordinal};
    snprintf(unopened.name, sizeof unopened.name, "%s", name);
    yoke_device_info ours = {0};
    if (identify(&unopened, &ours) != YOKE_OK)
        return FAIL(error, unopened.error.status, "%s", unopened.error.message);
    abi_write(info, &ours, sizeof ours);
    return YOKE_OK;
}

/* Not a phase, which every rank would have to attend. */
static yoke_status describe(device *self, yoke_device_info *info) {
    TRY(identify(self, info));
    TRY(self->calls->bind(self));
    const yoke_status asked = self->calls->free_memory(self, &info->free_memory);
    const yoke_status unbound = self->calls->unbind(self);
    return asked ? asked : unbound;
}

yoke_status yoke_team_device(yoke_team *team, int index, yoke_device_info *info, yoke_error *error) {
    REQUIRE(team, error);
    TRY(abi_check(info, error));
    TRY(require_own_partition(team, index, error));
    if (team->failure.status != YOKE_OK)
        return FAIL(error, team->failure.status, "%s", team->failure.message);
    device *self = &team->parts[index].device;
    yoke_device_info ours = {0};
    const yoke_status status = describe(self, &ours);
    if (status == YOKE_DEVICE_FAILED)
        team->failure = self->error;
    if (status != YOKE_OK)
        return FAIL(error, status, "%s", self->error.message);
    abi_write(info, &ours, sizeof ours);
    return YOKE_OK;
}

yoke_status yoke_team_link(const yoke_team *team, int from, int to, yoke_link_info *info, yoke_error *error) {
    REQUIRE(team, error);
    TRY(abi_check(info, error));
    TRY(require_own_partition(team, from, error));
    TRY(require_own_partition(team, to, error));
    const yoke_link_info ours = {.is_offered = team->parts[to].is_offered[from],
                                 .is_direct = team->parts[to].is_direct[from],
                                 .has_signals = !team->ranks && team->parts[to].has_signals[from]};
    abi_write(info, &ours, sizeof ours);
    return YOKE_OK;
}
