#include "io/input_file.h"

#include "core/host.h"
#include "core/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static yoke_status unreadable(const input_file *file, yoke_error *error) {
    return FAIL(error, YOKE_BAD_INPUT, "%s: cannot be read: %s", file->name, strerror(errno));
}

static yoke_status read_stream(input_file *file, int descriptor, yoke_error *error) {
    for (size_t capacity = 0;;) {
        if (file->size == capacity) {
            const size_t added = max_u64(capacity / 2, MIB);
            char *grown = added < host_free_memory() ? realloc((char *)file->bytes, capacity + added) : NULL;
            if (!grown)
                return FAIL_HOST_MEMORY(error, capacity + added);
            file->bytes = grown;
            capacity += added;
        }
        const ssize_t got = read(descriptor, (char *)file->bytes + file->size, capacity - file->size);
        if (got == 0)
            return YOKE_OK;
        if (got < 0 && errno != EINTR)
            return unreadable(file, error);
        file->size += got > 0 ? (size_t)got : 0;
    }
}

static yoke_status map_or_read(input_file *file, int descriptor, yoke_error *error) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return unreadable(file, error);
    const bool can_map = S_ISREG(facts.st_mode) && facts.st_size > 0 && lseek(descriptor, 0, SEEK_CUR) == 0;
    void *mapped =
        can_map ? mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    if (mapped == MAP_FAILED)
        return read_stream(file, descriptor, error);
    *file = (input_file){file->name, mapped, (size_t)facts.st_size, true};
    return YOKE_OK;
}

yoke_status input_open(input_file *file, const char *path, yoke_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *file = (input_file){.name = is_stdin ? "stdin" : path};
    const int descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return unreadable(file, error);
    const yoke_status status = map_or_read(file, descriptor, error);
    if (!is_stdin)
        close(descriptor);
    if (status != YOKE_OK)
        input_close(file);
    return status;
}

void input_close(input_file *file) {
    if (file->is_mapped)
        munmap((char *)file->bytes, file->size);
    else
        free((char *)file->bytes);
    file->bytes = NULL;
}

bool input_starts_with(const input_file *file, const char *magic, size_t size) {
    return file->size >= size && memcmp(file->bytes, magic, size) == 0;
}

bool path_ends_with(const char *path, const char *suffix) {
    const size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}
