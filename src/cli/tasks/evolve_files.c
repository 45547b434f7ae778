#include "cli/common/heap.h"
#include "cli/common/launch.h"
#include "cli/tasks/evolve_job.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Past the library's limit, so that it gives the message. */
enum { MODEL_BYTES_READ = 1 << 17 };

static int read_text(const task *base, char *text) {
    const char *path = base->input;
    const bool is_stdin = strcmp(path, "-") == 0;
    TRY(launch_require_plain_file(&(option){"the model", .value = path}));
    if (base->host && (is_stdin || path_is_special(path)))
        return usage_error("%s: in a job file the model is a plain file, since it is read twice", path);
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    const size_t length = file ? fread(text, 1, MODEL_BYTES_READ, file) : 0;
    const int cause = !file || ferror(file) ? errno : 0;
    if (file && !is_stdin)
        fclose(file);
    if (cause)
        return usage_error("%s: cannot be read: %s%s", path, strerror(cause),
                           strchr(path, '=') ? "; a model's text goes after -e" : "");
    if (strlen(text) != length)
        return usage_error("%s: a model is text, and this is not; a field's file is given as NAME=FILE",
                           path);
    return EXIT_DONE;
}

int evolve_read_model(evolve_job *job) {
    task *base = &job->run.base;
    const yoke_model_options options = {sizeof options,    base->input,      job->number_names, job->numbers,
                                        job->number_count, job->array_names, job->array_count};
    char *text = base->input ? allocate(MODEL_BYTES_READ + 1, 1) : NULL;
    int code = text ? read_text(base, text) : EXIT_DONE;
    code = code ? code
                : task_call(base,
                            yoke_model_parse(text ? text : job->run.own[TEXT].value, &options, &job->model,
                                             &base->error),
                            NULL);
    free(text);
    for (; job->field_count < yoke_model_field_count(job->model); job->field_count++) {
        yoke_field_info info = {.size = sizeof info};
        yoke_model_field(job->model, job->field_count, &info, NULL);
        job->field_names[job->field_count] = lasting_text(info.name);
        job->updated_count += info.is_updated;
    }
    return code;
}

int evolve_find_field(const evolve_job *job, const char *name) {
    int field = job->field_count - 1;
    while (field >= 0 && strcmp(job->field_names[field], name) != 0)
        field--;
    return field;
}

static int allocate_cells(task *base, void *pointer, const yoke_array_spec *spec) {
    return task_call(
        base, host_allocate(pointer, (uint64_t)spec_cells(spec), sizeof(double), "a table", &base->error),
        NULL);
}

static double number_at(yoke_dtype dtype, const void *cells, size_t index) {
    return dtype == YOKE_F32   ? ((const float *)cells)[index]
           : dtype == YOKE_I32 ? ((const int32_t *)cells)[index]
           : dtype == YOKE_I64 ? (double)((const int64_t *)cells)[index]
                               : ((const double *)cells)[index];
}

/* Makes an array of `spec` from cells of another type, which it spoils. They have room for doubles. */
static int upload(task *base, const yoke_array_spec *spec, yoke_dtype from, char *cells, yoke_array **array) {
    const size_t count = (size_t)spec_cells(spec);
    const size_t width = dtype_size(spec->dtype);
    for (size_t i = 0; i < count; i++) {
        const size_t index = width > dtype_size(from) ? count - 1 - i : i;
        const double wide = number_at(from, cells, index);
        const float narrow = (float)wide;
        if (spec->dtype == YOKE_F32)
            memcpy(cells + index * width, &narrow, sizeof narrow);
        else
            memcpy(cells + index * width, &wide, sizeof wide);
    }
    TRY(task_call(base, yoke_array_create(base->team, spec, array, &base->error), NULL));
    return task_call(base, yoke_array_scatter(*array, cells, count * width, &base->error), NULL);
}

/* Through the host, since its file may have been a pipe. */
static int convert(task *base, const yoke_array_spec *wanted, yoke_array **array) {
    yoke_array_spec spec = {.size = sizeof spec};
    yoke_array_describe(*array, &spec, NULL);
    if (spec.dtype == wanted->dtype)
        return EXIT_DONE;
    char *cells = NULL;
    TRY(allocate_cells(base, &cells, &spec));
    int code =
        task_call(base, yoke_array_gather(*array, cells, (size_t)spec_bytes(&spec), &base->error), NULL);
    yoke_array_destroy(*array);
    *array = NULL;
    code = code ? code : upload(base, wanted, spec.dtype, cells, array);
    free(cells);
    return code;
}

static int load_field(evolve_job *job, size_t given, yoke_dtype asked) {
    task *base = &job->run.base;
    yoke_array_spec *common = &job->run.spec;
    const char *path = job->array_paths[given];
    yoke_array **array = &job->fields[evolve_find_field(job, job->array_names[given])];
    yoke_array_spec spec = {sizeof spec, asked, .flattens = common->rank < 2};
    TRY(task_call(base, yoke_array_load(base->team, path, &spec, array, &base->error), NULL));
    yoke_array_describe(*array, &spec, NULL);
    if (spec.rank > 3)
        return usage_error("%s: a field has 1 to 3 axes, not %d", path, spec.rank);
    if (common->rank > 0 && (spec.rank != common->rank ||
                             memcmp(spec.shape, common->shape, (size_t)spec.rank * sizeof *spec.shape) != 0))
        return usage_error("%s: all fields have one shape, and this is not that of %s", path,
                           job->run.own[SHAPE].value ? "--shape" : job->array_paths[0]);
    common->rank = spec.rank;
    memcpy(common->shape, spec.shape, sizeof spec.shape);
    common->dtype = spec.dtype == YOKE_F64 ? YOKE_F64 : common->dtype;
    return EXIT_DONE;
}

