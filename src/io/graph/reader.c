/* Chooses the reader for a graph file, and refuses the kinds that would be misread as an edge list. */
#include "io/graph/reader.h"

#include "io/array/npy.h"
#include "io/foreign.h"
#include "io/shared_input.h"
#include "io/text/numbers.h"

#include <stdlib.h>

typedef enum graph_format { MATRIX_MARKET, DIMACS, METIS, NPY, ADJACENCY_LIST, EDGES, FORMATS } graph_format;

static const struct {
    const char *names; /* for the `format` option */
    const char *title;
    const char *suffixes;
    yoke_status (*read)(graph_file *file);
} formats[FORMATS] = {
    [MATRIX_MARKET] = {"mtx", "Matrix Market", "mtx", matrix_market_read},
    [DIMACS] = {"dimacs", "DIMACS", "gr col clq max min dimacs", dimacs_read},
    [METIS] = {"metis", "METIS", "graph mgraph metis", metis_read},
    [NPY] = {"npy npz", "a NumPy array", "npy npz", edge_npy_read},
    [ADJACENCY_LIST] = {"adjlist", "an adjacency list", "adjlist", adjacency_list_read},
    [EDGES] = {"edges csv tsv snap konect", "an edge list", "csv tsv edges edgelist el e", edge_text_read},
};

/* Without the dot, and before any .gz, .zst or .zip. */
static substring graph_suffix_of(const char *path) {
    substring suffix = {NULL, path + strlen(path)};
    for (;;) {
        const char *dot = memrchr(path, '.', (size_t)(suffix.end - path));
        suffix.begin = dot ? dot + 1 : suffix.end;
        if (!dot || !substring_is_any(suffix, "gz zst zstd zip"))
            return suffix;
        suffix.end = dot;
    }
}

/* NetworkX's write_adjlist, unlike its write_edgelist, begins with the command and the time. */
static bool is_from_write_adjlist(line_reader reader) {
    return lines_take(&reader) && lines_at_comment(&reader) && lines_take(&reader) &&
           strncmp(reader.line.begin, "# GMT ", 6) == 0;
}

static bool describes_table(const yoke_graph_options *options) {
    return options->columns || options->separator || options->header || options->names;
}

/* What the content declares counts first, then the name, then what the content resembles. */
static yoke_status recognise_text(graph_file *file, graph_format *format) {
    *format = matrix_market_is_recognised(&file->text) ? MATRIX_MARKET : EDGES;
    if (*format != EDGES)
        return YOKE_OK;
    const line_reader start = file->text.reader;
    if (!file->options->columns &&
        (is_from_write_adjlist(start) || substring_is(graph_suffix_of(file->input.name), "adjlist")))
        *format = ADJACENCY_LIST;
    else if (!describes_table(file->options) && dimacs_is_recognised(&file->text))
        *format = DIMACS;
    if (*format != EDGES || describes_table(file->options))
        return YOKE_OK;
    TRY(foreign_refuse_text(start, true));
    for (*format = 0; *format < FORMATS; ++*format)
        if (substring_is_any(graph_suffix_of(file->input.name), formats[*format].suffixes))
            return YOKE_OK;
    const metis_likeness likeness = metis_likeness_of(&file->text);
    line_reader reader = start;
    while (lines_next(&reader) && lines_at_comment(&reader))
        continue;
    if (likeness == METIS_OR_EDGES)
        return LINE_FAIL(&reader, "this could be a METIS header or an edge list's first edge; give --format "
                                  "metis or --format edges");
    *format = likeness == ONLY_METIS ? METIS : EDGES;
    return YOKE_OK;
}

/* FORMATS leaves the choice to the content. */
static yoke_status read_as(graph_file *file, graph_format format) {
    const bool is_numpy = npy_is_recognised(&file->input) || input_is_archive(&file->input);
    if (is_numpy && format != FORMATS && format != NPY)
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: it is a .npy or .npz file, not %s", file->input.name,
                    formats[format].title);
    if (is_numpy)
        format = NPY;
    if (format != NPY)
        TRY(text_open(&file->text, &file->input, file->sizes, file->error));
    if (format == FORMATS)
        TRY(recognise_text(file, &format));
    if (format < NPY && file->options->vertices)
        return FAIL(file->error, YOKE_BAD_ARGUMENT,
                    "%s: --vertices is not for %s, whose header gives the vertices", file->input.name,
                    formats[format].title);
    if (format == ADJACENCY_LIST ? file->options->columns != NULL
                                 : format != EDGES && describes_table(file->options))
        return FAIL(
            file->error, YOKE_BAD_ARGUMENT,
            "%s: --columns, --separator, --header, --no-header and --names are for edge lists in text, "
            "not for %s",
            file->input.name, formats[format].title);
    return formats[format].read(file);
}

/* Each rank reads its share by its own options, so a difference would garble the graph. */
static yoke_status require_same_options(const yoke_graph_options *options, graph_format format,
                                        yoke_error *error) {
    const char *what = "the options for reading the graph";
    const uint64_t asked[] = {format, options->header, options->names != 0, options->raw_names != 0};
    TRY(ranks_require_same(options->ranks, asked, sizeof asked, what, error));
    TRY(ranks_require_same_text(options->ranks, options->columns, what, error));
    TRY(ranks_require_same_text(options->ranks, options->vertices, what, error));
    return ranks_require_same_text(options->ranks, options->separator, what, error);
}

static yoke_status require_valid_options(const graph_file *file) {
    const yoke_graph_options *options = file->options;
    if (options->separator && (strlen(options->separator) != 1 || !strchr(",;|: \t", *options->separator)))
        return FAIL(file->error, YOKE_BAD_ARGUMENT, "--separator takes , ; | : tab or space, not '%s'",
                    options->separator);
    if ((unsigned)options->header > YOKE_NO_HEADER)
        return FAIL(file->error, YOKE_BAD_ARGUMENT, "%d is not a yoke_header", options->header);
    return YOKE_OK;
}

yoke_status graph_read(edge_list *list, note_list *notes, const char *path, const yoke_graph_options *options,
                       text_sizes sizes, yoke_error *error) {
    *list = (edge_list){0};
    graph_format format = options->format ? 0 : FORMATS;
    while (format < FORMATS && !substring_is_any(substring_of(options->format), formats[format].names))
        format++;
    if (options->format && format == FORMATS)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "--format takes mtx, edges, adjlist, dimacs, metis or npy, not '%s'", options->format);
    TRY(require_same_options(options, format, error));
    graph_file file = {.sizes = sizes, .options = options, .list = list, .notes = notes, .error = error};
    TRY(require_valid_options(&file));
    TRY(shared_open(&file.input, path, options->ranks, error));
    const yoke_status status = read_as(&file, format);
    free(file.items.bytes);
    text_close(&file.text);
    shared_close(&file.input);
    return status;
}
