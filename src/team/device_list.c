/* The syntax of --devices, and the meaning of "all". */
#include "base/abi.h"
#include "base/text.h"
#include "team/roster.h"

#include <yoke/server.h>

#include <stdio.h>
#include <stdlib.h>

enum { ALL_GPUS = -2, LARGEST_ORDINAL = 9999 };

static yoke_status append(device_list *list, int first, int last, yoke_error *error) {
    for (int ordinal = first; ordinal <= last; ordinal++) {
        if (list->count == MAX_DEVICES)
            return FAIL(error, YOKE_BAD_ARGUMENT, "a device list has at most %d entries", MAX_DEVICES);
        list->ordinals[list->count++] = ordinal;
    }
    return YOKE_OK;
}

static bool accept_entry(const char **text, int *first, int *last) {
    *text += strspn(*text, " ");
    if (accept_word(text, "cpu")) {
        *first = *last = CPU_ORDINAL;
    } else if (accept_word(text, "all")) {
        *first = *last = ALL_GPUS;
    } else {
        uint64_t low = 0;
        if (!accept_number(text, &low))
            return false;
        uint64_t high = low;
        if ((accept_word(text, "-") && !accept_number(text, &high)) || high < low || high > LARGEST_ORDINAL)
            return false;
        *first = (int)low;
        *last = (int)high;
    }
    *text += strspn(*text, " ");
    return **text == ',' || **text == '\0';
}

static yoke_status read_entries(device_list *written, const char *text, yoke_error *error) {
    const char *rest = text;
    do {
        int first = 0;
        int last = 0;
        if (!accept_entry(&rest, &first, &last))
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "a device list is all, or GPU numbers, ranges and cpu, such as 0,2 or 0-3 or 0,cpu, "
                        "not '%s'",
                        text);
        TRY(append(written, first, last, error));
    } while (accept_word(&rest, ","));
    return YOKE_OK;
}

static int count_of(const device_list *list, int ordinal) {
    int count = 0;
    for (int i = 0; i < list->count; i++)
        count += list->ordinals[i] == ordinal;
    return count;
}

/* The value of `name` is as "id:1,slots:4;id:3,slots:1". */
static yoke_status read_resources(device_list *given, const char *name, yoke_error *error) {
    const char *text = getenv(name);
    for (const char *rest = text; rest && *rest; rest += *rest == ';') {
        int first = 0;
        int last = 0;
        if (!accept_word(&rest, "id:") || !accept_entry(&rest, &first, &last) || first == ALL_GPUS)
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "%s is '%s', but the ids of CTest's gpus must be GPU numbers; yoke devices --ctest "
                        "writes such a file",
                        name, text);
        if (count_of(given, first) == 0)
            TRY(append(given, first, first, error));
        rest += strcspn(rest, ";");
    }
    return YOKE_OK;
}

/* The `gpus` that CTest gave to this test, if it is one, each once. */
static yoke_status read_ctest_groups(device_list *given, yoke_error *error) {
    enum { MOST_GROUPS = 1 << 16 };
    const char *count = getenv("CTEST_RESOURCE_GROUP_COUNT");
    uint64_t groups = 0;
    if (!count || !accept_number(&count, &groups))
        return YOKE_OK;
    for (int group = 0; group < (int)min_u64(groups, MOST_GROUPS); group++) {
        char name[48];
        snprintf(name, sizeof name, "CTEST_RESOURCE_GROUP_%d_GPUS", group);
        TRY(read_resources(given, name, error));
    }
    return YOKE_OK;
}

/* What CUDA sees. */
typedef struct gpu_count {
    int gpus;
    int numbers; /* that a list may use */
    char reason[256];
} gpu_count;