int evolve_make_fields(evolve_job *job) {
    task *base = &job->run.base;
    yoke_array_spec *spec = &job->run.spec;
    const yoke_dtype asked = spec->dtype;
    spec->dtype = asked ? asked : YOKE_F32;
    for (size_t i = 0; i < job->array_count; i++)
        TRY(load_field(job, i, asked));
    for (yoke_array **array = job->fields; array < job->fields + job->field_count; array++)
        TRY(*array ? convert(base, spec, array)
                   : task_call(base, yoke_array_create(base->team, spec, array, &base->error), "--shape"));
    return EXIT_DONE;
}

/* A table with rows of `width` numbers. A list serves as one row, or as one column. */
static int read_table(task *base, const char *path, uint64_t width, const char *columns, double **numbers,
                      uint64_t *rows) {
    yoke_array_spec spec = {sizeof spec, YOKE_F64};
    yoke_array *table = NULL;
    TRY(task_call(base, yoke_array_load(base->team, path, &spec, &table, &base->error), NULL));
    yoke_array_describe(table, &spec, NULL);
    const uint64_t count = (uint64_t)spec_cells(&spec);
    const bool is_list = spec.rank == 1 || (spec.rank == 2 && spec.shape[0] == 1);
    int code = (spec.rank <= 2 && spec.shape[spec.rank - 1] == width) || (is_list && width == 1)
                   ? allocate_cells(base, (void *)numbers, &spec)
                   : usage_error("%s: the table needs %" PRIu64 " column%s: one for each %s", path, width,
                                 width == 1 ? "" : "s", columns);
    code = code ? code
                : task_call(base, yoke_array_gather(table, *numbers, count * sizeof(double), &base->error),
                            NULL);
    yoke_array_destroy(table);
    *rows = count / width;
    return code;
}

static int read_cells(evolve_job *job, point_files *files) {
    const yoke_array_spec *spec = &job->run.spec;
    const uint64_t rank = (uint64_t)spec->rank;
    double *numbers = NULL;
    const int code = read_table(&job->run.base, files->cells, rank, "axis", &numbers, &files->points.count);
    files->points.cells = (void *)numbers;
    TRY(code);
    for (uint64_t i = 0; numbers && i < files->points.count * rank; i++) {
        const uint64_t extent = spec->shape[i % rank];
        if (!(numbers[i] >= 0 && numbers[i] < (double)extent && numbers[i] == floor(numbers[i])))
            return usage_error(
                "%s: row %" PRIu64 " has %c = %.17g, but that is a whole number from 0 to %" PRIu64,
                files->cells, i / rank + 1, (char)('x' + rank - 1 - i % rank), numbers[i], extent - 1);
        const int64_t index = (int64_t)numbers[i];
        memcpy(&numbers[i], &index, sizeof index);
    }
    return EXIT_DONE;
}

static yoke_array_spec record_spec(const evolve_job *job, const point_files *files, uint64_t steps) {
    return (yoke_array_spec){sizeof(yoke_array_spec), job->run.spec.dtype, 2,
                             .shape = {steps, files->points.count}};
}

int evolve_read_points(evolve_job *job) {
    task *base = &job->run.base;
    const yoke_stencil_options *options = &job->run.options;
    for (point_files *files = job->sources; files < job->sources + job->source_count; files++) {
        yoke_points *points = &files->points;
        TRY(read_cells(job, files));
        TRY(read_table(base, files->series, points->count, "point", &points->series, &points->rows));
        if (points->rows < options->first_step + options->steps)
            return usage_error("%s has %" PRIu64 " rows, but needs one for each step up to %" PRIu64
                               ", counted from step 0",
                               files->series, points->rows, options->first_step + options->steps);
    }
    for (point_files *files = job->receivers; files < job->receivers + job->receiver_count; files++) {
        TRY(read_cells(job, files));
        const yoke_array_spec spec = record_spec(job, files, files->points.rows = options->steps);
        if (spec_bytes(&spec) >= 0x1p60)
            return usage_error("--record: so many steps cannot be recorded");
        TRY(allocate_cells(base, (void *)&files->points.series, &spec));
        TRY(require_room(&(option){"--record", .value = files->series}, (uint64_t)spec_bytes(&spec)));
    }
    return EXIT_DONE;
}

int evolve_save_records(evolve_job *job) {
    task *base = &job->run.base;
    for (const point_files *files = job->receivers; files < job->receivers + job->receiver_count; files++) {
        const yoke_array_spec spec = record_spec(job, files, job->run.result.steps);
        yoke_array *records = NULL;
        int code = upload(base, &spec, YOKE_F64, (char *)files->points.series, &records);
        code = code ? code : save_arrays(base, files->series, &records, NULL, 1);
        yoke_array_destroy(records);
        TRY(code);
    }
    return EXIT_DONE;
}

void evolve_release(evolve_job *job) {
    for (int field = 0; field < job->field_count; field++)
        yoke_array_destroy(job->fields[field]);
    for (int i = 0; i < 2 * MOST_POINT_SETS; i++) {
        const yoke_points *points = &(i % 2 ? job->sources : job->receivers)[i / 2].points;
        free((void *)points->cells);
        free(points->series);
    }
    yoke_model_destroy(job->model);
}
