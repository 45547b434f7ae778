/* Text of any length as a series of windows of whole lines, so that memory does not follow the file's size
 * and a fault near the start is found at once. */
#pragma once

#include "io/byte_buffer.h"
#include "io/input_file.h"
#include "io/text/lines.h"

#define LONGEST_LINE (256 * MIB)

/* Tests need many windows and pieces from small inputs. Zero means the usual size. */
typedef struct text_sizes {
    size_t window_bytes, piece_bytes;
    uint64_t most_bytes; /* that array_read takes; 0 for no limit */
    bool flattens;       /* array_read gives a table of one row or one column one axis */
} text_sizes;

typedef struct text_input {
    input_file *file;
    line_reader reader; /* within the current window */
    byte_buffer buffer; /* the window, then the start of the next line */
    range window;       /* its place in the content */
    text_sizes sizes;
    size_t parsed_before; /* the window's bytes in front of those that the ranks share */
    bool is_last;         /* no window follows */
    bool reads_shares;    /* each rank read its share of this window for itself */
    bool joins_rows;
} text_input;

/* Reads the first window, from which formats and layouts are recognised. Every rank gets the whole of it.
 * To be closed, whatever it returns. */
yoke_status text_open(text_input *text, input_file *file, text_sizes sizes, yoke_error *error);
/* lines_next across windows. Fails at the end, saying that `expected` is missing. */
yoke_status text_next_line(text_input *text, const char *expected);
void text_close(text_input *text);

/* Among ranks the windows are those of a lone process, each cut at lines into a share for every rank, so a
 * reading stops where a lone one would, and for the same reason. */

/* Narrows what is left of a window that every rank has to this rank's share. */
void text_keep_share(text_input *text);
/* Replaces a window that has been read to its end, and is not the last. A rank's share may be empty. */
yoke_status text_next_share(text_input *text);
/* Gets the same lines again, joined into rows, as all later ones will be. Whether a line begins within quotes
 * depends on all the text before it, so from here on rank 0 reads alone, on one core. */
yoke_status text_retry_joined(text_input *text);
