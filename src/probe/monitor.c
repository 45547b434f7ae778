#include "probe/monitor.h"

#include "base/abi.h"

#include <yoke/server.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* NVML's own numbers. */
enum { NVML_SUCCESS = 0, NVML_NOT_SUPPORTED = 3, NVML_GPU_IS_LOST = 15 };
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

struct yoke_monitor {
    void *library;
    int (*start)(void);
    int (*stop)(void);
    const char *(*explain)(int status);
    int (*driver_version)(char *text, unsigned size);
    int (*find_by_uuid)(const char *uuid, nvml_device *gpu);
    int (*find_by_address)(const char *address, nvml_device *gpu);
    /* The readings are NULL where a driver has retired them. */
    int (*temperature)(nvml_device gpu, int sensor, unsigned *celsius);
    int (*power)(nvml_device gpu, unsigned *milliwatts);
    int (*clock_reasons)(nvml_device gpu, unsigned long long *bits);
    int (*ecc_errors)(nvml_device gpu, int kind, int counter, unsigned long long *count);
    int (*memory)(nvml_device gpu, nvml_memory *bytes);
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
        !look_up(library, "nvmlDeviceGetHandleByUUID", (void *)&nvml->find_by_uuid) ||
        !look_up(library, "nvmlDeviceGetHandleByPciBusId_v2", (void *)&nvml->find_by_address))
        return FAIL(error, YOKE_SYSTEM_FAILED, "NVML cannot be used: %s", dlerror());
    look_up(library, "nvmlDeviceGetTemperature", (void *)&nvml->temperature);
    look_up(library, "nvmlDeviceGetMemoryInfo", (void *)&nvml->memory);
    look_up(library, "nvmlDeviceGetPowerUsage", (void *)&nvml->power);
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

static bool answers(int status, bool *is_lost) {
    *is_lost |= status == NVML_GPU_IS_LOST;
    return status == NVML_SUCCESS;
}

static yoke_health take_readings(const yoke_monitor *nvml, nvml_device gpu, bool *is_lost) {
    yoke_health health = {0, -1, -1, -1, -1, -1};
    unsigned level = 0;
    unsigned long long wide = 0;
    if (nvml->temperature && answers(nvml->temperature(gpu, NVML_DIE_SENSOR, &level), is_lost))
        health.celsius = level;
    if (nvml->power && answers(nvml->power(gpu, &level), is_lost))
        health.watts = level / 1000.0;
    if (nvml->clock_reasons && answers(nvml->clock_reasons(gpu, &wide), is_lost))
        health.throttles = throttles_of(wide);
    if (nvml->ecc_errors &&
        answers(nvml->ecc_errors(gpu, NVML_CORRECTED, NVML_SINCE_LOADING, &wide), is_lost))
        health.corrected_errors = (int64_t)wide;
    if (nvml->ecc_errors &&
        answers(nvml->ecc_errors(gpu, NVML_UNCORRECTED, NVML_SINCE_LOADING, &wide), is_lost))
        health.uncorrected_errors = (int64_t)wide;
    return health;
}

yoke_status yoke_monitor_read(yoke_monitor *monitor, const yoke_device_info *device, yoke_health *health,
                              yoke_error *error) {
    REQUIRE(monitor, error);
    REQUIRE(device, error);
    yoke_device_info info;
    TRY(abi_read(&info, sizeof info, device, error));
    TRY(abi_check(health, error));
    /* NVML numbers GPUs in its own way. A MIG instance has no sensors, but it has its GPU's address. */
    nvml_device gpu = NULL;
    bool is_lost = false;
    const bool is_found =
        (strncmp(info.uuid, "MIG", 3) != 0 && answers(monitor->find_by_uuid(info.uuid, &gpu), &is_lost)) ||
        answers(monitor->find_by_address(info.pci_address, &gpu), &is_lost);
    if (!is_found && !is_lost)
        return FAIL(error, YOKE_BAD_ARGUMENT, "NVML does not know the %s", info.name);
    const yoke_health ours = is_lost ? (yoke_health){0} : take_readings(monitor, gpu, &is_lost);
    if (is_lost)
        return FAIL(error, YOKE_DEVICE_FAILED, "NVML has lost the GPU: %s",
                    monitor->explain(NVML_GPU_IS_LOST));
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
    int status = monitor->memory ? monitor->find_by_uuid(info.uuid, &gpu) : NVML_NOT_SUPPORTED;
    status = status == NVML_SUCCESS ? monitor->memory(gpu, &memory) : status;
    if (status != NVML_SUCCESS)
        return FAIL(error, status == NVML_GPU_IS_LOST ? YOKE_DEVICE_FAILED : YOKE_SYSTEM_FAILED,
                    "NVML cannot tell the free memory of the %s: %s", info.name, monitor->explain(status));
    *bytes = memory.free;
    return YOKE_OK;
}
