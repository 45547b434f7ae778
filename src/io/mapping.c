#include "io/mapping.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_MAPPINGS = 256 };

typedef struct mapping {
    char *_Atomic start; /* NULL if the entry is free */
    _Atomic size_t size;
    atomic_bool has_faulted;
    int descriptor;
    uint64_t file_end;
} mapping;

/* The handler can take no lock, so entries never move. */
static mapping mappings[MOST_MAPPINGS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int in_use;
static struct sigaction programs_action;

static mapping *find(const char *start) {
    for (mapping *entry = mappings; entry < mappings + MOST_MAPPINGS; entry++)
        if (entry->start == start)
            return entry;
    return NULL;
}

static void on_bus_error(int number, siginfo_t *facts, void *context) {
    (void)context;
    const bool is_fault = facts->si_code > 0;
    for (mapping *entry = mappings; is_fault && entry < mappings + MOST_MAPPINGS; entry++) {
        char *start = entry->start;
        if (!start || (uintptr_t)facts->si_addr - (uintptr_t)start >= entry->size)
            continue;
        entry->has_faulted = true;
        if (mmap(start, entry->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    /* It is the program's own. A fault comes again by itself. */
    sigaction(number, &programs_action, NULL);
    if (!is_fault)
        raise(number);
}

static void guard(mapping *entry, char *start, range bytes, int descriptor) {
    entry->size = range_length(bytes);
    entry->has_faulted = false;
    entry->descriptor = descriptor;
    entry->file_end = bytes.end;
    entry->start = start;
    if (in_use++ == 0)
        sigaction(SIGBUS,
                  &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                  &programs_action);
}

char *mapping_open(int descriptor, range bytes) {
    const int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return NULL;
    pthread_mutex_lock(&lock);
    mapping *entry = find(NULL);
    char *start =
        entry ? mmap(NULL, range_length(bytes), PROT_READ, MAP_PRIVATE, own, (off_t)bytes.begin) : MAP_FAILED;
    if (start != MAP_FAILED)
        guard(entry, start, bytes, own);
    else
        close(own);
    pthread_mutex_unlock(&lock);
    return start != MAP_FAILED ? start : NULL;
}

/* A cut within the last page raises no signal. */
yoke_status mapping_require_intact(const char *start, const char *name, yoke_error *error) {
    const mapping *entry = find(start);
    struct stat facts;
    if (!entry || entry->has_faulted || fstat(entry->descriptor, &facts) != 0 ||
        (uint64_t)facts.st_size < entry->file_end)
        return FAIL(error, YOKE_BAD_INPUT, "%s: it was cut short, or its disk failed, while it was read",
                    name);
    return YOKE_OK;
}

void mapping_close(char *start) {
    mapping *entry = find(start);
    if (!entry)
        return;
    pthread_mutex_lock(&lock);
    entry->start = NULL;
    munmap(start, entry->size);
    close(entry->descriptor);
    struct sigaction current;
    if (--in_use == 0 && sigaction(SIGBUS, NULL, &current) == 0 && current.sa_sigaction == on_bus_error)
        sigaction(SIGBUS, &programs_action, NULL);
    pthread_mutex_unlock(&lock);
}
