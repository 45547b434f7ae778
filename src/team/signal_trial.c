/* Finds which pairs of partitions can store into each other, and signal, from kernels that are running. */
#include "team/resident.h"

static yoke_status load(partition *part, void *unused) {
    (void)unused;
    return partition_leads(part) ? prepare_signal_trial(&part->device, &(signal_trial_arguments){0})
                                 : YOKE_OK;
}

yoke_status signal_trial_open(signal_trial *trial, yoke_team *team, uint64_t tried, uint64_t words) {
    trial->arguments = (signal_trial_arguments){.words = words};
    for (int p = 0; p < team->size; p++)
        for (int q = 0; q < team->size; q++)
            if (tried >> p & tried >> q & 1 && team->parts[p].is_offered[q] && team->parts[q].is_offered[p])
                trial->arguments.peers[p] |= UINT64_C(1) << q;
    TRY(residence_open(&trial->home, team, multiply_capped(words, (uint64_t)team->size * sizeof(uint64_t))));
    return team_run(team, load, NULL);
}

static yoke_status submit(device *self, const resident_launch *launch, void *context) {
    signal_trial_arguments own = ((const signal_trial *)context)->arguments;
    own.launch = *launch;
    return submit_signal_trial(self, QUEUE_MAIN, &own);
}

yoke_status signal_trial_run(signal_trial *trial) {
    missed_signal absence;
    return residence_run(&trial->home, &(resident_work){submit, trial}, &absence);
}

const char *signal_trial_flaw(const signal_trial *trial, int from, int to) {
    const signal_watch *watch = trial->home.launch.watch;
    if (!(trial->arguments.peers[from] >> to & 1))
        return "no peer access is offered";
    if (watch->missed[to][from] != 0)
        return SIGNAL_ABSENT;
    return watch->is_spoiled[to][from] ? "stores were missing when their signal had arrived" : NULL;
}
