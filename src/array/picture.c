/* Draws an array that is on the devices, fetching only the cells that the picture shows. */
#include "io/array/picture.h"
#include "array/array.h"
#include "base/process.h"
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

/* The picture goes from each rank to the next, and at last back to rank 0. */
static yoke_status hand_on(drawing *job, int from) {
    yoke_team *team = job->array->team;
    picture *canvas = &job->canvas;
    const int own = ranks_index(team->ranks);
    const int to = (from + 1) % ranks_size(team->ranks);
    const int peer = own == from ? to : from;
    const message parts[] = {
        {peer, own == to, canvas->means, (uint64_t)canvas->width * canvas->height * sizeof *canvas->means},
        {peer, own == to, &canvas->added, sizeof canvas->added}};
    return ranks_exchange(team->ranks, parts, own == from || own == to ? 2 : 0, &team->error);
}

static yoke_status add_slabs(drawing *job) {
    yoke_team *team = job->array->team;
    for (int rank = 0; rank < ranks_size(team->ranks); rank++) {
        for (job->turn = team->first; job->turn < team->end && rank == ranks_index(team->ranks); job->turn++)
            TRY(team_run(team, add_slab, job));
        TRY(hand_on(job, rank));
    }
    return YOKE_OK;
}

yoke_status array_draw(yoke_array *array, const char *path) {
    yoke_team *team = array->team;
    drawing job = {.array = array};
    TRY(array_require_field(array));
    TRY(ranks_require_same_text(team->ranks, path, "the name of the picture", &team->error));
    TRY(picture_open(&job.canvas, &array->spec, &team->error));
    yoke_status status = add_slabs(&job);
    if (status == YOKE_OK && team->first == 0)
        status = picture_write(&job.canvas, path, &team->error);
    picture_close(&job.canvas);
    return status;
}

yoke_status yoke_array_draw(yoke_array *array, const char *path, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(path, error);
    USE_STANDARD_ARITHMETIC;
    return team_conclude(array->team, array_draw(array, path), error);
}
