#include "io/output_file.h"

#include "core/hash.h"
#include "core/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static yoke_status unwritable(const output_file *file, yoke_error *error) {
    return FAIL(error, YOKE_SYSTEM_FAILED, "%s: cannot be written: %s", file->name, strerror(errno));
}

/* Where the system allows, the draft has no name, so that even a killed run leaves nothing behind. */
static void open_draft(output_file *file) {
    const char *slash = strrchr(file->target, '/');
    const int folder = slash ? (int)(slash + 1 - file->target) : 0;
    snprintf(file->draft, sizeof file->draft, "%.*s.", folder, file->target);
    if (access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(file->draft, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    const uint64_t unique = random_at((uint64_t)(host_seconds() * 1e9), (uint64_t)gettid());
    snprintf(file->draft, sizeof file->draft, "%.*s.yoke-%016" PRIx64, folder, file->target, unique);
    if (file->descriptor < 0) {
        file->descriptor = open(file->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        file->is_named = file->descriptor >= 0;
    }
}

yoke_status output_open(output_file *file, const char *path, yoke_error *error) {
    *file = (output_file){.name = path, .descriptor = -1};
    struct stat older;
    const bool exists = stat(path, &older) == 0;
    if ((!exists && errno != ENOENT) || (exists && access(path, W_OK) != 0))
        return unwritable(file, error);
    file->is_stream = exists && !S_ISREG(older.st_mode);
    if (file->is_stream) {
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        /* Through a link, it is the file that is replaced. */
        if (!exists || !realpath(path, file->target))
            snprintf(file->target, sizeof file->target, "%s", path);
        open_draft(file);
    }
    if (file->descriptor < 0)
        return unwritable(file, error);
    if (exists && !file->is_stream)
        fchmod(file->descriptor, older.st_mode & 0777);
    return YOKE_OK;
}

yoke_status output_write(const output_file *file, uint64_t offset, const void *bytes, size_t count,
                         yoke_error *error) {
    for (size_t done = 0; done < count;) {
        const char *rest = (const char *)bytes + done;
        const ssize_t written = file->is_stream
                                    ? write(file->descriptor, rest, count - done)
                                    : pwrite(file->descriptor, rest, count - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return unwritable(file, error);
        done += written > 0 ? (size_t)written : 0;
    }
    return YOKE_OK;
}

yoke_status output_commit(output_file *file, yoke_error *error) {
    if (!file->is_stream && !file->is_named) {
        char self[64];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->draft, AT_SYMLINK_FOLLOW) != 0)
            return unwritable(file, error);
        file->is_named = true;
    }
    /* A network file system may report a failed write only now. */
    const int closed = close(file->descriptor);
    file->descriptor = -1;
    if (closed != 0 || (!file->is_stream && rename(file->draft, file->target) != 0))
        return unwritable(file, error);
    file->is_named = false;
    return YOKE_OK;
}

void output_close(output_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->is_named)
        unlink(file->draft);
}

yoke_status output_save(const char *path, const void *header, size_t header_bytes, const void *body,
                        size_t body_bytes, yoke_error *error) {
    output_file file;
    TRY(output_open(&file, path, error));
    yoke_status status = output_write(&file, 0, header, header_bytes, error);
    status = status ? status : output_write(&file, header_bytes, body, body_bytes, error);
    status = status ? status : output_commit(&file, error);
    output_close(&file);
    return status;
}
