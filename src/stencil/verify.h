/* The stencil's verifier. It runs on the host, and shares no code with the back ends or the partitioning. */
#pragma once

#include "ranks/ranks.h"
#include "stencil/pattern.h"

/* One plain step of `planes`, which is all that the three buffers hold. `forcing` may be NULL. Unless they
 * are the whole array, `source` has a margin of planes on each side for what its taps read there. */
void reference_step(const stencil_pattern *pattern, range planes, const void *source, const void *forcing,
                    void *target);
int reference_margin(const stencil_pattern *pattern);
/* Fills the margins of `own`, given each rank's planes. */
yoke_status reference_fetch_margins(const stencil_pattern *pattern, yoke_ranks *ranks, const range planes[],
                                    void *own, yoke_error *error);
/* Bit for bit, except that any NaN equals any other. */
yoke_status verify_cells(yoke_dtype dtype, range cells, const void *expected, const void *actual,
                         yoke_error *error);
