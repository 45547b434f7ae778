/* The fill patterns, written out again from their description in docs/commands.md. */
#include "array/array.h"
#include "base/arithmetic.h"

#include <inttypes.h>
#include <string.h>

typedef union element {
    float f32;
    double f64;
    int32_t i32;
    int64_t i64;
    uint64_t bits;
} element;

static uint64_t splitmix64(uint64_t state, uint64_t skipped) {
    uint64_t z = state + 0x9e3779b97f4a7c15 * skipped + 0x9e3779b97f4a7c15;
    z ^= z >> 30;
    z *= 0xbf58476d1ce4e5b9;
    z ^= z >> 27;
    z *= 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static int64_t pulse_at(const yoke_array_spec *spec, uint64_t index) {
    int64_t inside = 1;
    for (int axis = spec->rank; axis-- > 0; index /= spec->shape[axis]) {
        const uint64_t position = index % spec->shape[axis];
        const uint64_t to_edge = min_u64(position, spec->shape[axis] - 1 - position);
        inside &= 8 * (to_edge + 1) > 3 * spec->shape[axis];
    }
    return inside;
}

static element expected_at(const yoke_array_spec *spec, const yoke_fill_options *options, uint64_t index) {
    double real = options->value;
    int64_t whole = options->integer;
    if (options->pattern == YOKE_FILL_RANDOM) {
        const uint64_t draw = splitmix64(splitmix64(options->seed, 0), index);
        real = spec->dtype == YOKE_F32 ? (double)(draw >> 40) / 16777216.0
                                       : (double)(draw >> 11) / 9007199254740992.0;
        whole = (int64_t)(spec->dtype == YOKE_I32 ? draw >> 32 : draw);
    } else if (options->pattern != YOKE_FILL_VALUE) {
        whole = options->pattern == YOKE_FILL_IOTA ? (int64_t)index : pulse_at(spec, index);
        real = (double)whole;
    }
    element expected = {.bits = 0};
    if (spec->dtype == YOKE_F32)
        expected.f32 = (float)real;
    else if (spec->dtype == YOKE_F64)
        expected.f64 = real;
    else if (spec->dtype == YOKE_I32)
        expected.i32 = (int32_t)whole;
    else
        expected.i64 = whole;
    return expected;
}

static element actual_at(yoke_dtype dtype, const void *data, uint64_t position) {
    element actual = {.bits = 0};
    if (dtype_size(dtype) == sizeof actual.i32)
        memcpy(&actual.i32, (const int32_t *)data + position, sizeof actual.i32);
    else
        memcpy(&actual.i64, (const int64_t *)data + position, sizeof actual.i64);
    return actual;
}

yoke_status verify_fill(const yoke_array_spec *spec, const yoke_fill_options *options, const void *data,
                        range elements, int threads, yoke_error *error) {
    uint64_t wrong = UINT64_MAX;
#pragma omp parallel num_threads(threads) if (range_length(elements) > 10000) reduction(min : wrong)
    {
        USE_STANDARD_ARITHMETIC;
#pragma omp for
        for (uint64_t i = elements.begin; i < elements.end; i++)
            if (actual_at(spec->dtype, data, i - elements.begin).bits != expected_at(spec, options, i).bits)
                wrong = min_u64(wrong, i);
    }
    if (wrong == UINT64_MAX)
        return YOKE_OK;
    return FAIL(error, YOKE_WRONG_RESULT, "element %" PRIu64 " has the bits %#" PRIx64 ", not %#" PRIx64,
                wrong, actual_at(spec->dtype, data, wrong - elements.begin).bits,
                expected_at(spec, options, wrong).bits);
}
