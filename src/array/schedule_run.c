/* Queues a user's schedule. Work and reductions go on the main queue, and exchanges on the border queue. */
#include "array/schedule.h"
#include "base/arithmetic.h"

/* About so many items are recorded together, since the devices all meet between two recordings. */
enum { RECORDED_ITEMS = 32 };

/* Exchanges that follow each other travel together. */
typedef struct exchanges {
    yoke_schedule *list;
    const item *first, *end;
    const item *overlapping; /* the work at `end`, if it is to run meanwhile */
    uint64_t halo;           /* the deepest */
    bool pushes;             /* on the device route */
} exchanges;

static range interior_of(const exchanges *group, const partition *part) {
    return halos_interior(group->overlapping->arrays[0], part->index, group->halo, true);
}

static yoke_status open_halos(partition *part, void *context) {
    const exchanges *group = context;
    device *self = &part->device;
    TRY(device_record(self, QUEUE_MAIN, EVENT_INTERIOR));
    TRY(device_wait(self, QUEUE_BORDER, self, EVENT_INTERIOR));
    if (group->overlapping) {
        const range interior = interior_of(group, part);
        TRY(user_work_submit(&group->overlapping->work, part, &interior));
    }
    return group->pushes ? device_record(self, QUEUE_BORDER, EVENT_FREE)
                         : exchange_offer(part, &group->list->plan);
}

static yoke_status push_halos(partition *part, void *plan) {
    TRY(exchange_follow_partners(part, plan, EVENT_FREE));
    TRY(exchange_push(part, plan));
    return device_record(&part->device, QUEUE_BORDER, EVENT_PUSHED);
}

static yoke_status close_halos(partition *part, void *context) {
    const exchanges *group = context;
    exchange *plan = &group->list->plan;
    TRY(group->pushes ? exchange_follow_partners(part, plan, EVENT_PUSHED) : exchange_settle(part, plan));
    for (const item *each = group->first; each != group->end; each = each->next)
        TRY(halos_fill_ends(&each->halos, part, QUEUE_BORDER));
    TRY(device_record(&part->device, QUEUE_BORDER, EVENT_BORDER));
    TRY(device_wait(&part->device, QUEUE_MAIN, &part->device, EVENT_BORDER));
    if (!group->overlapping)
        return YOKE_OK;
    const user_work *work = &group->overlapping->work;
    const range own = array_rows(group->overlapping->arrays[0], part->index);
    const range interior = interior_of(group, part);
    TRY(user_work_submit(work, part, &(range){own.begin, interior.begin}));
    return user_work_submit(work, part, &(range){interior.end, own.end});
}

static yoke_status plan_exchange(yoke_schedule *list, const item *each) {
    const yoke_array *array = each->arrays[0];
    return halos_plan(array, array->slabs, halo_rule_reach(&each->halos), &list->plan);
}

/* Moves `next` past the exchanges, and past any work that overlaps them. */
static yoke_status queue_exchanges(yoke_schedule *list, const item **next) {
    yoke_team *team = list->team;
    exchanges group = {list, *next, *next, .pushes = team_runs_schedules(team)};
    exchange_clear(&list->plan);
    for (; group.end && group.end->kind == ITEM_EXCHANGE; group.end = group.end->next) {
        TRY(plan_exchange(list, group.end));
        group.halo = max_u64(group.halo, group.end->arrays[0]->spec.halo);
    }
    group.overlapping = group.end && group.end->options.overlaps && team->size > 1 ? group.end : NULL;
    *next = group.overlapping ? group.overlapping->next : group.end;
    TRY(team_run(team, open_halos, &group));
    TRY(group.pushes ? team_run(team, push_halos, &list->plan) : exchange_take(team, &list->plan));
    return team_run(team, close_halos, &group);
}

static yoke_status queue_item(partition *part, void *context) {
    const item *each = context;
    return each->kind == ITEM_WORK ? user_work_submit(&each->work, part, NULL)
                                   : reducer_queue(&each->reduction, part);
}

typedef struct stretch {
    yoke_schedule *list;
    uint64_t repetitions;
    bool reduces; /* only a run's last results can be seen */
} stretch;

static yoke_status queue_stretch(void *context) {
    const stretch *whole = context;
    for (uint64_t done = 0; done < whole->repetitions; done++)
        for (const item *next = whole->list->first; next;) {
            if (next->kind == ITEM_EXCHANGE) {
                TRY(queue_exchanges(whole->list, &next));
                continue;
            }
            if (next->kind == ITEM_WORK || whole->reduces)
                TRY(team_run(whole->list->team, queue_item, (void *)next));
            next = next->next;
        }
    return YOKE_OK;
}

/* Other calls may move the slabs between runs, and a recording holds their addresses. */
static uint64_t hash_addresses(const yoke_schedule *list) {
    uint64_t hash = list->count;
    for (const item *each = list->first; each; each = each->next)
        for (size_t i = 0; i < each->array_count; i++)
            for (int p = list->team->first; p < list->team->end; p++)
                hash = random_at(hash, (uintptr_t)each->arrays[i]->slabs[p].cells);
    return hash;
}

static yoke_status queue_on_device_route(stretch *whole, uint64_t runs) {
    const uint64_t key = random_at(hash_addresses(whole->list), 2 * whole->repetitions + whole->reduces);
    return scheduler_run(&whole->list->recordings, &(team_schedule){queue_stretch, whole, key, runs});
}

