#include "cli/jobs/gpus.h"

#include "base/host.h"
#include "cli/common/options.h"

/* Gives the GPU's place in the set. */
static int find_or_add(gpu_set *set, const char *name, int *place) {
    for (*place = 0; *place < set->count; ++*place)
        if (strcmp(set->all[*place].name, name) == 0)
            return EXIT_DONE;
    shared_gpu *added = &set->all[set->count++];
    snprintf(added->name, sizeof added->name, "%s", name);
    added->facts.size = sizeof added->facts;
    yoke_error error;
    const yoke_status status = yoke_device_describe(name, &added->facts, &error);
    if (status != YOKE_OK)
        print_error("%s", error.message);
    return exit_code_of(status);
}

static void append(char *list, const char *entry) {
    char *end = strchr(list, '\0');
    stpcpy(stpcpy(end, end[-1] == '=' ? "" : ","), entry);
}

int gpus_add_group(gpu_set *set, int index, const char *devices, gpu_choice *chosen, gpu_environment *told) {
    /* CTest's resources would give the GPUs' old numbers. */
    *told = (gpu_environment){
        "CUDA_VISIBLE_DEVICES=", "YOKE_DEVICES=",
        .settings = {told->visible, told->devices, told->group, "CTEST_RESOURCE_GROUP_COUNT"}};
    snprintf(told->group, sizeof told->group, "YOKE_GROUP=%d", index);
    int ordinals[MAX_DEVICES] = {0};
    for (const char *rest = devices; *rest; rest += *rest == ',') {
        char name[sizeof set->all->name];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, ","), rest);
        rest += strlen(name);
        if (strcmp(name, "cpu") != 0) {
            int place = 0;
            TRY(find_or_add(set, name, &place));
            /* CUDA refuses a list that has a GPU twice. */
            if (!(*chosen >> place & 1)) {
                append(told->visible, set->all[place].facts.uuid);
                ordinals[place] = __builtin_popcountll(*chosen);
                *chosen |= (gpu_choice)1 << place;
            }
            snprintf(name, sizeof name, "%d", ordinals[place]);
        }
        append(told->devices, name);
    }
    return EXIT_DONE;
}

/* A program takes a while to allocate what it was promised, so what is free now is not all to be had. */
static int find_room(gpu_set *set, shared_gpu *gpu, uint64_t wanted, uint64_t *room) {
    if (wanted > gpu->facts.memory) {
        print_error("--memory: %s can never be free, since GPU %s has %s", bytes_as_text(wanted).text,
                    gpu->name, bytes_as_text(gpu->facts.memory).text);
        return EXIT_FAILED;
    }
    yoke_error error;
    uint64_t free_now = 0;
    if ((!set->monitor && yoke_monitor_open(&set->monitor, &error) != YOKE_OK) ||
        yoke_monitor_free_memory(set->monitor, &gpu->facts, &free_now, &error) != YOKE_OK) {
        print_error("--memory: GPU %s: %s", gpu->name, error.message);
        return EXIT_FAILED;
    }
    gpu->promisable = gpu->promised ? max_u64(gpu->promisable, free_now) : free_now;
    *room = min_u64(free_now, subtract_capped(gpu->promisable, gpu->promised));
    return EXIT_DONE;
}

int gpus_promise(gpu_set *set, gpu_choice chosen, uint64_t bytes, uint64_t *least) {
    *least = UINT64_MAX;
    if (bytes == 0)
        return EXIT_DONE;
    int code = EXIT_DONE;
    pthread_mutex_lock(&set->lock);
    for (int i = 0; i < set->count && code == EXIT_DONE; i++) {
        uint64_t room = UINT64_MAX;
        code = chosen >> i & 1 ? find_room(set, &set->all[i], bytes, &room) : EXIT_DONE;
        *least = min_u64(*least, room);
    }
    for (int i = 0; i < set->count && code == EXIT_DONE && *least >= bytes; i++)
        set->all[i].promised += chosen >> i & 1 ? bytes : 0;
    pthread_mutex_unlock(&set->lock);
    return code;
}

void gpus_release(gpu_set *set, gpu_choice chosen, uint64_t bytes) {
    pthread_mutex_lock(&set->lock);
    for (int i = 0; i < set->count; i++)
        set->all[i].promised -= chosen >> i & 1 ? bytes : 0;
    pthread_mutex_unlock(&set->lock);
}
