#include "stencil/model/step.h"

static uint64_t scratch_planes(const model_form *form, int steps, uint64_t planes) {
    return planes + (uint64_t)(steps * (form->before + form->after));
}

uint64_t model_scratch_bytes(const model_form *form, int steps, uint64_t planes) {
    const bool has_margins = form->before > form->stages[0].before || form->after > form->stages[0].after;
    const uint64_t copies = steps > 1 ? 2 : has_margins;
    return copies * (uint64_t)__builtin_popcountll(form->updated) * scratch_planes(form, steps, planes) *
           form_plane_bytes(form);
}

/* The planes that lie up to so far around `planes`, and exist. */
static void widen(const model_frame *frame, range planes, int before, int after, int64_t *low,
                  int64_t *high) {
    *low = (int64_t)planes.begin - before;
    *high = (int64_t)planes.end + after;
    *low = frame->wraps || *low > 0 ? *low : 0;
    *high = frame->wraps || *high < frame->extent[AXIS_Z] ? *high : frame->extent[AXIS_Z];
}

static void place_results(const model_arguments *work, range tile, char *scratch, bool is_wider,
                          model_sweep *sweep) {
    const model_form *form = work->form;
    const model_stage *stage = &form->stages[sweep->stage];
    const uint64_t bytes = scratch_planes(form, work->steps, range_length(tile)) * form_plane_bytes(form);
    for (const model_instruction *store = form->code + stage->end - 1;
         store >= form->code + stage->first && store->op == OP_STORE; store--) {
        const int field = store->index;
        const int number = __builtin_popcountll(form->updated & (((uint64_t)1 << field) - 1)) +
                           sweep->step % 2 * __builtin_popcountll(form->updated);
        sweep->after[field] = work->targets[field] && is_wider
                                  ? plane_zero(form, scratch + (uint64_t)number * bytes, sweep->low)
                                  : plane_zero(form, work->targets[field], work->origin);
    }
}

yoke_status model_sweep_tile(const model_arguments *work, range tile, char *scratch, const sweeper *how) {
    const model_form *form = work->form;
    model_sweep sweep = {0};
    for (int field = 0; field < form->field_count; field++)
        sweep.before[field] = plane_zero(form, work->sources[field], work->origin);
    int before = work->steps * form->before;
    int after = work->steps * form->after;
    for (sweep.step = 0; sweep.step < work->steps; sweep.step++) {
        for (sweep.stage = 0; sweep.stage < form->stage_count; sweep.stage++) {
            before -= form->stages[sweep.stage].before;
            after -= form->stages[sweep.stage].after;
            widen(&form->frame, tile, before, after, &sweep.low, &sweep.high);
            place_results(work, tile, scratch, before || after || sweep.step < work->steps - 1, &sweep);
            TRY(how->compute(how->context, &sweep));
        }
        sweep.stage--;
        TRY(form->pointed ? how->visit_points(how->context, &sweep, tile) : YOKE_OK);
        for (int field = 0; field < form->field_count; field++)
            sweep.before[field] = has_bit(form->updated, field) ? sweep.after[field] : sweep.before[field];
    }
    for (int field = 0; field < form->field_count; field++) {
        void *target = plane_zero(form, work->targets[field], work->origin);
        if (target != sweep.after[field])
            TRY(how->copy(how->context, plane_zero(form, target, -(int64_t)tile.begin),
                          plane_zero(form, sweep.after[field], -(int64_t)tile.begin),
                          range_length(tile) * form_plane_bytes(form)));
    }
    return YOKE_OK;
}

static void list_stepped(const void *arguments, footprint *used) {
    const model_arguments *work = arguments;
    const model_form *form = work->form;
    const model_tables *tables = work->tables;
    used->prepares = work->lengths;
    used->needs = (uint64_t)1 << work->steps;
    if (range_length(work->planes) == 0)
        return;
    int64_t low = 0;
    int64_t high = 0;
    widen(&form->frame, work->planes, work->steps * form->before, work->steps * form->after, &low, &high);
    const uint64_t plane_bytes = form_plane_bytes(form);
    for (int field = 0; field < form->field_count; field++) {
        footprint_add(used, READS, plane_zero(form, work->sources[field], work->origin - low),
                      (uint64_t)(high - low) * plane_bytes);
        footprint_add(used, WRITES,
                      plane_zero(form, work->targets[field], work->origin - (int64_t)work->planes.begin),
                      range_length(work->planes) * plane_bytes);
    }
    const uint64_t window_bytes = tables->window * dtype_size(form->dtype);
    footprint_add(used, READS, tables->code, (uint64_t)form->length * sizeof *tables->code);
    footprint_add(used, READS, tables->points, tables->point_count * sizeof *tables->points);
    for (int i = 0; i < TILED_TABLES; i++)
        footprint_add(used, READS, tables->tiled[work->steps][i].copy, tables->tiled[work->steps][i].bytes);
    footprint_add(used, READS, tables->inputs, tables->input_width * window_bytes);
    footprint_add(used, WRITES, tables->records, tables->receiver_count * window_bytes);
    footprint_add(used, READS, work->clock, sizeof *work->clock);
}

static void annotate_model(const void *arguments, yoke_span *span) {
    const model_arguments *work = arguments;
    if (span->lane != YOKE_LANE_HOST)
        span->steps = work->steps;
    else if (!work->is_brief)
        span->name = work->lengths ? "compile kernels" : "plan the model";
}

DEFINE_OPERATION(model, "model", list_stepped, model_on_cpu, annotate_model, model_limit_on_cpu);
