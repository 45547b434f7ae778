/* yoke_probe. In each run the source is written, the primitive is timed, and the target is
 * compared. Each run's data differs from the last one's, so that none can pass by doing nothing. */
#include "probe/probe.h"
#include "base/abi.h"
#include "base/arithmetic.h"
#include "base/sort.h"
#include "team/exchange.h"
#include "team/resident.h"

#include <yoke/server.h>

#include <stdlib.h>

enum { WORD = sizeof(uint64_t), MOST_PIECES = 256 };

typedef struct probe_plan {
    const char *name;
    bool has_source;
    memory_kind source, target;
    uint64_t per_word;             /* of the amount */
    uint64_t gpu_bytes, cpu_bytes; /* of the target by default: enough to hide launches, and outgrow caches */
} probe_plan;

static const probe_plan plans[] = {
    [YOKE_PROBE_MEMORY] = {"memory", false, MEMORY_DEVICE, MEMORY_DEVICE, WORD, GIB, 64 * MIB},
    [YOKE_PROBE_SET] = {"memset", false, MEMORY_DEVICE, MEMORY_DEVICE, WORD, 8 * GIB, 512 * MIB},
    [YOKE_PROBE_COPY] = {"copy", true, MEMORY_DEVICE, MEMORY_DEVICE, 2 * WORD, 4 * GIB, 256 * MIB},
    [YOKE_PROBE_UPLOAD] = {"upload", true, MEMORY_HOST, MEMORY_DEVICE, WORD, 128 * MIB, 128 * MIB},
    [YOKE_PROBE_DOWNLOAD] = {"download", true, MEMORY_DEVICE, MEMORY_HOST, WORD, 128 * MIB, 128 * MIB},
    [YOKE_PROBE_PEER] = {"peer copy", true, MEMORY_DEVICE, MEMORY_DEVICE, WORD, 256 * MIB, 128 * MIB},
    [YOKE_PROBE_FMA_F32] = {"multiply-add", false, MEMORY_DEVICE, MEMORY_DEVICE, 2 * CHAIN_LINKS, 256 * MIB,
                            512 * KIB},
    [YOKE_PROBE_FMA_F64] = {"multiply-add", false, MEMORY_DEVICE, MEMORY_DEVICE, CHAIN_LINKS, 256 * MIB,
                            512 * KIB},
    [YOKE_PROBE_DIRECT] = {"peer copy", true, MEMORY_DEVICE, MEMORY_DEVICE, WORD, 256 * MIB, 128 * MIB},
    [YOKE_PROBE_SIGNAL] = {"signals", false, MEMORY_DEVICE, MEMORY_DEVICE, WORD, MIB, 64 * KIB},
};

typedef struct probe_job {
    yoke_team *team;
    yoke_probe_options options;
    const probe_plan *plan;
    uint64_t words;
    pool pools[MAX_PARTITIONS];
    word_buffer source;
    word_buffer targets[MOST_PIECES]; /* several for YOKE_PROBE_MEMORY, as free memory may have holes */
    int pieces;
    exchange route; /* of YOKE_PROBE_PEER */
    uint64_t run;
    word_pattern expected;
    double seconds; /* of this run */
} probe_job;

static bool is_chain(const probe_job *job) {
    return job->options.kind == YOKE_PROBE_FMA_F32 || job->options.kind == YOKE_PROBE_FMA_F64;
}

static probe_action chain_of(const probe_job *job) {
    return job->options.kind == YOKE_PROBE_FMA_F32 ? PROBE_CHAIN_F32 : PROBE_CHAIN_F64;
}

static yoke_status validate_options(probe_job *job) {
    yoke_team *team = job->team;
    yoke_probe_options *options = &job->options;
    if (team->ranks)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "a team that spans ranks cannot be probed");
    if ((unsigned)options->kind >= COUNT_OF(plans))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%d is not a yoke_probe_kind", options->kind);
    if (options->repeats < 0)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "a probe cannot be repeated %d times", options->repeats);
    options->repeats += options->repeats == 0;
    if (options->kind != YOKE_PROBE_PEER && options->kind < YOKE_PROBE_DIRECT)
        options->from = options->partition;
    TRY(require_own_partition(team, options->partition, &team->error));
    TRY(require_own_partition(team, options->from, &team->error));
    if (options->kind >= YOKE_PROBE_DIRECT && !team->parts[options->partition].is_offered[options->from])
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "no peer copy is offered from partition %d to %d",
                    options->from, options->partition);
    if (options->kind == YOKE_PROBE_SIGNAL && !team->parts[options->from].is_offered[options->partition])
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "partition %d is offered no access to the memory of %d",
                    options->from, options->partition);
    job->plan = &plans[options->kind];
    return YOKE_OK;
}

