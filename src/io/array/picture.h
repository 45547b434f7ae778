/* A picture of a field: a 2-D one whole, a slice of a 3-D one, and a 1-D one as a band. A pixel
 * is a cell or, past 2048 cells a side, the mean of a square of them. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

typedef struct picture {
    yoke_dtype dtype;
    range shown;          /* among the array's elements, from the first that is drawn to the last */
    uint64_t run, period; /* so many are drawn, out of so many */
    uint64_t rows, columns, scale, added;
    uint32_t width, height;
    bool is_band;
    double low, high;
    double *means;
} picture;

yoke_status picture_validate(const yoke_picture_options *options, const yoke_array_spec *spec,
                             yoke_error *error);
yoke_status picture_open(picture *canvas, const yoke_array_spec *spec, const yoke_picture_options *options,
                         yoke_error *error);
/* Takes the next of the shown cells. */
void picture_add(picture *canvas, const void *cells, uint64_t count);
/* Unless the options gave a range, the colours run between the picture's least and greatest finite pixel. */
yoke_status picture_write(const picture *canvas, const char *path, yoke_error *error);
void picture_close(picture *canvas);
