#include "probe/patterns.h"

#include <inttypes.h>
#include <math.h>

typedef union period {
    uint64_t words[PATTERN_PERIOD];
    double f64[PATTERN_PERIOD];
    float f32[2 * PATTERN_PERIOD];
} period;

word_pattern pattern_of(uint64_t word) {
    word_pattern pattern = {0};
    for (int i = 0; i < PATTERN_PERIOD; i++)
        pattern.cycle[i] = word;
    return pattern;
}

word_pattern pattern_random(uint64_t number) {
    return (word_pattern){.state = random_state(number) | 1};
}

word_pattern pattern_before_chain(probe_action chain) {
    period values = {{0}};
    for (size_t i = 0; chain == PROBE_CHAIN_F32 && i < COUNT_OF(values.f32); i++)
        values.f32[i] = sqrtf((float)(10 * i + 2));
    for (size_t i = 0; chain == PROBE_CHAIN_F64 && i < COUNT_OF(values.f64); i++)
        values.f64[i] = sqrt((double)(10 * i + 2));
    word_pattern pattern = {0};
    memcpy(pattern.cycle, &values, sizeof values);
    return pattern;
}

word_pattern pattern_after_chain(probe_action chain, word_pattern before) {
    period values;
    memcpy(&values, before.cycle, sizeof values);
    for (int link = 0; link < CHAIN_LINKS; link++) {
        for (size_t i = 0; chain == PROBE_CHAIN_F32 && i < COUNT_OF(values.f32); i++)
            values.f32[i] = fmaf(values.f32[i], (float)CHAIN_FACTOR, (float)CHAIN_TERM);
        for (size_t i = 0; chain == PROBE_CHAIN_F64 && i < COUNT_OF(values.f64); i++)
            values.f64[i] = fma(values.f64[i], CHAIN_FACTOR, CHAIN_TERM);
    }
    word_pattern after = {0};
    memcpy(after.cycle, &values, sizeof values);
    return after;
}

/* Host memory is the CPU's to work on, with the partition's threads. */
static yoke_status run_now(device *self, memory_kind kind, const probe_step *probe) {
    const step work = {STEP_PROBE, .probe = *probe};
    if (kind == MEMORY_HOST)
        return cpu_backend()->submit(self, QUEUE_MAIN, &work);
    TRY(device_submit(self, QUEUE_MAIN, &work));
    return device_drain(self, QUEUE_MAIN);
}

yoke_status buffer_apply(partition *part, const word_buffer *buffer, probe_action action,
                         word_pattern pattern) {
    return run_now(&part->device, buffer->kind, &(probe_step){action, buffer->data, buffer->words, pattern});
}

static yoke_status find_wrong(partition *part, const word_buffer *buffer, word_pattern pattern,
                              wrong_words *wrong) {
    device *self = &part->device;
    probe_step probe = {PROBE_COMPARE, buffer->data, buffer->words, pattern, wrong};
    if (buffer->kind == MEMORY_HOST)
        return run_now(self, MEMORY_HOST, &probe);
    probe.result = part->sums;
    TRY(device_zero(self, part->sums, sizeof *wrong));
    TRY(run_now(self, MEMORY_DEVICE, &probe));
    return device_read(self, wrong, part->sums, sizeof *wrong);
}

yoke_status buffer_compare(partition *part, const word_buffer *buffer, word_pattern pattern,
                           const char *operation) {
    device *self = &part->device;
    wrong_words wrong = {0};
    TRY(find_wrong(part, buffer, pattern, &wrong));
    if (wrong.count == 0)
        return YOKE_OK;
    const uint64_t first = ~wrong.first_inverted;
    if (first < buffer->words.begin || first >= buffer->words.end)
        return DEVICE_FAIL(self, operation, "the comparison itself went wrong");
    const uint64_t *place = buffer->data + (first - buffer->words.begin);
    uint64_t found = 0;
    if (buffer->kind == MEMORY_HOST)
        found = *place;
    else
        TRY(device_read(self, &found, place, sizeof found));
    const uint64_t expected = pattern_word(&pattern, first);
    if (found == expected)
        device_set_error(self, YOKE_WRONG_RESULT, operation,
                         "element %" PRIu64 " was wrong when first read, and right the second time", first);
    else
        device_set_error(self, YOKE_WRONG_RESULT, operation,
                         "element %" PRIu64 " is 0x%016" PRIx64 ", not 0x%016" PRIx64 " (%" PRIu64
                         " of %" PRIu64 " wrong)",
                         first, found, expected, wrong.count, range_length(buffer->words));
    return YOKE_WRONG_RESULT;
}
