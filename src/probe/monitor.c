#include "probe/monitor.h"

#include "base/abi.h"

#include <yoke/server.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NVML's own numbers. */
enum {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_INSUFFICIENT_POWER = 8,
    NVML_IRQ_ISSUE = 11,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_UNKNOWN_ERROR = 999
};
enum { NVML_REPLAYS = 0, NVML_RECOVERIES = 1, NVML_DATA_CRC_ERRORS = 3, NVML_MOST_NVLINKS = 18 };
enum { NVML_OVER_NVLINK = 2, NVML_PEER_ACCESS_WORKS = 0 };
enum { NVML_DIE_SENSOR = 0, NVML_SINCE_LOADING = 0 };
enum { NVML_CORRECTED = 0, NVML_UNCORRECTED = 1 };
enum {
    NVML_POWER_CAP = 0x4,
    NVML_HARDWARE_SLOWDOWN = 0x8,
    NVML_SOFTWARE_THERMAL = 0x20,
    NVML_HARDWARE_THERMAL = 0x40,
    NVML_POWER_BRAKE = 0x80
};

typedef struct nvml_device *nvml_device;

typedef struct nvml_memory {
    unsigned long long total, free, used;
} nvml_memory;

typedef struct nvml_address {
    char short_text[16];
    unsigned domain, bus, device, ids[2];
    char text[32];
} nvml_address;

typedef int (*nvml_gauge)(nvml_device gpu, unsigned *level);

struct yoke_monitor {
    void *library;
    int (*start)(void);
    int (*stop)(void);
    const char *(*explain)(int status);
    int (*driver_version)(char *text, unsigned size);
    int (*find_by_uuid)(const char *uuid, nvml_device *gpu);
    int (*find_by_address)(const char *address, nvml_device *gpu);
    int (*count)(unsigned *gpus);
    int (*find_by_index)(unsigned index, nvml_device *gpu);
    /* The readings are NULL where a driver has retired them. */
    int (*temperature)(nvml_device gpu, int sensor, unsigned *celsius);
    nvml_gauge milliwatts, width, generation, best_width, best_generation;
    int (*clock_reasons)(nvml_device gpu, unsigned long long *bits);
    int (*ecc_errors)(nvml_device gpu, int kind, int counter, unsigned long long *count);
    int (*memory)(nvml_device gpu, nvml_memory *bytes);
    int (*remapped_rows)(nvml_device gpu, unsigned *corrected, unsigned *uncorrected, unsigned *is_pending,
                         unsigned *has_failed);
    int (*nvlink_state)(nvml_device gpu, unsigned link, int *is_active);
    int (*nvlink_errors)(nvml_device gpu, unsigned link, int counter, unsigned long long *count);
    int (*nvlink_end)(nvml_device gpu, unsigned link, nvml_address *address);
    int (*peer_access)(nvml_device from, nvml_device to, int way, int *state);
    int (*common_ancestor)(nvml_device from, nvml_device to, int *level);
};

/* `slot` is the address of a function pointer. */
static bool look_up(void *library, const char *name, void *slot) {
    void *address = dlsym(library, name);
    memcpy(slot, (const void *)&address, sizeof address);
    return address != NULL;
}

static yoke_status start(yoke_monitor *nvml, yoke_error *error) {
    void *library = nvml->library;
    if (!look_up(library, "nvmlInit_v2", (void *)&nvml->start) ||
        !look_up(library, "nvmlShutdown", (void *)&nvml->stop) ||
        !look_up(library, "nvmlErrorString", (void *)&nvml->explain) ||
        !look_up(library, "nvmlSystemGetDriverVersion", (void *)&nvml->driver_version) ||
        !look_up(library, "nvmlDeviceGetCount_v2", (void *)&nvml->count) ||
        !look_up(library, "nvmlDeviceGetHandleByIndex_v2", (void *)&nvml->find_by_index) ||
        !look_up(library, "nvmlDeviceGetHandleByUUID", (void *)&nvml->find_by_uuid) ||
        !look_up(library, "nvmlDeviceGetHandleByPciBusId_v2", (void *)&nvml->find_by_address))
        return FAIL(error, YOKE_SYSTEM_FAILED, "NVML cannot be used: %s", dlerror());
    look_up(library, "nvmlDeviceGetTemperature", (void *)&nvml->temperature);
    look_up(library, "nvmlDeviceGetMemoryInfo", (void *)&nvml->memory);
    look_up(library, "nvmlDeviceGetPowerUsage", (void *)&nvml->milliwatts);
    look_up(library, "nvmlDeviceGetCurrPcieLinkWidth", (void *)&nvml->width);
    look_up(library, "nvmlDeviceGetCurrPcieLinkGeneration", (void *)&nvml->generation);
    look_up(library, "nvmlDeviceGetMaxPcieLinkWidth", (void *)&nvml->best_width);
    look_up(library, "nvmlDeviceGetMaxPcieLinkGeneration", (void *)&nvml->best_generation);
    look_up(library, "nvmlDeviceGetRemappedRows", (void *)&nvml->remapped_rows);
    look_up(library, "nvmlDeviceGetNvLinkState", (void *)&nvml->nvlink_state);
    look_up(library, "nvmlDeviceGetNvLinkErrorCounter", (void *)&nvml->nvlink_errors);
    look_up(library, "nvmlDeviceGetNvLinkRemotePciInfo_v2", (void *)&nvml->nvlink_end);
    look_up(library, "nvmlDeviceGetP2PStatus", (void *)&nvml->peer_access);
    look_up(library, "nvmlDeviceGetTopologyCommonAncestor", (void *)&nvml->common_ancestor);
    look_up(library, "nvmlDeviceGetTotalEccErrors", (void *)&nvml->ecc_errors);
    if (!look_up(library, "nvmlDeviceGetCurrentClocksEventReasons", (void *)&nvml->clock_reasons))
        look_up(library, "nvmlDeviceGetCurrentClocksThrottleReasons", (void *)&nvml->clock_reasons);
    const int status = nvml->start();
    if (status != NVML_SUCCESS)
        return FAIL(error, YOKE_SYSTEM_FAILED, "NVML cannot be started: %s", nvml->explain(status));
    return YOKE_OK;
}

