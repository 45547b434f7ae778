// A GPU's name, identity and versions.
#include "device/cuda/gpu.cuh"
#include "device/gpu_facts.h"

#include <cstdio>

namespace {

// As nvidia-smi and NVML write it.
void write_uuid(char *text, const cudaUUID_t &uuid) {
    text += snprintf(text, sizeof "GPU", "GPU");
    for (int i = 0; i < 16; i++) {
        const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += snprintf(text, sizeof "-ff", "%s%02x", starts_group ? "-" : "", uint8_t(uuid.bytes[i]));
    }
}

template <size_t SIZE>
void write_version(char (&text)[SIZE], int version) {
    snprintf(text, SIZE, "%d.%d", version / 1000, version % 1000 / 10);
}

} // namespace

yoke_status gpu_describe(device *self, yoke_device_info *info) {
    cudaDeviceProp facts;
    int driver = 0;
    int runtime = 0;
    TRY(checked(self, "describe", cudaGetDeviceProperties(&facts, self->ordinal)));
    TRY(checked(self, "describe", cudaDriverGetVersion(&driver)));
    TRY(checked(self, "describe", cudaRuntimeGetVersion(&runtime)));
    snprintf(info->name, sizeof info->name, "%.63s", facts.name);
    write_uuid(info->uuid, facts.uuid);
    // As Linux writes it.
    snprintf(info->pci_address, sizeof info->pci_address, "%04x:%02x:%02x.0", unsigned(facts.pciDomainID),
             uint8_t(facts.pciBusID), uint8_t(facts.pciDeviceID));
    info->memory = facts.totalGlobalMem;
    info->architecture = 10 * facts.major + facts.minor;
    write_version(info->driver_cuda_version, driver);
    write_version(info->runtime_version, runtime);
    return YOKE_OK;
}
