/* yoke_probe, and the facts of devices and pairs. */
#include "harness.h"
#include "probe/probe.h"

#include <yoke/server.h>

#include <stdio.h>

static yoke_probe_result result;

static yoke_status probe(yoke_team *team, yoke_probe_kind kind, int to, int from, uint64_t amount) {
    const yoke_probe_options options = {sizeof options, kind, to, from, 2, amount};
    result = (yoke_probe_result){.size = sizeof result};
    return yoke_probe(team, &options, &result, &last_error);
}

TEST(every_kind_passes_at_any_size_on_any_team) {
    for (int round = 0; round < 12; round++) {
        yoke_team *team = open_any_team();
        const int to = (int)draw(0, (uint64_t)team->size - 1);
        const int from = (int)draw(0, (uint64_t)team->size - 1);
        team->piece_limit = draw(1, 5000);
        for (yoke_probe_kind kind = 0; kind <= YOKE_PROBE_FMA_F64; kind++) {
            const uint64_t amount = draw(1, round % 2 ? 600000 : 40);
            describe("kind %d, amount %d, from %d to %d", kind, (int)amount, from, to);
            EXPECT_OK(probe(team, kind, to, from, amount));
            const uint64_t unit = kind >= YOKE_PROBE_FMA_F32 ? 2 * CHAIN_LINKS * CHAIN_BLOCK : 16;
            EXPECT(result.amount >= amount && result.amount < amount + unit && result.seconds > 0);
        }
        close_team(team);
    }
}

TEST(the_result_is_the_median_of_the_repeats) {
    yoke_team *team = open_team(1, NULL);
    double seconds[4] = {0, 0, 0, -1};
    const yoke_probe_options options = {sizeof options, YOKE_PROBE_COPY, 0, 0, 3, MIB, seconds};
    result.size = sizeof result;
    EXPECT_OK(yoke_probe(team, &options, &result, &last_error));
    int below = 0;
    int above = 0;
    for (int i = 0; i < 3; i++) {
        below += seconds[i] > 0 && seconds[i] <= result.seconds;
        above += seconds[i] >= result.seconds;
    }
    EXPECT(below >= 2 && above >= 2 && seconds[3] == -1 && result.amount == MIB);
    close_team(team);
}

TEST(a_default_amount_shrinks_to_fit_and_a_given_one_is_refused) {
    yoke_team *team = open_team(1, "memory=400000");
    EXPECT_OK(probe(team, YOKE_PROBE_COPY, 0, 0, 0));
    EXPECT(result.amount > 200000 && result.amount <= 400000);
    EXPECT_FAILURE(probe(team, YOKE_PROBE_COPY, 0, 0, 500000), YOKE_OUT_OF_MEMORY, "needed");
    EXPECT_FAILURE(probe(team, YOKE_PROBE_MEMORY, 0, 0, UINT64_MAX), YOKE_OUT_OF_MEMORY, "needed");
    EXPECT_FAILURE(probe(team, YOKE_PROBE_DOWNLOAD, 0, 0, UINT64_MAX), YOKE_OUT_OF_MEMORY, "needed");
    close_team(team);
}

TEST(a_flipped_bit_is_found_on_its_partition_alone) {
    yoke_team *team = open_team(3, "flip-bit=1:170");
    team->piece_limit = 16;
    for (yoke_probe_kind kind = 0; kind <= YOKE_PROBE_DIRECT; kind++) {
        describe("kind %d", kind);
        EXPECT_OK(probe(team, kind, 2, 1, 4000));
        if (kind == YOKE_PROBE_DOWNLOAD)
            continue;
        EXPECT_FAILURE(probe(team, kind, 1, 0, 4000), YOKE_WRONG_RESULT, "element 21 is 0x");
        EXPECT(strstr(last_error.message, "(partition 1)") && strstr(last_error.message, "(1 of "));
    }
    close_team(team);
}

TEST(a_dropped_copy_is_found_on_its_route_alone) {
    const struct {
        const char *check;
        yoke_probe_kind kind;
    } cases[] = {{"drop-copy=host:1:3", YOKE_PROBE_UPLOAD},
                 {"drop-copy=1:host:3", YOKE_PROBE_DOWNLOAD},
                 {"drop-copy=1:1:3", YOKE_PROBE_COPY},
                 {"drop-copy=0:1:4", YOKE_PROBE_PEER}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        yoke_team *team = open_team(2, cases[i].check);
        for (yoke_probe_kind kind = YOKE_PROBE_COPY; kind <= YOKE_PROBE_PEER; kind++) {
            describe("%s, kind %d", cases[i].check, kind);
            EXPECT_OK(probe(team, kind, 0, 1, MIB));
            /* Only the last of the three runs is dropped, so the target holds the one before. */
            if (kind == cases[i].kind)
                EXPECT_FAILURE(probe(team, kind, 1, 0, MIB), YOKE_WRONG_RESULT, "element 0 is 0x");
            else
                EXPECT_OK(probe(team, kind, 1, 0, MIB));
        }
        close_team(team);
    }
}

static void expect_link(const yoke_team *team, int from, int to, int is_offered, int is_direct) {
    yoke_link_info link = {.size = sizeof link};
    EXPECT_OK(yoke_team_link(team, from, to, &link, &last_error));
    EXPECT(link.is_offered == is_offered && link.is_direct == is_direct);
}

