/* The fill benchmark, beside memset. */
#include "cli/bench/suite.h"
#include "cli/tasks/arrays.h"

static int time_fills(suite *job, yoke_array *array, measurement *result) {
    yoke_error *error = &job->base->error;
    for (uint64_t run = 0; run <= job->request->repeats; run++) {
        /* Without this, a fill that did nothing would pass. */
        TRY(suite_call(job, result, yoke_fill(array, NULL, NULL, error)));
        const yoke_fill_options options = {.size = sizeof options, .value = 1.7, .verify = run == 0};
        yoke_fill_result filled = {.size = sizeof filled};
        TRY(suite_call(job, result, yoke_fill(array, &options, &filled, error)));
        if (run == 0)
            result->checksum = filled.checksum;
        suite_note_run(job, result, run, filled.compute_seconds, filled.checksum);
    }
    return EXIT_DONE;
}

static int measure(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    (void)chosen;
    result->spec = (yoke_array_spec){sizeof result->spec, YOKE_F32, 1, .shape = {SET_BYTES / sizeof(float)}};
    suite_fit(job, result, result->spec.shape, 1);
    result->unit = "GB/s";
    result->amount = spec_bytes(&result->spec);
    describe_bytes(result, (uint64_t)result->amount);
    result->limit_name = "memset";
    result->limit = suite_limit(job, result, "memset");
    result->verified_by = "every element of the warm-up on the host; each repeat has its checksum";

    yoke_array *array = NULL;
    TRY(suite_call(job, result, yoke_array_create(team, &result->spec, &array, &job->base->error)));
    const int code = time_fills(job, array, result);
    yoke_array_destroy(array);
    return code;
}

static int run(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure);
}

const benchmark fill_benchmark = {"fill", (const bench_case[]){{"fill", SCALED_BOTH_WAYS}, {0}}, run};
