/* Which two columns hold the vertices: by their headings, or else by what they hold. */
#include "io/graph/edge_layout.h"
#include "io/graph/numbering.h"
#include "io/text/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_COLUMNS = 64, LONGEST_HEADING = 64, MOST_CELLS = 8192, SLOTS = 2 * MOST_CELLS };
enum { FEW = 4, MOST_CATEGORIES = 32, EVIDENT = 20 /* percent of the values shared */ };
enum { UNPAIRED, PARTIAL, OF_IDS, EXACT, STANDARD }; /* how surely two headings are the ends of an edge */

static const char vertex_words[] =
    "id nid node nodeid vertex vertexid name nodename index idx user userid protein gene person";
static const char attribute_words[] = "unnamed0 rownames index id idx no nr row edge edgeid weight cost "
                                      "distance length value time timestamp date year label type relation";
/* Each source is followed by its target. */
static const char role_words[] =
    "source target from to src dst src dest src tgt src trg src target origin destination origin dest "
    "source destination source dest source sink sender receiver sender recipient parent child citing cited "
    "follower followee subject object start end u v a b 1 2";

typedef struct column {
    char heading[LONGEST_HEADING];     /* in lower case and without punctuation, as in "fromnodeid" */
    cell_kind kind;                    /* of most of its cells */
    int distinct, shared[MAX_COLUMNS]; /* its values, and those that each other column holds too */
    bool is_attribute, repeats, counts_rows, is_time;
} column;

typedef struct pairing {
    int from, to, strength;
    substring stem; /* "station", of from_station_id; pairs with the same stem are the same vertices */
} pairing;

typedef struct seen_value {
    uint64_t hash, columns;
} seen_value;

/* Neo4j's "person:START_ID(Person)" counts as "startid". */
static void read_headings(column table[], sample_row row, int shift, bool is_askew) {
    for (int c = shift; c < MAX_COLUMNS && c < row.width + shift; c++) {
        const substring cell = lines_field(&row.at);
        const char *id = memmem(cell.begin, substring_length(cell), "_ID", 3);
        const char *colon = id ? memchr(cell.begin, ':', (size_t)(id - cell.begin)) : NULL;
        char *const own = table[c].heading;
        for (const char *at = colon ? colon : cell.begin; at < (colon ? id + 3 : cell.end); at++)
            if ((is_letter(*at) || is_digit(*at)) && strlen(own) < LONGEST_HEADING - 1)
                own[strlen(own)] = (char)(*at & 0x80 ? *at : *at | 0x20);
        table[c].is_attribute = !is_askew && (!*own || substring_is_any(substring_of(own), attribute_words));
    }
}

static bool take_role(substring *heading, const char *role) {
    if (is_digit(*role))
        substring_take_suffix(heading, "id"); /* Person1Id */
    return substring_take_prefix(heading, role) || substring_take_suffix(heading, role);
}

static pairing pair_up(const column table[], int from, int to, char role[2][LONGEST_HEADING]) {
    substring rest = substring_of(table[from].heading);
    substring other = substring_of(table[to].heading);
    if (!take_role(&rest, role[0]) || !take_role(&other, role[1]) || from == to ||
        !substrings_are_equal(rest, other))
        return (pairing){0};
    const bool is_bare = substring_is_empty(rest);
    const bool is_exact = is_bare || substring_is_any(rest, vertex_words);
    if (is_exact && !strcmp(role[0], "source") && !strcmp(role[1], "target"))
        return (pairing){from, to, STANDARD, substring_of("")};
    if (table[from].kind > CELL_NAME || (table[from].repeats && table[from].kind == CELL_NAME &&
                                         table[from].distinct + table[to].distinct == 2))
        return (pairing){0};
    if (!role[0][1]) /* u and v, node1 and node2, or R's V1 and V2 */
        return (pairing){from, to,
                         OF_IDS * (is_bare ? *role[0] == 'u' : is_exact || substring_is_any(rest, "v x"))};
    /* A bare start and end are as often times. */
    if (is_exact)
        return (pairing){from, to, is_bare && *role[1] == 'e' ? PARTIAL : EXACT,
                         substring_of(is_bare ? role[0] : "")};
    if (substring_length(rest) < 2 || substring_is_any(rest, attribute_words) || strstr(rest.begin, "time") ||
        strstr(rest.begin, "date"))
        return (pairing){0};
    const bool is_of_ids = substring_take_suffix(&rest, "id") || substring_take_suffix(&rest, "name");
    return (pairing){from, to, is_of_ids ? OF_IDS : PARTIAL, rest};
}

