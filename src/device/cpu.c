/* The CPU back end. It is synchronous, so its queues and events have nothing to do. */
#include "base/host.h"
#include "device/labels.h"
#include "device/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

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

static yoke_status cpu_limit_depth(device *self, const stencil_pattern *pattern, int *steps) {
    (void)self;
    *steps = (int)min_u64((uint64_t)*steps, (uint64_t)cpu_stencil_depth(pattern));
    return YOKE_OK;
}

static yoke_status cpu_prepare(device *self, const step *work) {
    (void)self, (void)work;
    return YOKE_OK;
}

static yoke_status run_step(device *self, const step *work) {
    switch (work->kind) {
    case STEP_COPY:
        host_copy(work->copy.target, work->copy.source, work->copy.bytes, self->threads);
        break;
    case STEP_SET:
        memset(work->set.target, work->set.byte, work->set.bytes);
        break;
    case STEP_STALL:
        break;
    case STEP_FILL:
        cpu_fill(self, &work->fill);
        break;
    case STEP_CHECKSUM:
        cpu_checksum(self, &work->checksum);
        break;
    case STEP_REDUCE:
        cpu_reduce(self, &work->reduce);
        break;
    case STEP_PROBE:
        cpu_probe(self, &work->probe);
        break;
    case STEP_STENCIL:
        return cpu_stencil(self, &work->stencil);
    case STEP_RESIDUAL:
        cpu_residual(self, &work->residual);
        break;
    case STEP_GENERATE:
        cpu_generate(self, &work->generate);
        break;
    case STEP_COUNT:
        cpu_count(self, &work->count);
        break;
    case STEP_SUM_WORDS:
        cpu_sum_words(&work->sum_words);
        break;
    case STEP_COLLECT:
        cpu_collect(self, &work->collect);
        break;
    case STEP_PACK:
        cpu_pack(self, &work->pack);
        break;
    default:
        cpu_bfs(self, work->kind, &work->bfs);
    }
    return YOKE_OK;
}

static yoke_status cpu_submit(device *self, queue_id queue, const step *work) {
    profiler_push(self, step_label(work, queue));
    const yoke_status status = run_step(self, work);
    profiler_pop();
    return status;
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
        .stencil_depth = cpu_limit_depth,
        .prepare = cpu_prepare,
        .submit = cpu_submit,
        .record = cpu_record,
        .wait = cpu_wait,
        .await = cpu_await,
        .drain = cpu_drain,
    };
    return &calls;
}
