/* Preloaded in front of libyoke: every GPU exists and has 80 GiB, of which the file "free-N" tells how many
 * are free. GPU 2 is a MIG instance. No team can open on them, so a run that works has started no context. */
#include <yoke/server.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

yoke_status yoke_devices_list(const char *devices, yoke_device_names *names, yoke_error *error) {
    (void)error;
    for (const char *rest = devices; *rest; rest += *rest == ',') {
        const size_t length = strcspn(rest, ",");
        memcpy(names->names[names->count++], rest, length);
        rest += length;
    }
    return YOKE_OK;
}

yoke_status yoke_device_describe(const char *name, yoke_device_info *info, yoke_error *error) {
    (void)error;
    snprintf(info->uuid, sizeof info->uuid, "%s-%s", strcmp(name, "2") == 0 ? "MIG" : "GPU", name);
    info->memory = 80ULL << 30;
    return YOKE_OK;
}

yoke_status yoke_monitor_open(yoke_monitor **monitor, yoke_error *error) {
    (void)error;
    *monitor = NULL;
    return YOKE_OK;
}

yoke_status yoke_monitor_free_memory(yoke_monitor *monitor, const yoke_device_info *device, uint64_t *bytes,
                                     yoke_error *error) {
    (void)monitor;
    char text[64];
    snprintf(text, sizeof text, "free%s", strchr(device->uuid, '-'));
    FILE *file = fopen(text, "re");
    if (!file) {
        snprintf(error->message, sizeof error->message, "no reading");
        return YOKE_SYSTEM_FAILED;
    }
    *bytes = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) << 30 : 0;
    fclose(file);
    return YOKE_OK;
}
