#include "cli/jobs/stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_READ = 64 << 20, PIECE = 64 << 10 };

/* Several lines may read one file at once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Each step is a bijection, so a change within one word always shows. */
static uint64_t absorb(uint64_t state, uint64_t word) {
    word *= 0xbf58476d1ce4e5b9ULL;
    state = (state ^ word ^ (word >> 29)) * 0x9e3779b97f4a7c15ULL;
    return state ^ (state >> 32);
}

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t count) {
    size_t done = 0;
    for (uint64_t word = 0; done + sizeof word <= count; done += sizeof word) {
        memcpy(&word, (const char *)bytes + done, sizeof word);
        state = absorb(state, word);
    }
    uint64_t rest = 0;
    memcpy(&rest, (const char *)bytes + done, count - done);
    return absorb(absorb(state, rest), count);
}

static uint64_t size_and_time(const struct stat *facts) {
    const int64_t words[] = {facts->st_size, facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec};
    return hash_bytes(2, words, sizeof words);
}

uint64_t path_signature(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return NO_STAMP;
    const int64_t words[] = {(int64_t)facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    return hash_bytes(size_and_time(&facts), words, sizeof words);
}

static uint64_t hash_contents(int descriptor, size_t size) {
    char piece[PIECE];
    uint64_t state = 1;
    for (size_t filled = 0; size > 0;) {
        const size_t wanted = size < PIECE ? size : PIECE;
        const ssize_t got = read(descriptor, piece + filled, wanted - filled);
        if (got == 0 || (got < 0 && errno != EINTR))
            return NO_STAMP;
        filled += got > 0 ? (size_t)got : 0;
        if (filled < wanted)
            continue;
        state = hash_bytes(state, piece, filled);
        size -= filled;
        filled = 0;
    }
    return state;
}

uint64_t path_stamp(const char *path, bool must_read) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return NO_STAMP;
    if (facts.st_size > LARGEST_READ && !must_read)
        return size_and_time(&facts);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NO_STAMP;
    const uint64_t stamp = hash_contents(descriptor, (size_t)facts.st_size);
    close(descriptor);
    return stamp;
}

static void remember(job_file *file, uint64_t signature, uint64_t stamp) {
    pthread_mutex_lock(&lock);
    file->signature = signature;
    file->stamp = stamp;
    pthread_mutex_unlock(&lock);
}

uint64_t file_stamp(job_file *file) {
    const uint64_t signature = file->is_stream ? NO_STAMP : path_signature(file->name);
    if (signature == NO_STAMP)
        return NO_STAMP;
    pthread_mutex_lock(&lock);
    uint64_t stamp = signature == file->signature ? file->stamp : NO_STAMP;
    pthread_mutex_unlock(&lock);
    if (stamp == NO_STAMP) {
        /* A mere touch must not pass a file that the job has overwritten for a new original. */
        stamp = path_stamp(file->name, file->has_original);
        remember(file, signature, stamp);
    }
    return stamp;
}

void file_forget(job_file *file) {
    remember(file, NO_STAMP, NO_STAMP);
}

uint64_t file_stamp_input(job_file *file) {
    const uint64_t stamp = file_stamp(file);
    pthread_mutex_lock(&lock);
    if (file->has_original && file->original == NO_STAMP)
        file->original = stamp;
    pthread_mutex_unlock(&lock);
    return stamp;
}