TEST(a_corrupt_pair_is_staged_around_but_can_be_probed) {
    yoke_team *team = open_team(2, "drop-copy=0:1");
    expect_link(team, 0, 1, 1, 0);
    expect_link(team, 1, 0, 1, 1);
    EXPECT_OK(probe(team, YOKE_PROBE_PEER, 1, 0, 4000));
    EXPECT_FAILURE(probe(team, YOKE_PROBE_DIRECT, 1, 0, 4000), YOKE_WRONG_RESULT, "(500 of 500 wrong)");
    close_team(team);
    team = open_team(2, "no-peers");
    expect_link(team, 0, 1, 0, 0);
    EXPECT_FAILURE(probe(team, YOKE_PROBE_DIRECT, 1, 0, 4000), YOKE_BAD_ARGUMENT, "no peer copy is offered");
    close_team(team);
}

static bool has_signals(const yoke_team *team, int from, int to) {
    yoke_link_info link = {.size = sizeof link};
    EXPECT_OK(yoke_team_link(team, from, to, &link, &last_error));
    return link.has_signals;
}

TEST(lost_stores_and_signals_are_found_on_their_link_alone) {
    const char *const cases[][2] = {{"drop-store=2:1", "stores were missing"},
                                    {"lose-signal=2:1,patience=20", "a signal was lost"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        yoke_team *team = open_team(3, cases[i][0]);
        EXPECT(!has_signals(team, 2, 1) && has_signals(team, 1, 2) && has_signals(team, 0, 1));
        EXPECT_FAILURE(probe(team, YOKE_PROBE_SIGNAL, 1, 2, 4000), YOKE_WRONG_RESULT, cases[i][1]);
        EXPECT_OK(probe(team, YOKE_PROBE_SIGNAL, 2, 1, 4000));
        EXPECT_OK(probe(team, YOKE_PROBE_SIGNAL, 1, 0, 0));
        EXPECT(result.amount > 0 && result.seconds > 0);
        close_team(team);
    }
}

TEST(signals_are_probed_beside_a_device_of_another_kind) {
    char devices[32];
    snprintf(devices, sizeof devices, "cpu,%s", repeated_device(2));
    yoke_team *team = open_with(team_options(devices, NULL));
    EXPECT_OK(probe(team, YOKE_PROBE_SIGNAL, 2, 1, 4000));
    EXPECT_FAILURE(probe(team, YOKE_PROBE_SIGNAL, 1, 1, 4000), YOKE_BAD_ARGUMENT, "is offered");
    close_team(team);
}

TEST(a_chain_changes_every_float_so_that_skipping_it_shows) {
    for (probe_action chain = PROBE_CHAIN_F32; chain <= PROBE_CHAIN_F64; chain++) {
        const word_pattern before = pattern_before_chain(chain);
        const word_pattern after = pattern_after_chain(chain, before);
        for (int i = 0; i < PATTERN_PERIOD; i++) {
            const uint64_t change = before.cycle[i] ^ after.cycle[i];
            EXPECT(change >> 32 != 0 && (uint32_t)change != 0);
        }
    }
}

TEST(a_failure_of_any_call_is_reported_and_leaks_nothing) {
    for (int call = 1, passes = 0; passes == 0; call++) {
        char check[64];
        snprintf(check, sizeof check, "no-peers,fail=1:%d", call);
        describe("%s", check);
        const yoke_team_options options = team_options(repeated_device(2), check);
        yoke_team *team = NULL;
        yoke_device_info info = {.size = sizeof info};
        yoke_status status = yoke_team_open(&options, &team, &last_error);
        status = status ? status : yoke_team_device(team, 1, &info, &last_error);
        status = status ? status : probe(team, YOKE_PROBE_PEER, 1, 0, 4000);
        const yoke_status closed = yoke_team_close(team, NULL);
        EXPECT(status == YOKE_OK || strstr(last_error.message, "injected"));
        EXPECT(closed == YOKE_DEVICE_FAILED || (closed == YOKE_OK && (!team || status == YOKE_OK)));
        passes += status == YOKE_OK && closed == YOKE_OK;
    }
}

TEST(bad_arguments_are_refused) {
    yoke_team *team = open_team(2, NULL);
    EXPECT_FAILURE(probe(team, (yoke_probe_kind)10, 0, 0, 8), YOKE_BAD_ARGUMENT, "not a yoke_probe_kind");
    EXPECT_FAILURE(probe(team, YOKE_PROBE_SET, 2, 0, 8), YOKE_BAD_ARGUMENT, "0 to 1, not 2");
    EXPECT_FAILURE(probe(team, YOKE_PROBE_PEER, 0, -1, 8), YOKE_BAD_ARGUMENT, "0 to 1, not -1");
    EXPECT_FAILURE(probe(NULL, YOKE_PROBE_SET, 0, 0, 8), YOKE_BAD_ARGUMENT, "team is NULL");
    const yoke_probe_options options = {sizeof options, .repeats = -1};
    EXPECT_FAILURE(yoke_probe(team, &options, NULL, &last_error), YOKE_BAD_ARGUMENT, "-1 times");
    EXPECT_FAILURE(yoke_team_device(team, 2, NULL, &last_error), YOKE_BAD_ARGUMENT, "not 2");
    EXPECT_FAILURE(yoke_team_link(team, 0, 2, NULL, &last_error), YOKE_BAD_ARGUMENT, "not 2");
    close_team(team);
}