static yoke_status queue_on_host_route(stretch *whole) {
    yoke_schedule *list = whole->list;
    if (!list->team->ranks)
        return queue_stretch(whole);
    exchange_clear(&list->plan);
    for (const item *each = list->first; each; each = each->next)
        if (each->kind == ITEM_EXCHANGE)
            TRY(plan_exchange(list, each));
    TRY(exchange_begin_rounds(list->team, &list->plan, &whole->repetitions));
    return ranks_end_rounds(list->team->ranks, queue_stretch(whole), &list->team->error);
}

/* Queues some of the repetitions that are left, and takes them off. */
static yoke_status queue_some(yoke_schedule *list, uint64_t *left, uint64_t total) {
    const uint64_t plain = *left - list->has_reduction;
    const uint64_t most = min_u64(plain, max_u64(list->repetitions.batch, 1));
    stretch whole = {list, 1, plain == 0};
    pace_add(&list->repetitions, 0);
    if (team_runs_schedules(list->team)) {
        const uint64_t together = divide_up(team_piece(list->team, RECORDED_ITEMS), list->count);
        whole.repetitions = most >= together && total >= RUNS_WORTH_RECORDING * together ? together : 1;
        TRY(queue_on_device_route(&whole, max_u64(plain / max_u64(whole.repetitions, 1), 1)));
    } else {
        whole.repetitions = max_u64(most, 1);
        TRY(queue_on_host_route(&whole));
    }
    pace_add(&list->repetitions, whole.repetitions);
    *left -= whole.repetitions;
    return YOKE_OK;
}

static yoke_status set_up_partition(partition *part, void *context) {
    yoke_schedule *list = context;
    part->share = (range){0, 0};
    for (item *each = list->first; each; each = each->next) {
        if (each->array_count > 0 && range_length(part->share) == 0)
            part->share = array_rows(each->arrays[0], part->index);
        if (each->kind == ITEM_REDUCTION && !each->reduction.queued[part->index])
            TRY(reducer_allocate(&each->reduction, part, &list->pools[part->index]));
    }
    return YOKE_OK;
}

static yoke_status set_up(yoke_schedule *list, uint64_t repetitions) {
    yoke_team *team = list->team;
    uint64_t outline = repetitions;
    for (const item *each = list->first; each; each = each->next) {
        outline = random_at(outline, each->kind);
        if (each->kind == ITEM_EXCHANGE)
            outline = random_at(random_at(outline, each->halos.boundary),
                                random_at(array_bytes(each->arrays[0]),
                                          each->arrays[0]->spec.halo * each->arrays[0]->row_bytes));
    }
    TRY(ranks_require_same(team->ranks, &outline, sizeof outline, "the schedule or its repetitions",
                           &team->error));
    for (const item *each = list->first; each; each = each->next)
        for (size_t i = 0; i < each->array_count; i++)
            TRY(array_restore_halo(each->arrays[i]));
    return team_run(team, set_up_partition, list);
}

static yoke_status read_reductions(partition *part, void *context) {
    const yoke_schedule *list = context;
    for (const item *each = list->first; each; each = each->next)
        if (each->kind == ITEM_REDUCTION)
            TRY(reducer_read(&each->reduction, part));
    return YOKE_OK;
}

/* One sum's overflow leaves the other results good. */
static yoke_status finish_reductions(yoke_schedule *list) {
    USE_STANDARD_ARITHMETIC;
    TRY(team_run(list->team, read_reductions, list));
    yoke_status status = YOKE_OK;
    for (const item *each = list->first; each; each = each->next) {
        const yoke_status own =
            each->kind == ITEM_REDUCTION ? reducer_finish(&each->reduction, each->result) : YOKE_OK;
        if (own != YOKE_OK && own != YOKE_OVERFLOW)
            return own;
        status = own ? own : status;
    }
    return status;
}

static yoke_status run(yoke_schedule *list, uint64_t repetitions) {
    yoke_team *team = list->team;
    TRY(set_up(list, repetitions));
    TRY(team_start_clock(team));
    team->took_device_route = team->has_device_route;
    if (list->count == 0 || repetitions == 0)
        return YOKE_OK;
    for (uint64_t left = repetitions; left > 0;) {
        TRY(queue_some(list, &left, repetitions));
        if (left > 0 && list->repetitions.queued < list->repetitions.batch)
            continue;
        TRY(scheduler_settle(&list->recordings));
        TRY(team_run(team, partition_finish, NULL));
        pace_adjust(&list->repetitions);
        TRY(team_progress(team, "repeating", repetitions - left, repetitions));
    }
    double slowest = 0;
    TRY(team_stop_clock(team, &slowest));
    return list->has_reduction ? finish_reductions(list) : YOKE_OK;
}

yoke_status yoke_schedule_run(yoke_schedule *schedule, uint64_t repetitions, yoke_error *error) {
    REQUIRE(schedule, error);
    yoke_team *team = schedule->team;
    if (team->is_in_phase)
        return team_conclude(team, YOKE_BAD_ARGUMENT, error);
    const yoke_status status = run(schedule, repetitions);
    if (status != YOKE_OK)
        team_drain(team);
    /* A callback's lesser error must not hide that the team has ended. */
    if (team->failure.status != YOKE_OK)
        team->error = team->failure;
    return team_conclude(team, status ? team->error.status : YOKE_OK, error);
}
