/* The tests of each pair, and of all devices together. */
#include "cli/check/checkup.h"

#include <math.h>

enum { GPU_PAIR_BYTES = 64 << 20, CPU_PAIR_BYTES = 1 << 20 };

/* A peer copy that is offered must work, even though tasks would stage around one that does not. */
static yoke_status test_link(yoke_team *team, uint64_t bytes, subject *pair, yoke_error *error) {
    yoke_link_info link = {.size = sizeof link};
    yoke_status status = yoke_team_link(team, 0, 1, &link, error);
    const yoke_probe_options options = {sizeof options, link.is_offered ? YOKE_PROBE_DIRECT : YOKE_PROBE_PEER,
                                        .partition = 1, .from = 0,
                                        .repeats = 3,   .amount = bytes};
    yoke_probe_result result = {.size = sizeof result};
    status = status ? status : yoke_probe(team, &options, &result, error);
    if (status != YOKE_OK)
        return status;
    if (link.is_offered && !link.is_direct)
        verdict_set(pair, TEST_PEER_COPY, FAILED,
                    "the first copy arrived corrupt, though later ones did not");
    verdict_set(pair, TEST_PEER_COPY, PASSED, link.is_offered ? "direct" : "through the host");
    verdict *copy = &pair->tests[TEST_PEER_COPY];
    copy->rate = fmax(copy->rate, (double)result.amount / result.seconds);
    return YOKE_OK;
}

/* Likewise the stores and signals of running kernels, where each end is offered the other's memory. */
static void test_signals(yoke_team *team, subject *pair) {
    const double started = host_seconds();
    const yoke_probe_options options = {sizeof options, YOKE_PROBE_SIGNAL, .partition = 1, .repeats = 3};
    yoke_error error;
    const yoke_status status = yoke_probe(team, &options, NULL, &error);
    if (status == YOKE_OK)
        verdict_set(pair, TEST_SIGNALS, PASSED, "every store arrived before its signal");
    else if (status == YOKE_BAD_ARGUMENT)
        verdict_set(pair, TEST_SIGNALS, SKIPPED, "no peer access is offered");
    else
        verdict_blame(pair, TEST_SIGNALS, &error);
    pair->tests[TEST_SIGNALS].seconds += host_seconds() - started;
}

/* A team for each direction, so that a failure of one is not put down to the other. */
static void test_pair(checkup *run, subject *pair) {
    const patient *sender = &run->devices[pair->from];
    const patient *receiver = &run->devices[pair->to];
    if (!patient_is_sound(sender) || !patient_is_sound(receiver)) {
        verdict_set(pair, TEST_PEER_COPY, SKIPPED, "%s did not pass alone",
                    (patient_is_sound(sender) ? receiver : sender)->verdicts->label);
        return;
    }
    const double started = host_seconds();
    const uint64_t bytes =
        patient_is_gpu(sender) || patient_is_gpu(receiver) ? GPU_PAIR_BYTES : CPU_PAIR_BYTES;
    yoke_team *team = NULL;
    yoke_error error;
    yoke_status status = survey_open(&run->base, (const int[]){pair->from, pair->to}, 2, &team, &error);
    status = status ? status : test_link(team, bytes, pair, &error);
    pair->tests[TEST_PEER_COPY].seconds += host_seconds() - started;
    if (status == YOKE_OK)
        test_signals(team, pair);
    if (yoke_team_close(team, status == YOKE_OK ? &error : NULL) != YOKE_OK || status != YOKE_OK)
        verdict_blame(pair, TEST_PEER_COPY, &error);
}

void test_pairs(checkup *run) {
    for (int i = 0; i < run->subject_count && !is_interrupted(); i++)
        if (run->subjects[i].kind == SUBJECT_PAIR)
            test_pair(run, &run->subjects[i]);
}

void test_together(checkup *run) {
    int sound[MAX_DEVICES];
    int count = 0;
    for (int p = 0; p < run->base.list.count; p++)
        if (patient_is_sound(&run->devices[p]))
            sound[count++] = p;
    if (run->base.list.count == 1 || is_interrupted())
        return;
    subject *all = run->together;
    yoke_team *team = NULL;
    yoke_error error;
    yoke_status status = count < 2 ? YOKE_OK : survey_open(&run->base, sound, count, &team, &error);
    if (status != YOKE_OK)
        verdict_blame(all, TEST_OPEN, &error);
    else if (team)
        verdict_set(all, TEST_OPEN, PASSED, "%d of the %d devices", count, run->base.list.count);
    for (test_id test = TEST_FILL; test <= TEST_BFS && !is_interrupted(); test++) {
        if (team && status != YOKE_DEVICE_FAILED)
            status = workloads_try(&run->tasks, test, team, all);
        else
            verdict_set(all, test, SKIPPED,
                        count < 2 ? "fewer than two devices passed alone" : "the team cannot be used");
    }
    if (yoke_team_close(team, &error) != YOKE_OK && status != YOKE_DEVICE_FAILED)
        verdict_blame(all, TEST_OPEN, &error);
}
