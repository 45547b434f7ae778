/* Array files: .npy, or a table of numbers in text. */
#pragma once

#include "io/npy.h"
#include "io/text_input.h"

/* Whatever is returned, `array` is to be given to npy_free. */
yoke_status array_read(npy_array *array, note_list *notes, const char *path, text_sizes sizes,
                       yoke_error *error);
