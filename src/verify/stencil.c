/* A stencil step by its definition: no partitions, no tiles and no fusing. */
#include "core/vectorised.h"
#include "verify/verify.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static double cell(yoke_dtype dtype, const void *cells, int64_t index) {
    return dtype == YOKE_F32 ? ((const float *)cells)[index] : ((const double *)cells)[index];
}

/* Where position `i` of an axis of `n` cells lands, or -1 for nowhere. */
static int64_t landing(yoke_boundary boundary, int64_t i, int64_t n) {
    if (i >= 0 && i < n)
        return i;
    if (boundary == YOKE_FIXED || boundary == YOKE_CONSTANT)
        return -1;
    if (boundary == YOKE_NEAREST || n == 1)
        return i < 0 ? 0 : n - 1;
    const int64_t period = boundary == YOKE_WRAP ? n : 2 * n - (boundary == YOKE_MIRROR ? 2 : 0);
    const int64_t within = (i % period + period) % period;
    return within < n ? within : period - within - (boundary == YOKE_REFLECT);
}

static void put(yoke_dtype dtype, void *cells, int64_t index, double value) {
    if (dtype == YOKE_F32)
        ((float *)cells)[index] = (float)value;
    else
        ((double *)cells)[index] = value;
}

VECTORISED static void step_cell(const stencil_pattern *pattern, const void *source, const void *forcing,
                                 void *target, int64_t z, int64_t y, int64_t x) {
    const stencil_frame *frame = &pattern->frame;
    const yoke_dtype dtype = pattern->dtype;
    const int64_t *extent = frame->extent;
    const int64_t here = (z * extent[1] + y) * extent[2] + x;
    double sum = 0;
    for (int t = 0; t < frame->tap_count; t++) {
        const stencil_tap *tap = &pattern->taps[t];
        const int64_t at[3] = {landing(frame->boundary, z + tap->shift[0], extent[0]),
                               landing(frame->boundary, y + tap->shift[1], extent[1]),
                               landing(frame->boundary, x + tap->shift[2], extent[2])};
        const bool is_outside = at[0] < 0 || at[1] < 0 || at[2] < 0;
        if (is_outside && frame->boundary == YOKE_FIXED) {
            put(dtype, target, here, cell(dtype, source, here));
            return;
        }
        const double value =
            is_outside ? frame->cval : cell(dtype, source, (at[0] * extent[1] + at[1]) * extent[2] + at[2]);
        if (dtype == YOKE_F32)
            sum = t ? fmaf((float)tap->weight, (float)value, (float)sum) : (float)tap->weight * (float)value;
        else
            sum = t ? fma(tap->weight, value, sum) : tap->weight * value;
    }
    if (forcing)
        sum = dtype == YOKE_F32 ? (float)sum + (float)cell(dtype, forcing, here)
                                : sum + cell(dtype, forcing, here);
    put(dtype, target, here, sum);
}

void reference_step(const stencil_pattern *pattern, const void *source, const void *forcing, void *target) {
    const int64_t *extent = pattern->frame.extent;
#pragma omp parallel for collapse(3) if (extent[0] * extent[1] * extent[2] > 10000)
    for (int64_t z = 0; z < extent[0]; z++)
        for (int64_t y = 0; y < extent[1]; y++)
            for (int64_t x = 0; x < extent[2]; x++)
                step_cell(pattern, source, forcing, target, z, y, x);
}

yoke_status verify_cells(const yoke_array_spec *spec, const void *expected, const void *actual,
                         yoke_error *error) {
    int64_t count = 1;
    for (int axis = 0; axis < spec->rank; axis++)
        count *= (int64_t)spec->shape[axis];
    for (int64_t i = 0; i < count; i++) {
        const double wanted = cell(spec->dtype, expected, i);
        const double got = cell(spec->dtype, actual, i);
        if (isnan(wanted) ? !isnan(got) : wanted != got || !signbit(wanted) != !signbit(got))
            return FAIL(error, YOKE_WRONG_RESULT, "cell %" PRId64 " is %.17g, but plain stepping gives %.17g",
                        i, got, wanted);
    }
    return YOKE_OK;
}
