/* Work that can be queued on a device. Each task defines its own operations, and the devices know none of
 * them.
 *
 * Arguments are plain data, so the checking mode can inspect an operation and run it later. Their pointers
 * are the device's own memory unless a comment says otherwise. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

#include <yoke/trace.h>

typedef struct device device;

/* Queues are numbered within their device, so none can be used without naming it. */
typedef enum queue_id { QUEUE_MAIN, QUEUE_BORDER, QUEUE_COUNT } queue_id;

/* On the CPU, less work than this is not worth waking threads for. */
enum { PARALLEL_ITEMS = 1 << 14 };

enum {
    READS = 1,
    WRITES = 2,
    IS_PINNED = 4, /* it is the partition's host memory */
    IS_RESULT = 8  /* it is about to be summed or compared, so an injected fault spoils it now */
};

typedef struct memory_extent {
    const void *start; /* NULL for none */
    uint64_t bytes;
    int use;
    const device *owner; /* NULL for the submitting device */
} memory_extent;

enum { MOST_EXTENTS = 144 };
/* As a result_offset: its first byte is spoiled, wherever the fault is aimed. */
#define ANY_OFFSET UINT64_MAX

/* What the checking mode holds an operation to. Each extent must lie within one of its owner's buffers, and
 * none that is only read may overlap one that is written. */
typedef struct footprint {
    int count;
    memory_extent extents[MOST_EXTENTS];
    uint64_t result_offset;   /* of the IS_RESULT extent, among the bytes by which a fault is aimed */
    uint64_t prepares, needs; /* a bit for each variant that preparing makes ready, and that running uses */
} footprint;

static inline void footprint_add(footprint *used, int use, const void *start, uint64_t bytes) {
    const memory_extent added = {start, bytes, use, NULL};
    used->extents[used->count++] = added;
}

/* An operation's half in kernels/; gpu_code_of in device/cuda/gpu.cuh makes one. */
typedef struct gpu_code {
    yoke_status (*launch)(device *self, const char *name, struct CUstream_st *stream, const void *arguments);
    yoke_status (*prepare)(device *self, const char *name, void *arguments);
} gpu_code;

/* The functions fail through the device's error. */
typedef struct device_operation {
    size_t argument_bytes;
    const gpu_code *gpu;
    const char *name;
    void (*list_extents)(const void *arguments, footprint *used);
    /* Runs to its end, on the device's share of the cores. */
    yoke_status (*run_on_cpu)(device *self, const void *arguments);
    /* These two may be NULL. The first adds to a timeline's span, whose lane is the host's while preparing.
     */
    void (*annotate)(const void *arguments, yoke_span *span);
    yoke_status (*prepare_cpu)(device *self, void *arguments);
} device_operation;

EXTERN_C yoke_status device_submit(device *self, queue_id queue, const device_operation *work,
                                   const void *arguments);
/* Loads or compiles what the arguments need, so that running is not charged for it. It may lower what they
 * ask for to what the device can do. */
EXTERN_C yoke_status device_prepare(device *self, const device_operation *work, void *arguments);

/* For a task's header: gives submit_NAME and prepare_NAME. Its C code must then use DEFINE_OPERATION, and its
 * kernel file define NAME_on_gpu. */
#define DECLARE_OPERATION(name, type)                                                                        \
    EXTERN_C const device_operation name##_operation;                                                        \
    EXTERN_C const gpu_code name##_on_gpu;                                                                   \
    typedef type name##_takes;                                                                               \
    static inline yoke_status submit_##name(device *self, queue_id queue, const name##_takes *arguments) {   \
        return device_submit(self, queue, &name##_operation, arguments);                                     \
    }                                                                                                        \
    static inline yoke_status prepare_##name(device *self, name##_takes *arguments) {                        \
        return device_prepare(self, &name##_operation, arguments);                                           \
    }                                                                                                        \
    struct name##_ends_in_a_semicolon

#ifdef YOKE_HAS_CUDA
#define ON_GPU(name) (&name##_on_gpu)
#else
#define ON_GPU(name) NULL
#endif

/* Takes the members of device_operation from `name` on. */
#define DEFINE_OPERATION(name, ...)                                                                          \
    const device_operation name##_operation = {sizeof(name##_takes), ON_GPU(name), __VA_ARGS__}
