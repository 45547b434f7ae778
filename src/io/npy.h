/* NumPy's .npy format: versions 1 to 3 are read, and version 1 is written. */
#pragma once

#include "core/sizes.h"
#include "io/byte_buffer.h"
#include "io/input_file.h"

enum { NPY_HEADER_BYTES = 320 };

typedef struct npy_array {
    const char *data;
    char kind; /* 'f', 'i', 'u' or 'b' */
    size_t width;
    bool is_big_endian, is_fortran;
    int rank;
    uint64_t shape[YOKE_MAX_RANK];
    byte_buffer held; /* the memory that `data` is in */
    bool is_mapped;
} npy_array;

bool npy_is_recognised(const input_file *file);
/* Maps a plain file and reads any other, checking that it holds the data that it promises. Whatever is
 * returned, `array` is to be freed. */
yoke_status npy_load(npy_array *array, input_file *file, yoke_error *error);
void npy_free(npy_array *array);
/* Settles a default `dtype`, and refuses an integer one that cannot hold the values of the file `name`. */
yoke_status npy_choose_dtype(const npy_array *array, const char *name, bool needs_float, yoke_dtype *dtype,
                             yoke_error *error);
/* Converts `elements`, numbered in C order. */
void npy_read(const npy_array *array, range elements, yoke_dtype dtype, void *target, int threads);

/* Returns the header's length. */
size_t npy_header(char header[NPY_HEADER_BYTES], yoke_dtype dtype, int rank, const uint64_t *shape);