static yoke_status append_all(device_list *list, const gpu_count *seen, yoke_error *error) {
    device_list given = {0};
    TRY(read_ctest_groups(&given, error));
    /* A wrapper that has hidden all GPUs but the test's own has also renumbered them. */
    const int given_gpus = given.count - count_of(&given, CPU_ORDINAL);
    const bool is_narrowed = given.count == 0 || (given_gpus == given.count && given_gpus == seen->gpus);
    if (seen->gpus == 0 && (is_narrowed || given_gpus > 0)) {
        snprintf(list->fallback, sizeof list->fallback, "%s", seen->reason);
        return append(list, CPU_ORDINAL, CPU_ORDINAL, error);
    }
    if (is_narrowed)
        return append(list, 0, seen->gpus - 1, error);
    for (const int *ordinal = given.ordinals; ordinal < given.ordinals + given.count; ordinal++) {
        if (*ordinal >= seen->numbers)
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "CTest gave this test GPU %d, but the visible ones are 0 to %d", *ordinal,
                        seen->gpus - 1);
        TRY(append(list, *ordinal, *ordinal, error));
    }
    return YOKE_OK;
}

static yoke_status resolve(device_list *list, const device_list *written, const gpu_count *seen,
                           yoke_error *error) {
    *list = (device_list){0};
    for (int i = 0; i < written->count; i++) {
        const int ordinal = written->ordinals[i];
        if (ordinal >= seen->numbers && seen->gpus == 0)
            return FAIL(error, YOKE_DEVICE_FAILED, "GPU %d cannot be used: %s", ordinal, seen->reason);
        if (ordinal >= seen->numbers)
            return FAIL(error, YOKE_BAD_ARGUMENT, "there is no GPU %d: the visible ones are 0 to %d", ordinal,
                        seen->gpus - 1);
        TRY(ordinal == ALL_GPUS ? append_all(list, seen, error) : append(list, ordinal, ordinal, error));
    }
    list->is_all_gpus =
        written->count == 1 && written->ordinals[0] == ALL_GPUS && count_of(list, CPU_ORDINAL) == 0;
    return YOKE_OK;
}

yoke_status device_list_parse(device_list *list, const char *text, gpu_counter count_gpus,
                              yoke_error *error) {
    device_list written = {0};
    TRY(read_entries(&written, text, error));
    gpu_count seen = {0};
    if (count_of(&written, CPU_ORDINAL) < written.count)
        seen.gpus = seen.numbers = count_gpus(seen.reason, sizeof seen.reason);
    return resolve(list, &written, &seen, error);
}

static yoke_status spell_out(const device_list *list, yoke_device_names *names, yoke_error *error) {
    REQUIRE(names, error);
    TRY(abi_check(names, error));
    yoke_device_names ours = {.count = list->count};
    _Static_assert(COUNT_OF(ours.names) == MAX_DEVICES, "a name for each partition");
    for (int p = 0; p < list->count; p++) {
        if (list->ordinals[p] == CPU_ORDINAL)
            strcpy(ours.names[p], "cpu");
        else
            snprintf(ours.names[p], sizeof ours.names[p], "%d", list->ordinals[p]);
    }
    snprintf(ours.why_no_gpu, sizeof ours.why_no_gpu, "%s", list->fallback);
    abi_write(names, &ours, sizeof ours);
    return YOKE_OK;
}

yoke_status yoke_devices_list(const char *devices, yoke_device_names *names, yoke_error *error) {
    device_list list;
    TRY(device_list_parse(&list, devices ? devices : "all", cuda_backend()->count, error));
    return spell_out(&list, names, error);
}

yoke_status yoke_devices_assume(const char *devices, int gpus, yoke_device_names *names, yoke_error *error) {
    if (gpus < 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "there cannot be %d GPUs", gpus);
    device_list written = {0};
    device_list list;
    TRY(read_entries(&written, devices ? devices : "all", error));
    TRY(resolve(&list, &written, &(gpu_count){gpus, LARGEST_ORDINAL + 1, "no GPU was counted"}, error));
    return spell_out(&list, names, error);
}
