#include "nvtx_tool.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NAMES = 256, STREAM = -1 };

static struct {
    char name[64];
    int partition, count;
} seen[MOST_NAMES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int open_ranges, misplaced;
static _Thread_local int depth;
static char yoke_domain;

/* Returns the new count. */
static int count(const char *name, int partition, int added) {
    pthread_mutex_lock(&lock);
    int i = 0;
    while (i < MOST_NAMES - 1 && seen[i].count &&
           (strcmp(seen[i].name, name) != 0 || seen[i].partition != partition))
        i++;
    snprintf(seen[i].name, sizeof seen[i].name, "%s", name);
    seen[i].partition = partition;
    const int total = seen[i].count += added;
    pthread_mutex_unlock(&lock);
    return total;
}

static nvtxDomainHandle_t create_domain(const char *name) {
    return strcmp(name, "yoke") == 0 ? (nvtxDomainHandle_t)&yoke_domain : NULL;
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    if (!domain)
        return 0;
    misplaced +=
        range->messageType != NVTX_MESSAGE_TYPE_ASCII || range->payloadType != NVTX_PAYLOAD_TYPE_INT64;
    count(range->message.ascii, (int)range->payload.llValue, 1);
    open_ranges++;
    return depth++;
}

static int pop(nvtxDomainHandle_t domain) {
    if (!domain)
        return 0;
    misplaced += depth == 0;
    open_ranges--;
    return --depth;
}

static void name_stream(void *stream, const char *name) {
    count(name, STREAM, stream != NULL);
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable core = NULL;
    NvtxFunctionTable runtime = NULL;
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &core, &size) ||
        !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CUDART, &runtime, &size))
        return 0;
    *core[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *core[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *core[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    *runtime[NVTX_CBID_CUDART_NameCudaStreamA] = (NvtxFunctionPointer)name_stream;
    return 1;
}

int tool_ranges(const char *name, int partition) {
    return count(name, partition, 0);
}

int tool_faults(void) {
    return misplaced + (open_ranges != 0);
}

int tool_streams(const char *name) {
    return count(name, STREAM, 0);
}
