/* The CPU back end. It is synchronous, so its queues and events have nothing to do. */
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static yoke_status do_nothing(device *self) {
    (void)self;
    return YOKE_OK;
}

static yoke_status cpu_open(device *self) {
    snprintf(self->model, sizeof self->model, "%d thread%s", self->threads, self->threads == 1 ? "" : "s");
    return YOKE_OK;
}

static bool cpu_is_bound(device *self) {
    (void)self;
    return true;
}

static yoke_status cpu_free_memory(device *self, uint64_t *bytes) {
    (void)self;
    *bytes = host_free_memory();
    return YOKE_OK;
}

static yoke_status cpu_allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    (void)kind;
    const bool is_large = bytes >= 4 * MIB;
    if ((is_large && bytes > host_free_memory()) ||
        posix_memalign(memory, is_large ? 2 * MIB : MEMORY_ALIGNMENT, bytes) != 0)
        return device_out_of_memory(self, bytes, host_free_memory());
    if (!is_large)
        return YOKE_OK;
    madvise(*memory, bytes, MADV_HUGEPAGE);
    /* Touched now, the pages count as used in the next check of free memory, and not as compute time. */
    char *pages = *memory;
#pragma omp parallel for num_threads(self->threads) schedule(static)
    for (size_t offset = 0; offset < bytes; offset += 4 * KIB)
        pages[offset] = 0;
    return YOKE_OK;
}

static yoke_status cpu_release(device *self, memory_kind kind, void *memory) {
    (void)self, (void)kind;
    free(memory);
    return YOKE_OK;
}

static yoke_status cpu_connect(device *self, const device *peer, bool *is_offered) {
    (void)self, (void)peer;
    *is_offered = true;
    return YOKE_OK;
}

static yoke_status cpu_describe(device *self, yoke_device_info *info) {
    (void)self;
    if (!host_read_entry("/proc/cpuinfo", "model name", info->name, sizeof info->name))
        snprintf(info->name, sizeof info->name, "CPU");
    info->memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return YOKE_OK;
}

static yoke_status cpu_prepare(device *self, const device_operation *work, void *arguments) {
    return work->prepare_cpu ? work->prepare_cpu(self, arguments) : YOKE_OK;
}

static yoke_status cpu_submit(device *self, queue_id queue, const device_operation *work,
                              const void *arguments) {
    (void)queue;
    return work->run_on_cpu(self, arguments);
}

static yoke_status cpu_record(device *self, queue_id queue, event_id event) {
    (void)self, (void)queue, (void)event;
    return YOKE_OK;
}

static yoke_status cpu_wait(device *self, queue_id queue, const device *owner, event_id event) {
    (void)self, (void)queue, (void)owner, (void)event;
    return YOKE_OK;
}

static yoke_status cpu_await(device *self, event_id event) {
    (void)self, (void)event;
    return YOKE_OK;
}

static yoke_status cpu_drain(device *self, queue_id queue) {
    (void)self, (void)queue;
    return YOKE_OK;
}

static yoke_status cpu_poll(device *self, queue_id queue, bool *is_idle) {
    (void)self, (void)queue;
    *is_idle = true;
    return YOKE_OK;
}

const backend *cpu_backend(void) {
    static const backend calls = {
        .is_synchronous = true,
        .open = cpu_open,
        .close = do_nothing,
        .bind = do_nothing,
        .unbind = do_nothing,
        .is_bound = cpu_is_bound,
        .free_memory = cpu_free_memory,
        .allocate = cpu_allocate,
        .release = cpu_release,
        .connect = cpu_connect,
        .prepare = cpu_prepare,
        .submit = cpu_submit,
        .record = cpu_record,
        .wait = cpu_wait,
        .await = cpu_await,
        .drain = cpu_drain,
        .poll = cpu_poll,
        .describe = cpu_describe,
        .drain_default_queue = do_nothing,
    };
    return &calls;
}
