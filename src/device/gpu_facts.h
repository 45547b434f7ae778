/* What CUDA knows of a GPU, whether or not it is open. */
#pragma once

#include "device/backend.h"

#include <yoke/server.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All but the NUMA node, the driver's own version and the free memory. Fails as a back end's slot does. */
yoke_status gpu_describe(device *self, yoke_device_info *info);

#ifdef __cplusplus
}
#endif
