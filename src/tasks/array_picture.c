/* Draws an array that is on the devices, fetching only the cells that the picture shows. */
#include "io/picture.h"
#include "tasks/array.h"
#include "team/ring.h"

typedef struct drawing {
    yoke_array *array;
    picture canvas;
    int turn; /* the picture takes its cells in order, so one partition at a time */
} drawing;

static yoke_status add_chunk(partition *part, void *context, void *chunk, uint64_t offset, uint64_t bytes) {
    (void)part, (void)offset;
    picture *canvas = context;
    picture_add(canvas, chunk, bytes / dtype_size(canvas->dtype));
    return YOKE_OK;
}

static yoke_status add_slab(partition *part, void *context) {
    drawing *job = context;
    const range own = array_elements(job->array, part->index);
    const range shown = range_overlap(own, job->canvas.shown);
    const size_t width = dtype_size(job->canvas.dtype);
    if (part->index != job->turn || range_length(shown) == 0)
        return YOKE_OK;
    return ring_download(part, job->array->slabs[part->index].cells + (shown.begin - own.begin) * width,
                         range_length(shown) * width, add_chunk, &job->canvas);
}

static yoke_status draw(yoke_array *array, const char *path) {
    yoke_team *team = array->team;
    drawing job = {.array = array};
    TRY(array_require_field(array));
    TRY(picture_open(&job.canvas, &array->spec, &team->error));
    yoke_status status = YOKE_OK;
    for (; job.turn < team->size && status == YOKE_OK; job.turn++)
        status = team_run(team, add_slab, &job);
    status = status ? status : picture_write(&job.canvas, path, &team->error);
    picture_close(&job.canvas);
    return status;
}

yoke_status yoke_array_draw(yoke_array *array, const char *path, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(path, error);
    return team_conclude(array->team, draw(array, path), error);
}
