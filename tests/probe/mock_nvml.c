/* Stands in for libnvidia-ml.so.1, with two GPUs. MOCK_NVML holds words that say what is wrong with them;
 * with "any-gpu" it takes any device for the first, so that a soak of the CPU reads it too. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, NO_DRIVER = 9, GPU_IS_LOST = 15 };

typedef struct gpu {
    const char *uuid, *address;
    unsigned celsius, readings;
} gpu;

static gpu gpus[] = {{"GPU-first", "0000:17:00.0", 61}, {"GPU-second", "0000:65:00.0", 72}};

static bool has(const char *word) {
    const char *words = getenv("MOCK_NVML");
    return words && strstr(words, word);
}

int nvmlInit_v2(void) {
    return has("no-driver") ? NO_DRIVER : SUCCESS;
}

int nvmlShutdown(void) {
    return SUCCESS;
}

const char *nvmlErrorString(int status) {
    return status == NO_DRIVER ? "Driver <Not> \"Loaded\" & \x01\xff" : "GPU is lost";
}

int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    snprintf(text, size, "123.45");
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, gpu **found) {
    *found = &gpus[strcmp(uuid, gpus[1].uuid) == 0];
    return has("any-gpu") || strcmp(uuid, (*found)->uuid) == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, gpu **found) {
    *found = &gpus[strcmp(address, gpus[1].address) == 0];
    return strcmp(address, (*found)->address) == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetTemperature(gpu *one, int sensor, unsigned *celsius) {
    *celsius = one->celsius;
    if (++one->readings > 1 && has("lost"))
        return GPU_IS_LOST;
    return sensor == 0 ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(const gpu *one, unsigned *milliwatts) {
    *milliwatts = one->readings == 2 ? 650500 : 90000;
    return SUCCESS;
}

/* The older of its two names. */
int nvmlDeviceGetCurrentClocksThrottleReasons(const gpu *one, unsigned long long *reasons) {
    *reasons = one->readings == 1 ? 0x1 : 0x4 | (has("hot") ? 0x20 : 0) | (has("braked") ? 0x88 : 0);
    return SUCCESS;
}

int nvmlDeviceGetTotalEccErrors(const gpu *one, int kind, int counter, unsigned long long *count) {
    const bool has_risen = one->readings > 1 && has(kind == 0 ? "single-bit" : "double-bit");
    *count = (kind == 0 ? 40U : has("scarred")) + (has_risen ? 2 : 0);
    return has("no-ecc") ? NOT_SUPPORTED : counter == 0 ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetMemoryInfo(const gpu *one, unsigned long long total_free_used[3]) {
    const unsigned long long used = one == gpus ? 100 : 300;
    memcpy(total_free_used, (unsigned long long[]){1000, 1000 - used, used}, 3 * sizeof used);
    return SUCCESS;
}
