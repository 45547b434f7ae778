/* Stands in for libnvidia-ml.so.1, with two GPUs. MOCK_NVML holds words that say what is wrong with them;
 * with "any-gpu" it takes any device for the first, so that a check of the CPU reads it too. "2:hot" is for
 * the process that watches position 2 alone. Most faults begin with the second reading. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, NO_DRIVER = 9, GPU_IS_LOST = 15 };
enum { UNKNOWN_ERROR = 999, NVLINKS = 4 };

typedef struct gpu {
    const char *uuid, *address;
    unsigned celsius, readings;
} gpu;

static gpu gpus[] = {{"GPU-first", "0000:17:00.0", 61}, {"GPU-second", "0000:65:00.0", 72}};

static bool has(const char *word) {
    char process[16] = "";
    prctl(PR_GET_NAME, process);
    const char *position = strrchr(process, '-');
    char words[1024];
    char general[64];
    char own[64];
    snprintf(words, sizeof words, " %s ", getenv("MOCK_NVML") ? getenv("MOCK_NVML") : "");
    snprintf(general, sizeof general, " %s ", word);
    snprintf(own, sizeof own, " %s:%s ", position ? position + 1 : "", word);
    return strstr(words, general) || strstr(words, own);
}

static bool has_begun(const gpu *one, const char *word) {
    return one->readings > 1 && has(word);
}

static int answer(const gpu *one) {
    if (has_begun(one, "lost") || (one->readings > 15 && has("lost-later")))
        return GPU_IS_LOST;
    return has("all-errors") ? UNKNOWN_ERROR : has("no-sensors") ? NOT_SUPPORTED : SUCCESS;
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

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = 2;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, gpu **found) {
    *found = &gpus[index];
    return index == 1 && has("second-gone") ? GPU_IS_LOST : SUCCESS;
}

/* As NVML's, it fails for every GPU if any is lost. */
int nvmlDeviceGetHandleByUUID(const char *uuid, gpu **found) {
    *found = &gpus[strcmp(uuid, gpus[1].uuid) == 0];
    if (has("second-gone"))
        return GPU_IS_LOST;
    const bool has_vanished = (*found)->readings > 0 && has("vanishes");
    return !has_vanished && (has("any-gpu") || strcmp(uuid, (*found)->uuid) == 0) ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, gpu **found) {
    const int status = nvmlDeviceGetHandleByIndex_v2(strcmp(address, gpus[1].address) == 0, found);
    return strcmp(address, (*found)->address) == 0 ? status : NOT_FOUND;
}

int nvmlDeviceGetTemperature(gpu *one, int sensor, unsigned *celsius) {
    *celsius = one->celsius;
    one->readings++;
    while (has_begun(one, "stuck"))
        pause();
    return sensor == 0 ? answer(one) : INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(const gpu *one, unsigned *milliwatts) {
    *milliwatts = one->readings == 2 ? 650500 : 90000;
    return answer(one);
}

/* The older of its two names. */
int nvmlDeviceGetCurrentClocksThrottleReasons(const gpu *one, unsigned long long *reasons) {
    const bool is_changing_clock = one->readings == 2 && has("blip");
    *reasons = (one->readings == 1 ? 0x1 : 0x4) | (has_begun(one, "hot") ? 0x20 : 0) |
               (has("braked") ? 0x88 : 0) | (is_changing_clock ? 0x8 : 0);
    return answer(one);
}

int nvmlDeviceGetTotalEccErrors(const gpu *one, int kind, int counter, unsigned long long *count) {
    const bool has_risen = has_begun(one, kind == 0 ? "single-bit" : "double-bit");
    *count = (kind == 0 ? 40U : has("scarred")) + (has_risen ? 2 : 0);
    return has("no-ecc") ? NOT_SUPPORTED : counter == 0 ? answer(one) : INVALID_ARGUMENT;
}

int nvmlDeviceGetMaxPcieLinkWidth(const gpu *one, unsigned *lanes) {
    *lanes = 16;
    return answer(one);
}

int nvmlDeviceGetCurrPcieLinkWidth(const gpu *one, unsigned *lanes) {
    *lanes = has("narrow") ? 8 : 16;
    return answer(one);
}

int nvmlDeviceGetMaxPcieLinkGeneration(const gpu *one, unsigned *generation) {
    *generation = 5;
    return answer(one);
}

/* The GPU is idle at the first reading. */
int nvmlDeviceGetCurrPcieLinkGeneration(const gpu *one, unsigned *generation) {
    *generation = one->readings == 1 ? 1 : has("downgraded") ? 3 : 5;
    return answer(one);
}

int nvmlDeviceGetRemappedRows(const gpu *one, unsigned *corrected, unsigned *uncorrected,
                              unsigned *is_pending, unsigned *has_failed) {
    *corrected = 1;
    *uncorrected = 2U + has_begun(one, "new-row");
    *is_pending = has("remap-pending");
    *has_failed = has("remap-failed");
    return answer(one);
}

/* Link 0 is unused, 1 and 2 lead to the other GPU, and 3 leads elsewhere. */
int nvmlDeviceGetNvLinkState(const gpu *one, unsigned link, int *is_active) {
    *is_active = link > 0;
    return link < NVLINKS ? answer(one) : INVALID_ARGUMENT;
}

int nvmlDeviceGetNvLinkErrorCounter(const gpu *one, unsigned link, int counter, unsigned long long *count) {
    *count = 10U + (link == 2 && has_begun(one, counter == 1 ? "link-recovery" : "link-errors"));
    return answer(one);
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(const gpu *one, unsigned link, unsigned words[]) {
    enum { BUS = 5 };
    words[BUS] = link == 3 || has("nvswitch") ? 0x99 : one == gpus ? 0x65 : 0x17;
    return SUCCESS;
}

int nvmlDeviceGetP2PStatus(const gpu *from, const gpu *to, int way, int *state) {
    *state = from != to && way == 2 && !has("no-nvlink") ? 0 : 5;
    return SUCCESS;
}

int nvmlDeviceGetTopologyCommonAncestor(const gpu *from, const gpu *to, int *level) {
    *level = from == to ? 0 : 50;
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const gpu *one, unsigned long long total_free_used[3]) {
    const unsigned long long used = one == gpus ? 100 : 300;
    memcpy(total_free_used, (unsigned long long[]){1000, 1000 - used, used}, 3 * sizeof used);
    return SUCCESS;
}
