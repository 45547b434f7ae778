/* The syntax of --devices. */
#include "base/text.h"
#include "team/roster.h"

#include <stdio.h>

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

yoke_status device_list_parse(device_list *list, const char *text, gpu_counter count_gpus,
                              yoke_error *error) {
    device_list written = {0};
    const char *rest = text;
    bool needs_gpu = false;
    do {
        int first = 0;
        int last = 0;
        if (!accept_entry(&rest, &first, &last))
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "a device list is all, or GPU numbers, ranges and cpu, such as 0,2 or 0-3 or 0,cpu, "
                        "not '%s'",
                        text);
        TRY(append(&written, first, last, error));
        needs_gpu |= first != CPU_ORDINAL;
    } while (accept_word(&rest, ","));

    char reason[sizeof list->fallback] = "";
    const int gpus = needs_gpu ? count_gpus(reason, sizeof reason) : 0;
    *list = (device_list){.is_all_gpus = written.count == 1 && written.ordinals[0] == ALL_GPUS && gpus > 0};
    for (int i = 0; i < written.count; i++) {
        const int ordinal = written.ordinals[i];
        if (ordinal >= gpus && gpus == 0)
            return FAIL(error, YOKE_DEVICE_FAILED, "GPU %d cannot be used: %s", ordinal, reason);
        if (ordinal >= gpus)
            return FAIL(error, YOKE_BAD_ARGUMENT, "there is no GPU %d: the visible ones are 0 to %d", ordinal,
                        gpus - 1);
        if (ordinal != ALL_GPUS) {
            TRY(append(list, ordinal, ordinal, error));
        } else if (gpus > 0) {
            TRY(append(list, 0, gpus - 1, error));
        } else {
            TRY(append(list, CPU_ORDINAL, CPU_ORDINAL, error));
            snprintf(list->fallback, sizeof list->fallback, "%s", reason);
        }
    }
    return YOKE_OK;
}
