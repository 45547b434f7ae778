#include "io/input_file.h"

#include "base/cores.h"
#include "io/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_DECODERS = 3, SHARE_BYTES = 1 << 19 };

static yoke_status unreadable(const input_file *file, int cause, yoke_error *error) {
    return FAIL(error, YOKE_BAD_INPUT, "%s: cannot be read: %s", file->name, strerror(cause));
}

static yoke_status read_stream(input_file *file, char *target, size_t wanted, size_t *got,
                               yoke_error *error) {
    while (*got < wanted) {
        const ssize_t count = read(file->descriptor, target + *got, wanted - *got);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return unreadable(file, errno, error);
        *got += count > 0 ? (size_t)count : 0;
    }
    return YOKE_OK;
}

/* Returns 0 or an errno. */
static int read_range(const input_file *file, uint64_t offset, char *target, range bytes) {
    while (bytes.begin < bytes.end) {
        const ssize_t count =
            pread(file->descriptor, target + bytes.begin, range_length(bytes), (off_t)(offset + bytes.begin));
        if (count == 0)
            return ENODATA; /* it shrank while we read */
        if (count < 0 && errno != EINTR)
            return errno;
        bytes.begin += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

/* Copying on every core into a reused buffer costs less than a mapping's page faults, which also
 * contend with CUDA's start-up for the address space. */
yoke_status input_read_at(const input_file *file, range bytes, char *target, yoke_error *error) {
    const uint64_t count = range_length(bytes);
    const uint64_t shares = divide_up(count, SHARE_BYTES);
    int cause = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : cause) if (shares > 1)
    for (uint64_t i = 0; i < shares; i++) {
        const int own = read_range(file, bytes.begin, target, range_share(count, shares, i));
        cause = own > cause ? own : cause;
    }
    return cause != 0 ? unreadable(file, cause, error) : YOKE_OK;
}

static yoke_status read_regular(input_file *file, char *target, size_t wanted, size_t *got,
                                yoke_error *error) {
    const uint64_t count = min_u64(wanted, file->plain_size - file->offset);
    TRY(input_read_at(file, (range){file->offset, file->offset + count}, target, error));
    file->offset += count;
    *got = count;
    return YOKE_OK;
}

static const char *foreign_kind(const input_file *file) {
    if (input_starts_with(file, "PK\3\4", 4))
        return "a zip archive (.zip, .npz or .xlsx); unpack it, or save the sheet as CSV";
    if (input_starts_with(file, "BZh", 3) && file->head_size > 10 && memcmp(file->head + 4, "1AY&SY", 6) == 0)
        return "compressed with bzip2; pipe it in through bzcat";
    if (input_starts_with(file, "\3757zXZ", 5))
        return "compressed with xz; pipe it in through xzcat";
    if (file->head_size == HEAD_BYTES && memcmp(file->head + 257, "ustar", 5) == 0 && file->head[99] == 0)
        return "a tar archive; unpack it and give one of its files";
    return NULL;
}

static yoke_status recognise(input_file *file, yoke_error *error) {
    for (int layers = 0;; layers++) {
        TRY(file->read(file, file->head, HEAD_BYTES, &file->head_size, error));
        const char *kind = foreign_kind(file);
        if (kind)
            return FAIL(error, YOKE_BAD_INPUT, "%s: it is %s", file->name, kind);
        const encoding found = encoding_of(file);
        if (found == ENCODING_NONE)
            return YOKE_OK;
        if (layers == MAX_DECODERS)
            return FAIL(error, YOKE_BAD_INPUT, "%s: it is compressed more than twice", file->name);
        TRY(decoder_wrap(file, found, error));
    }
}

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

yoke_status input_open(input_file *file, const char *path, yoke_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *file = (input_file){.name = input_name(path), .is_stdin = is_stdin, .read = read_stream};
    TRY(cores_check_threads(error));
    file->descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return unreadable(file, errno, error);
    struct stat facts;
    if (fstat(file->descriptor, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0 &&
        lseek(file->descriptor, 0, SEEK_CUR) == 0) {
        file->plain_size = (uint64_t)facts.st_size;
        file->read = read_regular;
    }
    const yoke_status status = recognise(file, error);
    if (status != YOKE_OK)
        input_close(file);
    return status;
}

yoke_status input_read(input_file *file, char *target, size_t wanted, size_t *got, yoke_error *error) {
    const size_t early = min_u64(wanted, file->head_size - file->head_taken);
    memcpy(target, file->head + file->head_taken, early);
    file->head_taken += early;
    size_t late = 0;
    /* A short head was the end, and a terminal would wait for a second one. */
    const yoke_status status = file->head_size < HEAD_BYTES
                                   ? YOKE_OK
                                   : file->read(file, target + early, wanted - early, &late, error);
    *got = early + late;
    return status;
}

void input_close(input_file *file) {
    while (file->decoder)
        decoder_unwrap(file);
    if (!file->is_stdin && file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

bool input_starts_with(const input_file *file, const char *magic, size_t size) {
    return file->head_size >= size && memcmp(file->head, magic, size) == 0;
}

bool path_ends_with(const char *path, const char *suffix) {
    const size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}
