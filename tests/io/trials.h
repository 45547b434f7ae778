/* Files read by several ranks, against a lone reading. The ranks are the world's, or if that is NULL,
 * threads. */
#pragma once

#include "../ranks/world.h"
#include "agreement.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { EDGES = 4000, VERTICES = 900 };

/* The file in hand, to which the put functions add. */
extern byte_buffer content;

void put_bytes(const void *bytes, size_t size);
__attribute__((format(printf, 1, 2))) void put(const char *format, ...);
/* Random edges, between ids that are multiples of `stride`. */
void put_edges(const char *prefix, uint64_t stride, const char *line_end, range numbers);
/* Starts afresh, with `count` numbers of four bytes. */
void put_npy(const char *type, bool is_fortran, const char *shape, uint64_t count);

void on_ranks(rank_body *body, void *context);
/* Reads the content as a plain file and as a stream, in windows of about `window_bytes`. The failure must
 * have `words` in it, or with NULL there must be none. Returns the number of notes. */
int try_content(rank_body *agree, trial given, size_t window_bytes, const char *words);

typedef struct expectation {
    const char *path;
    const char *words; /* of the failure, or NULL for EDGES edges */
} expectation;

/* The context is an expectation. */
rank_body expect_reading;
