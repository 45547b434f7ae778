/* Opening and closing a team. */
#include "base/abi.h"
#include "base/host.h"
#include "base/process.h"
#include "device/checked/checker.h"
#include "device/traced/tracer.h"
#include "team/placement.h"
#include "team/roster.h"

#include <stdio.h>
#include <stdlib.h>

/* MPI works on GPU memory through the calling thread's device, so that serves a rank with one GPU only. */
static bool is_reachable(const yoke_team *team, const device_list *list, int ordinal) {
    bool is_only_gpu = true;
    for (int i = 0; i < list->count; i++)
        is_only_gpu &= list->ordinals[i] == ordinal || list->ordinals[i] == CPU_ORDINAL;
    return team->ranks && !team->options.force_staging &&
           (ordinal == CPU_ORDINAL || (team->ranks->takes_gpu_memory && is_only_gpu));
}

static void name_device(device *self, int ordinal) {
    self->ordinal = ordinal;
    if (ordinal == CPU_ORDINAL)
        strcpy(self->name, "cpu");
    else
        snprintf(self->name, sizeof self->name, "%d", device_real_ordinal(self));
}

static void assign_devices(yoke_team *team, const device_list *list) {
    for (int p = 0, rank = 0; p < team->size; p++) {
        partition *part = &team->parts[p];
        rank += p == team->starts[rank + 1];
        part->team = team;
        part->rank = rank;
        part->index = part->device.partition = p;
    }
    const int threads = ranks_threads(team->ranks) / list->count;
    for (int i = 0; i < list->count; i++) {
        partition *part = &team->parts[team->first + i];
        device *self = &part->device;
        name_device(self, list->ordinals[i]);
        for (int j = 0; j < list->count; j++)
            self->sharers += list->ordinals[j] == self->ordinal;
        self->threads = threads > 1 ? threads : 1;
        self->hardware = self->ordinal == CPU_ORDINAL ? cpu_backend() : cuda_backend();
        self->calls = team->checker ? checking_backend() : self->hardware;
        self->checker = team->checker;
        self->most_kept_bytes = team->checker ? 0 : team->options.most_kept_bytes / (uint64_t)self->sharers;
        part->is_reachable = is_reachable(team, list, self->ordinal);
    }
}

static yoke_status learn_other_devices(yoke_team *team) {
    struct {
        int ordinal;
        char model[sizeof team->parts->device.model];
    } *cards = NULL;
    TRY(host_allocate(&cards, (uint64_t)team->size, sizeof *cards, "the team", &team->error));
    for (int p = team->first; p < team->end; p++) {
        cards[p].ordinal = team->parts[p].device.ordinal;
        memcpy(cards[p].model, team->parts[p].device.model, sizeof cards->model);
    }
    const yoke_status status = team_gather(team, cards, sizeof *cards);
    for (int p = 0; p < team->size && status == YOKE_OK; p++) {
        name_device(&team->parts[p].device, cards[p].ordinal);
        memcpy(team->parts[p].device.model, cards[p].model, sizeof cards->model);
    }
    free(cards);
    return status;
}

static yoke_status open_device(partition *part, void *unused) {
    (void)unused;
    TRY(part->device.calls->open(&part->device));
    part->is_open = true;
    return pool_allocate(&part->buffers, &part->device, MEMORY_DEVICE, SUMS_BYTES, &part->sums);
}

static yoke_status close_device(partition *part, void *unused) {
    (void)unused;
    pool_release(&part->ring.buffers);
    pool_release(&part->staging.buffers);
    pool_release(&part->arrivals.buffers);
    pool_release(&part->buffers);
    device_trim(&part->device, 0);
    part->device.calls->close(&part->device);
    return part->device.error.status;
}

static yoke_status take_down(yoke_team *team, yoke_error *error) {
    team_clean_up(team, close_device, NULL);
    yoke_status status = team_conclude(team, YOKE_OK, error);
    /* A leak outranks an earlier failure, which a call has reported already. */
    const yoke_status audit = checker_close(team->checker, error);
    status = audit ? audit : status;
    tracer_close(team->tracer);
    placement_close(team);
    free(team);
    return status;
}

static yoke_status stop_keeping(partition *part, void *unused) {
    (void)unused;
    part->device.most_kept_bytes = 0;
    return device_trim(&part->device, 0);
}

/* Its devices stay open for the arrays and graphs to be destroyed, but nothing of the caller's is used again.
 */
static yoke_status leave_to_handles(yoke_team *team, yoke_error *error) {
    const yoke_status status = team_conclude(team, YOKE_OK, error);
    team->is_closed = true;
    team->options = (yoke_team_options){0};
    team_clean_up(team, stop_keeping, NULL);
    error_set(&team->failure, YOKE_BAD_ARGUMENT, "the team has been closed");
    if (team->checker)
        return FAIL(error, YOKE_WRONG_RESULT, "%d arrays or graphs were leaked", team->handles);
    return status;
}

