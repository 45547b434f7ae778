/* Edge lists in text: an edge a line, between ids or names, with SNAP's and KONECT's comments. */
#include "base/text.h"
#include "io/graph/edge_layout.h"
#include "io/graph/numbering.h"
#include "io/text/numbers.h"
#include "io/text/pieces.h"
#include "io/text/table_sample.h"

#include <inttypes.h>

/* Marks an end as the offset, in its piece's `extra`, of a name that the table did not have. */
#define NEW_NAME ((uint64_t)1 << 63)

enum { LONGEST_EDGE_LINE = 1 << 20 };

typedef struct edge_text {
    graph_file *file;
    edge_layout layout;
    name_table names;
    iconv_t converter; /* open if `is_converting` */
    bool is_converting, is_konect;
    id_pair first[2];   /* the file's first edges, on the ranks that parsed them */
    uint64_t announced; /* edges, by a comment */
    line_reader at_announcement;
} edge_text;

static const char *const end_names[] = {"the source", "the target"};

/* SNAP has "# Nodes: 7 Edges: 9", and KONECT "% 9 7 7" below its "% sym" or "% asym". */
static yoke_status read_comment(edge_text *text, line_reader reader) {
    edge_list *list = text->file->list;
    lines_enter_comment(&reader);
    substring word = lines_field(&reader);
    if (substring_is(word, "bip") && !text->file->options->format)
        return LINE_FAIL(&reader, "a bipartite KONECT file numbers its two sides apart, so equal ids would "
                                  "merge; --format edges reads it so all the same");
    text->is_konect |= substring_is_any(word, "sym asym");
    if (list->declared == YOKE_AS_DECLARED) {
        while (!substring_is_empty(word) && strchr(":,;.", word.end[-1]))
            word.end--;
        line_reader rest = reader;
        const bool is_denied = substring_is_any(lines_field(&rest), "false no 0");
        if (substring_is_any(word, "directed asym"))
            list->declared = is_denied ? YOKE_UNDIRECTED : YOKE_DIRECTED;
        if (substring_is_any(word, "undirected sym"))
            list->declared = is_denied ? YOKE_DIRECTED : YOKE_UNDIRECTED;
    }
    const bool is_snap = substring_is_any(word, "nodes: nodes") &&
                         !substring_is_empty(lines_field(&reader)) &&
                         substring_is(lines_field(&reader), "edges:");
    if ((is_snap || text->is_konect) && text->announced == 0 &&
        !parse_whole(is_snap ? lines_field(&reader) : word, BLANKS, &text->announced))
        text->at_announcement = reader;
    return YOKE_OK;
}

static yoke_status read_id(line_reader *reader, int end, uint64_t *id) {
    if (lines_take_digits(reader, id))
        return YOKE_OK;
    const substring field = lines_field(reader);
    if (substring_is_empty(field))
        return LINE_FAIL(reader, "%s is missing", end_names[end]);
    const char *problem = parse_whole(field, reader->separator, id);
    if (problem)
        return LINE_FAIL(reader, "%s is '%.*s', %s (--names takes vertices as text)", end_names[end],
                         SUBSTRING_TEXT(field), problem);
    return YOKE_OK;
}

/* Counts the names that are not UTF-8 in the piece's `rows`. */
static yoke_status read_name(piece *own, const edge_text *text, int end, uint64_t *id, int *headings) {
    line_reader *reader = &own->reader;
    const substring field = lines_field(reader);
    TRY(lines_require_closed_quotes(reader));
    if (substring_is_empty(field))
        return LINE_FAIL(reader, "%s is missing", end_names[end]);
    if (substring_length(field) > LONGEST_NAME)
        return LINE_FAIL(reader, "%s is longer than the limit of %d bytes for a name", end_names[end],
                         LONGEST_NAME);
    *headings += substring_is(field, text->layout.headings[end]);
    for (const char *c = field.begin; c < field.end; c++)
        if ((unsigned char)*c < ' ')
            return LINE_FAIL(reader, "%s has a control character or a tab in it", end_names[end]);
    TRY(buffer_reserve(&own->extra, substring_length(field) + 1, reader->error));
    char *name = own->extra.bytes + own->extra.size;
    char *stop = reader->was_quoted ? csv_unquote(name, field.begin, field.end)
                                    : mempcpy(name, field.begin, substring_length(field));
    *stop = '\0';
    *id = names_find(&text->names, name, (size_t)(stop - name));
    if (*id == NO_VERTEX) {
        own->rows += !utf8_is_valid(name);
        *id = NEW_NAME | own->extra.size;
        own->extra.size += (size_t)(stop + 1 - name);
    }
    return YOKE_OK;
}

