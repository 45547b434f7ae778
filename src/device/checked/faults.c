#include "device/checked/faults.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static bool accept_flag(const char **text, const char *word, bool *flag) {
    const bool matches = accept_word(text, word);
    *flag |= matches;
    return matches;
}

/* ":N", which may be left out. */
static bool accept_detail(const char **text, uint64_t *number, uint64_t usual) {
    *number = usual;
    return !accept_word(text, ":") || accept_number(text, number);
}

static bool accept_end(const char **text, uint64_t *end) {
    *end = HOST_END;
    return accept_word(text, "host") || accept_number(text, end);
}

static bool accept_positions(const char **text, uint64_t positions[MAX_PARTITIONS]) {
    int count = 0;
    do
        if (count == MAX_PARTITIONS || !accept_number(text, &positions[count++]))
            return false;
    while (accept_word(text, ":"));
    return true;
}

static bool accept_event(const char **text, checker_settings *settings) {
    static const char *const names[EVENT_COUNT] = {
        [EVENT_OFFERED] = "offered", [EVENT_TAKEN] = "taken",     [EVENT_INTERIOR] = "interior",
        [EVENT_BORDER] = "border",   [EVENT_PASSED_0] = "passed", [EVENT_FREE] = "free",
        [EVENT_PUSHED] = "pushed",   [EVENT_JOINED] = "joined",   [EVENT_FORKED] = "forked"};
    for (int event = 0; event < EVENT_COUNT; event++)
        if (names[event] && accept_flag(text, names[event], &settings->drops_wait[event]))
            return true;
    return false;
}

static bool accept_call_fault(const char **text, call_fault *fault) {
    static const char *const words[] = {"fail=", "hang=", "crash=", "sticky=", "busy="};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (accept_word(text, words[i])) {
            *fault = (call_fault)i;
            return true;
        }
    }
    return false;
}

static bool accept_copy_fault(const char **text, copy_fault *fault) {
    static const char *const words[] = {"drop-copy=", "hang-copy=", "slow-copy="};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (accept_word(text, words[i])) {
            *fault = (copy_fault)i;
            return true;
        }
    }
    return false;
}

/* "FROM:NUMBER[:FIRST]" */
static bool accept_link(const char **text, link_fault *fault, uint64_t *number) {
    return accept_number(text, &fault->from) && accept_word(text, ":") && accept_number(text, number) &&
           accept_detail(text, &fault->first, 1);
}

static bool accept_setting(const char **text, checker_settings *settings) {
    if (accept_word(text, "seed="))
        return accept_number(text, &settings->seed);
    if (accept_word(text, "memory="))
        return accept_number(text, &settings->memory);
    if (accept_word(text, "devices="))
        return accept_number(text, &settings->devices);
    if (accept_call_fault(text, &settings->call_fault))
        return accept_number(text, &settings->failing_partition) && accept_word(text, ":") &&
               accept_number(text, &settings->failing_call);
    if (accept_flag(text, "flip-bit=", &settings->flips_bit))
        return accept_number(text, &settings->flipped_partition) &&
               accept_detail(text, &settings->flipped_byte, 0);
    if (accept_copy_fault(text, &settings->copy_fault))
        return accept_end(text, &settings->dropped_from) && accept_word(text, ":") &&
               accept_end(text, &settings->dropped_to) && accept_detail(text, &settings->first_dropped, 1);
    if (accept_word(text, "lose-signal="))
        return accept_link(text, &settings->lost_signal, &settings->lost_signal.to);
    if (accept_word(text, "drop-store="))
        return accept_link(text, &settings->dropped_store, &settings->dropped_store.to);
    if (accept_word(text, "late-signal="))
        return accept_link(text, &settings->late_signal, &settings->lateness);
    if (accept_word(text, "patience="))
        return accept_number(text, &settings->patience);
    if (accept_word(text, "slow="))
        return accept_number(text, &settings->slow_partition) && accept_detail(text, &settings->slowdown, 10);
    if (accept_word(text, "positions="))
        return accept_positions(text, settings->positions);
    return accept_flag(text, "flip-bit", &settings->flips_bit) ||
           accept_flag(text, "corrupt-peers", &settings->corrupts_peers) ||
           accept_flag(text, "no-peers", &settings->hides_peers) ||
           accept_flag(text, "contexts", &settings->has_contexts) ||
           accept_flag(text, "skip-bind", &settings->skips_bind) ||
           (accept_word(text, "drop-wait=") && accept_event(text, settings));
}

yoke_status checker_settings_parse(checker_settings *settings, const char *text, yoke_error *error) {
    *settings = (checker_settings){0};
    for (int p = 0; p < MAX_PARTITIONS; p++)
        settings->positions[p] = (uint64_t)p;
    const char *rest = text;
    bool is_valid = true;
    do
        is_valid = accept_setting(&rest, settings);
    while (is_valid && accept_word(&rest, ","));
    if (!is_valid || *rest)
        return FAIL(
            error, YOKE_BAD_ARGUMENT,
            "the checking mode takes a list of seed=N, fail|hang|crash|sticky|busy=PARTITION:CALL, "
            "memory=BYTES, "
            "devices=N, flip-bit[=PARTITION[:BYTE]], drop-copy|hang-copy|slow-copy=FROM:TO[:FIRST], "
            "slow=PARTITION[:FACTOR], "
            "lose-signal|drop-store=FROM:TO[:FIRST], late-signal=FROM:MS[:MEETING], patience=MS, "
            "positions=P[:P...], corrupt-peers, no-peers, contexts, skip-bind and drop-wait=EVENT, not '%s'",
            text);
    return YOKE_OK;
}

