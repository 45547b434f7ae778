#include "io/graph/header_words.h"

enum { MAX_HEADINGS = 64, LONGEST_HEADING = 64 };

/* In lower case, without blanks or punctuation: "FromNodeId" and "from_node_id" are one. */
typedef struct heading {
    char text[LONGEST_HEADING];
    size_t length;
} heading;

/* In order of preference, since a column "source" or "start" may also describe the edge. */
static const struct {
    const char *from, *to;
    header_match match;
} pairs[] = {
    {"source", "target", MATCHES_ROLES},
    {"from", "to", MATCHES_ROLES},
    {"src", "dst", MATCHES_ROLES},
    {"src", "dest", MATCHES_ROLES},
    {"src", "tgt", MATCHES_ROLES},
    {"src", "trg", MATCHES_ROLES},
    {"src", "target", MATCHES_ROLES},
    {"origin", "destination", MATCHES_ROLES},
    {"origin", "dest", MATCHES_ROLES},
    {"source", "destination", MATCHES_ROLES},
    {"source", "dest", MATCHES_ROLES},
    {"source", "sink", MATCHES_ROLES},
    {"sender", "receiver", MATCHES_ROLES},
    {"sender", "recipient", MATCHES_ROLES},
    {"parent", "child", MATCHES_ROLES},
    {"citing", "cited", MATCHES_ROLES},
    {"follower", "followee", MATCHES_ROLES},
    {"subject", "object", MATCHES_ROLES},
    {"1", "2", MATCHES_NUMBERED},
    {"a", "b", MATCHES_NUMBERED},
    {"u", "v", MATCHES_LETTERS},
    {"start", "end", MATCHES_ROLES},
};

static heading heading_of(span cell) {
    heading result = {.length = 0};
    for (const char *c = cell.begin; c < cell.end && result.length + 1 < LONGEST_HEADING; c++) {
        const char lower = (char)(*c | 0x20);
        if (is_digit(*c) || (lower >= 'a' && lower <= 'z') || (unsigned char)*c >= 0x80)
            result.text[result.length++] = (char)((unsigned char)*c >= 0x80 ? *c : lower);
    }
    return result;
}

/* What is left of a heading that begins or ends with `word`. */
static bool take_word(const heading *whole, const char *word, span *rest) {
    const size_t length = strlen(word);
    if (whole->length < length)
        return false;
    *rest = (span){whole->text + length, whole->text + whole->length};
    if (memcmp(whole->text, word, length) == 0)
        return true;
    *rest = (span){whole->text, whole->text + whole->length - length};
    return memcmp(rest->end, word, length) == 0;
}

static bool means_vertex(span rest) {
    return span_is_any(rest, "id nid node nodeid vertex vertexid name nodename index idx user userid protein "
                             "gene person");
}

/* "from_station" and "to_station" are a pair, but "start_time" and "end_time" are not. */
static bool rests_agree(span from, span to, header_match match, bool is_strict) {
    if (match == MATCHES_NUMBERED)
        return spans_are_equal(from, to) && means_vertex(from);
    if (is_strict || match == MATCHES_LETTERS)
        return spans_are_equal(from, to) && (span_is_empty(from) || means_vertex(from));
    const size_t length = span_length(from);
    return length >= 2 && spans_are_equal(from, to) && !memmem(from.begin, length, "time", 4) &&
           !memmem(from.begin, length, "date", 4);
}

static bool find_pair(const heading headings[], int count, size_t pair, bool is_strict, int columns[2]) {
    for (int from = 0; from < count; from++) {
        span rests[2];
        if (!take_word(&headings[from], pairs[pair].from, &rests[0]))
            continue;
        for (int to = 0; to < count; to++) {
            if (to != from && take_word(&headings[to], pairs[pair].to, &rests[1]) &&
                rests_agree(rests[0], rests[1], pairs[pair].match, is_strict)) {
                columns[0] = from;
                columns[1] = to;
                return true;
            }
        }
    }
    return false;
}

header_match header_find_ends(const sample_row *row, int columns[2]) {
    heading headings[MAX_HEADINGS];
    const int count = row->width < MAX_HEADINGS ? row->width : MAX_HEADINGS;
    line_reader at = row->at;
    for (int column = 0; column < count; column++)
        headings[column] = heading_of(lines_field(&at));
    for (size_t pair = 0; pair < COUNT_OF(pairs); pair++)
        if (find_pair(headings, count, pair, true, columns) ||
            find_pair(headings, count, pair, false, columns))
            return pairs[pair].match;
    return NO_MATCH;
}

bool header_is_index(span cell) {
    const heading word = heading_of(cell);
    return span_is_empty(cell) || span_is_any(span_of(word.text), "unnamed0 index");
}

bool header_is_attribute(span cell) {
    const heading word = heading_of(cell);
    return header_is_index(cell) ||
           span_is_any(span_of(word.text), "id idx no nr row edge edgeid weight cost distance length value "
                                           "time timestamp date year label type relation");
}
