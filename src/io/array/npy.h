/* NumPy's .npy format: versions 1 to 3 are read, and version 1 is written. */
#pragma once

#include "base/sizes.h"
#include "io/byte_buffer.h"
#include "io/input_file.h"

enum { NPY_HEADER_BYTES = 320 };

typedef struct npy_array {
    const char *data; /* an array of `rows` alone */
    range rows;       /* of the first axis, that this rank has */
    char kind;        /* 'f', 'i', 'u' or 'b' */
    size_t width;
    bool is_big_endian, is_fortran;
    int axes;
    uint64_t shape[YOKE_MAX_RANK];
    byte_buffer held; /* the memory that `data` is in */
    bool is_mapped;
    size_t header_bytes;
    bool has_ended; /* the file */
} npy_array;

bool npy_is_recognised(const input_file *file);
/* Reads the header. Whatever is returned, `array` is to be freed. */
yoke_status npy_open(npy_array *array, input_file *file, yoke_error *error);
/* Then the data: a plain file is mapped and any other read, and it must hold what it promises. */
yoke_status npy_load(npy_array *array, input_file *file, yoke_error *error);
/* For after reading: fails if the file lost data meanwhile, in place of which zeros were read. */
yoke_status npy_require_intact(const npy_array *array, const char *name, yoke_error *error);
/* Frees the data, and keeps the description. */
void npy_release(npy_array *array);
void npy_free(npy_array *array);

/* These two saturate. */
uint64_t npy_row_length(const npy_array *array);
uint64_t npy_promised_bytes(const npy_array *array);
/* Fails unless the `held` bytes of data are those promised. */
yoke_status npy_require_size(const npy_array *array, const input_file *file, uint64_t held,
                             yoke_error *error);
/* A stream is not followed for ever on the strength of a promise that could never be kept. */
bool npy_can_hold(uint64_t bytes);
yoke_status npy_refuse_stream(npy_array *array, input_file *file, yoke_error *error);

/* Settles a default `dtype`, and refuses an integer one that cannot hold the values of the file `name`. */
yoke_status npy_choose_dtype(const npy_array *array, const char *name, bool needs_float, yoke_dtype *dtype,
                             yoke_error *error);
/* Converts `elements`, numbered in C order in the whole array, and all within `rows`. */
void npy_read(const npy_array *array, range elements, yoke_dtype dtype, void *target, int threads);

/* Returns the header's length. */
size_t npy_header(char header[NPY_HEADER_BYTES], yoke_dtype dtype, int axes, const uint64_t *shape);
