#include "io/pieces.h"

#include <stdlib.h>

enum { MAX_PIECES = 128 };

typedef struct piece_slot {
    piece own; /* its buffers are kept from one window to the next */
    span lines;
    yoke_status status;
    size_t offset; /* among all the items */
} piece_slot;

static int cut_window(const text_input *text, piece_slot slots[]) {
    span rest = text->reader.rest;
    const size_t bytes = max_u64(text->sizes.piece_bytes, divide_up(span_length(rest), MAX_PIECES));
    int count = 0;
    while (!span_is_empty(rest)) {
        line_reader last = {.rest = {rest.begin + min_u64(bytes, span_length(rest)) - 1, rest.end}};
        lines_take(&last);
        slots[count++].lines = (span){rest.begin, last.rest.begin};
        rest = last.rest;
    }
    return count;
}

static void parse_piece(piece_slot *slot, const piece_parser *parser, line_reader start) {
    piece own = slot->own; /* on this thread's stack, away from its neighbours' cache lines */
    own.reader = start;
    own.reader.rest = slot->lines;
    own.items.size = own.extra.size = own.rows = 0;
    yoke_status status = YOKE_OK;
    while (status == YOKE_OK && lines_take(&own.reader))
        status = parser->parse(&own, parser->context);
    slot->own = own;
    slot->status = status;
}

static yoke_status parse_window(text_input *text, const piece_parser *parser, piece_slot slots[],
                                byte_buffer *items) {
    line_reader *reader = &text->reader;
    const int count = cut_window(text, slots);
    line_reader silent = *reader;
    silent.number = 0;
    silent.error = NULL;
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (int i = 0; i < count; i++)
        parse_piece(&slots[i], parser, silent);

    size_t size = items->size;
    for (int i = 0; i < count; i++) {
        piece *own = &slots[i].own;
        /* Only now is its first line's number known, so a piece that failed runs again for the message. */
        if (slots[i].status != YOKE_OK)
            parse_piece(&slots[i], parser, *reader);
        else
            own->reader.number += reader->number;
        TRY(slots[i].status);
        own->reader.error = reader->error;
        if (parser->settle)
            TRY(parser->settle(own, parser->context));
        reader->number = own->reader.number;
        slots[i].offset = size;
        size += own->items.size;
    }
    reader->rest.begin = reader->rest.end;

    TRY(buffer_reserve(items, size - items->size, reader->error));
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (int i = 0; i < count; i++)
        if (slots[i].own.items.size > 0)
            memcpy(items->bytes + slots[i].offset, slots[i].own.items.bytes, slots[i].own.items.size);
    items->size = size;
    return YOKE_OK;
}

static yoke_status parse_windows(text_input *text, const piece_parser *parser, piece_slot slots[],
                                 byte_buffer *items) {
    for (;;) {
        TRY(parse_window(text, parser, slots, items));
        if (text->is_last || (parser->enough_bytes && items->size > parser->enough_bytes))
            return YOKE_OK;
        TRY(text_next_window(text));
    }
}

yoke_status pieces_parse(text_input *text, const piece_parser *parser, byte_buffer *items) {
    piece_slot *slots = calloc(MAX_PIECES, sizeof *slots);
    if (!slots)
        return FAIL_HOST_MEMORY(text->reader.error, MAX_PIECES * sizeof *slots);
    const yoke_status status = parse_windows(text, parser, slots, items);
    for (int i = 0; i < MAX_PIECES; i++) {
        free(slots[i].own.items.bytes);
        free(slots[i].own.extra.bytes);
    }
    free(slots);
    return status;
}
