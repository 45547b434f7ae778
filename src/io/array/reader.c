#include "io/array/reader.h"

#include "base/host.h"
#include "io/foreign.h"
#include "io/shared_input.h"

/* A stream shows its length only as it is read, so its reads are counted. */
typedef struct limited_file {
    input_file file; /* first, so that its `read` finds the rest */
    yoke_status (*read)(input_file *file, char *target, size_t wanted, size_t *got, yoke_error *error);
    uint64_t bytes_read, most_bytes;
} limited_file;

static yoke_status refuse_length(const limited_file *self, yoke_error *error) {
    return FAIL(error, YOKE_BAD_INPUT, "%s: it is longer than the limit of %s", self->file.name,
                bytes_as_text(self->most_bytes).text);
}

static yoke_status read_within_limit(input_file *file, char *target, size_t wanted, size_t *got,
                                     yoke_error *error) {
    limited_file *self = (limited_file *)file;
    const uint64_t one_too_many = add_capped(subtract_capped(self->most_bytes, self->bytes_read), 1);
    TRY(self->read(file, target, min_u64(wanted, one_too_many), got, error));
    self->bytes_read += *got;
    return self->bytes_read > self->most_bytes ? refuse_length(self, error) : YOKE_OK;
}

static yoke_status set_limit(limited_file *self, uint64_t most_bytes, yoke_error *error) {
    self->read = self->file.read;
    self->file.read = read_within_limit;
    self->bytes_read = self->file.head_size;
    self->most_bytes = most_bytes;
    return max_u64(self->file.plain_size, self->bytes_read) > most_bytes ? refuse_length(self, error)
                                                                         : YOKE_OK;
}

static yoke_status read_contents(npy_array *array, note_list *notes, input_file *file, row_owners owners,
                                 text_sizes sizes, yoke_error *error) {
    if (input_is_archive(file))
        return foreign_refuse(file->name, FOREIGN_SPARSE, error);
    if (npy_is_recognised(file) || path_ends_with(file->name, ".npy")) {
        TRY(rows_open_npy(array, file, error));
        return rows_load_npy(array, file, owners.starts, sizes.window_bytes, error);
    }
    text_input text;
    yoke_status status = text_open(&text, file, sizes, error);
    status = status ? status : number_table_read(array, notes, &text, owners, sizes.flattens);
    text_close(&text);
    return status;
}

yoke_status array_read(npy_array *array, note_list *notes, const char *path, const row_owners *owners,
                       text_sizes sizes, yoke_error *error) {
    const row_owners given = owners ? *owners : (row_owners){0};
    *array = (npy_array){0};
    limited_file input;
    TRY(shared_open(&input.file, path, given.ranks, error));
    yoke_status status = sizes.most_bytes ? set_limit(&input, sizes.most_bytes, error) : YOKE_OK;
    status = status ? status : read_contents(array, notes, &input.file, given, sizes, error);
    shared_close(&input.file);
    return status;
}