yoke_status yoke_team_close(yoke_team *team, yoke_error *error) {
    if (!team)
        return YOKE_OK;
    if (team->is_in_phase)
        return team_conclude(team, YOKE_BAD_ARGUMENT, error);
    team_drain(team);
    /* Closing is each rank's own affair, so that one that has failed can clean up alone. */
    team->ranks = NULL;
    return team->handles > 0 ? leave_to_handles(team, error) : take_down(team, error);
}

void team_hold(yoke_team *team) {
    team->handles++;
}

void team_let_go(yoke_team *team) {
    if (--team->handles == 0 && team->is_closed)
        take_down(team, NULL);
}

static yoke_status make_team(const yoke_team_options *options, yoke_team **team, yoke_error *error) {
    roster members;
    TRY(roster_make(&members, options, error));
    const int size = members.starts[ranks_size(members.ranks)];
    const size_t bytes = sizeof(yoke_team) + (size_t)size * sizeof(partition);
    yoke_team *made = calloc(1, bytes);
    if (!made)
        return FAIL_HOST_MEMORY(error, bytes);
    made->options = *options;
    made->forks = process_forks();
    made->ranks = members.ranks;
    made->size = size;
    made->listed = members.listed;
    made->first = members.starts[ranks_index(members.ranks)];
    made->end = made->first + members.own.count;
    memcpy(made->starts, members.starts, sizeof made->starts);
    snprintf(made->check, sizeof made->check, "%s", options->check ? options->check : "");
    const yoke_status status =
        made->check[0] ? checker_open(&made->checker, members.checking, error) : YOKE_OK;
    if (status != YOKE_OK) {
        free(made);
        return status;
    }
    for (int i = 0; i < members.own.count && made->checker && members.checking.has_contexts; i++)
        if (members.own.ordinals[i] != CPU_ORDINAL)
            members.own.ordinals[i] += PRETENDED_ORDINALS * (1 + i % MOST_PRETENDED);
    assign_devices(made, &members.own);
    if (members.own.fallback[0])
        (members.is_fallback_everywhere ? team_notice : team_notice_here)(
            made, "no usable GPU, so running on the CPU: %s", members.own.fallback);
    *team = made;
    return YOKE_OK;
}

static yoke_status open_devices(yoke_team *team) {
    placement_open(team);
    TRY(tracer_open(&team->tracer, &team->options, team->size, team->first, &team->error));
    for (int p = team->first; p < team->end; p++)
        tracer_attach(team->tracer, &team->parts[p].device);
    TRY(team_run(team, open_device, NULL));
    TRY(peers_connect(team));
    return team->ranks ? learn_other_devices(team) : YOKE_OK;
}

yoke_status yoke_team_open(const yoke_team_options *options, yoke_team **team, yoke_error *error) {
    REQUIRE(team, error);
    *team = NULL;
    yoke_team_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    yoke_error unread;
    error = error ? error : &unread;
    yoke_team *made = NULL;
    yoke_status status = make_team(&given, &made, error);
    if (status != YOKE_OK)
        return ranks_conclude(given.ranks, status, error);
    status = team_conclude(made, open_devices(made), error);
    if (status != YOKE_OK) {
        yoke_error closing;
        if (yoke_team_close(made, &closing) == YOKE_WRONG_RESULT)
            return FAIL(error, closing.status, "%s", closing.message);
        return status;
    }
    *team = made;
    return YOKE_OK;
}

const char *yoke_version(void) {
    return YOKE_VERSION_STRING;
}

int yoke_team_size(const yoke_team *team) {
    return team ? team->size : 0;
}

int yoke_team_listed(const yoke_team *team) {
    return team ? team->listed : 0;
}

yoke_status yoke_team_partition(const yoke_team *team, int index, yoke_partition_info *info,
                                yoke_error *error) {
    REQUIRE(team, error);
    TRY(abi_check(info, error));
    if (index < 0 || index >= team->size)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the partitions are 0 to %d, not %d", team->size - 1, index);
    const partition *part = &team->parts[index];
    const char *route = team->took_device_route ? "device" : "host";
    const yoke_partition_info ours = {.device = part->device.name,
                                      .model = part->device.model,
                                      .begin = part->share.begin,
                                      .end = part->share.end,
                                      .seconds = part->seconds,
                                      .rank = part->rank,
                                      .route = team->size > 1 ? route : NULL};
    abi_write(info, &ours, sizeof ours);
    return YOKE_OK;
}