static yoke_status choose_size(probe_job *job) {
    const device *self = &job->team->parts[job->options.partition].device;
    job->words = divide_up(job->options.amount, job->plan->per_word);
    if (job->words == 0) {
        uint64_t bytes = self->ordinal == CPU_ORDINAL ? job->plan->cpu_bytes : job->plan->gpu_bytes;
        if (self->ordinal == CPU_ORDINAL && is_chain(job))
            bytes *= (uint64_t)self->threads;
        uint64_t room = 3 * bytes;
        TRY(team_free_share(job->team, &room));
        job->words = max_u64(room / 3 / WORD, 1);
    }
    job->words = is_chain(job) ? round_up(job->words, CHAIN_BLOCK) : job->words;
    const uint64_t bytes = multiply_capped(job->words, WORD);
    uint64_t needed[MAX_PARTITIONS] = {0};
    if (job->plan->has_source && job->plan->source == MEMORY_DEVICE)
        needed[job->options.from] = bytes;
    if (job->plan->target == MEMORY_DEVICE)
        needed[job->options.partition] = add_capped(needed[job->options.partition], bytes);
    return team_require_memory(job->team, needed, "the probe");
}

static yoke_status allocate_words(partition *part, probe_job *job, memory_kind kind, range words,
                                  word_buffer *buffer) {
    *buffer = (word_buffer){kind, NULL, words};
    return pool_allocate(&job->pools[part->index], &part->device, kind, WORD * range_length(words),
                         &buffer->data);
}

static yoke_status allocate(partition *part, void *context) {
    probe_job *job = context;
    if (job->plan->has_source && part->index == job->options.from)
        TRY(allocate_words(part, job, job->plan->source, (range){0, job->words}, &job->source));
    if (part->index != job->options.partition)
        return YOKE_OK;
    const uint64_t usual = max_u64(team_piece(job->team, 4 * GIB / WORD), divide_up(job->words, MOST_PIECES));
    const uint64_t piece = job->options.kind == YOKE_PROBE_MEMORY ? usual : job->words;
    for (uint64_t begin = 0; begin < job->words; begin += piece)
        TRY(allocate_words(part, job, job->plan->target, (range){begin, min_u64(begin + piece, job->words)},
                           &job->targets[job->pieces++]));
    return YOKE_OK;
}

/* Writes to the device alone, where it can: a host's caches that hold a buffer slow its transfer. */
static yoke_status prepare(partition *part, void *context) {
    probe_job *job = context;
    if (part->index != job->options.from)
        return YOKE_OK;
    if (is_chain(job)) {
        const word_pattern before = pattern_before_chain(chain_of(job));
        job->expected = job->run == 0 ? pattern_after_chain(chain_of(job), before) : job->expected;
        return buffer_apply(part, job->targets, PROBE_WRITE, before);
    }
    if (!job->plan->has_source) {
        job->expected = pattern_of(0x0101010101010101 * (0x21 + job->run % 64));
        return YOKE_OK;
    }
    if (job->plan->source == MEMORY_DEVICE || job->run == 0) {
        job->expected = pattern_random(job->run * MAX_PARTITIONS + (uint64_t)part->index);
        TRY(buffer_apply(part, &job->source, PROBE_WRITE, job->expected));
    }
    return job->plan->source == MEMORY_HOST ? buffer_apply(part, job->targets, PROBE_SET, pattern_of(0))
                                            : YOKE_OK;
}

/* Every bit holds 0 and 1, beside neighbours of either kind. All is written before any is read, so that the
 * random words also show two addresses that lead to one cell. */
static yoke_status exercise_memory(partition *part, const probe_job *job) {
    word_pattern patterns[] = {
        pattern_random(job->run),       pattern_of(UINT64_MAX), pattern_of(0x5555555555555555),
        pattern_of(0xaaaaaaaaaaaaaaaa), pattern_of(0),          pattern_of(UINT64_MAX)};
    patterns[1].state = patterns[0].state;
    for (size_t p = 0; p < COUNT_OF(patterns); p++) {
        for (int i = 0; i < job->pieces; i++)
            TRY(buffer_apply(part, &job->targets[i], PROBE_WRITE, patterns[p]));
        for (int i = 0; i < job->pieces; i++)
            TRY(buffer_compare(part, &job->targets[i], patterns[p], job->plan->name));
    }
    return YOKE_OK;
}

