#include "io/graph/vertex_text.h"

#include "base/paths.h"
#include "base/text.h"
#include "io/shared_input.h"
#include "io/text/table_sample.h"

#include <unistd.h>

/* Marks an end as the offset, in its piece's `extra`, of a name that the table did not have. */
#define NEW_NAME ((uint64_t)1 << 63)

/* Tests eight bytes at a time, which the text's padding allows. */
static bool has_control_character(substring field, bool *is_ascii) {
    const uint64_t ones = 0x0101010101010101ULL;
    uint64_t low = 0;
    uint64_t high = 0;
    for (const char *c = field.begin; c < field.end; c += sizeof low) {
        uint64_t word;
        memcpy(&word, c, sizeof word);
        const uint64_t tops = ones * 0x80 >> 8 * subtract_capped(sizeof word, (uint64_t)(field.end - c));
        low |= (word - ones * ' ') & ~word & tops;
        high |= word & tops;
    }
    *is_ascii = !high;
    return low;
}

yoke_status vertex_parse(piece *own, const vertex_text *text, substring field, const char *what,
                         uint64_t *id) {
    line_reader *reader = &own->reader;
    TRY(lines_require_closed_quotes(reader));
    if (substring_is_empty(field))
        return LINE_FAIL(reader, "%s is missing", what);
    if (!text->has_names) {
        const char *problem = parse_whole(field, reader->separator, id);
        return problem ? LINE_FAIL(reader, "%s is '%.*s', %s (--names takes vertices as text)", what,
                                   SUBSTRING_TEXT(field), problem)
                       : YOKE_OK;
    }
    if (substring_length(field) > LONGEST_NAME)
        return LINE_FAIL(reader, "%s is longer than the limit of %d bytes for a name", what, LONGEST_NAME);
    bool is_ascii = true;
    if (has_control_character(field, &is_ascii))
        return LINE_FAIL(reader, "%s has a control character, a tab or a line end in it", what);
    TRY(buffer_reserve(&own->extra, substring_length(field) + 1, reader->error));
    char *name = own->extra.bytes + own->extra.size;
    char *stop = reader->was_quoted && memchr(field.begin, '"', substring_length(field))
                     ? csv_unquote(name, field.begin, field.end)
                     : mempcpy(name, field.begin, substring_length(field));
    *stop = '\0';
    *id = names_find(&text->names, name, (size_t)(stop - name));
    if (*id == NO_VERTEX) {
        own->counts[NOT_UTF8] += !is_ascii && !utf8_is_valid(name);
        *id = NEW_NAME | own->extra.size;
        own->extra.size += (size_t)(stop + 1 - name);
    }
    return YOKE_OK;
}

static yoke_status add_windows_1252(vertex_text *text, char *name, const line_reader *at, uint64_t *number) {
    if (!text->is_converting)
        TRY(converter_open(&text->converter, "CP1252", at->error));
    text->is_converting = true;
    char converted[LONGEST_UTF8 * LONGEST_NAME];
    char *end = converted;
    /* Windows takes the five bytes that its code page leaves out as their own code points. */
    for (size_t left = strlen(name) + 1, room = sizeof converted;
         iconv(text->converter, &name, &left, &end, &room) == (size_t)-1; left--)
        end = utf8_put(end, (unsigned char)*name++);
    return names_add(&text->names, converted, at, number);
}

yoke_status vertex_settle(piece *own, void *context) {
    vertex_text *text = context;
    uint64_t *ends = (uint64_t *)own->items.bytes;
    for (size_t i = 0; own->extra.size > 0 && i < own->items.size / sizeof *ends; i++) {
        if (!(ends[i] & NEW_NAME))
            continue;
        char *name = own->extra.bytes + (ends[i] ^ NEW_NAME);
        TRY(own->counts[NOT_UTF8] == 0 || utf8_is_valid(name)
                ? names_add(&text->names, name, &own->reader, &ends[i])
                : add_windows_1252(text, name, &own->reader, &ends[i]));
    }
    return YOKE_OK;
}

/* LDBC's own file of vertices may have their properties too. */
static yoke_status parse_vertex(piece *own, const void *context) {
    const vertex_text *text = context;
    line_reader *reader = &own->reader;
    if (substring_is_empty_row(reader->line) || lines_at_comment(reader))
        return YOKE_OK;
    uint64_t id = 0;
    TRY(vertex_parse(own, text, lines_field(reader), "the vertex", &id));
    if (text->file->options->vertices && !substring_is_empty_row(reader->line))
        return LINE_FAIL(
            reader, "--vertices takes one vertex a line, and this line has more; quote it if it is one name");
    return vertex_append(own, id, id);
}

static yoke_status parse_vertices(vertex_text *text, text_input *lines, tally *total) {
    graph_file *file = text->file;
    line_reader *reader = &lines->reader;
    /* A name may have blanks in it, even if no edge's does. */
    reader->separator = file->text.reader.separator;
    if (text->has_names && file->options->vertices && reader->separator == BLANKS)
        reader->separator = '\t';
    reader->has_tags = file->options->names;
    line_reader first = *reader;
    if (lines_next(&first) && substring_is_any(lines_field(&first), "id name vertex node x") &&
        lines_at_end(&first)) {
        lines_note(&first, file->notes,
                   text->has_names ? "took this line as a vertex; if it is a header, put # before it"
                                   : "took this line as a header");
        *reader = text->has_names ? *reader : first;
    }
    return pieces_parse(lines,
                        &(piece_parser){.parse = parse_vertex, .settle = vertex_settle, .context = text},
                        &file->items, total);
}