/* The strongest pair of headings, and as its rival one that is as strong and has another stem. */
static pairing choose_by_headings(const column table[], int width, pairing *rival) {
    pairing best = *rival = (pairing){0};
    char role[2][LONGEST_HEADING];
    for (int at = 0, used; sscanf(role_words + at, "%63s %63s%n", role[0], role[1], &used) == 2; at += used)
        for (int i = 0; i < width * width; i++) {
            const pairing next = pair_up(table, i / width, i % width, role);
            if (next.strength > best.strength)
                best = next, *rival = (pairing){0};
            else if (next.strength == best.strength && !rival->strength && !substring_is_empty(next.stem) &&
                     !substring_is_empty(best.stem) && !substrings_are_equal(next.stem, best.stem))
                *rival = next;
        }
    return best;
}

bool edge_columns_are_headed(const sample_row *row, const table_sample *below, int first) {
    column table[MAX_COLUMNS] = {0};
    read_headings(table, *row, 0, false);
    const pairing found = choose_by_headings(table, MIN(row->width, MAX_COLUMNS), &(pairing){0});
    /* node1 is a vertex if there is a node3. */
    const substring cell = sample_cell(row, found.from);
    const size_t length = substring_length(cell) - 1;
    for (int i = 2 * first; i < 2 * below->count && found.strength && !found.stem.begin; i++) {
        const char *other = sample_cell(&below->rows[i / 2], i % 2 ? found.to : found.from).begin;
        if (strncmp(other, cell.begin, length) == 0 &&
            (length == 0 || is_digit(other[length]) == is_digit(cell.end[-1])))
            return false;
    }
    return found.strength;
}

static void count_value(column table[], seen_value seen[SLOTS], substring cell, int c) {
    uint64_t id = 0;
    const uint64_t hash =
        parse_whole(cell, BLANKS, &id) ? key_hash(cell.begin, substring_length(cell)) : mix64(id);
    const uint64_t seconds = id >> 32 ? id / 1000 : id; /* if it is a Unix time since 1989, in s or ms */
    table[c].is_time = (table[c].is_time || !table[c].distinct) && seconds > 600000000 && seconds < INT32_MAX;
    size_t slot = hash % SLOTS;
    while (seen[slot].columns && seen[slot].hash != hash)
        slot = (slot + 1) % SLOTS;
    const uint64_t before = seen[slot].columns;
    seen[slot] = (seen_value){hash, before | (uint64_t)1 << c};
    table[c].distinct += seen[slot].columns != before;
    for (int other = 0; seen[slot].columns != before && other < MAX_COLUMNS && before >> other; other++)
        table[c].shared[other] = table[other].shared[c] += (int)(before >> other & 1);
}

/* Looks further than the sample does, since two columns of a large graph take a while to share a vertex. */
static void read_values(column table[], int width, seen_value seen[SLOTS], const edge_layout *layout) {
    int kinds[MAX_COLUMNS][CELL_KINDS] = {0};
    line_reader at = layout->sample.rows[layout->first].at;
    int rows = 0;
    do {
        for (int c = 0; c < width && !(lines_at_comment(&at) && (c == 0 || at.separator == BLANKS)); c++) {
            const substring cell = lines_field(&at);
            const cell_kind kind = cell_kind_of(cell);
            if (kind == CELL_EMPTY || (kind == CELL_NAME && substring_is_any(cell, "-> -- - => <-> {}")))
                continue;
            table[c].kind = ++kinds[c][kind] > kinds[c][table[c].kind] ? kind : table[c].kind;
            count_value(table, seen, cell, c);
        }
    } while (++rows < (width > 2 ? MOST_CELLS / width : SAMPLE_ROWS) && lines_next(&at));
    for (int c = 0; c < width && rows >= FEW; c++) {
        table[c].repeats = table[c].distinct <= MOST_CATEGORIES && FEW * table[c].distinct <= rows;
        table[c].counts_rows = sample_column_counts_rows(&layout->sample, layout->first, c);
    }
}

