#include "stencil/snapshots.h"

#include "base/output_file.h"
#include "base/snapshot_names.h"
#include "io/array/npy.h"
#include "io/array/picture.h"
#include "io/array/vti.h"

#include <stdlib.h>
#include <unistd.h>

static const char *name_file(char name[PATH_MAX], const snapshots *writer, const char *path, int index) {
    char unnumbered[PATH_MAX];
    field_file_name(unnumbered, path, writer->names[index]);
    snapshot_name(name, unnumbered, writer->number);
    return name;
}

static const char *cells_of(const snapshots *writer, int index) {
    return writer->cells + (uint64_t)index * array_bytes(writer->arrays[0]);
}

static yoke_status write_array(const snapshots *writer, int index, yoke_error *error) {
    char name[PATH_MAX];
    yoke_array *array = writer->arrays[index];
    if (!writer->cells)
        return array_save(array, name_file(name, writer, writer->path, index));
    char header[NPY_HEADER_BYTES];
    const size_t header_bytes = npy_header(header, array->spec.dtype, array->spec.rank, array->spec.shape);
    return output_save(name_file(name, writer, writer->path, index), header, header_bytes,
                       cells_of(writer, index), array_bytes(array), error);
}

static yoke_status write_picture(const snapshots *writer, int index, yoke_error *error) {
    char name[PATH_MAX];
    name_file(name, writer, writer->picture_path, index);
    if (!writer->cells)
        return array_draw(writer->arrays[index], name, &writer->picture);
    const yoke_array_spec *spec = &writer->arrays[index]->spec;
    picture canvas;
    TRY(picture_open(&canvas, spec, &writer->picture, error));
    picture_add(&canvas, cells_of(writer, index) + canvas.shown.begin * dtype_size(spec->dtype),
                range_length(canvas.shown));
    const yoke_status status = picture_write(&canvas, name, error);
    picture_close(&canvas);
    return status;
}

static yoke_status write_files(const snapshots *writer, yoke_error *error) {
    for (int i = 0; i < writer->count && writer->path && !path_is_vti(writer->path); i++)
        TRY(write_array(writer, i, error));
    for (int i = 0; i < writer->count && writer->picture_path; i++)
        TRY(write_picture(writer, i, error));
    return YOKE_OK;
}

static void *write_in_background(void *context) {
    snapshots *writer = context;
    write_files(writer, &writer->error);
    return NULL;
}

/* A run that goes on from another lists that one's snapshots too, as far back as they are all there. */
static yoke_status write_image(snapshots *writer) {
    yoke_team *team = writer->arrays[0]->team;
    char name[PATH_MAX];
    snapshot_name(name, writer->path, writer->number);
    const char *const unnamed[] = {"value"};
    TRY(array_save_vti(writer->arrays, writer->names[0] ? writer->names : unnamed, (size_t)writer->count,
                       name));
    if (!writer->first_listed)
        for (writer->first_listed = writer->number; writer->first_listed > writer->every;
             writer->first_listed -= writer->every) {
            snapshot_name(name, writer->path, writer->first_listed - writer->every);
            if (access(name, F_OK) != 0)
                break;
        }
    const snapshot_steps listed = {writer->every, writer->first_listed - 1, writer->number};
    return team->first == 0 ? vti_save_series(writer->path, listed, &team->error) : YOKE_OK;
}

yoke_status snapshots_finish(snapshots *writer) {
    if (writer->is_writing)
        pthread_join(writer->thread, NULL);
    writer->is_writing = false;
    if (writer->error.status != YOKE_OK)
        writer->arrays[0]->team->error = writer->error;
    return writer->error.status;
}

yoke_status snapshots_take(snapshots *writer, uint64_t number) {
    yoke_team *team = writer->arrays[0]->team;
    const uint64_t bytes = (uint64_t)writer->count * array_bytes(writer->arrays[0]);
    writer->number = number;
    TRY(path_is_vti(writer->path) ? write_image(writer) : YOKE_OK);
    if (!writer->cells && !team->ranks && !path_is_vti(writer->path) &&
        bytes <= team_piece(team, host_free_memory() / 2))
        writer->cells = malloc(bytes);
    if (!writer->cells)
        return write_files(writer, &team->error);
    for (int i = 0; i < writer->count; i++)
        TRY(array_fetch(writer->arrays[i], (char *)cells_of(writer, i)));
    writer->is_writing = pthread_create(&writer->thread, NULL, write_in_background, writer) == 0;
    if (!writer->is_writing)
        write_in_background(writer);
    return YOKE_OK;
}

void snapshots_release(snapshots *writer) {
    if (writer->is_writing)
        pthread_join(writer->thread, NULL);
    free(writer->cells);
}
