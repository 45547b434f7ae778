/* The words that people head an edge list's columns with. */
#pragma once

#include "io/text/table_sample.h"

typedef enum header_match {
    NO_MATCH,
    MATCHES_LETTERS,  /* u and v: these are names as well */
    MATCHES_NUMBERED, /* node1 and node2: a header, unless there is a node3 */
    MATCHES_ROLES     /* source and target */
} header_match;

/* Finds the columns of the edges' sources and targets. */
header_match header_find_ends(const sample_row *row, int columns[2]);
/* Whether a heading is that of a row number, a weight, a time or the like. */
bool header_is_attribute(span cell);
/* Whether it is what pandas and R put above their row labels. */
bool header_is_index(span cell);
