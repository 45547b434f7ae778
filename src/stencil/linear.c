#include "stencil/linear.h"

static stencil_arguments common_arguments(const linear_stencil *stencil) {
    return (stencil_arguments){&stencil->pattern, .is_brief = stencil->is_brief,
                               .partitions = stencil->partitions, .tiling_seed = stencil->tiling_seed};
}

static yoke_status limit_depth(void *context, device *self, int *steps) {
    const linear_stencil *stencil = context;
    stencil_arguments wish = common_arguments(stencil);
    wish.steps = *steps;
    TRY(prepare_stencil(self, &wish));
    *steps = wish.steps;
    return YOKE_OK;
}

static yoke_status upload_taps(void *context, device *self, pool *buffers) {
    linear_stencil *stencil = context;
    const size_t bytes = (size_t)stencil->pattern.frame.tap_count * sizeof(stencil_tap);
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, bytes, &stencil->taps[self->partition]));
    return device_write(self, stencil->taps[self->partition], stencil->pattern.taps, bytes);
}

static yoke_status prepare(void *context, device *self, uint64_t lengths) {
    const linear_stencil *stencil = context;
    stencil_arguments work = common_arguments(stencil);
    work.lengths = lengths;
    return prepare_stencil(self, &work);
}

static yoke_status submit(void *context, device *self, queue_id queue, const pass *work) {
    const linear_stencil *stencil = context;
    stencil_arguments arguments = {.pattern = &stencil->pattern,
                                   .taps = stencil->taps[self->partition],
                                   .source = work->sources[0],
                                   .forcing = work->sources[1],
                                   .target = work->targets[0],
                                   .origin = work->origin,
                                   .planes = work->planes,
                                   .steps = work->steps,
                                   .is_brief = stencil->is_brief,
                                   .partitions = stencil->partitions};
    for (int m = 0; m < PASS_MIRRORS; m++)
        arguments.mirrors[m] =
            (stencil_mirror){work->mirrors[m].planes, work->mirrors[m].targets[0], work->mirrors[m].owner};
    return submit_stencil(self, queue, &arguments);
}

pass_method linear_method(linear_stencil *stencil) {
    const stencil_frame *frame = &stencil->pattern.frame;
    return (pass_method){.context = stencil,
                         .reach = {(uint64_t)frame->before[AXIS_Z], (uint64_t)frame->after[AXIS_Z],
                                   !has_border(frame, AXIS_Z)},
                         .cell_work = (uint64_t)frame->tap_count + 1,
                         .stores_mirrors = true,
                         .limit_depth = limit_depth,
                         .set_up = upload_taps,
                         .prepare = prepare,
                         .submit = submit};
}
