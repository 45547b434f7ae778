#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

static yoke_status unwritable(const char *path, int cause, yoke_error *error) {
    return FAIL(error, YOKE_SYSTEM_FAILED, "%s: cannot be written: %s", path, strerror(cause));
}

/* The descriptor of this process that `target` stands for, or -1. */
static int own_descriptor(path_kind kind, const char *target) {
    const int number = (int)strtol(basename(target), NULL, 10);
    return kind == PATH_DESCRIPTOR && path_is_open_as(target, number) ? number : -1;
}

/* These two return 0 or an errno. */
static int why_forbidden(const char *path, path_kind kind, const char *target) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT && kind == PATH_FILE && *path ? 0 : errno;
    if (S_ISDIR(facts.st_mode))
        return EISDIR;
    const int own = own_descriptor(kind, target);
    if (own >= 0)
        return (fcntl(own, F_GETFL) & O_ACCMODE) == O_RDONLY ? EBADF : 0;
    return access(path, W_OK) == 0 ? 0 : errno;
}

static int why_no_room(const char *target, uint64_t bytes) {
    char folder[PATH_MAX];
    path_folder(folder, target);
    if (access(folder, W_OK) != 0)
        return errno;
    /* Some file systems report no size at all. */
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && disk.f_blocks > 0 && bytes > (uint64_t)disk.f_bfree * disk.f_frsize)
        return ENOSPC;
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur ? EFBIG : 0;
}

yoke_status output_require_room(const char *path, uint64_t bytes, yoke_error *error) {
    char target[PATH_MAX];
    const path_kind kind = path_follow(target, path);
    int cause = why_forbidden(path, kind, target);
    if (cause == 0 && kind == PATH_FILE)
        cause = why_no_room(target, bytes);
    return cause != 0 ? unwritable(path, cause, error) : YOKE_OK;
}

/* Where the system allows, the draft has no name, so that even a killed run leaves nothing behind. It needs
 * /proc to be given one later. */
static void open_draft(output_file *file, bool needs_name) {
    char folder[PATH_MAX];
    path_folder(folder, file->target);
    if (!needs_name && access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(file->draft, sizeof file->draft, "%syoke-%x-%x", folder, (unsigned)gettid(),
             (unsigned)now.tv_nsec);
    if (file->descriptor < 0) {
        file->descriptor = open(file->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        file->is_named = file->descriptor >= 0;
    }
    struct stat older;
    if (file->descriptor >= 0 && stat(file->target, &older) == 0)
        fchmod(file->descriptor, older.st_mode & 0777);
}

/* Opening a descriptor's file anew would start at its beginning, over what a log already holds. */
static int open_stream(path_kind kind, const char *target) {
    const int own = own_descriptor(kind, target);
    return own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, 0)
                    : open(target, O_WRONLY | O_CLOEXEC | (kind == PATH_DESCRIPTOR ? O_APPEND : 0));
}

yoke_status output_open(output_file *file, const char *path, output_use use, yoke_error *error) {
    *file = (output_file){.name = path, .descriptor = -1};
    const path_kind kind = path_follow(file->target, path);
    const int cause = why_forbidden(path, kind, file->target);
    if (cause != 0)
        return unwritable(path, cause, error);
    file->is_stream = kind != PATH_FILE;
    if (file->is_stream)
        file->descriptor = open_stream(kind, file->target);
    else
        open_draft(file, use == OUTPUT_SHARED);
    if (file->descriptor >= 0 && use == OUTPUT_TEXT)
        file->text = fdopen(file->descriptor, "w");
    return file->descriptor < 0 || (use == OUTPUT_TEXT && !file->text) ? unwritable(path, errno, error)
                                                                       : YOKE_OK;
}

yoke_status output_write(const output_file *file, uint64_t offset, const void *bytes, size_t count,
                         yoke_error *error) {
    for (size_t done = 0; done < count;) {
        const char *rest = (const char *)bytes + done;
        const ssize_t written = file->is_stream
                                    ? write(file->descriptor, rest, count - done)
                                    : pwrite(file->descriptor, rest, count - done, (off_t)(offset + done));
        /* Whoever shares a descriptor may have made it non-blocking. */
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){file->descriptor, POLLOUT}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return unwritable(file->name, errno, error);
        done += written > 0 ? (size_t)written : 0;
    }
    return YOKE_OK;
}

static void note_failure(output_file *file, bool has_failed) {
    if (has_failed && file->cause == 0)
        file->cause = errno ? errno : EIO;
}

static int close_descriptor(output_file *file) {
    const int closed = file->text ? fclose(file->text) : file->descriptor >= 0 ? close(file->descriptor) : 0;
    file->text = NULL;
    file->descriptor = -1;
    return closed;
}

yoke_status output_finish(output_file *file, yoke_error *error) {
    note_failure(file, file->text && (fflush(file->text) != 0 || ferror(file->text)));
    if (file->cause == 0 && file->draft[0] && !file->is_named) {
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->descriptor);
        file->is_named = linkat(AT_FDCWD, self, AT_FDCWD, file->draft, AT_SYMLINK_FOLLOW) == 0;
        note_failure(file, !file->is_named);
    }
    /* A network file system may report a failed write only now. */
    note_failure(file, close_descriptor(file) != 0);
    return file->cause != 0 ? unwritable(file->name, file->cause, error) : YOKE_OK;
}

yoke_status output_commit(output_file *file, yoke_error *error) {
    TRY(output_finish(file, error));
    if (file->is_named && rename(file->draft, file->target) != 0)
        return unwritable(file->name, errno, error);
    file->is_named = false;
    return YOKE_OK;
}

void output_close(output_file *file) {
    close_descriptor(file);
    if (file->is_named)
        unlink(file->draft);
    file->is_named = false;
}

yoke_status output_save(const char *path, const void *header, size_t header_bytes, const void *body,
                        size_t body_bytes, yoke_error *error) {
    output_file file;
    yoke_status status = output_open(&file, path, OUTPUT_BYTES, error);
    status = status ? status : output_write(&file, 0, header, header_bytes, error);
    status = status ? status : output_write(&file, header_bytes, body, body_bytes, error);
    status = status ? status : output_commit(&file, error);
    output_close(&file);
    return status;
}
