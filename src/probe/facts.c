#include "probe/facts.h"

#include "base/abi.h"
#include "device/gpu_facts.h"
#include "probe/monitor.h"
#include "team/device_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Gives the rest of the first line that starts with `key`, without the blanks and colon between them. */
static bool read_entry(const char *path, const char *key, char *text, size_t size) {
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

int pci_numa_node(const char *address) {
    char path[96];
    char node[16];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", address);
    return read_entry(path, "", node, sizeof node) ? (int)strtol(node, NULL, 10) : -1;
}

bool has_several_nodes(void) {
    char nodes[64];
    return read_entry("/sys/devices/system/node/online", "", nodes, sizeof nodes) && strpbrk(nodes, ",-");
}

yoke_status require_own_partition(const yoke_team *team, int index, yoke_error *error) {
    if (index < 0 || index >= team->size)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the partitions are 0 to %d, not %d", team->size - 1, index);
    if (!team_drives(team, index))
        return FAIL(error, YOKE_BAD_ARGUMENT, "partition %d belongs to another rank", index);
    return YOKE_OK;
}

yoke_status yoke_devices_list(const char *devices, yoke_device_names *names, yoke_error *error) {
    REQUIRE(names, error);
    TRY(abi_check(names, error));
    device_list list;
    TRY(device_list_parse(&list, devices ? devices : "all", cuda_device_count, error));
    yoke_device_names ours = {.count = list.count};
    _Static_assert(COUNT_OF(ours.names) == MAX_DEVICES, "a name for each partition");
    for (int p = 0; p < list.count; p++) {
        if (list.ordinals[p] == CPU_ORDINAL)
            strcpy(ours.names[p], "cpu");
        else
            snprintf(ours.names[p], sizeof ours.names[p], "%d", list.ordinals[p]);
    }
    snprintf(ours.why_no_gpu, sizeof ours.why_no_gpu, "%s", list.fallback);
    abi_write(names, &ours, sizeof ours);
    return YOKE_OK;
}

static void describe_cpu(yoke_device_info *info) {
    if (!read_entry("/proc/cpuinfo", "model name", info->name, sizeof info->name))
        strcpy(info->name, "CPU");
    info->memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    info->numa_node = -1;
}

static yoke_status describe_gpu(device *self, yoke_device_info *info) {
    TRY(gpu_describe(self, info));
    info->numa_node = pci_numa_node(info->pci_address);
    /* NVML is slow to start, but some containers hide the module. */
    if (!read_entry("/sys/module/nvidia/version", "", info->driver_version, sizeof info->driver_version))
        monitor_driver_version(info->driver_version, sizeof info->driver_version);
    return YOKE_OK;
}

/* Not a phase, which every rank would have to attend. */
static yoke_status describe(device *self, yoke_device_info *info) {
    self->error.status = YOKE_OK;
    if (self->ordinal == CPU_ORDINAL)
        describe_cpu(info);
    else
        TRY(describe_gpu(self, info));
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
                                 .is_direct = team->parts[to].is_direct[from]};
    abi_write(info, &ours, sizeof ours);
    return YOKE_OK;
}
