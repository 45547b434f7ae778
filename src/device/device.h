/* The seam between the runner and the hardware. A back end knows one partition at a time, and nothing
 * of neighbours, barriers or tasks. */
#pragma once

#include "base/host.h"
#include "device/operation.h"

#include <yoke/server.h>

#include <string.h>

/* Events are numbered within their device, like queues. */
typedef enum event_id {
    EVENT_OFFERED,  /* an exchange's outgoing data is ready */
    EVENT_TAKEN,    /* an exchange's incoming data has been copied */
    EVENT_INTERIOR, /* the main queue has written a slab's interior */
    EVENT_BORDER,   /* and the border queue its outer rows */
    EVENT_SLOT_0,   /* a slot of the ring between host and device has been copied */
    EVENT_SLOT_1,
    EVENT_PASSED_0, /* a schedule's pass has stored its halos; passes take turns with the two */
    EVENT_PASSED_1,
    EVENT_FREE,   /* a schedule has no more use for what its halos hold */
    EVENT_PUSHED, /* and has stored into its neighbours' */
    EVENT_JOINED, /* a partition has come to the end of a schedule */
    EVENT_FORKED, /* and so have all */
    EVENT_COUNT
} event_id;

/* Host memory is pinned, and any device may copy to and from it. */
typedef enum memory_kind { MEMORY_DEVICE, MEMORY_HOST } memory_kind;

/* Buffers that are released together. NULL is an empty pool. */
typedef struct buffer *pool;

enum { CPU_ORDINAL = -1, MEMORY_ALIGNMENT = 256 };

/* The checking mode can pretend that one GPU is many. Their ordinals are the real one plus a multiple of
 * this, which CUDA would refuse, and each has a context of its own. */
enum { PRETENDED_ORDINALS = 1000, MOST_PRETENDED = 8 };

typedef struct backend backend;

struct device {
    const backend *calls;    /* `hardware`, or what stands in front of it */
    const backend *hardware; /* the CPU or CUDA back end */
    void *state;             /* the hardware's own; NULL until opened */
    struct checker *checker; /* the checking mode's own, shared by the team */
    struct tracer *tracer;   /* the timeline's own, likewise */
    void *stream;            /* the main queue as a cudaStream_t; NULL on the CPU */
    void *context;           /* what binding makes current */
    void *outer_context;     /* what the bound thread had current before, and gets back */
    pool kept;               /* released device memory, newest first, for allocations of the same size */
    uint64_t kept_bytes, most_kept_bytes;
    int ordinal;
    int partition;
    int sharers; /* partitions on the same device, this one included */
    int threads; /* host threads that it may use */
    char name[12];
    char model[64];
    char notice[256]; /* for the team to pass on */
    yoke_error error;
};

/* A place in a queue, at which the device reads its own clock. NULL is one that has not been made yet. */
typedef void *timestamp;

/* For timelines, on a bound thread. These never block, and a failure sets no error. */
typedef struct timestamp_calls {
    /* Puts the timestamp at the queue's end, making it first if need be. */
    bool (*place)(device *self, queue_id queue, timestamp *mark);
    /* False until both have been passed. `seconds` may be negative, and has only a float's precision. */
    bool (*measure)(timestamp from, timestamp to, double *seconds);
    void (*destroy)(timestamp mark);
} timestamp_calls;

/* Records queued work instead of running it, to run it any number of times with one call. While `lead`
 * records, so does every queue that waits for an event of a recording queue. Those may only submit, record,
 * and wait for each other's events, one thread at a time, and the main queue of `lead` must wait for them all
 * before the end. Events that they recorded mean nothing afterwards. */
typedef struct recording_calls {
    yoke_status (*begin)(device *lead);
    /* Gives NULL if a failure has left the work unfinished, or if `is_refused`, which the device's `notice`
     * then explains. */
    yoke_status (*end)(device *lead, void **recording, bool *is_refused);
    /* Puts all of it on the main queue. */
    yoke_status (*replay)(device *lead, void *recording);
    void (*discard)(device *lead, void *recording);
} recording_calls;

/* A slot that fails explains itself in the device's `error`. All but `open`, `bind` and `close` need the
 * calling thread to be bound. */
struct backend {
    bool is_synchronous; /* an operation has run by the time `submit` returns */
    /* Creates the device's queues and events. If it fails, `close` still follows. */
    yoke_status (*open)(device *self);
    yoke_status (*close)(device *self);
    /* Makes the device the calling thread's current one; `unbind` restores what was there. */
    yoke_status (*bind)(device *self);
    yoke_status (*unbind)(device *self);
    bool (*is_bound)(device *self);
    yoke_status (*free_memory)(device *self, uint64_t *bytes);
    yoke_status (*allocate)(device *self, memory_kind kind, size_t bytes, void **memory);
    yoke_status (*release)(device *self, memory_kind kind, void *memory);
    /* Enables copies from a device of the same back end, where the hardware offers them. */
    yoke_status (*connect)(device *self, const device *peer, bool *is_offered);
    yoke_status (*prepare)(device *self, const device_operation *work, void *arguments);
    yoke_status (*submit)(device *self, queue_id queue, const device_operation *work, const void *arguments);
    yoke_status (*record)(device *self, queue_id queue, event_id event);
    /* Holds `queue` until the latest record of `owner`'s event, which is of the same back end. */
    yoke_status (*wait)(device *self, queue_id queue, const device *owner, event_id event);
    /* These two block the calling thread. */
    yoke_status (*await)(device *self, event_id event);
    yoke_status (*drain)(device *self, queue_id queue);
    /* Says whether `drain` would return at once. */
    yoke_status (*poll)(device *self, queue_id queue, bool *is_idle);
    const recording_calls *recordings; /* NULL if it cannot record */

