/* The tests of each pair, and of all devices together. The crew runs them, and sees only the sound GPUs. */
#include "cli/check/checkup.h"

#include <math.h>

enum { GPU_PAIR_BYTES = 64 << 20, CPU_PAIR_BYTES = 1 << 20, REPEATS = 3 };

static int list_sound(const checkup *run, int positions[MAX_DEVICES]) {
    int count = 0;
    for (int p = 0; p < run->base->list.count; p++)
        if (patient_is_sound(&run->devices[p]))
            positions[count++] = p;
    return count;
}

/* ---- In the crew ---- */

static int members[MAX_DEVICES];
static int member_count;

/* An error of CUDA's can stick to the whole process, and so to the next pair. */
static yoke_status note_status(checkup *run, yoke_status status) {
    run->is_crew_spoiled |= status != YOKE_OK && status != YOKE_WRONG_RESULT;
    return status;
}

/* A peer copy that is offered must work, even though tasks would stage around one that does not. */
static yoke_status test_link(yoke_team *team, uint64_t bytes, subject *pair, yoke_error *error) {
    yoke_link_info link = {.size = sizeof link};
    TRY(yoke_team_link(team, 0, 1, &link, error));
    double seconds[REPEATS];
    const yoke_probe_options options = {
        sizeof options, link.is_offered ? YOKE_PROBE_DIRECT : YOKE_PROBE_PEER, 1, 0, REPEATS, bytes, seconds};
    yoke_probe_result result = {.size = sizeof result};
    TRY(yoke_probe(team, &options, &result, error));
    if (link.is_offered && !link.is_direct)
        verdict_set(pair, TEST_PEER_COPY, FAILED,
                    "the first copy arrived corrupt, though later ones did not");
    verdict_set(pair, TEST_PEER_COPY, PASSED, link.is_offered ? "direct" : "through the host");
    for (int i = 0; i < REPEATS; i++)
        pair->latest_rate = fmax(pair->latest_rate, (double)result.amount / seconds[i]);
    pair->tests[TEST_PEER_COPY].rate = fmax(pair->tests[TEST_PEER_COPY].rate, pair->latest_rate);
    return YOKE_OK;
}

/* Likewise the stores and signals of running kernels, where each end is offered the other's memory. */
static yoke_status test_signals(yoke_team *team, subject *pair) {
    worker_begin(pair, TEST_SIGNALS);
    const double started = host_seconds();
    const yoke_probe_options options = {sizeof options, YOKE_PROBE_SIGNAL, .partition = 1,
                                        .repeats = REPEATS};
    yoke_error error;
    const yoke_status status = yoke_probe(team, &options, NULL, &error);
    if (status == YOKE_OK)
        verdict_set(pair, TEST_SIGNALS, PASSED, "every store arrived before its signal");
    else if (status == YOKE_BAD_ARGUMENT)
        verdict_set(pair, TEST_SIGNALS, SKIPPED, "no peer access is offered");
    else
        verdict_blame(pair, TEST_SIGNALS, &error);
    pair->tests[TEST_SIGNALS].seconds += host_seconds() - started;
    return status == YOKE_BAD_ARGUMENT ? YOKE_OK : status;
}

/* A team for each direction, so that a failure of one is not put down to the other. */
static void test_pair(checkup *run, subject *pair) {
    const double started = host_seconds();
    const bool has_gpu = patient_is_gpu(&run->devices[pair->from]) || patient_is_gpu(&run->devices[pair->to]);
    yoke_team *team = NULL;
    yoke_error error;
    yoke_status status = survey_open(run->base, (const int[]){pair->from, pair->to}, 2, &team, &error);
    status = status ? status : test_link(team, has_gpu ? GPU_PAIR_BYTES : CPU_PAIR_BYTES, pair, &error);
    pair->tests[TEST_PEER_COPY].seconds += host_seconds() - started;
    if (status != YOKE_OK)
        verdict_blame(pair, TEST_PEER_COPY, &error);
    status = note_status(run, status ? status : test_signals(team, pair));
    if (note_status(run, yoke_team_close(team, &error)) != YOKE_OK && status == YOKE_OK)
        verdict_blame(pair, TEST_PEER_COPY, &error);
}

