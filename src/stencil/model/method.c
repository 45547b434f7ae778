#include "stencil/model/method.h"

#include "stencil/model/lower.h"

#include <stdlib.h>

_Static_assert((int)MODEL_FIELDS <= (int)MOST_FIELDS, "passes must hold a model's fields");

/* The host waits for the devices once a window, so it is as long as its tables can be while staying small. */
enum { SHORTEST_WINDOW = 32, LONGEST_WINDOW = 4096 };
_Static_assert((SHORTEST_WINDOW & (SHORTEST_WINDOW - 1)) == 0 &&
                   (int)SHORTEST_WINDOW >= (int)MOST_MODEL_STEPS,
               "a window is a power of 2 that holds a pass");
#define WINDOW_BYTES (16 * MIB)

static struct partition_tables *tables_on(model_method *self, const device *owner) {
    return &self->parts[owner->partition - self->layout->team->first];
}

static model_arguments arguments_for(model_method *self, const device *owner) {
    return (model_arguments){&self->form, &tables_on(self, owner)->tables, .is_brief = self->is_brief};
}

static yoke_status limit_depth(void *context, device *owner, int *steps) {
    model_arguments wish = arguments_for(context, owner);
    wish.steps = *steps;
    TRY(prepare_model(owner, &wish));
    *steps = wish.steps;
    return YOKE_OK;
}

/* `copy` is the address of a pointer, which stays NULL if there is no `host` memory. */
static yoke_status upload(pool *buffers, device *owner, const void *host, uint64_t bytes, void *copy) {
    if (!host)
        return YOKE_OK;
    void *cells = NULL;
    TRY(pool_allocate(buffers, owner, MEMORY_DEVICE, bytes, &cells));
    memcpy(copy, &cells, sizeof cells);
    return device_write(owner, cells, host, bytes);
}

static yoke_status prepare(void *context, device *owner, uint64_t lengths) {
    model_arguments work = arguments_for(context, owner);
    work.lengths = lengths;
    TRY(prepare_model(owner, &work));
    for (int i = 0; i < (MOST_MODEL_STEPS + 1) * TILED_TABLES; i++) {
        made_table *table = &work.tables->tiled[i / TILED_TABLES][i % TILED_TABLES];
        if (!table->copy)
            TRY(upload(tables_on(context, owner)->buffers, owner, table->host, table->bytes, &table->copy));
    }
    return YOKE_OK;
}

static uint64_t window_bytes(const model_method *self) {
    return self->common.window * dtype_size(self->form.dtype);
}

static yoke_status set_up(void *context, device *owner, pool *buffers) {
    model_method *self = context;
    const model_form *form = &self->form;
    const model_tables *host = &self->common;
    struct partition_tables *own = tables_on(self, owner);
    model_tables *tables = &own->tables;
    own->buffers = buffers;
    TRY(upload(buffers, owner, form->code, (uint64_t)form->length * sizeof *form->code, &tables->code));
    TRY(upload(buffers, owner, form->rules, (uint64_t)form->field_count * sizeof *form->rules,
               &tables->rules));
    TRY(upload(buffers, owner, host->points, host->point_count * sizeof *host->points, &tables->points));
    TRY(upload(buffers, owner, host->inputs, host->input_width * window_bytes(self), &tables->inputs));
    TRY(upload(buffers, owner, host->records, host->receiver_count * window_bytes(self), &tables->records));
    TRY(self->is_brief ? prepare(self, owner, 0) : YOKE_OK);
    for (int queue = 0; queue < QUEUE_COUNT && tables->scratch_bytes > 0; queue++)
        TRY(pool_allocate(buffers, owner, MEMORY_DEVICE, tables->scratch_bytes, &own->scratch[queue]));
    return YOKE_OK;
}

static yoke_status submit(void *context, device *owner, queue_id queue, const pass *work) {
    model_method *self = context;
    model_arguments arguments = arguments_for(self, owner);
    memcpy(arguments.sources, work->sources, sizeof arguments.sources);
    memcpy(arguments.targets, work->targets, sizeof arguments.targets);
    arguments.origin = work->origin;
    arguments.planes = work->planes;
    arguments.clock = work->clock;
    arguments.ahead = work->ahead;
    arguments.scratch = tables_on(self, owner)->scratch[queue];
    arguments.steps = work->steps;
    return submit_model(owner, queue, &arguments);
}

static yoke_status allocate_table(void **table, uint64_t width, const model_method *self, yoke_error *error) {
    if (width == 0)
        return YOKE_OK;
    TRY(host_allocate(table, width, window_bytes(self), "the series", error));
    memset(*table, 0, width * window_bytes(self));
    return YOKE_OK;
}