/* Shorter copies to and from the host carry counts and reports, without which nothing could be blamed. */
enum { SHORTEST_DROPPED = 64 * KIB };

static uint64_t position_of(const checker_settings *settings, const device *self) {
    return settings->positions[self->partition];
}

__attribute__((noreturn)) static void hang(void) {
    for (;;)
        pause();
}

yoke_status fault_strike(const checker_settings *settings, device *self, const char *operation,
                         uint64_t call) {
    /* As with CUDA, a sticky error spoils every device of the process. */
    static atomic_bool is_stuck;
    if (!is_stuck &&
        (call != settings->failing_call || position_of(settings, self) != settings->failing_partition))
        return YOKE_OK;
    if (settings->call_fault == CALL_HANGS)
        hang();
    if (settings->call_fault == CALL_CRASHES)
        raise(SIGKILL);
    if (settings->call_fault == CALL_STICKS)
        is_stuck = true;
    return DEVICE_FAIL(self, operation, "injected failure of call %" PRIu64 "%s", call,
                       settings->call_fault == CALL_IS_BUSY ? " (cudaErrorDevicesUnavailable)" : "");
}

void *fault_spoiled_byte(const checker_settings *settings, const device *self, const footprint *used) {
    const uint64_t byte =
        used->result_offset == ANY_OFFSET ? 0 : settings->flipped_byte - used->result_offset;
    for (int i = 0; i < used->count && settings->flips_bit; i++)
        if (used->extents[i].use & IS_RESULT && position_of(settings, self) == settings->flipped_partition &&
            byte < used->extents[i].bytes)
            return (char *)used->extents[i].start + byte;
    return NULL;
}

bool fault_drops(const checker_settings *settings, fault_state *state, const device *self,
                 const copy_arguments *copy) {
    if (settings->first_dropped == 0)
        return false;
    if (copy->route != COPY_FROM_PEER && copy->bytes < SHORTEST_DROPPED)
        return false;
    const device *sender = copy->route == COPY_FROM_PEER ? copy->peer : self;
    const uint64_t from = copy->route == COPY_FROM_HOST ? HOST_END : position_of(settings, sender);
    const uint64_t to = copy->route == COPY_TO_HOST ? HOST_END : position_of(settings, self);
    if (from != settings->dropped_from || to != settings->dropped_to ||
        ++state->copies < settings->first_dropped)
        return false;
    if (settings->copy_fault == COPY_HANGS)
        hang();
    if (settings->copy_fault == COPY_IS_SLOW)
        nanosleep(&(struct timespec){0, 20000000}, NULL);
    return settings->copy_fault == COPY_IS_DROPPED;
}

bool fault_drops_store(const checker_settings *settings, fault_state *state, const device *self,
                       const memory_extent *stored) {
    const link_fault *fault = &settings->dropped_store;
    return fault->first != 0 && stored->start && stored->use == WRITES && stored->owner &&
           position_of(settings, self) == fault->from && position_of(settings, stored->owner) == fault->to &&
           ++state->stores >= fault->first;
}

static signal_fault aim(const checker_settings *settings, link_fault fault, int partitions) {
    signal_fault aimed = {-1, -1, (uint32_t)min_u64(fault.first, UINT32_MAX)};
    for (int p = 0; p < partitions && fault.first != 0; p++) {
        aimed.from = settings->positions[p] == fault.from ? p : aimed.from;
        aimed.to = settings->positions[p] == fault.to ? p : aimed.to;
    }
    return aimed;
}

void fault_aim_at_signals(const checker_settings *settings, resident_launch *launch) {
    const uint64_t millisecond = 1000000;
    launch->seed = settings->seed;
    launch->lost = aim(settings, settings->lost_signal, launch->partitions);
    launch->dropped = aim(settings, settings->dropped_store, launch->partitions);
    launch->late = aim(settings, settings->late_signal, launch->partitions);
    launch->lateness = multiply_capped(settings->lateness, millisecond);
    if (settings->patience != 0)
        launch->patience = multiply_capped(settings->patience, millisecond);
    launch->first_patience = min_u64(launch->first_patience, launch->patience);
}

void fault_note_work(const checker_settings *settings, fault_state *state, const device *self) {
    if (settings->slowdown > 1 && position_of(settings, self) == settings->slow_partition &&
        state->busy_since == 0)
        state->busy_since = host_seconds();
}

void fault_dawdle(const checker_settings *settings, fault_state *state) {
    if (state->busy_since == 0)
        return;
    const double seconds = fmin((host_seconds() - state->busy_since) * (double)(settings->slowdown - 1), 60);
    nanosleep(&(struct timespec){(time_t)seconds, (long)(1e9 * fmod(seconds, 1))}, NULL);
    state->busy_since = 0;
}
