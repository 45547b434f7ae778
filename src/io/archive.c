#include "io/archive.h"

#ifdef YOKE_HAS_ZIP

#include "io/foreign.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zip.h>

static yoke_status refuse_archive(const input_file *file, zip_error_t *cause, yoke_error *error) {
    return FAIL(error, YOKE_BAD_INPUT, "%s: its zip archive (.zip or .npz) cannot be read: %s", file->name,
                zip_error_strerror(cause));
}

static yoke_status read_member(input_file *file, char *target, size_t wanted, size_t *got,
                               yoke_error *error) {
    for (zip_int64_t count = 1; *got < wanted && count > 0; *got += (size_t)count) {
        count = zip_fread(file->member, target + *got, wanted - *got);
        if (count < 0)
            return refuse_archive(file, zip_file_get_error(file->member), error);
    }
    return YOKE_OK;
}

static yoke_status open_member(input_file *file, const char *name, yoke_error *error) {
    if (file->member)
        zip_fclose(file->member);
    file->member = name ? zip_fopen(file->archive, name, 0) : NULL;
    file->read = read_member;
    file->head_taken = 0;
    return file->member ? YOKE_OK : refuse_archive(file, zip_get_error(file->archive), error);
}

static bool holds(const input_file *file, const char *name) {
    return zip_name_locate(file->archive, name, 0) >= 0;
}

static yoke_status refuse_several(const input_file *file, yoke_error *error) {
    const char *first = zip_get_name(file->archive, 0, 0);
    if (holds(file, "xl/workbook.xml") || holds(file, "content.xml"))
        return foreign_refuse(file->name, FOREIGN_WORKBOOK, error);
    if (first && path_ends_with(first, ".npy"))
        return foreign_refuse(file->name, FOREIGN_ARRAYS, error);
    return FAIL(error, YOKE_BAD_INPUT, "%s: it is a zip archive of several files; unpack it and give one",
                file->name);
}

yoke_status archive_open(input_file *file, yoke_error *error) {
    /* An archive's index is at its end. */
    if (file->plain_size == 0)
        return FAIL(
            error, YOKE_BAD_INPUT,
            "%s: a zip archive (.zip or .npz) must be a file of its own, not piped or compressed again",
            file->name);
    const int descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    int code = 0;
    file->archive = zip_fdopen(descriptor, 0, &code);
    if (!file->archive) {
        zip_error_t cause;
        zip_error_init_with_code(&cause, code);
        const yoke_status status = refuse_archive(file, &cause, error);
        zip_error_fini(&cause);
        close(descriptor);
        return status;
    }
    file->plain_size = 0;
    if (zip_get_num_entries(file->archive, 0) == 1)
        return open_member(file, zip_get_name(file->archive, 0, 0), error);
    return holds(file, "format.npy") && holds(file, "shape.npy") ? YOKE_OK : refuse_several(file, error);
}

yoke_status archive_select(input_file *file, const char *name, yoke_error *error) {
    TRY(open_member(file, name, error));
    file->head_size = 0;
    return read_member(file, file->head, HEAD_BYTES, &file->head_size, error);
}

void archive_close(input_file *file) {
    if (file->member)
        zip_fclose(file->member);
    if (file->archive)
        zip_discard(file->archive);
    file->member = NULL;
    file->archive = NULL;
}

#else

yoke_status archive_open(input_file *file, yoke_error *error) {
    return FAIL(error, YOKE_BAD_INPUT,
                "%s: it is a zip archive (.zip, .npz or .xlsx), and this yoke was built without libzip-dev; "
                "unpack it, or save the sheet as CSV",
                file->name);
}

yoke_status archive_select(input_file *file, const char *name, yoke_error *error) {
    (void)name;
    return archive_open(file, error);
}

void archive_close(input_file *file) {
    (void)file;
}

#endif
