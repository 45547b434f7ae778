#include "team/roster.h"

#include "base/cores.h"
#include "base/hash.h"
#include "base/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct entry {
    int listed, count, has_fallen_back;
} entry;

static bool node_has_any(int node, const cpu_set_t *cores) {
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        char path[96];
        snprintf(path, sizeof path, "/sys/devices/system/node/node%d/cpu%zu", node, core);
        if (CPU_ISSET(core, cores) && access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static gpu_view look_at_gpus(const device_list *list, int host) {
    const int count = list->is_all_gpus ? list->count : 0;
    gpu_view view = {.count = count};
    cpu_set_t cores;
    cores_allowed(&cores);
    for (int i = 0; i < count; i++) {
        device gpu = {.hardware = cuda_backend(), .ordinal = list->ordinals[i]};
        yoke_device_info info = {0};
        /* A GPU that cannot be described will say why when it is opened. */
        const bool is_known = device_describe(&gpu, &info) == YOKE_OK;
        view.ids[i] = is_known ? 0 : random_at((uint64_t)host, (uint64_t)i);
        for (const char *letter = info.uuid; *letter; letter++)
            view.ids[i] = random_at(view.ids[i], (unsigned char)*letter);
        view.is_near[i] = is_known && node_has_any(info.numa_node, &cores);
    }
    return view;
}

/* Cuts "all" down to this rank's share. Every rank attends, whatever its list. */
static yoke_status share_gpus(yoke_ranks *ranks, device_list *own, yoke_error *error) {
    gpu_view *views = NULL;
    TRY(host_allocate(&views, (uint64_t)ranks->size, sizeof *views, "the ranks' GPUs", error));
    gpu_view *view = &views[ranks->index];
    *view = look_at_gpus(own, ranks->host);
    const yoke_status status = ranks_gather_items(ranks, views, sizeof *views, error);
    if (status == YOKE_OK && own->is_all_gpus) {
        deal_gpus(views, ranks->size, ranks->index);
        own->count = 0;
        for (int i = 0; i < view->count; i++)
            if (view->is_taken[i])
                own->ordinals[own->count++] = own->ordinals[i];
    }
    free(views);
    return status;
}

static yoke_status list_own(roster *made, const yoke_team_options *options, yoke_error *error) {
    device_list *own = &made->own;
    TRY(device_list_parse(own, options->devices ? options->devices : "all", cuda_backend()->count, error));
    if (options->check && *options->check)
        TRY(checker_settings_parse(&made->checking, options->check, error));
    if (made->ranks)
        TRY(share_gpus(made->ranks, own, error));
    for (; (uint64_t)own->count < min_u64(made->checking.devices, MAX_DEVICES); own->count++)
        own->ordinals[own->count] = own->ordinals[0];
    return YOKE_OK;
}

yoke_status roster_make(roster *made, const yoke_team_options *options, yoke_error *error) {
    const int ranks = ranks_size(options->ranks);
    *made = (roster){.ranks = ranks > 1 ? options->ranks : NULL, .is_fallback_everywhere = true};
    if (ranks > MAX_PARTITIONS)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a team spans at most %d ranks, not %d", MAX_PARTITIONS, ranks);
    TRY(cores_check_threads(error));
    TRY(list_own(made, options, error));
    const int listed = made->own.count;
    if (options->most_partitions)
        made->own.count = (int)min_u64((uint64_t)listed, options->most_partitions);

    entry entries[MAX_PARTITIONS];
    entries[ranks_index(made->ranks)] = (entry){listed, made->own.count, made->own.fallback[0] != '\0'};
    TRY(ranks_gather_items(made->ranks, entries, sizeof *entries, error));
    for (int r = 0; r < ranks; r++) {
        made->listed += entries[r].listed;
        made->starts[r + 1] = made->starts[r] + entries[r].count;
        made->is_fallback_everywhere &= entries[r].has_fallen_back != 0;
    }
    if (made->starts[ranks] > MAX_PARTITIONS)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a team has at most %d partitions on all its ranks, not %d",
                    MAX_PARTITIONS, made->starts[ranks]);
    return YOKE_OK;
}
