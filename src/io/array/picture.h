/* A picture of a field: a 2-D one whole, the middle slice of a 3-D one, and a 1-D one as a band. A pixel
 * is a cell or, past 2048 cells a side, the mean of a square of them. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

typedef struct picture {
    yoke_dtype dtype;
    range shown; /* among the array's elements */
    uint64_t rows, columns, scale, added;
    uint32_t width, height;
    bool is_band;
    double *means;
} picture;

yoke_status picture_open(picture *canvas, const yoke_array_spec *spec, yoke_error *error);
/* Takes the next of the shown cells. */
void picture_add(picture *canvas, const void *cells, uint64_t count);
/* The colours run between the picture's least and greatest finite pixel. */
yoke_status picture_write(const picture *canvas, const char *path, yoke_error *error);
void picture_close(picture *canvas);