static void test_together(checkup *run, subject *all) {
    yoke_team *team = NULL;
    yoke_error error;
    yoke_status status = note_status(run, survey_open(run->base, members, member_count, &team, &error));
    if (status != YOKE_OK)
        verdict_blame(all, TEST_OPEN, &error);
    else
        verdict_set(all, TEST_OPEN, PASSED, "%d of the %d devices", member_count, run->base->list.count);
    for (test_id test = TEST_FILL; test <= TEST_BFS; test++) {
        if (team && status != YOKE_DEVICE_FAILED)
            status = note_status(run, workloads_try(run, test, team, members, all));
        else
            verdict_set(all, test, SKIPPED, "the team cannot be used");
    }
    worker_begin(all, TEST_OPEN);
    if (note_status(run, yoke_team_close(team, &error)) != YOKE_OK && status != YOKE_DEVICE_FAILED)
        verdict_blame(all, TEST_OPEN, &error);
}

static void test_subject(checkup *run, int index, test_id test) {
    if (member_count == 0) {
        const char *uuids[MAX_DEVICES];
        member_count = list_sound(run, members);
        for (int i = 0; i < member_count; i++)
            uuids[i] = run->devices[members[i]].facts.uuid;
        survey_confine(run->base, members, uuids, member_count);
    }
    (test == TEST_PEER_COPY ? test_pair : test_together)(run, &run->subjects[index]);
}

/* ---- In the first process ---- */

static int count_sound(const checkup *run) {
    return list_sound(run, (int[MAX_DEVICES]){0});
}

static bool skips(const checkup *run, subject *group) {
    if (group->kind == SUBJECT_TOGETHER) {
        const bool is_short = count_sound(run) < 2;
        for (test_id test = TEST_FILL; test <= TEST_BFS && is_short; test++)
            verdict_set(group, test, SKIPPED, "fewer than two devices passed alone");
        return is_short;
    }
    const patient *sender = &run->devices[group->from];
    const patient *end = patient_is_sound(sender) ? &run->devices[group->to] : sender;
    if (patient_is_sound(end))
        return false;
    verdict_set(group, TEST_PEER_COPY, SKIPPED, "%s did not pass alone", end->verdicts->label);
    return true;
}

/* After a hang or an error, the group's devices are tried alone again. If one has fallen sick, the blame is
 * its own, and the group has another try without it. */
void test_group(checkup *run, subject *group) {
    group->latest_rate = 0;
    const subject before = *group;
    while (!is_interrupted() && !skips(run, group)) {
        if (count_sound(run) != run->crew_devices)
            workers_end(run, CREW, 1);
        run->crew_devices = count_sound(run);
        run->is_crew_spoiled = false;
        worker_send(run, CREW, test_subject, (int)(group - run->subjects), group,
                    group->kind == SUBJECT_PAIR ? TEST_PEER_COPY : TEST_OPEN);
        workers_await(run, CREW, 1);
        if (run->workers[CREW].pid && !run->is_crew_spoiled)
            return;
        workers_end(run, CREW, 1);
        open_devices(run, group);
        send_to_devices(run, test_device, TEST_MEMORY);
        close_devices(run);
        if (count_sound(run) == run->crew_devices)
            return;
        *group = before;
    }
}

void test_groups(checkup *run) {
    const int count = run->base->list.count;
    if (count == 1)
        return;
    close_devices(run);
    for (subject *pair = run->subjects + count; pair < run->together; pair++)
        test_group(run, pair);
    compare_pairs(run);
    run->stage++;
    test_group(run, run->together);
    workers_end(run, CREW, 1);
}
