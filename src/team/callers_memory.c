#include "team/callers_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>
#include <unistd.h>

#define STAGED_PIECE (16 * MIB)

typedef struct inquiry {
    const char *ends[2]; /* the first byte and the last */
    int ordinals[2];
    int asker;
} inquiry;

static int first_partition_on(const yoke_team *team, int ordinal) {
    int p = team->first;
    while (p < team->end && device_real_ordinal(&team->parts[p].device) != ordinal)
        p++;
    return p < team->end ? p : ON_HOST;
}

static int first_gpu_partition(const yoke_team *team) {
    int p = team->first;
    while (p < team->end && team->parts[p].device.ordinal == CPU_ORDINAL)
        p++;
    return p < team->end ? p : ON_HOST;
}

static yoke_status ask_cuda(partition *part, void *context) {
    inquiry *job = context;
    for (int end = 0; end < 2 && part->index == job->asker; end++)
        TRY(part->device.hardware->locate(&part->device, job->ends[end], &job->ordinals[end]));
    return YOKE_OK;
}

/* A team of CPUs must not start CUDA to ask, but the kernel can try the address without faulting. */
static bool host_can_read(const char *address) {
    char byte = 0;
    const struct iovec ours = {&byte, 1};
    const struct iovec theirs = {(void *)address, 1};
    return process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0) == 1 || errno != EFAULT;
}

yoke_status memory_find_device(yoke_team *team, const callers_memory *memory, int *ordinal) {
    const char *start = memory->start;
    if (!start || (uintptr_t)start % memory->alignment != 0)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%s: the pointer is %s", memory->name,
                    start ? "not aligned for its type" : "NULL");
    const bool has_end = memory->bytes <= UINTPTR_MAX - (uintptr_t)start;
    inquiry job = {{start, has_end ? start + memory->bytes - 1 : start},
                   {CPU_ORDINAL, CPU_ORDINAL},
                   first_gpu_partition(team)};
    if (job.asker != ON_HOST)
        TRY(team_run(team, ask_cuda, &job));
    *ordinal = job.ordinals[0];
    const bool is_host = *ordinal == CPU_ORDINAL;
    if (is_host && !host_can_read(start))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                    "%s: the memory is neither the host's nor on one of the team's GPUs", memory->name);
    if (!has_end || job.ordinals[1] != *ordinal || (is_host && !host_can_read(job.ends[1])))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%s: the memory has fewer than %" PRIu64 " bytes",
                    memory->name, memory->bytes);
    return YOKE_OK;
}

yoke_status memory_find_holder(yoke_team *team, const callers_memory *memory, int *holder) {
    int ordinal = CPU_ORDINAL;
    TRY(memory_find_device(team, memory, &ordinal));
    if (ordinal == CPU_ORDINAL) {
        /* The checking mode lets a CPU stand in for the GPU, so that its route can be tested anywhere. */
        *holder = team->checker && !team->ranks ? first_partition_on(team, CPU_ORDINAL) : ON_HOST;
        return YOKE_OK;
    }
    *holder = first_partition_on(team, ordinal);
    if (*holder == ON_HOST || team->ranks)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%s: the memory is on GPU %d, %s", memory->name, ordinal,
                    team->ranks ? "but a team that spans ranks takes only host memory"
                                : "which is not among the team's devices");
    return YOKE_OK;
}

typedef struct lone_phase {
    phase work;
    void *context;
    int holder;
} lone_phase;

static yoke_status run_if_holder(partition *part, void *context) {
    const lone_phase *job = context;
    if (part->index != job->holder)
        return YOKE_OK;
    TRY(job->work(part, job->context));
    return device_drain(&part->device, QUEUE_MAIN);
}

yoke_status team_run_on(yoke_team *team, int holder, phase work, void *context) {
    return team_run(team, run_if_holder, &(lone_phase){work, context, holder});
}

typedef struct borrowing {
    const callers_memory *memory;
    int holder;
    pool *pools;
} borrowing;

static yoke_status borrow(partition *part, void *context) {
    const borrowing *job = context;
    if (part->index != job->holder)
        return YOKE_OK;
    TRY(part->device.hardware->drain_default_queue(&part->device));
    return pool_borrow(&job->pools[part->index], &part->device, job->memory->start, job->memory->bytes);
}

yoke_status memory_borrow(yoke_team *team, const callers_memory *memory, int holder, pool pools[]) {
    return team_run(team, borrow, &(borrowing){memory, holder, pools});
}

static yoke_status fetch(partition *part, void *plan) {
    TRY(exchange_fetch(part, plan));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status plan_round(yoke_team *team, const transfer moves[], int count, uint64_t round,
                              exchange *plan) {
    exchange_clear(plan);
    for (int i = 0; i < count; i++) {
        transfer move = moves[i];
        const bool is_direct = move.from == move.to || team->parts[move.to].is_direct[move.from];
        const uint64_t most = is_direct ? move.bytes : team_piece(team, STAGED_PIECE);
        const range piece = range_overlap((range){round * most, (round + 1) * most}, (range){0, move.bytes});
        if (range_length(piece) == 0)
            continue;
        move.source = (const char *)move.source + piece.begin;
        move.target = (char *)move.target + piece.begin;
        move.bytes = range_length(piece);
        TRY(exchange_add(team, plan, move));
    }
    return YOKE_OK;
}

static yoke_status run_rounds(yoke_team *team, const transfer moves[], int count, exchange *plan) {
    for (uint64_t round = 0;; round++) {
        TRY(plan_round(team, moves, count, round, plan));
        if (plan->count == 0)
            return YOKE_OK;
        if (exchange_is_staged(team, plan))
            TRY(team_run(team, exchange_stage, plan));
        TRY(team_run(team, fetch, plan));
    }
}

yoke_status team_transfer(yoke_team *team, const transfer moves[], int count) {
    exchange plan = {.queue = QUEUE_MAIN};
    const yoke_status status = run_rounds(team, moves, count, &plan);
    exchange_free(&plan);
    return status;
}