/* Reads the line's remaining fields, of which `width` have been read. */
static yoke_status require_width(line_reader *reader, const edge_layout *layout, substring line, int width) {
    for (int column = width + 1; !lines_at_end(reader); column++) {
        const substring field = lines_field(reader);
        if (starts_remark(reader, field))
            break;
        width = substring_is_empty(field) ? width : column;
    }
    TRY(lines_require_closed_quotes(reader));
    if (layout->greatest_width && width > layout->greatest_width)
        return LINE_FAIL(reader,
                         "this line has %d columns and the header has %d; --format edges ignores the rest",
                         width, layout->greatest_width);
    if (!layout->needs_even_rows || width == layout->width)
        return YOKE_OK;
    reader->line = line;
    if (!layout->has_names && sample_row_at(*reader).numbers == layout->numbers)
        return YOKE_OK;
    return LINE_FAIL(
        reader,
        "this line has %d columns and the first edge has %d; if it is one edge all the same, give "
        "--format edges, and for a METIS file --format metis",
        width, layout->width);
}

/* Among names, "#yoke,#gpu" could be an edge. */
static bool comment_could_be_edge(const line_reader *reader, const edge_layout *layout) {
    return layout->has_names && is_tag(skip_blanks(reader->line.begin)) &&
           sample_row_at(*reader).width == layout->width;
}

static yoke_status parse_row(piece *own, const edge_text *text) {
    const edge_layout *layout = &text->layout;
    line_reader *reader = &own->reader;
    const substring line = reader->line;
    id_pair pair = {{0, 0}};
    int headings = 0;
    int column = 0;
    for (; column <= layout->columns[0] || column <= layout->columns[1]; column++) {
        const int end = column == layout->columns[1];
        if (column != layout->columns[end])
            lines_field(reader);
        else if (layout->has_names)
            TRY(read_name(own, text, end, &pair.ends[end], &headings));
        else
            TRY(read_id(reader, end, &pair.ends[end]));
    }
    if (headings == 2)
        return LINE_FAIL(reader, "this line repeats the header; if both are edges, give --no-header");
    if (column != layout->width || !substring_is_empty(reader->line) || reader->is_misquoted)
        TRY(require_width(reader, layout, line, column));
    return buffer_append(&own->items, &pair, sizeof pair, reader->error);
}

static yoke_status limit_length(const line_reader *reader) {
    if (substring_length(reader->line) > LONGEST_EDGE_LINE)
        return LINE_FAIL(reader, "the line is longer than the limit of 1 MiB for an edge list");
    return YOKE_OK;
}

static yoke_status parse_line(piece *own, const void *context) {
    const edge_text *text = context;
    line_reader *reader = &own->reader;
    TRY(limit_length(reader));
    if (!is_digit(*reader->line.begin)) {
        if (substring_is_empty_row(reader->line))
            return YOKE_OK;
        if (lines_at_comment(reader) && !comment_could_be_edge(reader, &text->layout))
            return YOKE_OK;
        if (lines_at_comment(reader))
            return LINE_FAIL(reader, "this could be a comment or an edge; give --names if it is an edge, and "
                                     "else put a blank after its first character");
    }
    /* Lists of numbers that were joined or edited by hand mix tabs and spaces. */
    if (reader->separator != '\t' || text->layout.has_names ||
        memchr(reader->line.begin, '\t', substring_length(reader->line)))
        return parse_row(own, text);
    reader->separator = BLANKS;
    const yoke_status status = parse_row(own, text);
    reader->separator = '\t';
    return status;
}

