/* Which two columns hold the vertices: by their headings, or else by the values that they share. */
#include "io/graph/edge_layout.h"
#include "io/graph/numbering.h"
#include "io/text/numbers.h"

#include <stdio.h>
#include <sys/param.h>
#include <wchar.h>

enum { MAX_COLUMNS = 64, MOST_CELLS = 8192 };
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
    "follower followee subject object start end 1id 2id u v a b 1 2";

typedef struct column {
    char heading[HEADING_BYTES]; /* in lower case and without punctuation, as in "fromnodeid" */
    cell_kind kind;              /* of most of its cells */
    int unfitness;               /* 0 if it can hold vertices, and more the less it can */
    bool repeats, is_flag, counts_rows, is_time;
    bool is_filler; /* times written as whole numbers, or a few repeated words */
    int distinct;
    wchar_t *hashes; /* of its distinct values, in the type that wmemchr searches */
} column;

typedef struct pairing {
    int from, to, strength;
    substring stem; /* "station", of from_station_id; pairs with the same stem are the same vertices */
} pairing;

/* Neo4j's "person:START_ID(Person)" counts as "startid". An "id" may be an edge's or a vertex's. */
static void read_headings(column table[], sample_row row, int shift, bool is_askew) {
    for (int c = shift; c < MAX_COLUMNS && c < row.width + shift; c++) {
        const substring cell = lines_field(&row.at);
        const char *id = memmem(cell.begin, substring_length(cell), "_ID", 3);
        const char *colon = id ? memchr(cell.begin, ':', (size_t)(id - cell.begin)) : NULL;
        char *const own = table[c].heading;
        for (const char *at = colon ? colon : cell.begin; at < (colon ? id + 3 : cell.end); at++)
            if ((is_letter(*at) || is_digit(*at)) && strlen(own) < HEADING_BYTES - 1)
                own[strlen(own)] = (char)(*at & 0x80 ? *at : *at | 0x20);
        if (!is_askew && (substring_is_empty(cell) || substring_is_any(substring_of(own), attribute_words)))
            table[c].unfitness = strcmp(own, "id") == 0 ? 1 : 3;
    }
}

static bool take_role(substring *heading, const char *role) {
    return substring_take_prefix(heading, role) || substring_take_suffix(heading, role);
}

static int strength_of(const column *from, const column *to, char role[2][HEADING_BYTES], substring *stem) {
    substring other = substring_of(to->heading);
    *stem = substring_of(from->heading);
    if (!take_role(stem, role[0]) || !take_role(&other, role[1]) || !substrings_are_equal(*stem, other))
        return UNPAIRED;
    const bool is_bare = substring_is_empty(other);
    const bool is_exact = is_bare || substring_is_any(other, vertex_words);
    if (is_exact || !role[0][1])
        *stem = substring_of(is_bare && role[0][1] ? from->heading : "");
    if (is_exact && strcmp(role[0], "source") == 0 && strcmp(role[1], "target") == 0)
        return STANDARD;
    if (from->kind > CELL_ID || (!is_exact && from->is_flag && to->is_flag))
        return UNPAIRED;
    if (!role[0][1]) /* u and v, node1 and node2, or R's V1 and V2 */
        return OF_IDS * (is_bare ? *role[0] == 'u' : is_exact || substring_is_any(other, "v x"));
    if (is_exact) /* A bare start and end are as often times. */
        return is_bare && *role[1] == 'e' ? PARTIAL : EXACT;
    if (substring_length(other) < 2 || substring_is_any(other, attribute_words) ||
        strstr(other.begin, "time") || strstr(other.begin, "date"))
        return UNPAIRED;
    return substring_take_suffix(stem, "id") || substring_take_suffix(stem, "name") ? OF_IDS : PARTIAL;
}

/* The strongest pair of headings, and as its rival one that is as strong and has another stem. */
static pairing choose_by_headings(const column table[], int width, pairing *rival) {
    pairing best = {0};
    char role[2][HEADING_BYTES];
    for (int at = 0, used; sscanf(role_words + at, "%63s %63s%n", role[0], role[1], &used) == 2; at += used)
        for (int i = 0; i < width * width; i++) {
            pairing next = {i / width, i % width};
            next.strength = strength_of(&table[next.from], &table[next.to], role, &next.stem);
            if (next.strength > best.strength)
                best = next, *rival = (pairing){0};
            else if (next.strength == best.strength && !rival->strength && !substring_is_empty(next.stem) &&
                     !substring_is_empty(best.stem) && !substrings_are_equal(next.stem, best.stem))
                *rival = next;
        }
    return best;
}

