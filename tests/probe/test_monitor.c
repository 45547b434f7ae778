/* Health readings, from the NVML in mock_nvml.c. */
#include "base/sizes.h"
#include "harness.h"
#include "probe/monitor.h"

#include <yoke/server.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static yoke_status read_once(const char *faults, const char *uuid, const char *address, yoke_health *health) {
    setenv("MOCK_NVML", faults, 1);
    yoke_device_info device = {sizeof device, "H0"};
    snprintf(device.uuid, sizeof device.uuid, "%s", uuid);
    snprintf(device.pci_address, sizeof device.pci_address, "%s", address);
    *health = (yoke_health){.size = sizeof *health};
    yoke_monitor *monitor = NULL;
    yoke_status status = yoke_monitor_open(&monitor, &last_error);
    /* The mock's faults begin with its second reading. */
    for (int i = 0; i < 2 && status == YOKE_OK; i++)
        status = yoke_monitor_read(monitor, &device, health, &last_error);
    yoke_monitor_close(monitor);
    return status;
}

TEST(a_gpu_is_found_by_its_uuid_or_else_its_address) {
    yoke_health health;
    EXPECT_OK(read_once("", "GPU-second", "0000:17:00.0", &health));
    EXPECT(health.celsius == 72 && health.watts == 650.5);
    EXPECT_OK(read_once("", "GPU-of-a-mig-instance", "0000:17:00.0", &health));
    EXPECT(health.celsius == 61);
    EXPECT_FAILURE(read_once("", "GPU-third", "0000:99:00.0", &health), YOKE_BAD_ARGUMENT, "not know the H0");
}

TEST(throttles_and_errors_are_told_apart) {
    yoke_health health;
    EXPECT_OK(read_once("hot double-bit", "GPU-first", "", &health));
    EXPECT(health.throttles == (YOKE_THROTTLE_POWER_CAP | YOKE_THROTTLE_HEAT));
    EXPECT(health.corrected_errors == 40 && health.uncorrected_errors == 2);
    EXPECT_OK(read_once("braked no-ecc", "GPU-first", "", &health));
    EXPECT(health.throttles == (YOKE_THROTTLE_POWER_CAP | YOKE_THROTTLE_HARDWARE));
    EXPECT(health.corrected_errors == -1 && health.uncorrected_errors == -1);
}

TEST(nvmls_failures_are_passed_on) {
    yoke_health health;
    EXPECT_FAILURE(read_once("lost", "GPU-first", "", &health), YOKE_DEVICE_FAILED, "lost the GPU");
    EXPECT_FAILURE(read_once("no-driver", "GPU-first", "", &health), YOKE_SYSTEM_FAILED, "started: Driver");
}

TEST(a_lost_gpu_takes_no_other_with_it) {
    yoke_health health;
    EXPECT_OK(read_once("second-gone", "GPU-first", "0000:17:00.0", &health));
    EXPECT(health.celsius == 61);
    EXPECT_FAILURE(read_once("second-gone", "GPU-second", "0000:65:00.0", &health), YOKE_DEVICE_FAILED,
                   "lost");
    yoke_monitor *monitor = NULL;
    int gpus = 0;
    uint64_t lost = 0;
    EXPECT_OK(yoke_monitor_open(&monitor, &last_error));
    EXPECT_OK(yoke_monitor_count(monitor, &gpus, &lost, &last_error));
    EXPECT(gpus == 2 && lost == 2);
    yoke_monitor_close(monitor);
}

TEST(links_are_named_by_their_kind) {
    const char *const cases[][2] = {
        {"", "2 NVLinks"}, {"nvswitch", "NVSwitch"}, {"no-nvlink", "PCIe across sockets"}};
    const yoke_device_info from = {sizeof from, "H0", "GPU-first", "0000:17:00.0"};
    const yoke_device_info to = {sizeof to, "H0", "GPU-second", "0000:65:00.0"};
    yoke_monitor *monitor = NULL;
    setenv("MOCK_NVML", "", 1);
    EXPECT_OK(yoke_monitor_open(&monitor, &last_error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char kind[32];
        setenv("MOCK_NVML", cases[i][0], 1);
        EXPECT_OK(yoke_monitor_link(monitor, &from, &to, kind, sizeof kind, &last_error));
        EXPECT(strcmp(kind, cases[i][1]) == 0);
    }
    yoke_monitor_close(monitor);
}

TEST(the_drivers_version_is_empty_if_unknown) {
    char version[32];
    setenv("MOCK_NVML", "", 1);
    monitor_driver_version(version, sizeof version);
    EXPECT(strcmp(version, "123.45") == 0);
    setenv("MOCK_NVML", "no-driver", 1);
    monitor_driver_version(version, sizeof version);
    EXPECT(version[0] == '\0');
}

TEST(free_memory_is_that_of_the_gpu_with_the_uuid) {
    setenv("MOCK_NVML", "", 1);
    yoke_monitor *monitor = NULL;
    EXPECT_OK(yoke_monitor_open(&monitor, &last_error));
    yoke_device_info device = {sizeof device, "H0", "GPU-second", "0000:17:00.0"};
    uint64_t bytes = 0;
    EXPECT_OK(yoke_monitor_free_memory(monitor, &device, &bytes, &last_error));
    EXPECT(bytes == 700);
    /* The whole GPU's figure would be wrong for an instance. */
    strcpy(device.uuid, "MIG-unknown");
    EXPECT_FAILURE(yoke_monitor_free_memory(monitor, &device, &bytes, &last_error), YOKE_SYSTEM_FAILED, "H0");
    yoke_monitor_close(monitor);
}

TEST(one_device_is_described_without_a_team) {
    yoke_device_info info = {.size = sizeof info};
    EXPECT_OK(yoke_device_describe("cpu", &info, &last_error));
    EXPECT(info.memory > 0 && info.architecture == 0 && !info.uuid[0]);
    EXPECT_FAILURE(yoke_device_describe("0,1", &info, &last_error), YOKE_BAD_ARGUMENT, "not '0,1'");
}
