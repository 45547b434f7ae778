#include "cli/tasks/arrays.h"

#include "cli/common/json.h"

#include <inttypes.h>
#include <string.h>

const char *const dtype_names[] = {"f32", "f64", "i32", "i64", NULL};

int parse_spec(const option *shape, const option *dtype, yoke_array_spec *spec) {
    *spec = (yoke_array_spec){.size = sizeof *spec};
    int type = -1;
    TRY(option_choice(dtype, dtype_names, &type));
    spec->dtype = (yoke_dtype)(type + 1);
    TRY(option_numbers(shape, "xX", 1, INT64_MAX, spec->shape, YOKE_MAX_RANK, &spec->rank));
    if (spec_bytes(spec) >= 0x1p63)
        return usage_error("%s: the array's size in bytes overflows 63 bits", shape->name);
    return EXIT_DONE;
}

int validate_array_name(task *job) {
    job->may_update_input = true;
    static const char *const others[] = {".csv", ".tsv", ".txt", ".png", ".npz",
                                         ".gz",  ".zst", ".pvd", ".vtk", NULL};
    const char *suffix = task_has(job, OUTPUT) ? path_suffix(job->common[OUTPUT].value) : "";
    for (int i = 0; others[i]; i++)
        if (strcasecmp(suffix, others[i]) == 0)
            return usage_error("-o takes the name of a .npy or .vti file, since %s writes no %s", job->name,
                               suffix);
    return EXIT_DONE;
}

int save_arrays(task *job, const char *path, yoke_array *const arrays[], const char *const names[],
                int count) {
    if (!path || job->is_wrong)
        return EXIT_DONE;
    const double started = host_seconds();
    const char *const unnamed[] = {"value"};
    const char *target = task_output(job, path);
    const yoke_status status = path_is_vti(path)
                                   ? yoke_array_save_vti(arrays, names && names[0] ? names : unnamed,
                                                         (size_t)count, target, &job->error)
                                   : yoke_array_save(arrays[0], target, &job->error);
    job->gather += host_seconds() - started;
    TRY(task_call(job, status, "-o"));
    if (!path_is_vti(path))
        task_note_format(job, &(option){job->common[OUTPUT].name, .value = path}, ".npy", "NumPy's .npy");
    return EXIT_DONE;
}

double spec_cells(const yoke_array_spec *spec) {
    double cells = 1;
    for (int axis = 0; axis < spec->rank; axis++)
        cells *= (double)spec->shape[axis];
    return cells;
}

double spec_bytes(const yoke_array_spec *spec) {
    return spec_cells(spec) * (double)dtype_size(spec->dtype);
}

void print_spec(const yoke_array_spec *spec) {
    for (int axis = 0; axis < spec->rank; axis++)
        print_summary("%s%" PRIu64, axis ? "x" : "", spec->shape[axis]);
    print_summary(" %s", dtype_names[spec->dtype - 1]);
}

void json_spec(const yoke_array_spec *spec) {
    json_counts("shape", spec->shape, (size_t)spec->rank);
    json_word("dtype", dtype_names[spec->dtype - 1]);
}
