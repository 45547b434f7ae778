/* Arrays to and from files and pictures, streamed a chunk at a time. */
#include "array/array.h"
#include "base/abi.h"
#include "base/arithmetic.h"
#include "io/array/picture.h"
#include "io/array/reader.h"
#include "io/array/vti.h"
#include "io/shared_output.h"
#include "team/ring.h"

#include <stdlib.h>

/* Progress is reported, and a cancellation seen, after each partition has moved this much. */
#define ROUND_BYTES (256 * MIB)

typedef struct file_job {
    yoke_array *array;
    const npy_array *input;
    const shared_output *output;
    uint64_t header_bytes;
    range ranges[MAX_PARTITIONS]; /* this round's, among the array's bytes */
} file_job;

static char *round_cells(const file_job *job, int p) {
    return job->array->slabs[p].cells + (job->ranges[p].begin - array_byte_range(job->array, p).begin);
}

static yoke_status read_chunk(partition *part, void *context, void *chunk, uint64_t offset, uint64_t bytes) {
    const file_job *job = context;
    const yoke_dtype dtype = job->array->spec.dtype;
    const uint64_t first = (job->ranges[part->index].begin + offset) / dtype_size(dtype);
    npy_read(job->input, (range){first, first + bytes / dtype_size(dtype)}, dtype, chunk,
             part->device.threads);
    return YOKE_OK;
}

static yoke_status write_chunk(partition *part, void *context, void *chunk, uint64_t offset, uint64_t bytes) {
    const file_job *job = context;
    return shared_output_write(job->output, job->header_bytes + job->ranges[part->index].begin + offset,
                               chunk, bytes, &part->device.error);
}

static yoke_status move_round(partition *part, void *context) {
    file_job *job = context;
    const uint64_t bytes = range_length(job->ranges[part->index]);
    if (bytes == 0)
        return YOKE_OK;
    return job->input ? ring_upload(part, round_cells(job, part->index), bytes, read_chunk, job)
                      : ring_download(part, round_cells(job, part->index), bytes, write_chunk, job);
}

/* With `in_order`, which a pipe needs, one partition moves at a time. */
static yoke_status move_all(file_job *job, bool in_order, const char *stage) {
    yoke_team *team = job->array->team;
    for (int p = 0; p < team->size; p++)
        job->ranges[p].end = array_byte_range(job->array, p).begin;
    for (uint64_t done = 0; done < array_bytes(job->array);) {
        uint64_t planned = 0;
        for (int p = 0; p < team->size; p++) {
            const uint64_t next = job->ranges[p].end;
            const uint64_t allowed = in_order && planned ? 0 : ROUND_BYTES;
            job->ranges[p] = range_overlap((range){next, next + allowed}, array_byte_range(job->array, p));
            planned += range_length(job->ranges[p]);
        }
        TRY(team_run(team, move_round, job));
        done += planned;
        TRY(team_progress(team, stage, done, array_bytes(job->array)));
    }
    return YOKE_OK;
}

static yoke_status load(yoke_team *team, const char *path, npy_array *input, yoke_array_spec spec,
                        yoke_array **array) {
    note_list notes = {0};
    TRY(array_read(input, &notes, path, &(row_owners){team->ranks, team->starts},
                   (text_sizes){.most_bytes = spec.most_file_bytes, .flattens = spec.flattens},
                   &team->error));
    for (int i = 0; i < notes.count; i++)
        team_notice(team, "%s", notes.texts[i]);
    TRY(npy_choose_dtype(input, path, spec.for_stencil, &spec.dtype, &team->error));
    spec.rank = input->axes;
    memcpy(spec.shape, input->shape, sizeof spec.shape);
    TRY(array_create(team, spec, array));
    TRY(move_all(&(file_job){.array = *array, .input = input}, false, "reading"));
    return npy_require_intact(input, input_name(path), &team->error);
}

yoke_status yoke_array_load(yoke_team *team, const char *path, const yoke_array_spec *spec,
                            yoke_array **array, yoke_error *error) {
    REQUIRE(array, error);
    *array = NULL;
    REQUIRE(team, error);
    REQUIRE(path, error);
    yoke_array_spec given;
    TRY(abi_read(&given, sizeof given, spec, error));
    USE_STANDARD_ARITHMETIC;
    npy_array input;
    const yoke_status status = team_conclude(team, load(team, path, &input, given, array), error);
    npy_free(&input);
    if (status != YOKE_OK) {
        yoke_array_destroy(*array);
        *array = NULL;
    }
    return status;
}