bool edge_columns_are_headed(const sample_row *row, substring *numbered) {
    column table[MAX_COLUMNS] = {0};
    read_headings(table, *row, 0, false);
    const pairing found = choose_by_headings(table, MIN(row->width, MAX_COLUMNS), &(pairing){0});
    if (found.strength == OF_IDS && substring_is_empty(found.stem))
        *numbered = sample_cell(row, found.from);
    return found.strength;
}

/* Looks further than the sample does, since two columns of a large graph take a while to share a vertex. */
static void read_values(column *own, int c, wchar_t hashes[], int most_rows, const edge_layout *layout) {
    int kinds[CELL_KINDS] = {0};
    int rows = 0;
    own->hashes = hashes, own->is_time = true;
    for (sample_row row = *layout->row; rows < most_rows && (rows == 0 || lines_next(&row.at)); rows++) {
        const substring cell = sample_cell(&row, c);
        const cell_kind kind = cell_kind_of(cell);
        if (kind == CELL_EMPTY || lines_at_comment(&row.at) || substring_is_any(cell, "-> -- - => <-> {}"))
            continue;
        own->kind = ++kinds[kind] > kinds[own->kind] ? kind : own->kind;
        uint64_t id = 0;
        const bool is_id = !parse_whole(cell, BLANKS, &id);
        const wchar_t hash = (wchar_t)mix64(is_id ? id : key_hash(cell.begin, substring_length(cell)));
        const uint64_t seconds = id >> 32 ? id / 1000 : id; /* if it is a Unix time since 1989, in s or ms */
        const bool is_day = id > 19000100 && id < 21000000 && id % 10000 <= 1231 && id % 100 - 1 < 31;
        own->is_time &= is_day || (seconds > 600000000 && seconds < INT32_MAX);
        if (!wmemchr(own->hashes, hash, (size_t)own->distinct))
            own->hashes[own->distinct++] = hash;
    }
    own->unfitness += own->kind == CELL_EMPTY ? 5 : 2 * (own->kind > CELL_ID && !layout->has_names);
    own->repeats = own->distinct <= MOST_CATEGORIES && FEW * own->distinct <= rows;
    own->is_flag = own->distinct <= 2 && 2 * own->distinct < rows;
    own->is_filler = own->is_time ? !own->repeats : own->kind == CELL_NAME && own->repeats;
    own->counts_rows =
        own->distinct >= MAX(FEW, rows - FEW) && sample_column_counts_rows(&layout->sample, layout->first, c);
}

static int count_shared(const column *a, const column *b) {
    int shared = 0;
    for (int i = 0; i < a->distinct; i++)
        shared += wmemchr(b->hashes, a->hashes[i], (size_t)b->distinct) != NULL;
    return shared;
}

static int percent_shared(const column *a, const column *b) {
    return 100 * count_shared(a, b) / MAX(MAX(a->distinct, b->distinct), 1);
}

static pairing first_fit_pair(const column table[], int width, int shift) {
    pairing pair = {shift, shift + 1, PARTIAL};
    for (int c = shift + 2; c < width; c++) {
        const bool drops_first = table[pair.from].unfitness > table[pair.to].unfitness;
        if (table[c].unfitness < table[drops_first ? pair.from : pair.to].unfitness)
            pair = (pairing){drops_first ? pair.to : pair.from, c, PARTIAL};
    }
    return pair;
}

/* Flags are no vertices. Numbers meet by chance, so two columns of them must be neighbours, and share
 * several. */
static bool can_rival(const column *a, const column *b, const column *from, const column *to, bool is_odd) {
    if (a->kind != b->kind || a->is_time != b->is_time || MAX(a->unfitness, b->unfitness) > 1 ||
        (a->is_flag && b->is_flag) || 2 * MAX(a->distinct, b->distinct) < MIN(from->distinct, to->distinct))
        return false;
    if (from->kind != to->kind)
        return count_shared(a, b) > 0 || !b->repeats || from->counts_rows || from->is_time;
    if (a->kind != CELL_ID)
        return count_shared(a, b) > 0 || (is_odd && to->is_filler && !b->repeats && b->distinct >= FEW);
    return b == a + 1 && a <= to && !(a->unfitness && a->counts_rows) &&
           (is_odd || (count_shared(a, b) >= FEW && (from->distinct >= FEW || to->repeats)));
}

