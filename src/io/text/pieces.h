/* Parses text on every core of every rank. Each rank's share of a window is cut into pieces of whole lines,
 * which are parsed apart and joined in order, so the result and the first fault are those of a serial
 * reading. */
#pragma once

#include "io/text/text_input.h"

enum { PARSER_COUNTS = 6 };

/* How much some text held, on all ranks together. */
typedef struct tally {
    uint64_t lines, item_bytes, counts[PARSER_COUNTS];
} tally;

typedef struct piece {
    line_reader reader;
    byte_buffer items;              /* what its lines became */
    byte_buffer extra;              /* for the parser's own use */
    uint64_t counts[PARSER_COUNTS]; /* likewise, and they are summed */
    tally before;                   /* known when it settles */
} piece;

/* Where one rank's items from one window belong, in bytes. */
typedef struct share_place {
    uint64_t window_begin; /* among all the ranks' items, as is `own` */
    range own;
    uint64_t offset; /* among this rank's */
} share_place;

typedef struct piece_parser {
    /* Reads one line, which lines_take has reached. Runs on any thread, and again after a failure. */
    yoke_status (*parse)(piece *own, const void *context);
    /* Optional: sees each of this rank's pieces in order, on one thread, before its items are joined. */
    yoke_status (*settle)(piece *own, void *context);
    void *context;
    note_list *notes;      /* if not NULL, quoted fields may span lines, which is noted there */
    uint64_t enough_bytes; /* if not 0, reading stops after the window in which the items pass this */
    byte_buffer *shares;   /* if not NULL, gets a share_place for each window */
} piece_parser;

/* Parses what is left of `text`, and appends this rank's items. */
yoke_status pieces_parse(text_input *text, const piece_parser *parser, byte_buffer *items, tally *total);
