/* The seam between the runner and the hardware. A back end knows one partition at a time, and nothing
 * of neighbours or barriers. */
#pragma once

#include "base/error.h"
#include "device/operation.h"

/* Queues and events are numbered within their device, so neither can be used without naming it. */
typedef enum queue_id { QUEUE_MAIN, QUEUE_BORDER, QUEUE_COUNT } queue_id;

typedef enum event_id {
    EVENT_OFFERED,  /* an exchange's outgoing data is ready */
    EVENT_TAKEN,    /* an exchange's incoming data has been copied */
    EVENT_INTERIOR, /* a stencil pass has written the slab's interior */
    EVENT_BORDER,   /* and its outer planes */
    EVENT_SLOT_0,   /* a slot of the ring between host and device has been copied */
    EVENT_SLOT_1,
    EVENT_COUNT
} event_id;

/* Host memory is pinned, and any device may copy to and from it. */
typedef enum memory_kind { MEMORY_DEVICE, MEMORY_HOST } memory_kind;

enum { CPU_ORDINAL = -1, MEMORY_ALIGNMENT = 256 };

typedef struct backend backend;

struct device {
    const backend *calls;    /* `hardware`, or the checking mode in front of it */
    const backend *hardware; /* the CPU or CUDA back end */
    void *state;             /* the hardware's own; NULL until opened */
    struct checker *checker; /* the checking mode's own, shared by the team */
    struct tracer *tracer;   /* the timeline's own, likewise */
    void *stream;            /* the main queue as a cudaStream_t; NULL on the CPU */
    void *context;           /* what binding makes current */
    void *outer_context;     /* what the bound thread had current before, and gets back */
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
typedef void *stamp;

/* For timelines, on a bound thread. These never block, and a failure sets no error. */
typedef struct stamp_calls {
    /* Puts the stamp at the queue's end, making it first if need be. */
    bool (*place)(device *self, queue_id queue, stamp *mark);
    /* False until both have been passed. `seconds` may be negative, and has only a float's precision. */
    bool (*measure)(stamp from, stamp to, double *seconds);
    void (*destroy)(stamp mark);
} stamp_calls;

/* A slot that fails explains itself in the device's `error`. All but `open`, `bind` and `close` need the
 * calling thread to be bound. */
struct backend {
    bool is_synchronous; /* a step has run by the time `submit` returns */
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
    /* Lowers `steps` to the most that it is worth fusing into one pass. */
    yoke_status (*stencil_depth)(device *self, const stencil_pattern *pattern, int *steps);
    /* Loads or compiles what `work` needs, so that running it is not charged for that. */
    yoke_status (*prepare)(device *self, const step *work);
    yoke_status (*submit)(device *self, queue_id queue, const step *work);
    yoke_status (*record)(device *self, queue_id queue, event_id event);
    /* Holds `queue` until the latest record of `owner`'s event, which is of the same back end. */
    yoke_status (*wait)(device *self, queue_id queue, const device *owner, event_id event);
    /* These two block the calling thread. */
    yoke_status (*await)(device *self, event_id event);
    yoke_status (*drain)(device *self, queue_id queue);
    const stamp_calls *stamps; /* of hardware that has a clock of its own; else NULL */
};

#ifdef __cplusplus
extern "C" {
#endif

const backend *cpu_backend(void);
/* NULL in a build without CUDA. */
const backend *cuda_backend(void);
/* The number of usable GPUs and, if that is 0, the reason. */
int cuda_device_count(char *reason, size_t size);

/* Writes "device 0 (partition 2): OPERATION: CAUSE", unless the device has an error to report already. */
__attribute__((format(printf, 4, 5))) void device_set_error(device *self, yoke_status status,
                                                            const char *operation, const char *cause, ...);
/* The same for a failed allocation, with the bytes needed and free. */
yoke_status device_out_of_memory(device *self, uint64_t needed, uint64_t available);

#ifdef __cplusplus
}
#endif

#define DEVICE_FAIL(self, operation, ...)                                                                    \
    (device_set_error((self), YOKE_DEVICE_FAILED, (operation), __VA_ARGS__), YOKE_DEVICE_FAILED)