yoke_status array_save(yoke_array *array, const char *path) {
    yoke_team *team = array->team;
    char header[NPY_HEADER_BYTES];
    const size_t header_bytes = npy_header(header, array->spec.dtype, array->spec.rank, array->spec.shape);
    const size_t own_header = team->first == 0 ? header_bytes : 0;
    const uint64_t own_cells =
        array_byte_range(array, team->end - 1).end - array_byte_range(array, team->first).begin;
    shared_output output;
    file_job job = {.array = array, .output = &output, .header_bytes = header_bytes};
    yoke_status status = shared_output_open(&output, path, team->ranks, own_header + own_cells, &team->error);
    status = status ? status : shared_output_write(&output, 0, header, own_header, &team->error);
    status = status ? status : move_all(&job, output.file.is_stream, "writing");
    status = status ? status : shared_output_commit(&output, &team->error);
    shared_output_close(&output);
    return status;
}

yoke_status yoke_array_save(yoke_array *array, const char *path, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(path, error);
    return team_conclude(array->team, array_save(array, path), error);
}

/* Each rank's share of the file holds its piece of every array, each behind its size. */
static yoke_status write_pieces(yoke_array *const arrays[], size_t count, const char *path,
                                const char *header, shared_output *output) {
    yoke_team *team = arrays[0]->team;
    const range rows = array_rank_rows(arrays[0], ranks_index(team->ranks));
    const uint64_t bytes = range_length(rows) * arrays[0]->row_bytes;
    const uint64_t own_header = team->first == 0 ? strlen(header) : 0;
    const uint64_t own_trailer = team->end == team->size ? strlen(VTI_TRAILER) : 0;
    TRY(shared_output_open(output, path, team->ranks,
                           own_header + count * (sizeof bytes + bytes) + own_trailer, &team->error));
    TRY(shared_output_write(output, 0, header, own_header, &team->error));
    uint64_t offset = strlen(header) + count * ((uint64_t)ranks_index(team->ranks) * sizeof bytes +
                                                rows.begin * arrays[0]->row_bytes);
    for (size_t i = 0; i < count; i++, offset += sizeof bytes + bytes) {
        TRY(shared_output_write(output, offset, &bytes, sizeof bytes, &team->error));
        file_job job = {arrays[i], .output = output,
                        .header_bytes = offset + sizeof bytes - rows.begin * arrays[0]->row_bytes};
        TRY(move_all(&job, output->file.is_stream, "writing"));
    }
    TRY(shared_output_write(output, offset, VTI_TRAILER, own_trailer, &team->error));
    return shared_output_commit(output, &team->error);
}

yoke_status array_save_vti(yoke_array *const arrays[], const char *const names[], size_t count,
                           const char *path) {
    yoke_team *team = arrays[0]->team;
    for (size_t i = 0; i < count; i++)
        if (!arrays[i] || !names[i] || !arrays_are_alike(arrays[i], arrays[0]) || arrays[i]->spec.rank > 3)
            return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                        "a .vti file holds named arrays of one team, shape and type, with up to 3 axes");
    range pieces[MAX_PARTITIONS];
    for (int rank = 0; rank < ranks_size(team->ranks); rank++)
        pieces[rank] = array_rank_rows(arrays[0], rank);
    char *header = NULL;
    yoke_status status =
        vti_header(&header, &arrays[0]->spec, names, count, pieces, ranks_size(team->ranks), &team->error);
    shared_output output = {.file.descriptor = -1};
    status = status ? status : write_pieces(arrays, count, path, header, &output);
    shared_output_close(&output);
    free(header);
    return status;
}

yoke_status yoke_array_save_vti(yoke_array *const *arrays, const char *const *names, size_t count,
                                const char *path, yoke_error *error) {
    REQUIRE(arrays && count > 0 && arrays[0], error);
    REQUIRE(names, error);
    REQUIRE(path, error);
    return team_conclude(arrays[0]->team, array_save_vti(arrays, names, count, path), error);
}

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

yoke_status array_draw(yoke_array *array, const char *path, const yoke_picture_options *options) {
    yoke_team *team = array->team;
    drawing job = {.array = array};
    TRY(array_require_field(array));
    TRY(ranks_require_same_text(team->ranks, path, "the name of the picture", &team->error));
    TRY(picture_open(&job.canvas, &array->spec, options, &team->error));
    yoke_status status = add_slabs(&job);
    if (status == YOKE_OK && team->first == 0)
        status = picture_write(&job.canvas, path, &team->error);
    picture_close(&job.canvas);
    return status;
}

yoke_status yoke_array_draw_with(yoke_array *array, const char *path, const yoke_picture_options *options,
                                 yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(path, error);
    USE_STANDARD_ARITHMETIC;
    yoke_picture_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    return team_conclude(array->team, array_draw(array, path, &given), error);
}

yoke_status yoke_array_draw(yoke_array *array, const char *path, yoke_error *error) {
    return yoke_array_draw_with(array, path, NULL, error);
}
