#pragma once

#include "harness.h"

#ifdef __cplusplus
extern "C"
#endif
    yoke_status
    call_from_c(yoke_team *team, yoke_callback callback);