yoke_status yoke_monitor_open(yoke_monitor **monitor, yoke_error *error) {
    REQUIRE(monitor, error);
    *monitor = NULL;
    /* It stays loaded, since it may leave threads behind. */
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(error, YOKE_SYSTEM_FAILED, "NVML cannot be loaded: %s", dlerror());
    yoke_monitor *nvml = calloc(1, sizeof *nvml);
    if (nvml)
        nvml->library = library;
    const yoke_status status = nvml ? start(nvml, error) : FAIL_HOST_MEMORY(error, sizeof *nvml);
    if (status != YOKE_OK) {
        dlclose(library);
        free(nvml);
        return status;
    }
    *monitor = nvml;
    return YOKE_OK;
}

void yoke_monitor_close(yoke_monitor *monitor) {
    if (!monitor)
        return;
    monitor->stop();
    dlclose(monitor->library);
    free(monitor);
}

void monitor_driver_version(char *text, size_t size) {
    yoke_monitor *nvml = NULL;
    if (yoke_monitor_open(&nvml, NULL) != YOKE_OK ||
        nvml->driver_version(text, (unsigned)size) != NVML_SUCCESS)
        text[0] = '\0';
    yoke_monitor_close(nvml);
}

static int64_t throttles_of(unsigned long long reasons) {
    const bool is_hot = reasons & (NVML_SOFTWARE_THERMAL | NVML_HARDWARE_THERMAL);
    return (reasons & NVML_POWER_CAP ? YOKE_THROTTLE_POWER_CAP : 0) | (is_hot ? YOKE_THROTTLE_HEAT : 0) |
           (reasons & (NVML_HARDWARE_SLOWDOWN | NVML_POWER_BRAKE) ? YOKE_THROTTLE_HARDWARE : 0);
}

static bool means_lost(int status) {
    return status == NVML_GPU_IS_LOST || status == NVML_RESET_REQUIRED;
}

/* Drivers give an unknown error for a GPU that was gone before NVML started. */
static bool means_unreachable(int lookup) {
    return means_lost(lookup) || lookup == NVML_UNKNOWN_ERROR || lookup == NVML_IRQ_ISSUE ||
           lookup == NVML_INSUFFICIENT_POWER;
}

static bool is_instance(const yoke_device_info *info) {
    return strncmp(info->uuid, "MIG", 3) == 0;
}

/* NVML numbers GPUs in its own way. A search by UUID fails if any GPU on its way is lost, whereas one by
 * address speaks of that GPU alone. A MIG instance has no sensors, but it has its GPU's address. */
static int find(const yoke_monitor *nvml, const yoke_device_info *info, nvml_device *gpu) {
    if (!is_instance(info) && nvml->find_by_uuid(info->uuid, gpu) == NVML_SUCCESS)
        return NVML_SUCCESS;
    return nvml->find_by_address(info->pci_address, gpu);
}

/* One round of readings. */
typedef struct visit {
    const yoke_monitor *nvml;
    nvml_device gpu;
    int answers, failure; /* the latter is the worst status, of those that show a fault */
} visit;

static bool answers(visit *at, int status) {
    at->answers += status == NVML_SUCCESS;
    if (status != NVML_SUCCESS && status != NVML_NOT_SUPPORTED && status != NVML_NO_PERMISSION &&
        status != NVML_FUNCTION_NOT_FOUND && !means_lost(at->failure))
        at->failure = status;
    return status == NVML_SUCCESS;
}

