#include "device/checked/tape.h"

#include <stdlib.h>

/* An operation if it has `work`, a wait if it has `owner`, and else the record of an event. */
typedef struct taped_call {
    struct taped_call *next;
    device *self;
    queue_id queue;
    event_id event;
    const device *owner;
    const device_operation *work;
    max_align_t arguments[];
} taped_call;

struct tape {
    taped_call *first, **end;
    bool has_queue[MAX_PARTITIONS][QUEUE_COUNT];
    bool has_event[MAX_PARTITIONS][EVENT_COUNT];
};

yoke_status tape_create(device *lead, tape **made) {
    tape *calls = *made = calloc(1, sizeof *calls);
    if (!calls)
        return FAIL_HOST_MEMORY(&lead->error, sizeof *calls);
    calls->end = &calls->first;
    calls->has_queue[lead->partition][QUEUE_MAIN] = true;
    return YOKE_OK;
}

void tape_destroy(tape *calls) {
    while (calls->first) {
        taped_call *gone = calls->first;
        calls->first = gone->next;
        free(gone);
    }
    free(calls);
}

static yoke_status append(tape *calls, const taped_call *call, const void *arguments) {
    if (!calls->has_queue[call->self->partition][call->queue])
        return DEVICE_FAIL(call->self, "record a schedule",
                           "a queue was used before it joined the recording");
    const size_t bytes = arguments ? call->work->argument_bytes : 0;
    taped_call *added = malloc(sizeof *added + bytes);
    if (!added)
        return FAIL_HOST_MEMORY(&call->self->error, sizeof *added + bytes);
    *added = *call;
    if (arguments)
        memcpy(added->arguments, arguments, bytes);
    *calls->end = added;
    calls->end = &added->next;
    return YOKE_OK;
}

yoke_status tape_submit(tape *calls, device *self, queue_id queue, const device_operation *work,
                        const void *arguments) {
    return append(calls, &(taped_call){.self = self, .queue = queue, .work = work}, arguments);
}

yoke_status tape_record(tape *calls, device *self, queue_id queue, event_id event) {
    calls->has_event[self->partition][event] = true;
    return append(calls, &(taped_call){.self = self, .queue = queue, .event = event}, NULL);
}

yoke_status tape_wait(tape *calls, device *self, queue_id queue, const device *owner, event_id event) {
    if (!calls->has_event[owner->partition][event])
        return DEVICE_FAIL(self, "record a schedule", "it waits for an event from outside the recording");
    calls->has_queue[self->partition][queue] = true;
    return append(calls, &(taped_call){.self = self, .queue = queue, .event = event, .owner = owner}, NULL);
}

yoke_status tape_replay(const tape *calls, device *lead, deferral *plan) {
    for (const taped_call *call = calls->first; call; call = call->next) {
        yoke_status status = YOKE_OK;
        if (call->work)
            status = deferral_submit(plan, call->self, call->queue, call->work, call->arguments);
        else if (call->owner)
            status = deferral_wait(plan, call->self, call->queue, call->owner, call->event);
        else
            deferral_record(plan, call->self, call->queue, call->event);
        if (status != YOKE_OK)
            return FAIL_HOST_MEMORY(&lead->error, sizeof *call);
    }
    return YOKE_OK;
}