    /* The rest is only the hardware's. The first two need no open device. */
    /* The number of usable devices and, if that is 0, the reason. */
    int (*count)(char *reason, size_t size);
    /* All but the NUMA node, the driver's own version and the free memory. */
    yoke_status (*describe)(device *self, yoke_device_info *info);
    /* Waits for what a user's callback put on the default stream, with which our queues are not ordered. */
    yoke_status (*drain_default_queue)(device *self);
    /* Explains an error code that a callback left in its own runtime, as YOKE_CALLBACK_FAILED. */
    yoke_status (*explain_unchecked)(int code, yoke_error *error);
    /* The GPU whose memory this is, or CPU_ORDINAL. The CPU's back end has neither of these two. */
    yoke_status (*locate)(device *self, const void *memory, int *ordinal);
    /* Waits for every stream on the device, the caller's too. */
    yoke_status (*drain_device)(device *self);
    const timestamp_calls *timestamps; /* of hardware that has a clock of its own; else NULL */
};

/* What CUDA calls the device. */
static inline int device_real_ordinal(const device *self) {
    return self->ordinal % PRETENDED_ORDINALS;
}

const backend *cpu_backend(void);
/* In a build without CUDA it only counts, and finds none. */
EXTERN_C const backend *cuda_backend(void);

/* Writes "device 0 (partition 2): OPERATION: CAUSE", unless the device has an error to report already. */
EXTERN_C __attribute__((format(printf, 4, 5))) void
device_set_error(device *self, yoke_status status, const char *operation, const char *cause, ...);
/* The same for a failed allocation, with the bytes needed and free. */
EXTERN_C yoke_status device_out_of_memory(device *self, uint64_t needed, uint64_t available);
/* The hardware's `describe`, with the NUMA node or -1. */
yoke_status device_describe(device *self, yoke_device_info *info);

#define DEVICE_FAIL(self, operation, ...)                                                                    \
    (device_set_error((self), YOKE_DEVICE_FAILED, (operation), __VA_ARGS__), YOKE_DEVICE_FAILED)

/* ---- The operations that every task needs ---- */

typedef enum copy_route { COPY_WITHIN, COPY_FROM_HOST, COPY_TO_HOST, COPY_FROM_PEER } copy_route;

typedef struct copy_arguments {
    copy_route route;
    void *target;
    const void *source;
    size_t bytes;
    const device *peer; /* owns `source` on COPY_FROM_PEER */
} copy_arguments;

typedef struct set_arguments {
    void *target;
    int byte;
    size_t bytes;
} set_arguments;

enum { MOST_PUSHED = 8 };

/* Copies that one kernel stores, perhaps into peers. Each is aligned to 4 bytes, and a multiple of that. */
typedef struct push_arguments {
    int count;
    struct pushed_range {
        void *target;
        const void *source;
        uint64_t bytes;
        const device *owner; /* of `target` */
    } ranges[MOST_PUSHED];
} push_arguments;

typedef struct advance_arguments {
    uint64_t *counter;
    uint64_t amount;
} advance_arguments;

DECLARE_OPERATION(push, push_arguments);
DECLARE_OPERATION(advance, advance_arguments);
DECLARE_OPERATION(copy, copy_arguments);
DECLARE_OPERATION(set, set_arguments);
/* Keeps a queue busy for so many microseconds, to shake out missing waits. */
DECLARE_OPERATION(stall, unsigned);

/* ---- Shorthand for driving one device, from the thread that is bound to it ---- */

/* `pointer` is the address of a pointer. Zero bytes still give a valid one. */
yoke_status pool_allocate(pool *buffers, device *owner, memory_kind kind, uint64_t bytes, void *pointer);
/* Lets operations use a caller's memory on the device, until the pool is released. */
yoke_status pool_borrow(pool *buffers, device *user, const void *memory, uint64_t bytes);
/* Releases everything, whatever fails. No queue of any device may still be using the buffers. */
yoke_status pool_release(pool *buffers);
/* The same for the one buffer at `memory`. */
yoke_status pool_release_one(pool *buffers, const void *memory);
/* Gives back the oldest of what the device has kept, until at most `bytes` are left. */
yoke_status device_trim(device *self, uint64_t bytes);

static inline yoke_status device_record(device *self, queue_id queue, event_id event) {
    return self->calls->record(self, queue, event);
}

static inline yoke_status device_wait(device *self, queue_id queue, const device *owner, event_id event) {
    return self->calls->wait(self, queue, owner, event);
}

static inline yoke_status device_drain(device *self, queue_id queue) {
    return self->calls->drain(self, queue);
}

yoke_status device_drain_all(device *self);
yoke_status device_copy(device *self, queue_id queue, copy_route route, void *target, const void *source,
                        size_t bytes);
/* These three use the main queue, and the last two wait for it. */
yoke_status device_zero(device *self, void *target, size_t bytes);
yoke_status device_read(device *self, void *host, const void *source, size_t bytes);
yoke_status device_write(device *self, void *target, const void *host, size_t bytes);

/* For the limit that a message names. There is none on a GPU, or where the checking mode may have set its
 * own. */
host_room device_room(const device *self);
