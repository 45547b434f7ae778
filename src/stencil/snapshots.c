#include "stencil/snapshots.h"

#include "base/output_file.h"
#include "base/snapshot_names.h"
#include "io/array/npy.h"
#include "io/array/picture.h"

#include <stdlib.h>

static yoke_status write_array(const snapshots *writer, yoke_error *error) {
    const yoke_array_spec *spec = &writer->array->spec;
    char header[NPY_HEADER_BYTES];
    const size_t header_bytes = npy_header(header, spec->dtype, spec->rank, spec->shape);
    return output_save(writer->numbered, header, header_bytes, writer->cells, array_bytes(writer->array),
                       error);
}

static yoke_status write_picture(const snapshots *writer, yoke_error *error) {
    const yoke_array_spec *spec = &writer->array->spec;
    picture canvas;
    TRY(picture_open(&canvas, spec, error));
    picture_add(&canvas, writer->cells + canvas.shown.begin * dtype_size(spec->dtype),
                range_length(canvas.shown));
    const yoke_status status = picture_write(&canvas, writer->numbered_picture, error);
    picture_close(&canvas);
    return status;
}

static void *write_files(void *context) {
    snapshots *writer = context;
    if ((!writer->path || write_array(writer, &writer->error) == YOKE_OK) && writer->picture_path)
        write_picture(writer, &writer->error);
    return NULL;
}

yoke_status snapshots_finish(snapshots *writer) {
    if (writer->is_writing)
        pthread_join(writer->thread, NULL);
    writer->is_writing = false;
    if (writer->error.status != YOKE_OK)
        writer->array->team->error = writer->error;
    return writer->error.status;
}

yoke_status snapshots_take(snapshots *writer, uint64_t number) {
    yoke_array *array = writer->array;
    if (writer->path)
        snapshot_name(writer->numbered, writer->path, number);
    if (writer->picture_path)
        snapshot_name(writer->numbered_picture, writer->picture_path, number);

    if (!writer->cells && !array->team->ranks &&
        array_bytes(array) <= team_piece(array->team, host_free_memory() / 2))
        writer->cells = malloc(array_bytes(array));
    if (!writer->cells) {
        TRY(writer->path ? array_save(array, writer->numbered) : YOKE_OK);
        return writer->picture_path ? array_draw(array, writer->numbered_picture) : YOKE_OK;
    }
    TRY(array_fetch(array, writer->cells));
    writer->is_writing = pthread_create(&writer->thread, NULL, write_files, writer) == 0;
    if (!writer->is_writing)
        write_files(writer);
    return YOKE_OK;
}

void snapshots_release(snapshots *writer) {
    if (writer->is_writing)
        pthread_join(writer->thread, NULL);
    free(writer->cells);
}
