/* Callbacks in plain C. */
#include "slabs.h"

#include <yoke/trace.h>

#include <omp.h>
#include <stdio.h>

typedef struct visits {
    yoke_team *team;
    int calls[MAX_PARTITIONS];
    yoke_status statuses[MAX_PARTITIONS]; /* to return */
    yoke_slab slabs[MAX_PARTITIONS][2];
    size_t arrays;
} visits;

static yoke_status note_visit(void *context, const yoke_part *part, yoke_error *error) {
    visits *seen = context;
    device *self = &seen->team->parts[part->index].device;
    EXPECT(self->calls->is_bound(self) && part->device == device_real_ordinal(self) && part->threads >= 1);
    EXPECT(part->size == sizeof *part && part->partitions == yoke_team_size(seen->team));
    EXPECT(!part->stream == (part->device == YOKE_CPU) && !part->counter == !part->stream);
    seen->calls[part->index]++;
    for (size_t i = 0; i < seen->arrays; i++)
        seen->slabs[part->index][i] = *part->slabs[i];
    snprintf(error->message, sizeof error->message, "100%% of part %d", part->index);
    return seen->statuses[part->index];
}

static void expect_tiling(const visits *seen, size_t position, const yoke_array *array) {
    uint64_t next = 0;
    for (int p = 0; p < seen->team->size; p++) {
        const yoke_slab *own = &seen->slabs[p][position];
        if (seen->calls[p] == 0)
            continue;
        EXPECT(own->size == sizeof *own && own->dtype == array->spec.dtype);
        EXPECT(own->first_row == next && own->row_cells == array->spec.shape[1]);
        EXPECT(own->offset == next * own->row_cells && own->count == own->rows * own->row_cells);
        EXPECT(!own->cells == (own->rows == 0) && (uintptr_t)own->cells % 256 == 0);
        EXPECT(own->halo == (own->rows ? array->spec.halo : 0));
        next += own->rows;
    }
    EXPECT(next == array->spec.shape[0]);
}

TEST(slabs_tile_their_arrays_and_empty_partitions_are_left_out) {
    for (int round = 0; round < 40; round++) {
        yoke_team *team = open_any_team();
        yoke_array *arrays[2];
        for (int i = 0; i < 2; i++) {
            const uint64_t rows = draw(1, draw(0, 1) ? 4 : 50);
            arrays[i] = make_haloed(team, (yoke_dtype)draw(YOKE_F32, YOKE_I64), rows, draw(1, 9), draw(0, 3));
        }
        visits seen = {.team = team, .arrays = 2};
        const yoke_work work = {sizeof work, note_visit, &seen, arrays, 2};
        EXPECT_OK(yoke_for_each(team, &work, &last_error));
        for (int p = 0; p < team->size; p++) {
            EXPECT(seen.calls[p] ==
                   ((uint64_t)p < max_u64(arrays[0]->spec.shape[0], arrays[1]->spec.shape[0])));
            yoke_partition_info info = {.size = sizeof info};
            EXPECT_OK(yoke_team_partition(team, p, &info, &last_error));
            EXPECT(info.end - info.begin == seen.slabs[p][0].rows);
        }
        for (size_t i = 0; i < 2; i++) {
            expect_tiling(&seen, i, arrays[i]);
            yoke_array_destroy(arrays[i]);
        }
        close_team(team);
    }
}

TEST(with_no_arrays_every_partition_is_called_even_inside_a_parallel_region) {
    visits seen = {.team = open_team(5, "seed=1")};
    const yoke_work work = {sizeof work, note_visit, &seen};
    EXPECT_OK(yoke_for_each(seen.team, &work, &last_error));
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        EXPECT_OK(yoke_for_each(seen.team, &work, &last_error));
    for (int p = 0; p < 5; p++)
        EXPECT(seen.calls[p] == 2);
    close_team(seen.team);
}

TEST(callbacks_and_tasks_take_turns_on_one_array) {
    for (int round = 0; round < 20; round++) {
        yoke_team *team = open_any_team();
        expect_shifts(team);
        close_team(team);
    }
}

