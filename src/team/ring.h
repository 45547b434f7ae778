/* Streams between a device and the host through two small pinned slots. Pinning a whole array would
 * cost more than copying it; this way the link carries one slot while the host works on the other. */
#pragma once

#include "team/team.h"

/* Fills or consumes `bytes` at `chunk`, which lie `offset` bytes into the stream. Both are multiples
 * of 8, except at the stream's end. Runs on the partition's thread, and fails through its device. */
typedef yoke_status (*chunk_handler)(partition *part, void *context, void *chunk, uint64_t offset,
                                     uint64_t bytes);

/* Both use the main queue, and return when the whole stream has arrived. */
yoke_status ring_download(partition *part, const void *source, uint64_t bytes, chunk_handler consume,
                          void *context);
yoke_status ring_upload(partition *part, void *target, uint64_t bytes, chunk_handler produce, void *context);

/* The same, to and from ordinary host memory. */
yoke_status ring_read(partition *part, void *host, const void *source, uint64_t bytes);
yoke_status ring_write(partition *part, void *target, const void *host, uint64_t bytes);