yoke_status model_method_open(model_method *self, uint64_t steps, pass_method *method) {
    const model_form *form = &self->form;
    model_tables *host = &self->common;
    yoke_error *error = &self->layout->team->error;
    TRY(points_arrange(self, error));
    const uint64_t width = host->input_width + host->receiver_count;
    for (host->window = SHORTEST_WINDOW;
         host->window < min_u64(steps, LONGEST_WINDOW) && 2 * width * window_bytes(self) <= WINDOW_BYTES;)
        host->window *= 2;
    TRY(allocate_table(&host->inputs, host->input_width, self, error));
    TRY(allocate_table(&host->records, host->receiver_count, self, error));
    TRY(host_allocate(&self->timed, (uint64_t)(form->timed_count + form->length), sizeof(double), "the model",
                      error));
    for (size_t i = 0; i < COUNT_OF(self->parts); i++)
        self->parts[i].tables = (model_tables){.host_points = host->points,
                                               .point_count = host->point_count,
                                               .receiver_count = host->receiver_count,
                                               .input_width = host->input_width,
                                               .window = host->window};
    *method = (pass_method){.context = self,
                            .reach = {(uint64_t)form->before, (uint64_t)form->after, form->frame.wraps},
                            .cell_work = (uint64_t)form->length,
                            .reads_clock = width > 0,
                            .limit_depth = limit_depth,
                            .set_up = set_up,
                            .prepare = prepare,
                            .submit = submit};
    return YOKE_OK;
}

static void put_input(model_method *self, uint64_t index, double value) {
    if (self->form.dtype == YOKE_F32)
        ((float *)self->common.inputs)[index] = (float)value;
    else
        ((double *)self->common.inputs)[index] = value;
}

static void fill_inputs(model_method *self) {
    for (uint64_t t = self->window_steps.begin; t < self->window_steps.end; t++) {
        uint64_t next = t % self->common.window * self->common.input_width;
        form_compute_timed(&self->form, t, self->timed + self->form.timed_count, self->timed);
        for (int i = 0; i < self->form.timed_count; i++)
            put_input(self, next++, self->timed[i]);
        for (const struct point_set *set = self->sources.sets; set < self->sources.sets + self->sources.count;
             set++)
            for (uint64_t i = 0; i < set->given.count; i++)
                put_input(self, next++, set->given.series[t * set->given.count + i]);
    }
}

static yoke_status send_inputs(partition *part, void *context) {
    model_method *self = context;
    return device_write(&part->device, tables_on(self, &part->device)->tables.inputs, self->common.inputs,
                        self->common.input_width * window_bytes(self));
}

static yoke_status fetch_records(partition *part, void *context) {
    model_method *self = context;
    const uint64_t first = self->record_bounds[part->index] * window_bytes(self);
    const uint64_t end = self->record_bounds[part->index + 1] * window_bytes(self);
    if (first == end)
        return YOKE_OK;
    return device_read(&part->device, (char *)self->common.records + first,
                       (char *)tables_on(self, &part->device)->tables.records + first, end - first);
}

static yoke_status deliver_records(model_method *self) {
    yoke_team *team = self->layout->team;
    const model_tables *host = &self->common;
    TRY(team_run(team, fetch_records, self));
    TRY(team_gather_between(team, host->records, self->record_bounds, window_bytes(self)));
    enum { TOGETHER = 16 }; /* steps, so that both tables are walked by cache lines */
#pragma omp parallel for num_threads(ranks_threads(                                                          \
    team->ranks)) if (host->receiver_count * range_length(self->window_steps) > PARALLEL_ITEMS)
    for (uint64_t first = self->window_steps.begin; first < self->window_steps.end; first += TOGETHER) {
        USE_STANDARD_ARITHMETIC;
        for (uint64_t i = 0; i < host->receiver_count; i++)
            for (uint64_t t = first; t < min_u64(first + TOGETHER, self->window_steps.end); t++)
                self->record_targets[i][(t - self->first_step) * self->record_strides[i]] = cell_at(
                    self->form.dtype, host->records, (int64_t)(i * host->window + (t & (host->window - 1))));
    }
    return YOKE_OK;
}

yoke_status model_method_advance(passes *run, uint64_t steps) {
    model_method *self = run->method.context;
    const model_tables *host = &self->common;
    if (!run->method.reads_clock)
        return passes_advance(run, steps);
    for (const uint64_t goal = run->reached + steps; run->reached < goal;) {
        const uint64_t length =
            min_u64(goal - run->reached, host->window - host->window % (uint64_t)run->depth);
        self->window_steps = (range){run->reached, run->reached + length};
        if (host->inputs) {
            fill_inputs(self);
            TRY(team_run(self->layout->team, send_inputs, self));
        }
        TRY(passes_advance(run, length));
        TRY(passes_wait(run));
        const double started = host_seconds();
        TRY(host->records ? deliver_records(self) : YOKE_OK);
        const double waited = host_seconds() - started;
        team_discount(self->layout->team, waited);
        self->record_seconds += waited;
    }
    return YOKE_OK;
}

void model_method_release(model_method *self) {
    for (size_t i = 0; i < COUNT_OF(self->parts); i++)
        if (self->parts[i].tables.prepared)
            self->parts[i].tables.forget(self->parts[i].tables.prepared);
    void *const buffers[] = {self->sources.sets,   self->receivers.sets, (void *)self->common.points,
                             self->common.inputs,  self->common.records, self->record_targets,
                             self->record_strides, self->timed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        free(buffers[i]);
    form_release(&self->form);
}