static int64_t read_gauge(visit *at, nvml_gauge gauge) {
    unsigned level = 0;
    return gauge && answers(at, gauge(at->gpu, &level)) ? (int64_t)level : -1;
}

static int64_t read_ecc_errors(visit *at, int kind) {
    unsigned long long count = 0;
    const bool is_known =
        at->nvml->ecc_errors && answers(at, at->nvml->ecc_errors(at->gpu, kind, NVML_SINCE_LOADING, &count));
    return is_known ? (int64_t)count : -1;
}

static void read_sensors(visit *at, yoke_health *health) {
    const yoke_monitor *nvml = at->nvml;
    unsigned celsius = 0;
    if (nvml->temperature && answers(at, nvml->temperature(at->gpu, NVML_DIE_SENSOR, &celsius)))
        health->celsius = celsius;
    const int64_t milliwatts = read_gauge(at, nvml->milliwatts);
    health->watts = milliwatts < 0 ? -1 : (double)milliwatts / 1000;
    unsigned long long reasons = 0;
    if (nvml->clock_reasons && answers(at, nvml->clock_reasons(at->gpu, &reasons)))
        health->throttles = throttles_of(reasons);
    health->corrected_errors = read_ecc_errors(at, NVML_CORRECTED);
    health->uncorrected_errors = read_ecc_errors(at, NVML_UNCORRECTED);
}

static void read_pcie(visit *at, yoke_health *health) {
    health->pcie_width = read_gauge(at, at->nvml->width);
    health->pcie_generation = read_gauge(at, at->nvml->generation);
    health->pcie_best_width = read_gauge(at, at->nvml->best_width);
    health->pcie_best_generation = read_gauge(at, at->nvml->best_generation);
}

static void read_remapped_rows(visit *at, yoke_health *health) {
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned is_pending = 0;
    unsigned has_failed = 0;
    if (!at->nvml->remapped_rows ||
        !answers(at, at->nvml->remapped_rows(at->gpu, &corrected, &uncorrected, &is_pending, &has_failed)))
        return;
    health->remapped_rows = (int64_t)corrected + uncorrected;
    health->is_remap_pending = is_pending != 0;
    health->has_remap_failed = has_failed != 0;
}

static bool is_nvlink_active(const yoke_monitor *nvml, nvml_device gpu, unsigned link) {
    int is_active = 0;
    return nvml->nvlink_state && nvml->nvlink_state(gpu, link, &is_active) == NVML_SUCCESS && is_active;
}

/* Link by link, since NVML's totals are always 0 on Hopper. */
static void read_nvlinks(const visit *at, yoke_health *health) {
    for (unsigned link = 0; link < NVML_MOST_NVLINKS && at->nvml->nvlink_errors; link++) {
        if (!is_nvlink_active(at->nvml, at->gpu, link))
            continue;
        for (int counter = NVML_REPLAYS; counter <= NVML_DATA_CRC_ERRORS; counter++) {
            int64_t *sum = counter == NVML_RECOVERIES ? &health->nvlink_recoveries : &health->nvlink_errors;
            unsigned long long count = 0;
            if (at->nvml->nvlink_errors(at->gpu, link, counter, &count) == NVML_SUCCESS)
                *sum = (*sum < 0 ? 0 : *sum) + (int64_t)count;
        }
    }
}