/* Another pair that shares more values rivals the usual one, or replaces an odd one that shares none. */
static pairing choose_by_values(const column table[], int width, pairing usual, pairing *rival) {
    const column *from = &table[usual.from];
    const column *to = &table[usual.to];
    const int fewer = MIN(from->distinct, to->distinct);
    const int met = fewer > 1 ? 100 * count_shared(from, to) / fewer : 0;
    const bool is_odd = from->counts_rows ? to->distinct > 1 : !met && (from->is_filler || to->is_filler);
    pairing other = {0};
    for (const column *a = table; a < &table[width]; a++)
        for (const column *b = a + 1; b < &table[width]; b++)
            if ((a != from || b != to) && can_rival(a, b, from, to, is_odd) &&
                percent_shared(a, b) >= other.strength && (other.strength <= EVIDENT || a->kind != CELL_ID))
                other = (pairing){(int)(a - table), (int)(b - table), percent_shared(a, b) + 1};
    const bool may_describe_ends = other.from > usual.to && table[other.from].is_filler; /* of a star */
    if (is_odd && !met && other.strength > EVIDENT && !may_describe_ends)
        return other;
    if (is_odd ? percent_shared(from, to) < other.strength + EVIDENT
               : FEW * met < other.strength && (other.strength > EVIDENT || from->kind != to->kind))
        *rival = other;
    return usual;
}

static yoke_status take_pair(edge_layout *layout, graph_file *file, const column table[], pairing best) {
    const sample_row *row = layout->row;
    const int from = (layout->columns[0] = best.from) + 1;
    const int to = (layout->columns[1] = best.to) + 1;
    const unsigned kinds = 1U << table[best.from].kind | 1U << table[best.to].kind;
    if (!layout->is_headed && !layout->has_names &&
        (kinds >> CELL_DATE || kinds == (1U << CELL_NAME | 1U << CELL_FRACTION) ||
         (layout->first && row->width > FEW && table[best.from].is_flag && table[best.to].is_flag)))
        return LINE_FAIL(&row->at, "columns %d,%d hold dates, fractions or flags; give --columns", from, to);
    const bool may_be_index = !layout->is_headed && table[best.from].counts_rows && row->numbers > 2;
    const bool are_alike = table[2].kind != CELL_ID || (!table->is_flag && count_shared(table, &table[1]));
    const bool is_plain = !layout->first && kinds == 1U << CELL_ID && (layout->is_declared || are_alike);
    if (row->filled > 2 && (from + to > 3 || (best.strength < OF_IDS && !is_plain) || may_be_index))
        lines_note(&row->at, file->notes,
                   "took columns %d and %d as source and target%s; --columns picks others", from, to,
                   may_be_index ? ", though the first looks like row numbers" : "");
    return YOKE_OK;
}

yoke_status edge_columns_choose(edge_layout *layout, graph_file *file) {
    const sample_row *row = layout->row;
    const int width = MIN(MAX(MAX(2, row->width), layout->heading.width), MAX_COLUMNS);
    /* Headings with blanks in them, between blanks, are not above their columns, but do give their order. */
    const bool is_askew = row->at.separator == BLANKS && layout->heading.width > row->width;
    column table[MAX_COLUMNS] = {0};
    wchar_t hashes[MOST_CELLS];
    read_headings(table, layout->heading, layout->shift, is_askew);
    for (int c = 0, rows = width > 2 ? MOST_CELLS / width : SAMPLE_ROWS; c < width; c++)
        read_values(&table[c], c, &hashes[(size_t)c * (size_t)rows], rows, layout);
    const pairing usual = first_fit_pair(table, width, layout->shift);
    pairing rival = {0};
    pairing best = choose_by_headings(table, width, &rival);
    layout->is_headed = best.strength;
    const bool is_uneven = !layout->first && row->filled != row[layout->sample.count - 1].filled;
    const bool is_plain_list = layout->is_declared ? table->kind == CELL_ID : is_uneven;
    if (!layout->is_headed)
        best = is_plain_list ? usual : choose_by_values(table, width, usual, &rival);
    else if (is_askew && best.from + best.to > 1)
        *(row->width == 2 ? &best : &rival) = (pairing){best.from > best.to, best.from < best.to, PARTIAL};
    else if (!rival.strength && percent_shared(&table[usual.from], &table[usual.to]) >= EVIDENT &&
             ((best.strength == PARTIAL && usual.to < MIN(best.from, best.to)) ||
              (table[best.from].is_filler && !count_shared(&table[best.from], &table[best.to]))))
        rival = usual;
    if (!rival.strength)
        return take_pair(layout, file, table, best);
    const sample_row *top = layout->first && !layout->shift && !is_askew ? &layout->heading : row;
    return LINE_FAIL(
        &top->at,
        "the vertices could be '%.*s' and '%.*s', or '%.*s' and '%.*s'; give "
        "--columns %d,%d or --columns %d,%d%s",
        SUBSTRING_TEXT(sample_cell(top, best.from)), SUBSTRING_TEXT(sample_cell(top, best.to)),
        SUBSTRING_TEXT(sample_cell(top, rival.from)), SUBSTRING_TEXT(sample_cell(top, rival.to)),
        best.from + 1, best.to + 1, rival.from + 1, rival.to + 1,
        layout->heading.width ? "" : " (or --format adjlist or --separator; names with blanks need tabs)");
}
