/* Schedules: your kernels, exchanges and reductions, listed once and then run many times without the host.
 * yoke.h's conventions apply; see docs/kernels.md. for_each.cuh takes the work as a C++ lambda. */
#ifndef YOKE_SCHEDULE_H
#define YOKE_SCHEDULE_H

#include <yoke/yoke.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_schedule yoke_schedule;

/* An empty one. Like an array, it holds on to its team until it is destroyed. */
YOKE_API yoke_status yoke_schedule_create(yoke_team *team, yoke_schedule **schedule, yoke_error *error);
/* Frees the schedule, on a failed team too. NULL is allowed. */
YOKE_API void yoke_schedule_destroy(yoke_schedule *schedule);

typedef struct yoke_schedule_options {
    size_t size;
    /* The work computes its interior rows while the exchanges just before it are still under way. Its
     * callback is then called for up to three ranges of rows, with slabs that show only those, and whose
     * `cells` are aligned only as a row is. So no row may depend on what the work writes in another, or on a
     * row further away than the exchanged halos are deep. The arrays must have equal first axes. */
    int overlaps;
    /* Called with the work's `context` when the schedule is destroyed, or at once if the work is refused. */
    void (*release)(void *context);
} yoke_schedule_options;

/* yoke_schedule_for_each, for bindings from other languages, as yoke_for_each_with is. */
YOKE_API yoke_status yoke_schedule_for_each_with(yoke_schedule *schedule, const yoke_work *work,
                                                 const yoke_schedule_options *options,
                                                 int (*last_error)(void), yoke_error *error);

/* These three add to the end of the schedule what yoke_for_each, yoke_array_exchange and yoke_array_reduce
 * do at once. They run nothing, and leave the schedule as it was if they fail. The arrays, the work's
 * `context` and the `result` must last until the schedule's last run.
 *
 * On a GPU the callback must only queue work, and only on `part->stream`. What it queues may be recorded and
 * replayed, in later runs too, so it must queue the same work with the same arguments every time. */
static inline yoke_status yoke_schedule_for_each(yoke_schedule *schedule, const yoke_work *work,
                                                 const yoke_schedule_options *options, yoke_error *error) {
    return yoke_schedule_for_each_with(schedule, work, options, yoke_detail_last_error, error);
}
YOKE_API yoke_status yoke_schedule_exchange(yoke_schedule *schedule, yoke_array *array,
                                            const yoke_exchange_options *options, yoke_error *error);
/* Each run writes `result`, for the array as it was at this point of the last repetition. */
YOKE_API yoke_status yoke_schedule_reduce(yoke_schedule *schedule, yoke_array *array,
                                          yoke_reduction reduction, yoke_reduce_result *result,
                                          yoke_error *error);

/* Runs the whole schedule `repetitions` times, with the results that the separate calls would give, and
 * their errors. YOKE_CANCELLED by `progress`. After a failure its arrays' contents are unspecified. */
YOKE_API yoke_status yoke_schedule_run(yoke_schedule *schedule, uint64_t repetitions, yoke_error *error);

#ifdef __cplusplus
}
#endif
#endif
