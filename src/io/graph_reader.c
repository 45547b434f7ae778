/* Chooses the reader for a graph file, and refuses the kinds that would be misread as an edge list. */
#include "io/graph_reader.h"

#include "io/npy.h"

#include <string.h>

static const char *unreadable_kind(const input_file *file) {
    if (input_starts_with(file, "\x1f\x8b", 2))
        return "it is compressed; pipe it in, as in: zcat FILE | yoke bfs -";
    if (input_starts_with(file, "\x28\xb5\x2f\xfd", 4))
        return "it is compressed; pipe it in, as in: zstdcat FILE | yoke bfs -";
    if (input_starts_with(file, "\xff\xfe", 2) || input_starts_with(file, "\xfe\xff", 2))
        return "it is UTF-16; save it as UTF-8";
    if (npy_is_recognised(file) || memchr(file->bytes, 0, min_u64(file->size, 4096)))
        return "it is not text; yoke reads edge lists and Matrix Market";
    return NULL;
}

static bool looks_like_dimacs(const input_file *file) {
    line_reader reader = lines_open(file, NULL);
    const span first = lines_next(&reader) ? lines_field(&reader) : (span){0};
    return span_is(first, "c") || span_is(first, "p");
}

static yoke_status read_as(edge_list *list, const input_file *file, const char *format, yoke_error *error) {
    const char *problem = unreadable_kind(file);
    if (problem)
        return FAIL(error, YOKE_BAD_INPUT, "%s: %s", file->name, problem);
    if (format)
        return strcmp(format, "mtx") == 0 ? matrix_market_read(list, file, error)
                                          : edge_text_read(list, file, error);
    if (matrix_market_is_recognised(file) || path_ends_with(file->name, ".mtx"))
        return matrix_market_read(list, file, error);
    const bool is_metis = path_ends_with(file->name, ".graph") || path_ends_with(file->name, ".mgraph") ||
                          path_ends_with(file->name, ".metis");
    if (is_metis || looks_like_dimacs(file))
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: it looks like a %s file, and yoke reads edge lists and Matrix Market; if it is an "
                    "edge list, give the format 'edges'",
                    file->name, is_metis ? "METIS" : "DIMACS");
    return edge_text_read(list, file, error);
}

yoke_status graph_read(edge_list *list, const char *path, const char *format, yoke_error *error) {
    *list = (edge_list){0};
    if (format && strcmp(format, "mtx") != 0 && strcmp(format, "edges") != 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a graph format is mtx or edges, not '%s'", format);
    input_file file;
    TRY(input_open(&file, path, error));
    const yoke_status status = read_as(list, &file, format, error);
    input_close(&file);
    return status;
}
