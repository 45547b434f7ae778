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
} text_sizes;

typedef struct text_input {
    input_file *file;
    line_reader reader; /* within the current window */
    byte_buffer buffer; /* the window, then the start of the next line */
    range window;       /* its place in the content */
    text_sizes sizes;
    bool is_last; /* no window follows */
} text_input;

/* Reads the first window, from which formats and layouts are recognised. Every rank gets the whole of it.
 * To be closed, whatever it returns. */
yoke_status text_open(text_input *text, input_file *file, text_sizes sizes, yoke_error *error);
/* lines_next across windows. Fails at the end, saying that `expected` is missing. */
yoke_status text_next_line(text_input *text, const char *expected);
void text_close(text_input *text);

/* The rest is for shared_text.c. */

/* Replaces a window that has been read to its end, and is not the last, on this rank alone. */
yoke_status text_read_on(text_input *text);
/* Makes the buffer and the reader's lines `size` bytes, which the caller fills. */
yoke_status text_make_room(text_input *text, size_t size);
/* The length of the whole lines. A CR at the very end may be half of a CRLF, and so waits. */
size_t text_whole_lines(const char *bytes, size_t size);
/* For a buffer that reaches the end of the file. */
void text_end_last_line(text_input *text);
yoke_status text_refuse_long_line(text_input *text);
