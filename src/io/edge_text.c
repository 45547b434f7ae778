/* Edge lists: two ids a line, then any other columns, with SNAP's and KONECT's comments. */
#include "core/host.h"
#include "io/graph_reader.h"

#include <stdlib.h>

typedef struct edge_text {
    line_reader reader;
    edge_list *list;
    uint64_t *ends;
    uint64_t capacity;
    bool has_header;
    int numbers_per_line;
} edge_text;

static yoke_status read_comment(edge_text *text) {
    line_reader *reader = &text->reader;
    while (lines_at_comment(reader) || (!span_is_empty(reader->line) && *reader->line.begin == ' '))
        reader->line.begin++;
    const span word = lines_field(reader);
    if (text->list->count > 0 || text->list->declared != YOKE_AS_DECLARED)
        return YOKE_OK;
    if (span_is(word, "bip"))
        return LINE_FAIL(reader,
                         "a bipartite KONECT file numbers its two sides apart, so equal ids would merge");
    if (span_is(word, "directed") || span_is(word, "directed:") || span_is(word, "asym"))
        text->list->declared = YOKE_DIRECTED;
    if (span_is(word, "undirected") || span_is(word, "undirected:") || span_is(word, "sym"))
        text->list->declared = YOKE_UNDIRECTED;
    return YOKE_OK;
}

static bool names_any(span field, const char *const words[], size_t count) {
    for (size_t i = 0; i < count; i++)
        if (span_contains(field, words[i]))
            return true;
    return false;
}

static bool names_source(span field) {
    static const char *const words[] = {"source", "src", "from", "start"};
    return names_any(field, words, COUNT_OF(words));
}

static bool names_target(span field) {
    static const char *const words[] = {"target", "dst", "dest", "tonode", "to_"};
    return span_is(field, "to") || names_any(field, words, COUNT_OF(words));
}

/* A first line without a number is a header. The edges must be its first two columns, in that order. */
static yoke_status read_header(edge_text *text) {
    line_reader reader = text->reader;
    bool is_misplaced = false;
    for (int column = 0; !span_is_empty(reader.line); column++) {
        const span field = lines_field(&reader);
        if (span_is_number(field))
            return YOKE_OK;
        const bool leads = column == 0 && names_source(field);
        if (leads && names_target(lines_field(&(line_reader){.line = reader.line})))
            break;
        is_misplaced |= column == 0 ? span_is_empty(field) || names_target(field)
                                    : names_source(field) || (column > 1 && names_target(field));
    }
    if (is_misplaced)
        return LINE_FAIL(&reader,
                         "the first two columns must be each edge's source and target, in that order");
    text->has_header = true;
    return YOKE_OK;
}

static yoke_status read_edge(edge_text *text) {
    line_reader *reader = &text->reader;
    edge_list *list = text->list;
    if (list->count == text->capacity) {
        text->capacity += text->capacity / 2 + 1024;
        const size_t bytes = text->capacity * 2 * sizeof *text->ends;
        uint64_t *grown = bytes < GIB || bytes / 3 < host_free_memory() ? realloc(text->ends, bytes) : NULL;
        if (!grown)
            return FAIL_HOST_MEMORY(reader->error, bytes);
        text->ends = grown;
    }
    TRY(lines_number(reader, "the first id", &text->ends[2 * list->count]));
    TRY(lines_number(reader, "the second id", &text->ends[2 * list->count + 1]));

    /* An adjacency list would otherwise pass for an edge list with extra columns. Without a header to
     * say otherwise, ragged rows of numbers are taken for one. */
    int numbers = 2;
    while (!text->has_header && span_is_number(lines_field(reader)))
        numbers++;
    if (list->count++ == 0)
        text->numbers_per_line = numbers;
    if (numbers != text->numbers_per_line)
        return LINE_FAIL(reader,
                         "this line has %d numbers and the first had %d; an edge list has one edge a line",
                         numbers, text->numbers_per_line);
    return YOKE_OK;
}

static yoke_status read_lines(edge_text *text) {
    while (lines_next(&text->reader)) {
        if (lines_at_comment(&text->reader)) {
            TRY(read_comment(text));
            continue;
        }
        const bool may_be_header = text->list->count == 0 && !text->has_header;
        if (may_be_header)
            TRY(read_header(text));
        if (!may_be_header || !text->has_header)
            TRY(read_edge(text));
    }
    if (text->list->count == 0)
        return LINE_FAIL(&text->reader, "the file has no edges");
    return YOKE_OK;
}

yoke_status edge_text_read(edge_list *list, const input_file *file, yoke_error *error) {
    edge_text text = {.reader = lines_open(file, error), .list = list};
    yoke_status status = read_lines(&text);
    status = status ? status : edge_list_from_ids(list, text.ends, file, error);
    free(text.ends);
    return status;
}