yoke_status yoke_monitor_read(yoke_monitor *monitor, const yoke_device_info *device, yoke_health *health,
                              yoke_error *error) {
    REQUIRE(monitor, error);
    REQUIRE(device, error);
    REQUIRE(health, error);
    yoke_device_info info;
    TRY(abi_read(&info, sizeof info, device, error));
    TRY(abi_check(health, error));
    visit at = {monitor};
    const int lookup = find(monitor, &info, &at.gpu);
    if (means_unreachable(lookup))
        return FAIL(error, YOKE_DEVICE_FAILED, "NVML has lost the GPU: %s", monitor->explain(lookup));
    if (lookup != NVML_SUCCESS)
        return FAIL(error, YOKE_BAD_ARGUMENT, "NVML does not know the %s", info.name);
    yoke_health ours = {0, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    read_sensors(&at, &ours);
    /* NVML may answer the rest from memory, even for a GPU that is gone. */
    if (at.answers == 0 && at.failure && !means_lost(at.failure))
        return FAIL(error, YOKE_DEVICE_FAILED, "every reading of NVML fails: %s",
                    monitor->explain(at.failure));
    read_pcie(&at, &ours);
    if (health->size > offsetof(yoke_health, remapped_rows)) {
        read_remapped_rows(&at, &ours);
        read_nvlinks(&at, &ours);
    }
    if (means_lost(at.failure))
        return FAIL(error, YOKE_DEVICE_FAILED, "NVML has lost the GPU: %s", monitor->explain(at.failure));
    abi_write(health, &ours, sizeof ours);
    return YOKE_OK;
}

yoke_status yoke_monitor_free_memory(yoke_monitor *monitor, const yoke_device_info *device, uint64_t *bytes,
                                     yoke_error *error) {
    REQUIRE(monitor, error);
    REQUIRE(device, error);
    REQUIRE(bytes, error);
    yoke_device_info info;
    TRY(abi_read(&info, sizeof info, device, error));
    nvml_device gpu = NULL;
    nvml_memory memory = {0};
    int status = is_instance(&info) ? monitor->find_by_uuid(info.uuid, &gpu) : find(monitor, &info, &gpu);
    if (status == NVML_SUCCESS)
        status = monitor->memory ? monitor->memory(gpu, &memory) : NVML_NOT_SUPPORTED;
    if (status != NVML_SUCCESS)
        return FAIL(error, means_lost(status) ? YOKE_DEVICE_FAILED : YOKE_SYSTEM_FAILED,
                    "NVML cannot tell the free memory of the %s: %s", info.name, monitor->explain(status));
    *bytes = memory.free;
    return YOKE_OK;
}

yoke_status yoke_monitor_count(yoke_monitor *monitor, int *gpus, uint64_t *lost, yoke_error *error) {
    REQUIRE(monitor, error);
    REQUIRE(gpus, error);
    REQUIRE(lost, error);
    unsigned count = 0;
    const int status = monitor->count(&count);
    if (status != NVML_SUCCESS)
        return FAIL(error, YOKE_SYSTEM_FAILED, "NVML cannot count the GPUs: %s", monitor->explain(status));
    *gpus = (int)count;
    *lost = 0;
    nvml_device gpu = NULL;
    for (unsigned index = 0; index < count && index < 64; index++)
        *lost |= (uint64_t)means_unreachable(monitor->find_by_index(index, &gpu)) << index;
    return YOKE_OK;
}

/* Links that end at a switch count for none. */
static int count_nvlinks(const yoke_monitor *nvml, nvml_device from, const char *address) {
    int count = 0;
    for (unsigned link = 0; link < NVML_MOST_NVLINKS && nvml->nvlink_end; link++) {
        nvml_address end = {0};
        if (!is_nvlink_active(nvml, from, link) || nvml->nvlink_end(from, link, &end) != NVML_SUCCESS)
            continue;
        snprintf(end.text, sizeof end.text, "%04x:%02x:%02x.0", end.domain, end.bus, end.device);
        count += strcmp(end.text, address) == 0;
    }
    return count;
}

static const char *name_pcie_path(const yoke_monitor *nvml, nvml_device from, nvml_device to) {
    /* NVML's levels go in tens. */
    static const char *const paths[] = {"one board",       "one PCIe switch",         "several PCIe switches",
                                        "one host bridge", "PCIe within a NUMA node", "PCIe across sockets"};
    int level = -1;
    const bool is_known = nvml->common_ancestor && nvml->common_ancestor(from, to, &level) == NVML_SUCCESS;
    return is_known && level >= 0 && level <= 50 ? paths[level / 10] : "";
}

yoke_status yoke_monitor_link(yoke_monitor *monitor, const yoke_device_info *from, const yoke_device_info *to,
                              char *text, size_t size, yoke_error *error) {
    REQUIRE(monitor, error);
    REQUIRE(from, error);
    REQUIRE(to, error);
    REQUIRE(text, error);
    yoke_device_info ends[2];
    nvml_device gpus[2] = {0};
    for (int i = 0; i < 2; i++) {
        TRY(abi_read(&ends[i], sizeof ends[i], i ? to : from, error));
        if (find(monitor, &ends[i], &gpus[i]) != NVML_SUCCESS)
            return FAIL(error, YOKE_BAD_ARGUMENT, "NVML does not know the %s", ends[i].name);
    }
    int state = -1;
    const bool has_nvlink =
        monitor->peer_access &&
        monitor->peer_access(gpus[0], gpus[1], NVML_OVER_NVLINK, &state) == NVML_SUCCESS &&
        state == NVML_PEER_ACCESS_WORKS;
    const int links = has_nvlink ? count_nvlinks(monitor, gpus[0], ends[1].pci_address) : 0;
    if (links > 0)
        snprintf(text, size, "%d NVLink%s", links, links > 1 ? "s" : "");
    else
        snprintf(text, size, "%s", has_nvlink ? "NVSwitch" : name_pcie_path(monitor, gpus[0], gpus[1]));
    return YOKE_OK;
}
