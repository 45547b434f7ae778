/* Tables of numbers in text, for weights and 2-D fields. */
#pragma once

#include "io/array/shared_rows.h"
#include "io/text/text_input.h"

/* Makes `array` f64 of rank 2, even from one row or one column. */
yoke_status number_table_read(npy_array *array, note_list *notes, text_input *text, row_owners owners);
