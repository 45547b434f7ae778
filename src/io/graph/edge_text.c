/* Edge lists in text: an edge a line, between ids or names, with SNAP's and KONECT's comments. */
#include "io/foreign.h"
#include "io/graph/edge_layout.h"
#include "io/graph/vertex_text.h"

#include <inttypes.h>
#include <sys/param.h>

enum { LONGEST_EDGE_LINE = 1 << 20 };
enum { LONE_ROWS = FIRST_FREE_COUNT, NAMED_NA, DIRECTED_ROWS, TOTAL_ROWS }; /* among a piece's counts */

typedef struct edge_text {
    vertex_text vertices;
    edge_layout layout;
    int type_column, last_column; /* from 0; Gephi's Type, or -1 */
    bool is_konect, is_octave;
    bool allows_lone_rows; /* with only one end */
    bool mirrors;          /* each row gives a second pair: the reverse if it is undirected */
    id_pair first[2];      /* the file's first edges, on the ranks that parsed them */
    uint64_t announced;    /* edges, by a comment */
    line_reader at_announcement;
} edge_text;

static const char *const end_names[] = {"the source", "the target"};

/* SNAP has "# Nodes: 7 Edges: 9", and KONECT "% 9 7 7" below its "% sym" or "% asym". */
static yoke_status read_comment(edge_text *text, line_reader reader) {
    edge_list *list = text->vertices.file->list;
    lines_enter_comment(&reader);
    substring word = lines_field(&reader);
    if (substring_is(word, "bip") && !text->vertices.file->options->format)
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

/* What one line has held so far. */
typedef struct edge_row {
    id_pair pair;
    bool is_missing[2], is_directed;
    int headings;
} edge_row;

static yoke_status read_end(piece *own, const edge_text *text, int end, edge_row *row) {
    line_reader *reader = &own->reader;
    const bool has_names = text->vertices.has_names;
    /* A line that is cut short has no separator before the missing field. */
    const bool is_there =
        !lines_at_end(reader) || (end == (text->layout.columns[1] > text->layout.columns[0]) &&
                                  reader->separator != BLANKS && reader->line.begin[-1] == reader->separator);
    substring field = lines_field(reader);
    const bool is_na = substring_length(field) <= 4 && !reader->was_quoted &&
                       ((*field.begin | 0x20) == 'n' || *field.begin == '\\') &&
                       substring_is_any(field, "na nan null none \\N");
    const bool is_missing = substring_is_empty(field) || (is_na && (!has_names || text->layout.quotes_names));
    if (is_missing && is_there && text->allows_lone_rows) {
        row->is_missing[end] = true;
        return YOKE_OK;
    }
    if (is_missing && has_names && is_na)
        return LINE_FAIL(reader,
                         "%s is missing: %.*s has no quotes, as the names do; --columns %d,%d keeps the "
                         "other end as a vertex",
                         end_names[end], SUBSTRING_TEXT(field), text->layout.columns[0] + 1,
                         text->layout.columns[1] + 1);
    own->counts[NAMED_NA] += is_na;
    const bool is_heading = text->layout.first &&
                            (*field.begin | 0x20) == (*text->layout.headings[end] | 0x20) &&
                            substring_is(field, text->layout.headings[end]);
    row->headings += is_heading;
    if (is_heading && (row->headings == 2 || (!has_names && !substring_looks_numeric(field))))
        return LINE_FAIL(reader,
                         "this line repeats the header; remove it, or if both are edges give --no-header%s",
                         has_names ? "" : " --names");
    return vertex_parse(own, &text->vertices, field, end_names[end], &row->pair.ends[end]);
}

/* Reads the line's remaining fields, of which `width` have been read. */
static yoke_status require_width(line_reader *reader, const edge_text *text, substring line, int width) {
    for (int column = width + 1; !lines_at_end(reader); column++) {
        const substring field = lines_field(reader);
        if (starts_remark(reader, field))
            break;
        width = substring_is_empty(field) ? width : column;
    }
    TRY(lines_require_closed_quotes(reader));
    if (text->layout.greatest_width && width > text->layout.greatest_width)
        return LINE_FAIL(reader,
                         "this line has %d columns and the header has %d; --format edges ignores the rest",
                         width, text->layout.greatest_width);
    if (!text->layout.needs_even_rows || width == text->layout.row->width)
        return YOKE_OK;
    reader->line = line;
    if (!text->vertices.has_names && sample_row_at(*reader).numbers == text->layout.row->numbers)
        return YOKE_OK;
    return LINE_FAIL(
        reader,
        "this line has %d columns and the first edge has %d; if it is one edge all the same, give "
        "--format edges, for an adjacency list --format adjlist, and for a METIS file --format metis",
        width, text->layout.row->width);
}

static yoke_status keep_row(piece *own, const edge_text *text, const edge_row *row, substring line) {
    const bool is_lone = row->is_missing[0] || row->is_missing[1];
    own->reader.line = line;
    if (is_lone && substring_means_total(lines_field(&own->reader)))
        return LINE_FAIL(
            &own->reader,
            "this row seems to hold totals; remove it, or move its vertex to a file for --vertices");
    if (row->is_missing[0] && row->is_missing[1])
        return LINE_FAIL(&own->reader, "the source and the target are missing; if such rows are nodes, move "
                                       "them to a file for --vertices");
    const uint64_t from = row->pair.ends[row->is_missing[0]];
    const uint64_t to = row->pair.ends[!row->is_missing[1]];
    own->counts[LONE_ROWS] += is_lone;
    own->counts[DIRECTED_ROWS] += row->is_directed && !is_lone;
    TRY(vertex_append(own, from, to));
    return text->mirrors ? vertex_append(own, row->is_directed ? from : to, from) : YOKE_OK;
}

static yoke_status parse_row(piece *own, const edge_text *text) {
    line_reader *reader = &own->reader;
    const substring line = reader->line;
    edge_row row = {0};
    for (int column = 0; column <= text->last_column; column++) {
        const int end = column == text->layout.columns[1];
        if (column == text->layout.columns[end]) {
            if (text->vertices.has_names || !lines_take_digits(reader, &row.pair.ends[end]))
                TRY(read_end(own, text, end, &row));
        } else if (column == text->type_column) {
            row.is_directed = substring_is(lines_field(reader), "directed");
        } else {
            const substring passed = lines_field(reader);
            own->counts[TOTAL_ROWS] += column == 0 && substring_means_total(passed);
        }
    }
    if (text->last_column + 1 != text->layout.row->width || !substring_is_empty(reader->line) ||
        reader->is_misquoted)
        TRY(require_width(reader, text, line, text->last_column + 1));
    const bool is_plain = !row.is_missing[0] && !row.is_missing[1] && text->type_column < 0;
    return is_plain ? vertex_append(own, row.pair.ends[0], row.pair.ends[1])
                    : keep_row(own, text, &row, line);
}

static yoke_status limit_length(const line_reader *reader) {
    if (substring_length(reader->line) > LONGEST_EDGE_LINE)
        return LINE_FAIL(reader, "the line is longer than the limit of 1 MiB for an edge list");
    return YOKE_OK;
}

static yoke_status parse_line(piece *own, const void *context) {
    const edge_text *text = context;
    const bool has_names = text->vertices.has_names;
    line_reader *reader = &own->reader;
    TRY(limit_length(reader));
    if (!is_digit(*reader->line.begin)) {
        if (substring_is_empty_row(reader->line))
            return YOKE_OK;
        /* Among names, "#yoke,#gpu" could be an edge. */
        if (lines_at_comment(reader) && has_names && is_tag(skip_blanks(reader->line.begin)) &&
            sample_row_at(*reader).width == text->layout.row->width)
            return LINE_FAIL(reader, "this could be a comment or an edge; give --names if it is an edge, and "
                                     "else put a blank after its first character");
        if (text->is_octave && strncmp(reader->line.begin, "# name: ", 8) == 0)
            return foreign_refuse(reader->name, FOREIGN_OCTAVE, reader->error);
        if (lines_at_comment(reader))
            return YOKE_OK;
    }
    /* Lists of numbers that were joined or edited by hand mix tabs and spaces. */
    if (reader->separator != '\t' || has_names ||
        memchr(reader->line.begin, '\t', substring_length(reader->line)))
        return parse_row(own, text);
    reader->separator = BLANKS;
    const yoke_status status = parse_row(own, text);
    reader->separator = '\t';
    return status;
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
static yoke_status require_plausible(edge_text *text, uint64_t count, const line_reader *at_start) {
    const graph_file *file = text->vertices.file;
    const edge_list *list = file->list;
    id_pair *first = text->first;
    for (int i = 0; i < 2; i++)
        TRY(ranks_combine(file->input.ranks, COMBINE_MAX, first[i].ends, 2, file->error));
    const uint64_t columns = (uint64_t)text->layout.row->numbers;
    if (count == columns && columns > 2 &&
        (list->ids[list->vertices - 1] <= 1 ||
         (columns > 3 && first[0].ends[0] == 0 && first[1].ends[1] == 0)))
        return LINE_FAIL(at_start, "it looks like an adjacency matrix, which yoke does not read; if it is an "
                                   "edge list, give --format edges");
    if (count <= 2 && columns > 4 && !text->layout.first)
        return LINE_FAIL(at_start, "the edges seem to run along the lines; if each line is one edge, give "
                                   "--format edges");
    const uint64_t vertices = first[0].ends[0];
    if (!text->layout.first && !file->options->header && count > 2 && first[0].ends[1] == count - 1 &&
        vertices + 2 >= list->vertices && list->ids[list->vertices - 1] <= max_u64(vertices, count - 1))
        lines_note(at_start, file->notes,
                   "the first line was taken as an edge, but could be the numbers of vertices and edges; "
                   "--header skips it");
    return YOKE_OK;
}

/* A matrix with the same labels along its top and down its side. */
static bool is_labelled_matrix(const table_sample *sample) {
    const sample_row *rows = sample->rows;
    const int side = sample->count > 3 ? rows[1].width - 1 : 0;
    if (side < 3 || (sample->count < SAMPLE_ROWS && sample->count != side + 1))
        return false;
    for (int r = 1; r <= 3; r++) {
        double own = 0;
        const substring label = sample_cell(&rows[r], 0);
        if (!substrings_are_equal(label, sample_cell(rows, r - 1 + rows[0].width - side)) ||
            (substring_looks_numeric(label) && (!parse_real(sample_cell(&rows[r], r), &own) || own != 0)))
            return false;
    }
    return true;
}

/* Neo4j declares them, as in :START_ID(Person), and headings such as userId and movieId suggest them. */
static yoke_status require_one_id_space(const edge_layout *layout, note_list *notes) {
    const char *from = layout->headings[0];
    const char *to = layout->headings[1];
    if (strstr(from, "_ID(") && strstr(to, "_ID(") && strcmp(strstr(from, "_ID("), strstr(to, "_ID(")) != 0)
        return LINE_FAIL(&layout->heading.at,
                         "%s and %s are two id spaces, whose equal ids would merge; --columns %d,%d reads "
                         "them as one all the same",
                         from, to, layout->columns[0] + 1, layout->columns[1] + 1);
    if (!layout->is_headed && path_ends_with(from, "id") && path_ends_with(to, "id") &&
        !strcasestr(to, from) && !strcasestr(from, to))
        lines_note(&layout->heading.at, notes,
                   "took %s and %s as one id space; if the graph is bipartite, its sides need different ids",
                   from, to);
    return YOKE_OK;
}

/* What would be misread in any two columns. */
static yoke_status refuse_other_tables(const graph_file *file, const table_sample *sample) {
    if (file->options->columns || sample->count == 0)
        return YOKE_OK;
    if (!file->options->format && is_labelled_matrix(sample))
        return LINE_FAIL(&sample->rows[0].at,
                         "it looks like an adjacency matrix, which yoke does not read; save its edges, as "
                         "NetworkX's write_edgelist does, or if it is an edge list give --format edges");
    for (const sample_row *row = sample->rows; row < &sample->rows[sample->count]; row++)
        if (row->at.separator == BLANKS && row->width > 3 && row->numbers < 2 &&
            row->at.line.end[-1] == '}' && *sample_cell(row, row->width - 1).begin == '{')
            return LINE_FAIL(&row->at, "these names have blanks in them, and so cannot be told apart; give "
                                       "NetworkX's write_edgelist delimiter='\\t'");
    return YOKE_OK;
}

/* Gephi's Type column gives each edge its direction. */
static int find_type_column(const edge_layout *layout) {
    const int column = sample_find(&layout->heading, substring_of("type"));
    for (int r = layout->first; r < layout->sample.count && column >= 0; r++)
        if (substring_is_any(sample_cell(&layout->sample.rows[r], column + layout->shift),
                             "directed undirected"))
            return column + layout->shift;
    return -1;
}

static yoke_status find_layout(edge_text *text) {
    graph_file *file = text->vertices.file;
    const yoke_graph_options *options = file->options;
    edge_layout *layout = &text->layout;
    /* Finding the layout passes over the first lines many times. */
    line_reader ahead = file->text.reader;
    for (int i = 0; i < SAMPLE_ROWS && lines_next(&ahead); i++)
        TRY(limit_length(&ahead));
    sample_take(&layout->sample, &file->text.reader, options->separator);
    TRY(refuse_other_tables(file, &layout->sample));
    layout->is_declared = options->format || text->is_konect || text->announced;
    layout->has_names = options->names;
    TRY(edge_layout_find(layout, file, options->format || options->columns || text->is_konect));
    text->vertices.has_names = layout->has_names;
    text->allows_lone_rows = layout->first || options->columns;
    text->type_column = find_type_column(layout);
    text->last_column = MAX(text->type_column, MAX(layout->columns[0], layout->columns[1]));
    text->mirrors = text->type_column >= 0 && !options->direction;
    return options->columns || layout->has_names ? YOKE_OK : require_one_id_space(layout, file->notes);
}

/* Only a file that has edges of both Types needs the second pairs. */
static void settle_direction(edge_text *text, tally *total, uint64_t rows) {
    graph_file *file = text->vertices.file;
    const uint64_t directed = total->counts[DIRECTED_ROWS];
    if (text->type_column >= 0)
        file->list->declared = directed > 0 ? YOKE_DIRECTED : YOKE_UNDIRECTED;
    if (text->mirrors && directed > 0 && directed < rows - total->counts[LONE_ROWS]) {
        total->counts[UNLISTED_PAIRS] += rows;
        notes_add(file->notes, "%s: it mixes directed and undirected edges, and each goes as its Type says",
                  file->input.name);
    } else if (text->mirrors) {
        id_pair *pairs = (id_pair *)file->items.bytes;
        file->items.size /= 2;
        for (size_t i = 0; i < file->items.size / sizeof *pairs; i++)
            pairs[i] = pairs[2 * i];
    }
}

static void note_odd_rows(const edge_text *text, const uint64_t counts[], uint64_t rows) {
    const graph_file *file = text->vertices.file;
    if (counts[LONE_ROWS] > 0)
        notes_add(file->notes,
                  "%s: one end is empty or NA in %" PRIu64
                  " of the rows; kept the other as a vertex, without an edge",
                  file->input.name, counts[LONE_ROWS]);
    if (counts[NAMED_NA] > 0)
        notes_add(
            file->notes,
            "%s: took NA, null or the like as a vertex's name; if it means a missing one, remove those rows",
            file->input.name);
    if (counts[TOTAL_ROWS] > 0)
        notes_add(file->notes,
                  "%s: took a row labelled as a total for an edge; if it sums the others, remove it",
                  file->input.name);
    if (text->announced > rows)
        lines_note(&text->at_announcement, file->notes,
                   "this comment announces %" PRIu64 " edges, but the file holds %" PRIu64
                   "; it may be truncated",
                   text->announced, rows);
}

static yoke_status read_edges(edge_text *text) {
    graph_file *file = text->vertices.file;
    const yoke_graph_options *options = file->options;
    file->text.reader.has_tags = options->names;
    line_reader at_start = file->text.reader;
    text->is_octave = strncmp(at_start.rest.begin, "# Created by Octave", 19) == 0;
    while (lines_next(&at_start) && lines_at_comment(&at_start)) {
        TRY(read_comment(text, at_start));
        /* Past the first variable's heading, so that any other is a second variable's. */
        file->text.reader = text->is_octave ? at_start : file->text.reader;
    }
    TRY(find_layout(text));
    const bool has_names = text->layout.has_names;
    const piece_parser parser = {.parse = parse_line,
                                 .settle = has_names ? vertex_settle : settle_ids,
                                 .context = text,
                                 .notes = file->notes};
    tally total;
    TRY(pieces_parse(&file->text, &parser, &file->items, &total));
    const uint64_t rows = total.item_bytes / sizeof(id_pair) >> text->mirrors;
    total.counts[UNLISTED_PAIRS] = total.counts[LONE_ROWS];
    settle_direction(text, &total, rows);
    TRY(vertex_text_finish(&text->vertices, total));
    note_odd_rows(text, total.counts, rows);
    return has_names || options->format || options->columns ? YOKE_OK
                                                            : require_plausible(text, rows, &at_start);
}

yoke_status edge_text_read(graph_file *file) {
    edge_text text = {.vertices.file = file};
    const yoke_status status = read_edges(&text);
    vertex_text_close(&text.vertices);
    return status;
}
