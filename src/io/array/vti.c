#include "io/array/vti.h"

#include "base/output_file.h"

#include <inttypes.h>
#include <string.h>

static void put_attribute(FILE *file, const char *name, const char *value) {
    fprintf(file, " %s=\"", name);
    for (; *value; value++)
        fprintf(file, strchr("&<>\"'\t\n\r", *value) ? "&#%d;" : "%c", *value);
    fputc('"', file);
}

/* VTK lists x first, and includes both ends. */
static void put_extent(FILE *file, const yoke_array_spec *spec, range rows) {
    for (int from_last = 0; from_last < 3; from_last++) {
        const int axis = spec->rank - 1 - from_last;
        const range points = axis == 0 ? rows : (range){0, axis > 0 ? spec->shape[axis] : 1};
        fprintf(file, "%" PRIu64 " %" PRIu64 "%s", points.begin, points.end - 1, from_last < 2 ? " " : "\"");
    }
}

static void put_piece(FILE *file, const yoke_array_spec *spec, const char *const names[], size_t count,
                      range rows, uint64_t offset, uint64_t stride) {
    static const char *const types[] = {"", "Float32", "Float64", "Int32", "Int64"};
    fputs("<Piece Extent=\"", file);
    put_extent(file, spec, rows);
    fputs(">\n<PointData", file);
    put_attribute(file, "Scalars", names[0]);
    fputs(">\n", file);
    for (size_t i = 0; i < count; i++) {
        fprintf(file, "<DataArray type=\"%s\"", types[spec->dtype]);
        put_attribute(file, "Name", names[i]);
        fprintf(file, " format=\"appended\" offset=\"%" PRIu64 "\"/>\n", offset + i * stride);
    }
    fputs("</PointData>\n</Piece>\n", file);
}

yoke_status vti_header(char **header, const yoke_array_spec *spec, const char *const names[], size_t count,
                       const range pieces[], int piece_count, yoke_error *error) {
    uint64_t row_bytes = dtype_size(spec->dtype);
    for (int axis = 0; axis < spec->rank; axis++) {
        if (spec->shape[axis] > INT32_MAX)
            return FAIL(error, YOKE_BAD_ARGUMENT, "VTK takes at most %d cells along an axis", INT32_MAX);
        row_bytes *= axis ? spec->shape[axis] : 1;
    }
    size_t length = 0;
    FILE *file = open_memstream(header, &length);
    if (!file)
        return FAIL_HOST_MEMORY(error, BUFSIZ);
    fputs("<?xml version=\"1.0\"?>\n"
          "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n"
          "<ImageData Origin=\"0 0 0\" Spacing=\"1 1 1\" WholeExtent=\"",
          file);
    put_extent(file, spec, (range){0, spec->shape[0]});
    fputs(">\n", file);
    uint64_t offset = 0;
    for (const range *rows = pieces; rows < pieces + piece_count; rows++) {
        const uint64_t stride = sizeof(uint64_t) + range_length(*rows) * row_bytes;
        if (range_length(*rows) > 0)
            put_piece(file, spec, names, count, *rows, offset, stride);
        offset += count * stride;
    }
    fputs("</ImageData>\n<AppendedData encoding=\"raw\">\n_", file);
    return fclose(file) == 0 ? YOKE_OK : FAIL_HOST_MEMORY(error, length);
}

static void put_series(FILE *file, const char *path, snapshot_steps steps) {
    fputs("<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n", file);
    for (uint64_t i = 0; i < snapshots_count(steps); i++) {
        char name[PATH_MAX];
        snapshot_name(name, basename(path), snapshots_step_at(steps, i));
        fprintf(file, "<DataSet timestep=\"%" PRIu64 "\"", snapshots_step_at(steps, i));
        put_attribute(file, "file", name);
        fputs("/>\n", file);
    }
    fputs("</Collection>\n</VTKFile>\n", file);
}

yoke_status vti_save_series(const char *path, snapshot_steps steps, yoke_error *error) {
    char name[PATH_MAX];
    series_name(name, path);
    output_file file;
    yoke_status status = output_open(&file, name, OUTPUT_TEXT, error);
    if (status == YOKE_OK) {
        put_series(file.text, path, steps);
        status = output_commit(&file, error);
    }
    output_close(&file);
    return status;
}
