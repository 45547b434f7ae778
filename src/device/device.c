#include "device/device.h"

#include "device/checked/checker.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct buffer {
    struct buffer *next;
    device *owner;
    memory_kind kind;
    void *memory;
    uint64_t bytes;
    bool is_borrowed;
};

enum { MOST_KEPT_BUFFERS = 64 };

void device_set_error(device *self, yoke_status status, const char *operation, const char *cause, ...) {
    if (self->error.status != YOKE_OK)
        return;
    char text[768];
    va_list arguments;
    va_start(arguments, cause);
    vsnprintf(text, sizeof text, cause, arguments);
    va_end(arguments);
    error_set(&self->error, status, "device %s (partition %d): %s: %s", self->name, self->partition,
              operation, text);
}

host_room device_room(const device *self) {
    return self->ordinal == CPU_ORDINAL && !self->checker ? host_find_room() : (host_room){0};
}

yoke_status device_out_of_memory(device *self, uint64_t needed, uint64_t available) {
    device_set_error(self, YOKE_OUT_OF_MEMORY, "allocate", "out of memory: %s needed, %s free%s",
                     bytes_as_text(needed).text, bytes_as_text(available).text, device_room(self).limit);
    return YOKE_OUT_OF_MEMORY;
}

yoke_status device_describe(device *self, yoke_device_info *info) {
    TRY(self->hardware->describe(self, info));
    char path[96];
    char node[16];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", info->pci_address);
    const bool is_known = info->pci_address[0] && host_read_entry(path, "", node, sizeof node);
    info->numa_node = is_known ? (int)strtol(node, NULL, 10) : -1;
    return YOKE_OK;
}

yoke_status device_submit(device *self, queue_id queue, const device_operation *work, const void *arguments) {
    return self->calls->submit(self, queue, work, arguments);
}

yoke_status device_prepare(device *self, const device_operation *work, void *arguments) {
    return self->calls->prepare(self, work, arguments);
}

static struct buffer *unlink_first(pool *buffers) {
    struct buffer *first = *buffers;
    *buffers = first->next;
    return first;
}

static void link_first(pool *buffers, struct buffer *added) {
    added->next = *buffers;
    *buffers = added;
}

static yoke_status give_back(struct buffer *gone) {
    device *owner = gone->owner;
    const yoke_status status = gone->is_borrowed ? checker_return(owner, gone->memory)
                                                 : owner->calls->release(owner, gone->kind, gone->memory);
    free(gone);
    return status;
}

yoke_status device_trim(device *self, uint64_t bytes) {
    pool *rest = &self->kept;
    self->kept_bytes = 0;
    for (int i = 0; *rest && i < MOST_KEPT_BUFFERS && self->kept_bytes + (*rest)->bytes <= bytes; i++) {
        self->kept_bytes += (*rest)->bytes;
        rest = &(*rest)->next;
    }
    yoke_status first = YOKE_OK;
    while (*rest) {
        const yoke_status status = give_back(unlink_first(rest));
        first = first ? first : status;
    }
    return first;
}

static yoke_status keep_or_give_back(struct buffer *gone) {
    device *owner = gone->owner;
    if (gone->is_borrowed || gone->kind != MEMORY_DEVICE || gone->bytes > owner->most_kept_bytes)
        return give_back(gone);
    link_first(&owner->kept, gone);
    return device_trim(owner, owner->most_kept_bytes);
}

static struct buffer *take_kept(device *owner, uint64_t bytes) {
    pool *rest = &owner->kept;
    while (*rest && (*rest)->bytes != bytes)
        rest = &(*rest)->next;
    owner->kept_bytes -= *rest ? bytes : 0;
    return *rest ? unlink_first(rest) : NULL;
}

static yoke_status allocate_new(device *owner, memory_kind kind, uint64_t bytes, struct buffer **made) {
    if (owner->kept && kind == MEMORY_DEVICE && bytes >= MIB) {
        uint64_t available = 0;
        TRY(owner->calls->free_memory(owner, &available));
        if (bytes > available / 2 / (uint64_t)owner->sharers)
            TRY(device_trim(owner, 0));
    }
    struct buffer *added = malloc(sizeof *added);
    if (!added)
        return FAIL_HOST_MEMORY(&owner->error, sizeof *added);
    *added = (struct buffer){.owner = owner, .kind = kind, .bytes = bytes};
    const yoke_status status = owner->calls->allocate(owner, kind, bytes, &added->memory);
    if (status == YOKE_OK)
        *made = added;
    else
        free(added);
    return status;
}

yoke_status pool_allocate(pool *buffers, device *owner, memory_kind kind, uint64_t bytes, void *pointer) {
    bytes = max_u64(bytes, 1);
    struct buffer *added = kind == MEMORY_DEVICE ? take_kept(owner, bytes) : NULL;
    if (!added)
        TRY(allocate_new(owner, kind, bytes, &added));
    link_first(buffers, added);
    memcpy(pointer, &added->memory, sizeof added->memory);
    return YOKE_OK;
}

yoke_status pool_borrow(pool *buffers, device *user, const void *memory, uint64_t bytes) {
    struct buffer *added = malloc(sizeof *added);
    if (!added)
        return FAIL_HOST_MEMORY(&user->error, sizeof *added);
    *added = (struct buffer){.owner = user, .memory = (void *)memory, .is_borrowed = true};
    link_first(buffers, added);
    return checker_borrow(user, added->memory, bytes);
}

yoke_status pool_release(pool *buffers) {
    yoke_status first = YOKE_OK;
    while (*buffers) {
        const yoke_status status = keep_or_give_back(unlink_first(buffers));
        first = first ? first : status;
    }
    return first;
}

yoke_status pool_release_one(pool *buffers, const void *memory) {
    while (*buffers && (*buffers)->memory != memory)
        buffers = &(*buffers)->next;
    pool gone = *buffers;
    if (gone) {
        *buffers = gone->next;
        gone->next = NULL;
    }
    return pool_release(&gone);
}

yoke_status device_drain_all(device *self) {
    const yoke_status border = device_drain(self, QUEUE_BORDER);
    const yoke_status rest = device_drain(self, QUEUE_MAIN);
    return border ? border : rest;
}

yoke_status device_copy(device *self, queue_id queue, copy_route route, void *target, const void *source,
                        size_t bytes) {
    if (bytes == 0)
        return YOKE_OK;
    return submit_copy(self, queue, &(copy_arguments){route, target, source, bytes, NULL});
}

yoke_status device_zero(device *self, void *target, size_t bytes) {
    return submit_set(self, QUEUE_MAIN, &(set_arguments){target, 0, bytes});
}

yoke_status device_read(device *self, void *host, const void *source, size_t bytes) {
    TRY(device_copy(self, QUEUE_MAIN, COPY_TO_HOST, host, source, bytes));
    return device_drain(self, QUEUE_MAIN);
}

yoke_status device_write(device *self, void *target, const void *host, size_t bytes) {
    TRY(device_copy(self, QUEUE_MAIN, COPY_FROM_HOST, target, host, bytes));
    return device_drain(self, QUEUE_MAIN);
}
