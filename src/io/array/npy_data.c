/* The elements of a .npy file, in any order and byte order, converted to one of our types. */
#include "base/host.h"
#include "base/process.h"
#include "io/array/npy.h"

#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers and writers assume little-endian");

static bool fits_integer(const npy_array *array, yoke_dtype dtype) {
    return array->kind != 'f' && array->width + (array->kind == 'u') <= dtype_size(dtype);
}

yoke_status npy_choose_dtype(const npy_array *array, const char *name, bool needs_float, yoke_dtype *dtype,
                             yoke_error *error) {
    const bool fits_f32 = array->width <= (array->kind == 'f' ? 4 : 2);
    if (*dtype == YOKE_DEFAULT_DTYPE && (needs_float || !fits_integer(array, YOKE_I64)))
        *dtype = fits_f32 ? YOKE_F32 : YOKE_F64;
    else if (*dtype == YOKE_DEFAULT_DTYPE)
        *dtype = fits_integer(array, YOKE_I32) ? YOKE_I32 : YOKE_I64;
    if ((*dtype == YOKE_I32 || *dtype == YOKE_I64) && !fits_integer(array, *dtype))
        return FAIL(error, YOKE_BAD_ARGUMENT, "%s: its %c%zu elements do not fit in i%zu", name, array->kind,
                    array->width, 8 * dtype_size(*dtype));
    return YOKE_OK;
}

static uint64_t stored_position(const npy_array *array, uint64_t index) {
    if (!array->is_fortran)
        return index;
    uint64_t position = 0;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        position = position * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return position;
}

/* Sign-extended if the type is signed. */
static uint64_t stored_bits(const npy_array *array, uint64_t index) {
    const unsigned char *bytes =
        (const unsigned char *)array->data + stored_position(array, index) * array->width;
    const size_t top = array->is_big_endian ? 0 : array->width - 1;
    uint64_t bits = array->kind == 'i' && bytes[top] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < array->width; i++)
        bits = bits << 8 | bytes[array->is_big_endian ? i : top - i];
    return array->kind == 'b' ? bits != 0 : bits;
}

static double half_to_double(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const double fraction = (double)(bits & 1023);
    double magnitude = exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static double as_double(const npy_array *array, uint64_t bits) {
    if (array->kind != 'f')
        return array->kind == 'i' ? (double)(int64_t)bits : (double)bits;
    const union {
        uint64_t bits;
        float f32;
        double f64;
    } stored = {bits};
    if (array->width == 2)
        return half_to_double(bits);
    return array->width == 4 ? stored.f32 : stored.f64;
}

static void convert(const npy_array *array, range elements, yoke_dtype dtype, void *target, int threads) {
    const uint64_t count = range_length(elements);
    if (!array->is_big_endian && !array->is_fortran && array->width == dtype_size(dtype) &&
        array->kind == (dtype_is_float(dtype) ? 'f' : 'i')) {
        host_copy(target, array->data + elements.begin * array->width, count * array->width, threads);
        return;
    }
#pragma omp parallel num_threads(threads) if (count > 10000)
    {
        USE_STANDARD_ARITHMETIC;
#pragma omp for
        for (uint64_t i = 0; i < count; i++) {
            const uint64_t bits = stored_bits(array, elements.begin + i);
            if (dtype == YOKE_F32)
                ((float *)target)[i] = (float)as_double(array, bits);
            else if (dtype == YOKE_F64)
                ((double *)target)[i] = as_double(array, bits);
            else if (dtype == YOKE_I32)
                ((int32_t *)target)[i] = (int32_t)bits;
            else
                ((int64_t *)target)[i] = (int64_t)bits;
        }
    }
}

void npy_read(const npy_array *array, range elements, yoke_dtype dtype, void *target, int threads) {
    if (range_length(elements) == 0)
        return;
    npy_array own = *array;
    own.shape[0] = range_length(array->rows);
    const uint64_t before = array->rows.begin * npy_row_length(array);
    convert(&own, (range){elements.begin - before, elements.end - before}, dtype, target, threads);
}