static int percent_shared(const column table[], int a, int b) {
    return howmany(100 * table[a].shared[b], MAX(MAX(table[a].distinct, table[b].distinct), 1));
}

/* 0 for a column that can hold vertices, and more the less it can. An "id" may be an edge's or a vertex's. */
static int unfitness(const column *own) {
    const int by_heading = !own->is_attribute ? 0 : strcmp(own->heading, "id") == 0 ? 1 : 3;
    return own->kind == CELL_EMPTY ? 5 : by_heading + 2 * (own->kind > CELL_NAME);
}

static pairing first_fit_pair(const column table[], int width, int shift) {
    pairing pair = {shift, shift + 1, PARTIAL};
    for (int c = shift + 2; c < width; c++) {
        const bool drops_first = unfitness(&table[pair.from]) > unfitness(&table[pair.to]);
        if (unfitness(&table[c]) < unfitness(&table[drops_first ? pair.from : pair.to]))
            pair = (pairing){drops_first ? pair.to : pair.from, c, PARTIAL};
    }
    return pair;
}

/* Whether columns a and b could be meant instead. Numbers meet by chance, so more is asked of them. */
static bool can_rival(const column *a, const column *b, const column *from, const column *to, int shared,
                      bool is_in_doubt) {
    const int allowed = a < from && !is_in_doubt ? 2 : 1; /* a name such as 0704.0001 is a fraction */
    if (a->kind != b->kind || a->is_time != b->is_time || MAX(unfitness(a), unfitness(b)) > allowed ||
        2 * MAX(a->distinct, b->distinct) < MIN(from->distinct, to->distinct))
        return false;
    const bool is_triple = 2 * b->distinct > MAX(3 * to->distinct, from->distinct); /* Ed likes tea */
    if (from->kind != to->kind)
        return a->kind != CELL_DATE && (shared > 0 || !b->repeats || from->counts_rows || from->is_time);
    if (a->kind != CELL_ID)
        return a->kind != CELL_DATE && (shared > 0 || (!b->repeats && is_triple));
    if (from->kind != CELL_ID)
        return to->repeats && from->distinct == 1;
    return b == a + 1 && a <= to && (is_in_doubt || MIN(shared, from->distinct) >= FEW);
}

/* The usual pair, unless another looks more like one population: then that one if the usual has row numbers
 * or a few repeated words and shares nothing, and else both. */
static pairing choose_by_values(const column table[], int width, pairing usual, pairing *rival) {
    const column *from = &table[usual.from];
    const column *to = &table[usual.to];
    const bool is_filler = from->counts_rows || (from->kind == CELL_NAME && from->repeats) ||
                           (to->kind == CELL_NAME && to->repeats);
    const int shared = percent_shared(table, usual.from, usual.to);
    const bool is_in_doubt = is_filler || (from->is_time != to->is_time && !shared &&
                                           (from->is_time ? from : to)->distinct >= FEW);
    pairing other = {0};
    for (int i = 0, a = 0, b = 0; i < width * width; i++, a = i / width, b = i % width)
        if (a < b && (a != usual.from || b != usual.to) && percent_shared(table, a, b) >= other.strength &&
            can_rival(&table[a], &table[b], from, to, table[a].shared[b], is_in_doubt))
            other = (pairing){a, b, percent_shared(table, a, b) + 1};
    if (is_filler && shared == 0 && other.strength > EVIDENT)
        return other;
    /* A column of seconds meets a few ids by chance. */
    const int met = 100 * from->shared[usual.to] / MAX(MIN(from->distinct, to->distinct), 1);
    if (is_in_doubt ? shared < other.strength + EVIDENT
                    : FEW * met < other.strength && (other.strength > EVIDENT || from->kind != to->kind))
        *rival = other;
    return usual;
}

