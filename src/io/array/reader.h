/* Array files: .npy, or a table of numbers in text. */
#pragma once

#include "io/array/shared_rows.h"
#include "io/text/text_input.h"

/* With `owners`, npy_read can be asked only for this rank's rows, and the caller ends with ranks_conclude.
 * Whatever is returned, `array` is to be given to npy_free. */
yoke_status array_read(npy_array *array, note_list *notes, const char *path, const row_owners *owners,
                       text_sizes sizes, yoke_error *error);

/* Makes `array` f64 with two axes. With `flattens`, one row or one column has one. */
yoke_status number_table_read(npy_array *array, note_list *notes, text_input *text, row_owners owners,
                              bool flattens);
