/* The host's clock, memory and cores. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

double host_seconds(void);

/* What can be allocated and touched without swapping, or passing a cgroup's limit or a ulimit. */
uint64_t host_free_memory(void);

typedef struct host_room {
    uint64_t bytes;
    char limit[256]; /* follows "free" in a message: " under ulimit -v", or nothing if the machine is full */
} host_room;

/* The same, with the limit that binds. /proc and /sys are sought in the folder `root`: "", but in tests. */
host_room host_room_in(const char *root);

static inline host_room host_find_room(void) {
    return host_room_in("");
}

/* Allocates `count` items, or refuses if they exceed host_free_memory: Linux would grant them and
 * kill the process later. `pointer` is the address of a pointer, to be released with free(). */
yoke_status host_allocate(void *pointer, uint64_t count, size_t item_bytes, const char *purpose,
                          yoke_error *error);

/* Gives the rest of the first line that starts with `key`, without the blanks and colon between them. */
bool host_read_entry(const char *path, const char *key, char *text, size_t size);

/* memcpy on several threads, since one cannot keep up with a PCIe link. */
void host_copy(void *target, const void *source, size_t bytes, int threads);

typedef struct byte_text {
    char text[48];
} byte_text;

/* "1610612736 bytes (1.5 GiB)" */
byte_text bytes_as_text(uint64_t bytes);