static yoke_status choose(edge_layout *layout, graph_file *file, const column table[], int width,
                          bool is_declared) {
    const sample_row *row = &layout->sample.rows[layout->first];
    const pairing usual = first_fit_pair(table, width, layout->shift);
    pairing rival;
    pairing best = choose_by_headings(table, width, &rival);
    layout->is_headed = best.strength;
    if (best.strength == PARTIAL && !rival.strength && usual.to < MIN(best.from, best.to) &&
        (percent_shared(table, usual.from, usual.to) >= EVIDENT ||
         (table[best.to].repeats && !table[usual.to].repeats)))
        rival = usual;
    if (!layout->is_headed)
        best = is_declared && table->kind == CELL_ID ? usual : choose_by_values(table, width, usual, &rival);
    const int from = (layout->columns[0] = best.from) + 1;
    const int to = (layout->columns[1] = best.to) + 1;
    if (rival.strength &&
        (layout->heading.width || is_declared || row->filled == row[layout->sample.count - 1].filled))
        return LINE_FAIL(
            &row->at,
            "the vertices could be '%.*s' and '%.*s', or '%.*s' and '%.*s'; give --columns %d,%d or "
            "--columns %d,%d%s",
            SUBSTRING_TEXT(sample_cell(row, best.from)), SUBSTRING_TEXT(sample_cell(row, best.to)),
            SUBSTRING_TEXT(sample_cell(row, rival.from)), SUBSTRING_TEXT(sample_cell(row, rival.to)), from,
            to, rival.from + 1, rival.to + 1,
            layout->heading.width ? "" : " (or else --format adjlist, or --separator if names have blanks)");
    const unsigned kinds = 1U << table[best.from].kind | 1U << table[best.to].kind;
    if (!layout->is_headed && !file->options->names &&
        (kinds >> CELL_DATE || kinds == (1U << CELL_NAME | 1U << CELL_FRACTION)))
        return LINE_FAIL(&row->at, "dates and fractions are taken as vertices only with --columns %d,%d",
                         from, to);
    const bool may_be_index = !layout->is_headed && table[best.from].counts_rows && row->numbers > 2;
    const bool are_alike = is_declared || table[2].kind != CELL_ID || table[0].shared[1] > 0;
    const bool is_plain = best.strength >= OF_IDS || (!layout->first && kinds == 1U << CELL_ID && are_alike);
    if (row->filled > 2 && (from + to > 3 || !is_plain || may_be_index || rival.strength))
        lines_note(&row->at, file->notes,
                   "took columns %d and %d as source and target%s; --columns picks others", from, to,
                   may_be_index ? ", though the first looks like row numbers" : "");
    return YOKE_OK;
}

yoke_status edge_columns_choose(edge_layout *layout, graph_file *file, bool is_declared) {
    const int filled = layout->sample.rows[layout->first].width;
    const int width = MIN(MAX(MAX(2, filled), layout->heading.width), MAX_COLUMNS);
    /* Headings with blanks in them, between blanks, are not above their columns, but do give their order. */
    const bool is_askew = file->text.reader.separator == BLANKS && layout->heading.width > filled;
    column table[MAX_COLUMNS] = {0};
    read_headings(table, layout->heading, layout->shift, is_askew);
    seen_value *seen = calloc(SLOTS, sizeof *seen);
    if (!seen)
        return FAIL_HOST_MEMORY(file->error, SLOTS * sizeof *seen);
    read_values(table, width, seen, layout);
    free(seen);
    TRY(choose(layout, file, table, width, is_declared));
    int *ends = layout->columns;
    if (!is_askew || !layout->is_headed || ends[0] + ends[1] == 1)
        return YOKE_OK;
    ends[0] = ends[0] > ends[1];
    ends[1] = !ends[0];
    const char *doubt = "the header has more words than the edges have columns; give --columns by number";
    return filled == 2 ? YOKE_OK : LINE_FAIL(&layout->heading.at, "%s", doubt);
}