static yoke_status run_primitive(partition *part, const probe_job *job) {
    const yoke_probe_kind kind = job->options.kind;
    if (kind == YOKE_PROBE_MEMORY)
        return exercise_memory(part, job);
    if (!job->plan->has_source)
        return buffer_apply(part, job->targets, is_chain(job) ? chain_of(job) : PROBE_SET, job->expected);
    const copy_route route = kind == YOKE_PROBE_UPLOAD     ? COPY_FROM_HOST
                             : kind == YOKE_PROBE_DOWNLOAD ? COPY_TO_HOST
                             : kind == YOKE_PROBE_COPY     ? COPY_WITHIN
                                                           : COPY_FROM_PEER;
    const copy_arguments copy = {route, job->targets->data, job->source.data, WORD * job->words,
                                 &job->team->parts[job->options.from].device};
    TRY(kind == YOKE_PROBE_PEER ? exchange_fetch(part, &job->route)
                                : submit_copy(&part->device, QUEUE_MAIN, &copy));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status time_staging(partition *part, void *context) {
    probe_job *job = context;
    if (part->index != job->options.from)
        return YOKE_OK;
    const double started = host_seconds();
    TRY(exchange_stage(part, &job->route));
    job->seconds += host_seconds() - started;
    return YOKE_OK;
}

static yoke_status time_primitive(partition *part, void *context) {
    probe_job *job = context;
    if (part->index != job->options.partition)
        return YOKE_OK;
    const double started = host_seconds();
    TRY(run_primitive(part, job));
    job->seconds += host_seconds() - started;
    if (job->options.kind == YOKE_PROBE_MEMORY)
        return YOKE_OK;
    return buffer_compare(part, job->targets, job->expected, job->plan->name);
}

static yoke_status run_all(probe_job *job, double *seconds) {
    yoke_team *team = job->team;
    const yoke_probe_options *options = &job->options;
    TRY(team_run(team, allocate, job));
    if (options->kind == YOKE_PROBE_PEER)
        TRY(exchange_add(team, &job->route,
                         (transfer){options->from, options->partition, job->source.data, job->targets->data,
                                    WORD * job->words}));
    for (int repeat = options->kind == YOKE_PROBE_MEMORY ? 0 : -1; repeat < options->repeats; repeat++) {
        job->seconds = 0;
        TRY(team_run(team, prepare, job));
        if (exchange_is_staged(team, &job->route))
            TRY(team_run(team, time_staging, job));
        TRY(team_run(team, time_primitive, job));
        if (repeat >= 0)
            seconds[repeat] = job->seconds;
        job->run++;
    }
    return YOKE_OK;
}

/* The trial that opens a team, on one pair alone. Both ends send, since each must be seen to be running. */
static yoke_status run_signals(const probe_job *job, signal_trial *trial, double *seconds) {
    const int from = job->options.from;
    const int to = job->options.partition;
    TRY(signal_trial_open(trial, job->team, UINT64_C(1) << from | UINT64_C(1) << to, job->words));
    for (int repeat = -1; repeat < job->options.repeats; repeat++) {
        const double started = host_seconds();
        TRY(signal_trial_run(trial));
        seconds[repeat < 0 ? 0 : repeat] = host_seconds() - started;
        const char *flaw = signal_trial_flaw(trial, from, to);
        if (flaw)
            return FAIL(&job->team->error, YOKE_WRONG_RESULT, "device %s (partition %d): %s: %s",
                        job->team->parts[to].device.name, to, job->plan->name, flaw);
    }
    return YOKE_OK;
}

static yoke_status run(probe_job *job, yoke_probe_result *result) {
    TRY(validate_options(job));
    TRY(choose_size(job));
    result->amount = job->words * job->plan->per_word;
    const size_t repeats = (size_t)job->options.repeats;
    double *seconds = NULL;
    TRY(host_allocate((void *)&seconds, repeats, sizeof *seconds, "the probe's times", &job->team->error));
    signal_trial trial = {0};
    const yoke_status status =
        job->options.kind == YOKE_PROBE_SIGNAL ? run_signals(job, &trial, seconds) : run_all(job, seconds);
    residence_close(&trial.home);
    team_release(job->team, job->pools);
    exchange_free(&job->route);
    if (status == YOKE_OK) {
        if (job->options.seconds)
            memcpy(job->options.seconds, seconds, repeats * sizeof *seconds);
        result->seconds = median(seconds, job->options.repeats);
    }
    free(seconds);
    return status;
}

yoke_status yoke_probe(yoke_team *team, const yoke_probe_options *options, yoke_probe_result *result,
                       yoke_error *error) {
    REQUIRE(team, error);
    USE_STANDARD_ARITHMETIC;
    probe_job job = {.team = team};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    yoke_probe_result ours = {0};
    const yoke_status status = run(&job, &ours);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(team, status, error);
}
