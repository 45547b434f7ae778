// The few driver calls that the runtime has no twin for. They are looked up through the runtime, so
// that the library loads on a machine with no driver.
#pragma once

#include <cuda.h>

struct driver_calls {
    decltype(&cuCtxGetCurrent) get_context;
    decltype(&cuCtxSetCurrent) set_context;
    decltype(&cuModuleLoadData) load_module;
    decltype(&cuModuleUnload) unload_module;
    decltype(&cuModuleGetFunction) get_function;
    decltype(&cuFuncSetAttribute) set_attribute;
    decltype(&cuOccupancyMaxActiveBlocksPerMultiprocessor) resident_blocks;
    decltype(&cuLaunchKernel) launch;
    decltype(&cuGetErrorString) error_string;
    bool is_complete;
};

const driver_calls &driver();