/* Leaves `path` alone if there is none. */
static void find_beside(const char *edges, char path[PATH_MAX]) {
    char names[VERTEX_FILE_NAMES][PATH_MAX];
    for (int i = path_vertex_files(names, edges) - 1; i >= 0; i--)
        if (access(names[i], F_OK) == 0)
            memcpy(path, names[i], strlen(names[i]) + 1);
}

static yoke_status add_vertices(vertex_text *text, tally *total) {
    graph_file *file = text->file;
    char beside[PATH_MAX] = "";
    const char *path = file->options->vertices;
    if (!path) {
        find_beside(file->input.name, beside);
        TRY(ranks_broadcast(file->input.ranks, 0, beside, sizeof beside, file->error));
        if (!*(path = beside))
            return YOKE_OK;
        notes_add(file->notes,
                  "%s: took the vertices listed in %s too; --vertices names another file, or /dev/null none",
                  file->input.name, beside);
    }
    if (strcmp(path, "-") == 0 && strcmp(file->input.name, input_name("-")) == 0)
        return FAIL(file->error, YOKE_BAD_ARGUMENT, "the graph and --vertices cannot both be stdin");
    input_file input;
    TRY(shared_open(&input, path, file->input.ranks, file->error));
    text_input lines;
    yoke_status status = text_open(&lines, &input, file->sizes, file->error);
    status = status ? status : parse_vertices(text, &lines, total);
    text_close(&lines);
    shared_close(&input);
    return status;
}

yoke_status vertex_text_finish(vertex_text *text, tally total) {
    graph_file *file = text->file;
    tally added = {0};
    TRY(add_vertices(text, &added));
    file->list->unlisted = total.counts[UNLISTED_PAIRS] + added.item_bytes / sizeof(id_pair);
    if (total.counts[NOT_UTF8] + added.counts[NOT_UTF8] > 0)
        notes_add(file->notes, "%s: some names are not UTF-8, and were read as Windows-1252",
                  file->input.name);
    return text->has_names ? edges_from_names(file, &text->names) : edges_from_ids(file);
}

void vertex_text_close(vertex_text *text) {
    if (text->is_converting)
        iconv_close(text->converter);
    names_free(&text->names);
}

/* Adjacency lists, as NetworkX writes them: a vertex and then its neighbours, on each line. */

static yoke_status parse_neighbours(piece *own, const void *context) {
    const vertex_text *text = context;
    line_reader *reader = &own->reader;
    if (substring_is_empty_row(reader->line) || lines_at_comment(reader))
        return YOKE_OK;
    substring field = lines_field(reader);
    field.end -= !reader->was_quoted && substring_length(field) > 1 && field.end[-1] == ':';
    uint64_t from = 0;
    TRY(vertex_parse(own, text, field, "the vertex", &from));
    const size_t before = own->items.size;
    for (uint64_t to = 0; !lines_at_end(reader);) {
        if (text->has_names || !lines_take_digits(reader, &to)) {
            field = lines_field(reader);
            if (starts_remark(reader, field))
                break;
            if (substring_is_empty(field) && !reader->is_misquoted)
                continue;
            if (*field.begin == '{' && !reader->was_quoted)
                return LINE_FAIL(reader,
                                 "an adjacency list has no attributes; for an edge list give --format edges, "
                                 "and in place of NetworkX's write_multiline_adjlist use write_adjlist");
            TRY(vertex_parse(own, text, field, "a neighbour", &to));
        }
        TRY(vertex_append(own, from, to));
    }
    own->counts[UNLISTED_PAIRS] += own->items.size == before;
    return own->items.size == before ? vertex_append(own, from, from) : YOKE_OK;
}

static yoke_status read_adjacency(vertex_text *text) {
    graph_file *file = text->file;
    const yoke_graph_options *options = file->options;
    line_reader *reader = &file->text.reader;
    reader->has_tags = options->names;
    table_sample sample;
    sample_take(&sample, reader, options->separator);
    const int first = options->header == YOKE_HAS_HEADER;
    if (sample.count <= first)
        return LINE_FAIL(reader, "the file has no vertices");
    *reader = first ? sample.rows[0].at : *reader;
    int named = 0;
    for (const sample_row *row = &sample.rows[first]; row < &sample.rows[sample.count]; row++) {
        const substring vertex = sample_cell(row, 0);
        named += row->filled > row->numbers + (is_digit(*vertex.begin) && vertex.end[-1] == ':');
        /* Most lines may be a lone vertex, which shows no separator. */
        if (!options->separator && row->width == 1 && *row->at.line.begin != '"' &&
            memchr(vertex.begin, ',', substring_length(vertex)))
            return LINE_FAIL(&row->at,
                             "this could be one vertex or several; give --separator , or --separator space");
    }
    text->has_names = options->names || 2 * named > sample.count - first;
    tally total;
    TRY(pieces_parse(&file->text,
                     &(piece_parser){.parse = parse_neighbours, .settle = vertex_settle, .context = text},
                     &file->items, &total));
    return vertex_text_finish(text, total);
}

yoke_status adjacency_list_read(graph_file *file) {
    vertex_text text = {.file = file};
    const yoke_status status = read_adjacency(&text);
    vertex_text_close(&text);
    return status;
}