TEST(the_lowest_failure_is_the_calls_and_the_team_lives_on) {
    yoke_team *team = open_team(5, "seed=1");
    for (int round = 0; round < 100; round++) {
        visits seen = {.team = team};
        const yoke_work work = {sizeof work, note_visit, &seen, .name = "mine"};
        const int lowest = (int)draw(0, 4);
        seen.statuses[draw((uint64_t)lowest, 4)] = YOKE_CANCELLED;
        seen.statuses[lowest] = YOKE_BAD_INPUT;
        char words[64];
        snprintf(words, sizeof words, "(partition %d): mine: 100%% of part %d", lowest, lowest);
        EXPECT_FAILURE(yoke_for_each(team, &work, &last_error), YOKE_BAD_INPUT, words);
        EXPECT(yoke_for_each(team, &work, NULL) == YOKE_BAD_INPUT);
        seen = (visits){.team = team};
        EXPECT_OK(yoke_for_each(team, &work, &last_error));
    }
    close_team(team);
}

static yoke_status fail_mutely(void *calls, const yoke_part *part, yoke_error *error) {
    (void)error;
    ((int *)calls)[part->index]++;
    return YOKE_CALLBACK_FAILED;
}

TEST(a_failure_keeps_later_partitions_from_starting) {
    yoke_team *team = open_team(3, NULL);
    int calls[3] = {0};
    const yoke_work work = {sizeof work, fail_mutely, calls};
    const int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(0); /* so that one thread serves them in turn */
    EXPECT_FAILURE(yoke_for_each(team, &work, &last_error), YOKE_CALLBACK_FAILED,
                   "callback: it failed, and gave no");
    omp_set_max_active_levels(levels);
    EXPECT(calls[0] == 1 && calls[1] == 0 && calls[2] == 0);
    close_team(team);
}

TEST(a_device_failure_in_a_callback_ends_the_team) {
    visits seen = {.team = open_team(3, "seed=1"), .statuses = {[1] = YOKE_DEVICE_FAILED}};
    const yoke_work work = {sizeof work, note_visit, &seen};
    for (int attempt = 0; attempt < 2; attempt++)
        EXPECT_FAILURE(yoke_for_each(seen.team, &work, &last_error), YOKE_DEVICE_FAILED, "of part 1");
    EXPECT(seen.calls[0] == 1 && seen.calls[1] == 1);
    EXPECT_FAILURE(yoke_team_close(seen.team, &last_error), YOKE_DEVICE_FAILED, "of part 1");
}

static void count_span(void *counts, const yoke_span *span) {
    ((int(*)[2])counts)[span->partition][span->lane == YOKE_LANE_MAIN] += strcmp(span->name, "mine") == 0;
}

TEST(a_callback_is_on_the_timeline_by_the_time_the_call_returns) {
    int counts[2][2] = {0};
    yoke_team_options options = team_options(repeated_device(2), NULL);
    options.trace = count_span;
    options.trace_context = counts;
    visits seen = {.team = open_with(options)};
    const yoke_work work = {sizeof work, note_visit, &seen, .name = "mine"};
    EXPECT_OK(yoke_for_each(seen.team, &work, &last_error));
    /* On the host's row, and on a GPU on its stream's too. */
    for (int p = 0; p < 2; p++)
        EXPECT(counts[p][0] == 1 && counts[p][1] == on_gpu());
    close_team(seen.team);
}

static yoke_status call_back_in(void *array, const yoke_part *part, yoke_error *error) {
    (void)part;
    yoke_reduce_result sum = {.size = sizeof sum};
    EXPECT(yoke_array_exchange(array, NULL, NULL) == YOKE_BAD_ARGUMENT);
    EXPECT(yoke_array_reduce(array, YOKE_SUM, &sum, NULL) == YOKE_BAD_ARGUMENT);
    EXPECT(yoke_team_close(((yoke_array *)array)->team, NULL) == YOKE_BAD_ARGUMENT);
    return yoke_fill(array, NULL, NULL, error);
}