static yoke_status add_windows_1252(edge_text *text, char *name, const line_reader *at, uint64_t *number) {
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

static yoke_status settle_names(piece *own, void *context) {
    edge_text *text = context;
    uint64_t *ends = (uint64_t *)own->items.bytes;
    for (size_t i = 0; own->extra.size > 0 && i < own->items.size / sizeof *ends; i++) {
        if (!(ends[i] & NEW_NAME))
            continue;
        char *name = own->extra.bytes + (ends[i] ^ NEW_NAME);
        TRY(own->rows == 0 || utf8_is_valid(name) ? names_add(&text->names, name, &own->reader, &ends[i])
                                                  : add_windows_1252(text, name, &own->reader, &ends[i]));
    }
    return YOKE_OK;
}

static yoke_status settle_ids(piece *own, void *context) {
    edge_text *text = context;
    const uint64_t before = own->before.item_bytes;
    if (before < sizeof text->first && own->items.size > 0)
        memcpy((char *)text->first + before, own->items.bytes,
               min_u64(own->items.size, sizeof text->first - before));
    return YOKE_OK;
}

/* Other things than edge lists are made of rows of numbers. */
static yoke_status require_plausible(edge_text *text, tally total, const line_reader *at_start) {
    const graph_file *file = text->file;
    const edge_list *list = file->list;
    const uint64_t count = total.item_bytes / sizeof(id_pair);
    if (text->announced > count)
        lines_note(&text->at_announcement, file->notes,
                   "this comment announces %" PRIu64 " edges, but the file holds %" PRIu64
                   "; it may be truncated",
                   text->announced, count);
    if (total.rows > 0)
        lines_note(at_start, file->notes, "some names are not UTF-8, and were read as Windows-1252");
    if (list->names || file->options->format || file->options->columns)
        return YOKE_OK;
    id_pair *first = text->first;
    for (int i = 0; i < 2; i++)
        TRY(ranks_combine(file->input.ranks, COMBINE_MAX, first[i].ends, 2, file->error));
    const uint64_t columns = (uint64_t)text->layout.numbers;
    if (count == columns && columns > 2 &&
        (list->ids[list->vertices - 1] <= 1 ||
         (columns > 3 && first[0].ends[0] == 0 && first[1].ends[1] == 0)))
        return LINE_FAIL(at_start, "it looks like an adjacency matrix, which yoke does not read; if it is an "
                                   "edge list, give --format edges");
    if (count <= 2 && columns > 4 && !text->layout.has_header)
        return LINE_FAIL(at_start, "the edges seem to run along the lines; if each line is one edge, give "
                                   "--format edges");
    const uint64_t vertices = first[0].ends[0];
    if (!text->layout.has_header && !file->options->header && count > 2 && first[0].ends[1] == count - 1 &&
        vertices + 2 >= list->vertices && list->ids[list->vertices - 1] <= max_u64(vertices, count - 1))
        lines_note(at_start, file->notes,
                   "the first line was taken as an edge, but could be the numbers of vertices and edges; "
                   "--header skips it");
    return YOKE_OK;
}

static yoke_status read_edges(edge_text *text) {
    graph_file *file = text->file;
    const yoke_graph_options *options = file->options;
    if (options->separator && (strlen(options->separator) != 1 || !strchr(",;|: \t", *options->separator)))
        return FAIL(file->error, YOKE_BAD_ARGUMENT, "--separator takes , ; | : tab or space, not '%s'",
                    options->separator);
    if ((unsigned)options->header > YOKE_NO_HEADER)
        return FAIL(file->error, YOKE_BAD_ARGUMENT, "%d is not a yoke_header", options->header);
    file->text.reader.has_tags = options->names;
    line_reader at_start = file->text.reader;
    while (lines_next(&at_start) && lines_at_comment(&at_start))
        TRY(read_comment(text, at_start));
    /* Finding the layout passes over the first lines many times. */
    line_reader ahead = file->text.reader;
    for (int i = 0; i < SAMPLE_ROWS && lines_next(&ahead); i++)
        TRY(limit_length(&ahead));
    TRY(edge_layout_find(&text->layout, file, options->format || options->columns || text->is_konect));
    const piece_parser parser = {
        .parse = parse_line, .settle = text->layout.has_names ? settle_names : settle_ids, .context = text};
    tally total;
    TRY(pieces_parse(&file->text, &parser, &file->items, &total));
    TRY(text->layout.has_names ? edges_from_names(file, &text->names) : edges_from_ids(file));
    return require_plausible(text, total, &at_start);
}

yoke_status edge_text_read(graph_file *file) {
    edge_text text = {.file = file};
    const yoke_status status = read_edges(&text);
    if (text.is_converting)
        iconv_close(text.converter);
    names_free(&text.names);
    return status;
}
