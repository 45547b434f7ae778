/* Where a benchmark's figures came from. */
#include "cli/bench/suite.h"
#include "cli/check/stamp.h"
#include "cli/common/json.h"
#include "commit.h"

#include <yoke/server.h>

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "GCC " __VERSION__
#endif

static const char *or_null(const char *text) {
    return *text ? text : NULL;
}

/* What cannot be found out stays empty, and is reported as null. */
static yoke_device_info device_of(const task *base, int p) {
    yoke_device_info info = {.size = sizeof info, .numa_node = -1};
    yoke_team_device(base->team, p, &info, NULL);
    return info;
}

static const char *device_name(const task *base, int p) {
    yoke_partition_info info = {.size = sizeof info};
    yoke_team_partition(base->team, p, &info, NULL);
    return info.device;
}

static bool is_repeat(const task *base, int p) {
    for (int q = 0; q < p; q++)
        if (strcmp(device_name(base, q), device_name(base, p)) == 0)
            return true;
    return false;
}

static void json_versions(const task *base) {
    yoke_device_info gpu = device_of(base, 0);
    for (int p = 1; p < yoke_team_size(base->team) && !gpu.architecture; p++)
        gpu = device_of(base, p);
    struct utsname system = {0};
    uname(&system);
    print_json(",\"versions\":{\"yoke\":\"%s\"", yoke_version());
    json_text("compiler", COMPILER);
    json_text("kernel", or_null(system.release));
    json_text("driver", or_null(gpu.driver_version));
    json_text("driver_cuda", or_null(gpu.driver_cuda_version));
    json_text("cuda_runtime", or_null(gpu.runtime_version));
    print_json("}");
}

static void json_host(void) {
    cpu_set_t allowed;
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    struct utsname system = {0};
    uname(&system);
    print_json(",\"host\":{\"architecture\":");
    json_string(system.machine);
    json_text("name", report_stamp()->host);
    if (is_known)
        json_count("cores", (uint64_t)CPU_COUNT(&allowed));
    print_json("}");
}

static void json_hardware(const task *base) {
    print_json(",\"hardware\":[");
    for (int p = 0; p < yoke_team_size(base->team); p++) {
        if (is_repeat(base, p))
            continue;
        const yoke_device_info info = device_of(base, p);
        print_json("%s{\"device\":\"%s\"", p ? "," : "", device_name(base, p));
        json_text("name", or_null(info.name));
        json_text("uuid", or_null(info.uuid));
        json_text("pci_address", or_null(info.pci_address));
        json_count("memory", info.memory);
        json_count("architecture", (uint64_t)info.architecture);
        print_json("}");
    }
    print_json("]");
}

void provenance_json(const task *base, char **arguments) {
    print_json(",\"command\":[\"yoke\",\"%s\"", base->name);
    for (char **word = arguments; *word; word++) {
        print_json(",");
        json_string(*word);
    }
    print_json("]");
    const char *check = getenv("YOKE_CHECK");
    json_text("checking_mode", check ? or_null(check) : NULL);
    json_word("date", report_stamp()->date);
    json_text("commit", or_null(YOKE_COMMIT));
    json_versions(base);
    json_host();
    json_hardware(base);
}

void provenance_print(const task *base) {
    print_summary("bench: yoke %s, commit %s\n", yoke_version(), *YOKE_COMMIT ? YOKE_COMMIT : "unknown");
    print_summary("  host %s, %s\n", report_stamp()->host, report_stamp()->date);
    for (int p = 0; p < yoke_team_size(base->team); p++) {
        if (is_repeat(base, p))
            continue;
        const yoke_device_info info = device_of(base, p);
        print_summary("  device %s: %s, %.1f GiB", device_name(base, p), info.name,
                      (double)info.memory / 0x1p30);
        if (info.architecture)
            print_summary(", driver %s, CUDA %s", *info.driver_version ? info.driver_version : "unknown",
                          info.runtime_version);
        print_summary("\n");
    }
}