TEST(a_callback_that_uses_its_own_team_is_refused) {
    for (int partitions = 1; partitions <= 3; partitions += 2) {
        yoke_team *team = open_team(partitions, "seed=1");
        yoke_array *array = make_haloed(team, YOKE_F32, 9, 2, 1);
        EXPECT_FAILURE(call_on(array, call_back_in, array), YOKE_BAD_ARGUMENT, "its own team");
        EXPECT_OK(yoke_fill(array, NULL, NULL, &last_error));
        yoke_array_destroy(array);
        close_team(team);
    }
}

TEST(bad_work_is_refused_before_any_callback) {
    visits seen = {.team = open_team(2, "seed=1")};
    yoke_team *other = open_team(2, "seed=1");
    yoke_array *arrays[] = {make_haloed(seen.team, YOKE_F32, 4, 1, 0), make_haloed(other, YOKE_F32, 4, 1, 0),
                            NULL};
    const struct {
        yoke_work work;
        const char *words;
    } cases[] = {
        {{0, note_visit, &seen}, "size field"},
        {{sizeof(yoke_work)}, "no callback"},
        {{sizeof(yoke_work), note_visit, &seen, NULL, 1}, "array 0 of the work is NULL"},
        {{sizeof(yoke_work), note_visit, &seen, arrays + 2, 1}, "array 0 of the work is NULL"},
        {{sizeof(yoke_work), note_visit, &seen, arrays, 2}, "array 1 of the work belongs to another"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_FAILURE(yoke_for_each(seen.team, &cases[i].work, &last_error), YOKE_BAD_ARGUMENT,
                       cases[i].words);
    EXPECT_FAILURE(yoke_for_each(seen.team, NULL, &last_error), YOKE_BAD_ARGUMENT, "work is NULL");
    EXPECT_FAILURE(yoke_for_each(NULL, &cases[1].work, &last_error), YOKE_BAD_ARGUMENT, "team is NULL");
    EXPECT(seen.calls[0] == 0 && seen.calls[1] == 0);
    yoke_array_destroy(arrays[0]);
    yoke_array_destroy(arrays[1]);
    close_team(other);
    close_team(seen.team);
}

static yoke_status use_everything(yoke_team *team) {
    const yoke_array_spec spec = {sizeof spec, YOKE_F64, 2, .shape = {9, 5}, .halo = 4};
    yoke_reduce_result sum = {.size = sizeof sum};
    yoke_array *array = NULL;
    TRY(yoke_array_create(team, &spec, &array, &last_error));
    yoke_status status = shift_both_ways(array, 1);
    status = status ? status : yoke_array_exchange(array, NULL, &last_error);
    status = status ? status : yoke_array_reduce(array, YOKE_SUM, &sum, &last_error);
    yoke_array_destroy(array);
    EXPECT(status != YOKE_OK || sum.value == 44 * 45 / 2.0);
    return status;
}

/* A leak would make closing the team YOKE_WRONG_RESULT. */
TEST(a_failure_of_any_device_call_is_reported_and_leaks_nothing) {
    int call = 0;
    for (yoke_status status = YOKE_DEVICE_FAILED; status != YOKE_OK;) {
        char check[32];
        snprintf(check, sizeof check, "seed=1,fail=1:%d", ++call);
        describe("%s", check);
        const yoke_team_options options = team_options(repeated_device(2), check);
        yoke_team *team = NULL;
        status = yoke_team_open(&options, &team, &last_error);
        if (status == YOKE_OK) {
            const yoke_status used = use_everything(team);
            EXPECT_FAILURE(used, used ? YOKE_DEVICE_FAILED : YOKE_OK, "injected");
            status = yoke_team_close(team, &last_error);
        }
        EXPECT_FAILURE(status, status ? YOKE_DEVICE_FAILED : YOKE_OK, "injected");
    }
    EXPECT(call > 100);
}
