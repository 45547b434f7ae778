/* Formats that yoke does not read. Each is refused by name, with a line of Python that converts it. */
#pragma once

#include "io/text/lines.h"

/* Those that only their reader can tell. */
typedef enum foreign_format {
    FOREIGN_WORKBOOK,
    FOREIGN_ARRAYS,
    FOREIGN_SPARSE,
    FOREIGN_OCTAVE,
    FOREIGN_OCTAVE_SPARSE
} foreign_format;

yoke_status foreign_refuse(const char *name, foreign_format format, yoke_error *error);
/* These succeed if the file is none that they know. */
yoke_status foreign_refuse_binary(const input_file *file, yoke_error *error);
/* `reader` is at the start of the text. */
yoke_status foreign_refuse_text(line_reader reader, bool wants_graph);
