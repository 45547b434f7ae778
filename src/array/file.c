/* Arrays to and from files, streamed a chunk at a time. */
#include "array/array.h"
#include "base/abi.h"
#include "base/process.h"
#include "io/array/reader.h"
#include "io/shared_output.h"
#include "team/ring.h"

/* Progress is reported, and a cancellation seen, after each partition has moved this much. */
#define ROUND_BYTES (256 * MIB)

typedef struct file_job {
    yoke_array *array;
    const npy_array *input;
    const shared_output *output;
    uint64_t header_bytes;
    range spans[MAX_PARTITIONS]; /* this round's, among the array's bytes */
} file_job;

static char *span_cells(const file_job *job, int p) {
    return job->array->slabs[p].cells + (job->spans[p].begin - array_span(job->array, p).begin);
}

static yoke_status read_chunk(partition *part, void *context, void *chunk, uint64_t offset, uint64_t bytes) {
    const file_job *job = context;
    const yoke_dtype dtype = job->array->spec.dtype;
    const uint64_t first = (job->spans[part->index].begin + offset) / dtype_size(dtype);
    npy_read(job->input, (range){first, first + bytes / dtype_size(dtype)}, dtype, chunk,
             part->device.threads);
    return YOKE_OK;
}

static yoke_status write_chunk(partition *part, void *context, void *chunk, uint64_t offset, uint64_t bytes) {
    const file_job *job = context;
    return shared_output_write(job->output, job->header_bytes + job->spans[part->index].begin + offset, chunk,
                               bytes, &part->device.error);
}

static yoke_status move_round(partition *part, void *context) {
    file_job *job = context;
    const uint64_t bytes = range_length(job->spans[part->index]);
    if (bytes == 0)
        return YOKE_OK;
    return job->input ? ring_upload(part, span_cells(job, part->index), bytes, read_chunk, job)
                      : ring_download(part, span_cells(job, part->index), bytes, write_chunk, job);
}

/* With `in_order`, which a pipe needs, one partition moves at a time. */
static yoke_status move_all(file_job *job, bool in_order, const char *stage) {
    yoke_team *team = job->array->team;
    for (int p = 0; p < team->size; p++)
        job->spans[p].end = array_span(job->array, p).begin;
    for (uint64_t done = 0; done < array_bytes(job->array);) {
        uint64_t planned = 0;
        for (int p = 0; p < team->size; p++) {
            const uint64_t next = job->spans[p].end;
            const uint64_t allowed = in_order && planned ? 0 : ROUND_BYTES;
            job->spans[p] = range_overlap((range){next, next + allowed}, array_span(job->array, p));
            planned += range_length(job->spans[p]);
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
                   (text_sizes){.most_bytes = spec.most_file_bytes}, &team->error));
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
    const uint64_t own_cells = array_span(array, team->end - 1).end - array_span(array, team->first).begin;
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
