/* Chooses the reader for a graph file, and refuses the kinds that would be misread as an edge list. */
#include "io/graph/reader.h"

#include "io/array/npy.h"
#include "io/shared_input.h"

#include <stdlib.h>

typedef enum graph_format { MATRIX_MARKET, DIMACS, METIS, NPY, EDGES, FORMATS } graph_format;

static const struct {
    const char *names; /* for the `format` option */
    const char *title;
    const char *suffixes;
    yoke_status (*read)(graph_file *file);
} formats[FORMATS] = {
    [MATRIX_MARKET] = {"mtx", "Matrix Market", "mtx", matrix_market_read},
    [DIMACS] = {"dimacs", "DIMACS", "gr col clq dimacs", dimacs_read},
    [METIS] = {"metis", "METIS", "graph mgraph metis", metis_read},
    [NPY] = {"npy", ".npy", "npy", edge_npy_read},
    [EDGES] = {"edges csv tsv snap konect", "an edge list", "csv tsv edges edgelist el e", edge_text_read},
};

/* Without the dot, and before any .gz or .zst. */
static substring suffix_of(const char *path) {
    substring suffix = {NULL, path + strlen(path)};
    for (;;) {
        const char *dot = memrchr(path, '.', (size_t)(suffix.end - path));
        suffix.begin = dot ? dot + 1 : suffix.end;
        if (!dot || !substring_is_any(suffix, "gz zst zstd"))
            return suffix;
        suffix.end = dot;
    }
}

static const char *foreign_format(line_reader *reader) {
    do
        if (!lines_next(reader))
            return NULL;
    while (lines_at_comment(reader));
    const substring line = substring_trimmed(reader->line);
    const substring first = lines_field(reader);
    if (substring_is_empty(line))
        return NULL;
    if (substring_is_any(first, "<?xml <graphml <graphml> <gexf <!doctype <html <html>"))
        return "XML or HTML";
    if (substring_is_any(first, "*vertices *network"))
        return "Pajek";
    if (substring_is_any(first, "graph digraph strict") && line.end[-1] != ']' &&
        memchr(line.begin, '{', substring_length(line)))
        return "Graphviz";
    if (substring_is_any(line, "graph graph[") || substring_is(line, "graph [") ||
        (substring_is(first, "creator") && line.end[-1] == '"'))
        return "GML";
    if (*line.begin == '[' || *line.begin == '(' || *line.begin == '{')
        return "JSON or a list in brackets";
    return NULL;
}

static bool describes_table(const yoke_graph_options *options) {
    return options->columns || options->separator || options->header || options->names;
}

/* What the content declares counts first, then the name, then what the content resembles. */
static yoke_status recognise_text(graph_file *file, graph_format *format) {
    *format = matrix_market_is_recognised(&file->text) ? MATRIX_MARKET : EDGES;
    if (*format != EDGES || describes_table(file->options))
        return YOKE_OK;
    if (dimacs_is_recognised(&file->text)) {
        *format = DIMACS;
        return YOKE_OK;
    }
    line_reader reader = file->text.reader;
    const char *foreign = foreign_format(&reader);
    if (foreign)
        return LINE_FAIL(&reader,
                         "it looks like %s, which yoke does not read; if it is an edge list, give --format "
                         "edges",
                         foreign);
    for (*format = 0; *format < FORMATS; ++*format)
        if (substring_is_any(suffix_of(file->input.name), formats[*format].suffixes))
            return YOKE_OK;
    const metis_likeness likeness = metis_likeness_of(&file->text);
    if (likeness == METIS_OR_EDGES)
        return LINE_FAIL(&reader, "this could be a METIS header or an edge list's first edge; give --format "
                                  "metis or --format edges");
    *format = likeness == ONLY_METIS ? METIS : EDGES;
    return YOKE_OK;
}

/* FORMATS leaves the choice to the content. */
static yoke_status read_as(graph_file *file, graph_format format) {
    if (npy_is_recognised(&file->input) && format != FORMATS && format != NPY)
        return FAIL(file->error, YOKE_BAD_INPUT, "%s: it is a .npy file, not %s", file->input.name,
                    formats[format].title);
    if (npy_is_recognised(&file->input))
        format = NPY;
    if (format != NPY)
        TRY(text_open(&file->text, &file->input, file->sizes, file->error));
    if (format == FORMATS)
        TRY(recognise_text(file, &format));
    if (format != EDGES && describes_table(file->options))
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
    const uint64_t asked[] = {format, options->header, options->names != 0};
    TRY(ranks_require_same(options->ranks, asked, sizeof asked, what, error));
    TRY(ranks_require_same_text(options->ranks, options->columns, what, error));
    return ranks_require_same_text(options->ranks, options->separator, what, error);
}

yoke_status graph_read(edge_list *list, note_list *notes, const char *path, const yoke_graph_options *options,
                       text_sizes sizes, yoke_error *error) {
    *list = (edge_list){0};
    graph_format format = options->format ? 0 : FORMATS;
    while (format < FORMATS && !substring_is_any(substring_of(options->format), formats[format].names))
        format++;
    if (options->format && format == FORMATS)
        return FAIL(error, YOKE_BAD_ARGUMENT, "--format takes mtx, edges, dimacs, metis or npy, not '%s'",
                    options->format);
    TRY(require_same_options(options, format, error));
    graph_file file = {.sizes = sizes, .options = options, .list = list, .notes = notes, .error = error};
    TRY(shared_open(&file.input, path, options->ranks, error));
    const yoke_status status = read_as(&file, format);
    free(file.items.bytes);
    text_close(&file.text);
    shared_close(&file.input);
    return status;
}
