#include "base/snapshot_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void snapshot_name(char name[PATH_MAX], const char *path, uint64_t step) {
    const char *suffix = path_suffix(path);
    snprintf(name, PATH_MAX, "%.*s.%06" PRIu64 "%s", (int)(suffix - path), path, step, suffix);
}

void field_file_name(char name[PATH_MAX], const char *path, const char *field) {
    const char *suffix = path_suffix(path);
    snprintf(name, PATH_MAX, "%.*s%s%s%s", (int)(suffix - path), path, field ? "." : "", field ? field : "",
             suffix);
}

bool path_is_vti(const char *path) {
    return path && strcasecmp(path_suffix(path), ".vti") == 0;
}

void series_name(char name[PATH_MAX], const char *path) {
    snprintf(name, PATH_MAX, "%.*s.pvd", (int)(path_suffix(path) - path), path);
}

uint64_t snapshot_label_step(const char *label, size_t length) {
    const uint64_t step = strtoull(label, NULL, 10);
    char written[24];
    const bool is_same = (size_t)snprintf(written, sizeof written, "%06" PRIu64, step) == length &&
                         memcmp(written, label, length) == 0;
    return is_same ? step : 0;
}

uint64_t snapshot_step(const char *path, const char *name) {
    const size_t stem = (size_t)(path_suffix(path) - path);
    if (strncmp(name, path, stem) != 0 || name[stem] != '.')
        return 0;
    const char *label = name + stem + 1;
    const size_t length = strcspn(label, ".");
    return strcmp(label + length, path + stem) == 0 ? snapshot_label_step(label, length) : 0;
}
