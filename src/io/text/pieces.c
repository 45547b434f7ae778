#include "io/text/pieces.h"

#include "base/arithmetic.h"
#include "io/shared_input.h"
#include "io/text/text_input.h"

#include <stdlib.h>

enum { MAX_PIECES = 128 };

typedef struct piece_slot {
    piece own; /* its buffers are kept from one window to the next */
    substring lines;
    yoke_status status;
    size_t offset; /* among this rank's items */
} piece_slot;

/* One rank's share of a window, up to its first fault. */
typedef struct share_report {
    tally held;
    uint64_t has_failed, is_misquoted;
} share_report;

typedef struct parsing {
    text_input *text;
    const piece_parser *parser;
    byte_buffer *items;
    tally total; /* before this window */
    piece_slot slots[MAX_PIECES];
    share_report reports[]; /* of each rank */
} parsing;

static tally sum_of(tally a, tally b) {
    a.lines += b.lines;
    a.item_bytes += b.item_bytes;
    for (int i = 0; i < PARSER_COUNTS; i++)
        a.counts[i] += b.counts[i];
    return a;
}

static int cut_window(const text_input *text, piece_slot slots[]) {
    substring rest = text->reader.rest;
    const size_t bytes = max_u64(text->sizes.piece_bytes, divide_up(substring_length(rest), MAX_PIECES));
    int count = 0;
    while (!substring_is_empty(rest)) {
        line_reader last = {.rest = {rest.begin + min_u64(bytes, substring_length(rest)) - 1, rest.end}};
        lines_take(&last);
        slots[count++].lines = (substring){rest.begin, last.rest.begin};
        rest = last.rest;
    }
    return count;
}

static void parse_piece(piece_slot *slot, const piece_parser *parser, line_reader start) {
    piece own = slot->own; /* on this thread's stack, away from its neighbours' cache lines */
    own.reader = start;
    own.reader.rest = slot->lines;
    own.items.size = own.extra.size = 0;
    memset(own.counts, 0, sizeof own.counts);
    yoke_status status = YOKE_OK;
    while (status == YOKE_OK && lines_take(&own.reader))
        status = parser->parse(&own, parser->context);
    slot->own = own;
    slot->status = status;
}

/* Parses this rank's pieces, and leaves in each what the share holds before it. Returns how many came before
 * the first that failed. */
static int parse_share(parsing *job, share_report *report) {
    piece_slot *slots = job->slots;
    const int count = cut_window(job->text, slots);
    line_reader silent = job->text->reader;
    silent.number = 0;
    silent.error = NULL;
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (int i = 0; i < count; i++) {
        USE_STANDARD_ARITHMETIC;
        parse_piece(&slots[i], job->parser, silent);
    }
    *report = (share_report){0};
    for (int i = 0; i < count; i++) {
        piece *own = &slots[i].own;
        own->before = report->held;
        report->has_failed = slots[i].status != YOKE_OK;
        report->is_misquoted = own->reader.is_misquoted;
        if (report->has_failed)
            return i;
        tally held = {own->reader.number, own->items.size};
        memcpy(held.counts, own->counts, sizeof held.counts);
        report->held = sum_of(report->held, held);
    }
    return count;
}

/* Only now is its first line's number known, so a piece that failed runs again for the message. */
static yoke_status explain(const parsing *job, piece_slot *slot, uint64_t lines_before) {
    line_reader start = job->text->reader;
    start.number = lines_before;
    parse_piece(slot, job->parser, start);
    /* Only a lack of memory passes with time. */
    return slot->status ? slot->status : FAIL_HOST_MEMORY(start.error, slot->own.items.capacity);
}

static yoke_status join_pieces(parsing *job, int count, uint64_t window_begin, tally before) {
    piece_slot *slots = job->slots;
    byte_buffer *items = job->items;
    yoke_error *error = job->text->reader.error;
    size_t size = items->size;
    for (int i = 0; i < count; i++) {
        piece *own = &slots[i].own;
        own->before = sum_of(before, own->before);
        own->reader.number += own->before.lines;
        own->reader.error = error;
        if (job->parser->settle)
            TRY(job->parser->settle(own, job->parser->context));
        slots[i].offset = size;
        size += own->items.size;
    }
    const share_place place = {
        window_begin, {before.item_bytes, before.item_bytes + size - items->size}, items->size};
    if (job->parser->shares)
        TRY(buffer_append(job->parser->shares, &place, sizeof place, error));
    TRY(buffer_reserve(items, range_length(place.own), error));
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (int i = 0; i < count; i++)
        if (slots[i].own.items.size > 0)
            memcpy(items->bytes + slots[i].offset, slots[i].own.items.bytes, slots[i].own.items.size);
    items->size = size;
    return YOKE_OK;
}

/* `count` is as from parse_share. */
static yoke_status parse_shares(parsing *job, int *count) {
    yoke_ranks *ranks = job->text->file->ranks;
    *count = parse_share(job, &job->reports[ranks_index(ranks)]);
    return ranks_gather_items(ranks, job->reports, sizeof *job->reports, job->text->reader.error);
}

/* Few files have a line end within quotes, so rows are joined only once an open quote is the first fault. */
static bool needs_joining(const parsing *job) {
    for (int r = 0; r < ranks_size(job->text->file->ranks); r++)
        if (job->reports[r].has_failed)
            return job->reports[r].is_misquoted && job->parser->notes && !job->text->joins_rows;
    return false;
}

static yoke_status parse_window(parsing *job) {
    line_reader *reader = &job->text->reader;
    yoke_ranks *ranks = job->text->file->ranks;
    const int own = ranks_index(ranks);
    int count = 0;
    TRY(parse_shares(job, &count));
    if (needs_joining(job)) {
        TRY(text_retry_joined(job->text));
        TRY(parse_shares(job, &count));
    }
    const uint64_t window_begin = job->total.item_bytes;
    tally before = job->total;
    for (int r = 0; r < ranks_size(ranks); r++) {
        before = r == own ? job->total : before;
        job->total = sum_of(job->total, job->reports[r].held);
        if (job->reports[r].has_failed)
            return shared_verdict(ranks, r,
                                  r == own ? explain(job, &job->slots[count], job->total.lines) : YOKE_OK,
                                  reader->error);
    }
    reader->number = job->total.lines;
    reader->rest.begin = reader->rest.end;
    return join_pieces(job, count, window_begin, before);
}

static yoke_status parse_windows(parsing *job) {
    const uint64_t enough = job->parser->enough_bytes;
    text_keep_share(job->text);
    for (;;) {
        TRY(parse_window(job));
        if (job->text->is_last || (enough && job->total.item_bytes > enough))
            return YOKE_OK;
        TRY(text_next_share(job->text));
    }
}

yoke_status pieces_parse(text_input *text, const piece_parser *parser, byte_buffer *items, tally *total) {
    const size_t bytes = sizeof(parsing) + (size_t)ranks_size(text->file->ranks) * sizeof(share_report);
    parsing *job = calloc(1, bytes);
    if (!job)
        return FAIL_HOST_MEMORY(text->reader.error, bytes);
    job->text = text;
    job->parser = parser;
    job->items = items;
    job->total.lines = text->reader.number;
    const yoke_status status = parse_windows(job);
    if (status == YOKE_OK && parser->notes && text->reader.has_joints)
        notes_add(parser->notes, "%s: some quoted fields span lines, and each was read as one",
                  text->reader.name);
    *total = job->total;
    for (int i = 0; i < MAX_PIECES; i++) {
        free(job->slots[i].own.items.bytes);
        free(job->slots[i].own.extra.bytes);
    }
    free(job);
    return status;
}
