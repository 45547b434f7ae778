#include "array/schedule.h"

#include "base/abi.h"
#include "base/arithmetic.h"

#include <stdlib.h>

static yoke_status create(yoke_team *team, yoke_schedule **made) {
    yoke_schedule *list = *made = calloc(1, sizeof *list);
    if (!list)
        return FAIL_HOST_MEMORY(&team->error, sizeof *list);
    list->team = list->recordings.team = team;
    list->end = &list->first;
    list->plan.queue = QUEUE_BORDER;
    team_hold(team);
    return YOKE_OK;
}

yoke_status yoke_schedule_create(yoke_team *team, yoke_schedule **schedule, yoke_error *error) {
    REQUIRE(schedule, error);
    *schedule = NULL;
    REQUIRE(team, error);
    const yoke_status status = team_conclude(team, create(team, schedule), error);
    if (status != YOKE_OK) {
        yoke_schedule_destroy(*schedule);
        *schedule = NULL;
    }
    return status;
}

static void free_item(item *gone) {
    if (gone && gone->options.release)
        gone->options.release(gone->work.given.context);
    if (gone)
        reducer_close(&gone->reduction);
    free(gone);
}

void yoke_schedule_destroy(yoke_schedule *schedule) {
    if (!schedule)
        return;
    team_release(schedule->team, schedule->pools);
    scheduler_release(&schedule->recordings);
    while (schedule->first) {
        item *gone = schedule->first;
        schedule->first = gone->next;
        free_item(gone);
    }
    exchange_free(&schedule->plan);
    team_let_go(schedule->team);
    free(schedule);
}

static yoke_status make_item(yoke_team *team, item_kind kind, yoke_array *const arrays[], size_t count,
                             size_t extra_bytes, item **made) {
    for (size_t i = 0; i < count; i++)
        if (arrays[i]->team != team)
            return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                        "the array belongs to another team than the schedule");
    const size_t bytes = sizeof(item) + count * sizeof(yoke_array *) + extra_bytes;
    item *added = *made = calloc(1, bytes);
    if (!added)
        return FAIL_HOST_MEMORY(&team->error, bytes);
    added->kind = kind;
    for (; added->array_count < count; added->array_count++)
        added->arrays[added->array_count] = arrays[added->array_count];
    return YOKE_OK;
}

/* Ranks must all keep the item, or all drop it. */
static yoke_status append(yoke_schedule *list, item *added, yoke_status status, yoke_error *error) {
    status = team_conclude(list->team, status, error);
    if (status != YOKE_OK || !added) {
        free_item(added);
        return status;
    }
    *list->end = added;
    list->end = &added->next;
    list->count++;
    list->has_reduction |= added->kind == ITEM_REDUCTION;
    return YOKE_OK;
}

static yoke_status make_work(yoke_team *team, user_work work, const yoke_schedule_options *options,
                             item **made) {
    const yoke_work *given = &work.given;
    bool is_split_alike = given->array_count > 0;
    for (size_t i = 1; i < given->array_count; i++)
        is_split_alike &= given->arrays[i]->spec.shape[0] == given->arrays[0]->spec.shape[0];
    if (options->overlaps && !is_split_alike)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                    "work that overlaps needs arrays, with equal first axes");
    const size_t name_bytes = strlen(given->name) + 1;
    TRY(make_item(team, ITEM_WORK, given->arrays, given->array_count, name_bytes, made));
    item *added = *made;
    added->work = work;
    added->work.given.arrays = added->arrays;
    added->work.given.name = memcpy((void *)(added->arrays + added->array_count), given->name, name_bytes);
    added->options = *options;
    return YOKE_OK;
}

static yoke_status add_work(yoke_schedule *schedule, const yoke_work *work, yoke_schedule_options options,
                            int (*last_error)(void), yoke_error *error) {
    REQUIRE(schedule, error);
    yoke_team *team = schedule->team;
    user_work read = {.last_error = last_error};
    item *added = NULL;
    void (*release)(void *) = options.release;
    options.release = NULL;
    yoke_status status = user_work_read(&read, team, work, &team->error);
    status = status ? status : make_work(team, read, &options, &added);
    TRY(append(schedule, added, status, error));
    if (added)
        added->options.release = release;
    return YOKE_OK;
}

yoke_status yoke_schedule_for_each_with(yoke_schedule *schedule, const yoke_work *work,
                                        const yoke_schedule_options *options, int (*last_error)(void),
                                        yoke_error *error) {
    REQUIRE(work, error);
    yoke_schedule_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    const yoke_status status = add_work(schedule, work, given, last_error, error);
    if (status != YOKE_OK && given.release)
        given.release(work->context);
    return status;
}

yoke_status yoke_schedule_exchange(yoke_schedule *schedule, yoke_array *array,
                                   const yoke_exchange_options *options, yoke_error *error) {
    REQUIRE(schedule, error);
    REQUIRE(array, error);
    USE_STANDARD_ARITHMETIC;
    yoke_exchange_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    item *added = NULL;
    yoke_status status = make_item(schedule->team, ITEM_EXCHANGE, &array, 1, 0, &added);
    status = status ? status : halo_rule_make(&added->halos, array, &given);
    return append(schedule, added, status, error);
}

yoke_status yoke_schedule_reduce(yoke_schedule *schedule, yoke_array *array, yoke_reduction reduction,
                                 yoke_reduce_result *result, yoke_error *error) {
    REQUIRE(schedule, error);
    REQUIRE(array, error);
    REQUIRE(result, error);
    TRY(abi_check(result, error));
    yoke_team *team = schedule->team;
    item *added = NULL;
    yoke_status status = make_item(team, ITEM_REDUCTION, &array, 1, 0, &added);
    if (status == YOKE_OK) {
        added->result = result;
        status = reducer_open(&added->reduction, array, reduction, &team->error);
    }
    return append(schedule, added, status, error);
}
