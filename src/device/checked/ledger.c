#include "device/checked/ledger.h"

#include <stdlib.h>
#include <string.h>

/* As a float or an index the poison is huge, so it cannot vanish in a sum. */
enum { GUARD_BYTES = MEMORY_ALIGNMENT, POISON = 0x7f };

struct ledger_entry {
    struct ledger_entry *next;
    memory_kind kind;
    char *memory;
    size_t bytes;
    bool is_borrowed;
};

static yoke_status run_now(device *self, const device_operation *work, const void *arguments) {
    TRY(self->hardware->submit(self, QUEUE_MAIN, work, arguments));
    return self->hardware->drain(self, QUEUE_MAIN);
}

static yoke_status poison(device *self, memory_kind kind, void *memory, size_t bytes) {
    if (kind == MEMORY_DEVICE)
        return run_now(self, &set_operation, &(set_arguments){memory, POISON, bytes});
    memset(memory, POISON, bytes);
    return YOKE_OK;
}

/* Every wait for a GPU is slow, so the second guard is moved up to the first, and both are read at once. */
static yoke_status read_guards(device *self, const struct ledger_entry *entry, char seen[3 * GUARD_BYTES],
                               size_t *gap) {
    char *front = entry->memory - GUARD_BYTES;
    *gap = entry->bytes < GUARD_BYTES ? entry->bytes : 0;
    const copy_arguments move = {COPY_WITHIN, entry->memory, entry->memory + entry->bytes, GUARD_BYTES};
    const copy_arguments read = {COPY_TO_HOST, seen, front, (size_t)2 * GUARD_BYTES + *gap};
    if (entry->kind == MEMORY_HOST) {
        memcpy(seen, front, GUARD_BYTES);
        memcpy(seen + GUARD_BYTES + *gap, move.source, GUARD_BYTES);
        return YOKE_OK;
    }
    if (entry->bytes >= GUARD_BYTES)
        TRY(self->hardware->submit(self, QUEUE_MAIN, &copy_operation, &move));
    return run_now(self, &copy_operation, &read);
}

static yoke_status inspect_guards(device *self, const struct ledger_entry *entry) {
    char seen[3 * GUARD_BYTES] = {0};
    size_t gap = 0;
    TRY(read_guards(self, entry, seen, &gap));
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if (seen[i] != POISON || seen[GUARD_BYTES + gap + i] != POISON)
            return DEVICE_FAIL(self, "release", "something wrote %s a buffer of %zu bytes",
                               seen[i] != POISON ? "in front of" : "past the end of", entry->bytes);
    return YOKE_OK;
}

yoke_status ledger_allocate(ledger *held, device *self, memory_kind kind, size_t bytes, void **memory) {
    const size_t guarded = add_capped(bytes, (size_t)2 * GUARD_BYTES);
    void *block = NULL;
    TRY(self->hardware->allocate(self, kind, guarded, &block));
    struct ledger_entry *entry = malloc(sizeof *entry);
    const yoke_status status =
        entry ? poison(self, kind, block, guarded) : FAIL_HOST_MEMORY(&self->error, sizeof *entry);
    if (status != YOKE_OK) {
        self->hardware->release(self, kind, block);
        free(entry);
        return status;
    }
    *memory = (char *)block + GUARD_BYTES;
    pthread_mutex_lock(&held->lock);
    *entry = (struct ledger_entry){held->entries, kind, *memory, bytes};
    held->entries = entry;
    held->device_bytes += kind == MEMORY_DEVICE ? bytes : 0;
    pthread_mutex_unlock(&held->lock);
    return YOKE_OK;
}

yoke_status ledger_borrow(ledger *held, device *self, void *memory, size_t bytes) {
    struct ledger_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return FAIL_HOST_MEMORY(&self->error, sizeof *entry);
    pthread_mutex_lock(&held->lock);
    *entry = (struct ledger_entry){held->entries, MEMORY_DEVICE, memory, bytes, true};
    held->entries = entry;
    pthread_mutex_unlock(&held->lock);
    return YOKE_OK;
}

yoke_status ledger_release(ledger *held, device *self, memory_kind kind, void *memory) {
    pthread_mutex_lock(&held->lock);
    struct ledger_entry **link = &held->entries;
    while (*link && ((*link)->memory != memory || (*link)->kind != kind))
        link = &(*link)->next;
    struct ledger_entry *entry = *link;
    if (entry) {
        *link = entry->next;
        held->device_bytes -= kind == MEMORY_DEVICE && !entry->is_borrowed ? entry->bytes : 0;
    }
    pthread_mutex_unlock(&held->lock);
    if (!entry)
        return DEVICE_FAIL(self, "release", "the buffer does not belong to this partition");
    if (entry->is_borrowed) {
        free(entry);
        return YOKE_OK;
    }

    const yoke_status status = inspect_guards(self, entry);
    const yoke_status released = self->hardware->release(self, kind, entry->memory - GUARD_BYTES);
    free(entry);
    return status ? status : released;
}

bool ledger_contains(ledger *held, memory_kind kind, const void *pointer, size_t bytes) {
    bool is_found = false;
    pthread_mutex_lock(&held->lock);
    for (const struct ledger_entry *entry = held->entries; entry && !is_found; entry = entry->next) {
        const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)entry->memory;
        is_found = entry->kind == kind && offset <= entry->bytes && bytes <= entry->bytes - offset;
    }
    pthread_mutex_unlock(&held->lock);
    return is_found;
}

int ledger_abandon(ledger *held) {
    int count = 0;
    for (; held->entries; count++) {
        struct ledger_entry *entry = held->entries;
        held->entries = entry->next;
        free(entry);
    }
    return count;
}
