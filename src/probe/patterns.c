/* Patterns, memset and chains of multiply-adds, and finding the first word that differs from a pattern. */
#include "base/arithmetic.h"
#include "probe/probe.h"

#include <inttypes.h>

static void write_pattern(const device *self, const probe_arguments *work) {
    const uint64_t count = range_length(work->words);
    const word_pattern pattern = work->pattern;
    const uint64_t first = work->words.begin;
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS) schedule(static)
    for (uint64_t i = 0; i < count; i++)
        work->data[i] = pattern_word(&pattern, first + i);
}

static void compare_pattern(const device *self, const probe_arguments *work) {
    const uint64_t count = range_length(work->words);
    uint64_t wrong = 0;
    uint64_t inverted = 0;
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS) schedule(static)            \
    reduction(+ : wrong) reduction(max : inverted)
    for (uint64_t i = 0; i < count; i++) {
        if (work->data[i] != pattern_word(&work->pattern, work->words.begin + i)) {
            wrong++;
            inverted = max_u64(inverted, ~(work->words.begin + i));
        }
    }
    work->result->count += wrong;
    work->result->first_inverted = max_u64(work->result->first_inverted, inverted);
}

static void set_bytes(const device *self, const probe_arguments *work) {
#pragma omp parallel for num_threads(self->threads) schedule(static)
    for (int i = 0; i < self->threads; i++) {
        const range share = range_share(range_length(work->words), (uint64_t)self->threads, (uint64_t)i);
        memset(work->data + share.begin, (uint8_t)work->pattern.cycle[0], 8 * range_length(share));
    }
}

/* Unrolled, a block's values stay in registers from the first link to the last. */
#define DEFINE_CHAIN(name, real, multiply_add)                                                               \
    VECTORISED static void name(uint64_t *block) {                                                           \
        real values[CHAIN_BLOCK * sizeof *block / sizeof(real)];                                             \
        memcpy(values, block, sizeof values);                                                                \
        for (int link = 0; link < CHAIN_LINKS; link++) {                                                     \
            _Pragma("GCC unroll 12") for (size_t i = 0; i < COUNT_OF(values); i++) values[i] =               \
                multiply_add(values[i], (real)CHAIN_FACTOR, (real)CHAIN_TERM);                               \
        }                                                                                                    \
        memcpy(block, values, sizeof values);                                                                \
    }

DEFINE_CHAIN(chain_f32, float, fmaf)
DEFINE_CHAIN(chain_f64, double, fma)

static void run_chains(const device *self, const probe_arguments *work) {
    const uint64_t blocks = range_length(work->words) / CHAIN_BLOCK;
#pragma omp parallel for num_threads(self->threads) if (blocks > 1) schedule(static)
    for (uint64_t i = 0; i < blocks; i++) {
        USE_STANDARD_ARITHMETIC;
        if (work->action == PROBE_CHAIN_F32)
            chain_f32(work->data + i * CHAIN_BLOCK);
        else
            chain_f64(work->data + i * CHAIN_BLOCK);
    }
}

static yoke_status probe_on_cpu(device *self, const void *arguments) {
    const probe_arguments *work = arguments;
    if (work->action == PROBE_WRITE)
        write_pattern(self, work);
    else if (work->action == PROBE_COMPARE)
        compare_pattern(self, work);
    else if (work->action == PROBE_SET)
        set_bytes(self, work);
    else
        run_chains(self, work);
    return YOKE_OK;
}

static void list_probed(const void *arguments, footprint *used) {
    const probe_arguments *work = arguments;
    const int use = work->action == PROBE_COMPARE     ? READS | IS_RESULT
                    : work->action >= PROBE_CHAIN_F32 ? READS | WRITES
                                                      : WRITES;
    footprint_add(used, use, work->data, range_length(work->words) * sizeof *work->data);
    footprint_add(used, READS | WRITES, work->result, sizeof *work->result);
    used->result_offset = work->words.begin * sizeof *work->data;
}

DEFINE_OPERATION(probe, "probe", list_probed, probe_on_cpu);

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
static yoke_status run_now(device *self, memory_kind kind, const probe_arguments *probe) {
    if (kind == MEMORY_HOST)
        return probe_on_cpu(self, probe);
    TRY(submit_probe(self, QUEUE_MAIN, probe));
    return device_drain(self, QUEUE_MAIN);
}

yoke_status buffer_apply(partition *part, const word_buffer *buffer, probe_action action,
                         word_pattern pattern) {
    return run_now(&part->device, buffer->kind,
                   &(probe_arguments){action, buffer->data, buffer->words, pattern});
}

static yoke_status find_wrong(partition *part, const word_buffer *buffer, word_pattern pattern,
                              wrong_words *wrong) {
    device *self = &part->device;
    probe_arguments probe = {PROBE_COMPARE, buffer->data, buffer->words, pattern, wrong};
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
