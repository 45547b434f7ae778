#include "team/ring.h"

#include "base/host.h"

enum { SLOTS = 2 };

typedef struct ring {
    device *owner;
    char *memory;
    uint64_t bytes, slot_bytes, chunks;
} ring;

static yoke_status ring_open(ring *stream, partition *part, uint64_t bytes) {
    /* A power of two, so that the area's doubling never takes a team's rings past 256 MiB in all. */
    const uint64_t largest =
        min_u64(16 * MIB, 128 * MIB >> bits_for((uint64_t)(part->team->end - part->team->first)));
    const uint64_t fitting = (uint64_t)1 << bits_for(min_u64(bytes, largest));
    const uint64_t slot_bytes = round_up(team_piece(part->team, fitting), 8);
    TRY(host_area_reserve(&part->ring, &part->device, SLOTS * slot_bytes));
    *stream = (ring){&part->device, part->ring.memory, bytes, slot_bytes, divide_up(bytes, slot_bytes)};
    return YOKE_OK;
}

static char *slot_of(const ring *stream, uint64_t chunk) {
    return stream->memory + chunk % SLOTS * stream->slot_bytes;
}

static event_id event_of(uint64_t chunk) {
    return chunk % SLOTS ? EVENT_SLOT_1 : EVENT_SLOT_0;
}

static uint64_t length_of(const ring *stream, uint64_t chunk) {
    return min_u64(stream->slot_bytes, stream->bytes - chunk * stream->slot_bytes);
}

static yoke_status request(const ring *stream, const char *source, uint64_t chunk) {
    if (chunk >= stream->chunks)
        return YOKE_OK;
    TRY(device_copy(stream->owner, QUEUE_MAIN, COPY_TO_HOST, slot_of(stream, chunk),
                    source + chunk * stream->slot_bytes, length_of(stream, chunk)));
    return device_record(stream->owner, QUEUE_MAIN, event_of(chunk));
}

yoke_status ring_download(partition *part, const void *source, uint64_t bytes, chunk_handler consume,
                          void *context) {
    ring stream;
    TRY(ring_open(&stream, part, bytes));
    TRY(request(&stream, source, 0));
    for (uint64_t chunk = 0; chunk < stream.chunks; chunk++) {
        TRY(request(&stream, source, chunk + 1));
        TRY(stream.owner->calls->await(stream.owner, event_of(chunk)));
        TRY(consume(part, context, slot_of(&stream, chunk), chunk * stream.slot_bytes,
                    length_of(&stream, chunk)));
    }
    return YOKE_OK;
}

yoke_status ring_upload(partition *part, void *target, uint64_t bytes, chunk_handler produce, void *context) {
    ring stream;
    TRY(ring_open(&stream, part, bytes));
    for (uint64_t chunk = 0; chunk < stream.chunks; chunk++) {
        const uint64_t offset = chunk * stream.slot_bytes;
        if (chunk >= SLOTS)
            TRY(stream.owner->calls->await(stream.owner, event_of(chunk)));
        TRY(produce(part, context, slot_of(&stream, chunk), offset, length_of(&stream, chunk)));
        TRY(device_copy(stream.owner, QUEUE_MAIN, COPY_FROM_HOST, (char *)target + offset,
                        slot_of(&stream, chunk), length_of(&stream, chunk)));
        TRY(device_record(stream.owner, QUEUE_MAIN, event_of(chunk)));
    }
    return device_drain(stream.owner, QUEUE_MAIN);
}

static yoke_status copy_out(partition *part, void *host, void *chunk, uint64_t offset, uint64_t bytes) {
    host_copy((char *)host + offset, chunk, bytes, part->device.threads);
    return YOKE_OK;
}

static yoke_status copy_in(partition *part, void *host, void *chunk, uint64_t offset, uint64_t bytes) {
    host_copy(chunk, (const char *)host + offset, bytes, part->device.threads);
    return YOKE_OK;
}

yoke_status ring_read(partition *part, void *host, const void *source, uint64_t bytes) {
    return ring_download(part, source, bytes, copy_out, host);
}

yoke_status ring_write(partition *part, void *target, const void *host, uint64_t bytes) {
    return ring_upload(part, target, bytes, copy_in, (void *)host);
}
