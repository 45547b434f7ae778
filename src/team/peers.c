/* Finds which pairs of partitions can copy to each other directly, and whether all can meet by signals. */
#include "base/hash.h"
#include "team/resident.h"

#include <string.h>

enum { PROBE_WORDS = 2048, TRIAL_WORDS = 512 };

typedef struct probe {
    pool pools[MAX_PARTITIONS];
    uint64_t *patterns[MAX_PARTITIONS];
} probe;

static void make_pattern(uint64_t words[PROBE_WORDS], int owner) {
    for (uint64_t i = 0; i < PROBE_WORDS; i++)
        words[i] = random_at(random_state((uint64_t)owner), i);
}

static yoke_status offer_pattern(partition *part, void *context) {
    probe *test = context;
    const int p = part->index;
    uint64_t words[PROBE_WORDS];
    make_pattern(words, p);
    TRY(pool_allocate(&test->pools[p], &part->device, MEMORY_DEVICE, sizeof words, &test->patterns[p]));
    return device_write(&part->device, test->patterns[p], words, sizeof words);
}

static yoke_status fetch_patterns(partition *part, void *context) {
    probe *test = context;
    device *self = &part->device;
    uint64_t expected[PROBE_WORDS];
    uint64_t fetched[PROBE_WORDS];
    uint64_t *landing = NULL;
    TRY(pool_allocate(&test->pools[part->index], self, MEMORY_DEVICE, sizeof fetched, &landing));
    for (int from = part->team->first; from < part->team->end; from++) {
        const device *peer = &part->team->parts[from].device;
        bool is_offered = false;
        if (from != part->index && peer->hardware == self->hardware)
            TRY(self->calls->connect(self, peer, &is_offered));
        part->is_offered[from] = is_offered;
        if (!is_offered)
            continue;
        const copy_arguments copy = {COPY_FROM_PEER, landing, test->patterns[from], sizeof fetched, peer};
        TRY(device_zero(self, landing, sizeof fetched));
        TRY(submit_copy(self, QUEUE_MAIN, &copy));
        TRY(device_read(self, fetched, landing, sizeof fetched));
        make_pattern(expected, from);
        part->is_direct[from] = memcmp(fetched, expected, sizeof fetched) == 0;
    }
    return YOKE_OK;
}

static bool may_try_device_route(const yoke_team *team) {
    bool may = !team->ranks && !team->options.force_host_route &&
               (team->checker || team->parts[0].device.ordinal != CPU_ORDINAL);
    for (int to = 0; to < team->size && may; to++)
        for (int from = 0; from < team->size; from++)
            may &= from == to || team->parts[to].is_direct[from];
    return may;
}

/* One notice is enough, since one pair decides for the whole team. */
static yoke_status try_device_route(yoke_team *team) {
    signal_trial trial;
    yoke_status status = signal_trial_open(&trial, team, UINT64_MAX, TRIAL_WORDS);
    status = status ? status : signal_trial_run(&trial);
    team->has_device_route = status == YOKE_OK;
    for (int to = 0; to < team->size && status == YOKE_OK; to++) {
        for (int from = 0; from < team->size; from++) {
            const char *flaw = signal_trial_flaw(&trial, from, to);
            team->parts[to].has_signals[from] = !flaw;
            if (flaw && from != to && team->has_device_route)
                peers_leave_device_route(team, from, to, flaw);
        }
    }
    residence_close(&trial.home);
    return status;
}

void peers_leave_device_route(yoke_team *team, int from, int to, const char *why) {
    team->has_device_route = false;
    team_notice(team, "%s, %s; so the host will end every pass and level, which is slower",
                pair_as_text(team, from, to).text, why);
}

yoke_status peers_connect(yoke_team *team) {
    if (team->end - team->first == 1 || team->options.force_staging)
        return YOKE_OK;
    probe test = {0};
    yoke_status status = team_run(team, offer_pattern, &test);
    status = status ? status : team_run(team, fetch_patterns, &test);
    team_release(team, test.pools);
    for (int to = team->first; to < team->end && status == YOKE_OK; to++)
        for (int from = team->first; from < team->end; from++)
            if (team->parts[to].is_offered[from] && !team->parts[to].is_direct[from])
                team_notice_here(
                    team,
                    "peer copies %s arrive corrupt, so they are staged through the host; check the "
                    "IOMMU and ACS settings",
                    pair_as_text(team, from, to).text);
    return status == YOKE_OK && may_try_device_route(team) ? try_device_route(team) : status;
}
