/* The checking mode: a back end in front of the real ones that makes the faults of a many-GPU run show
 * on one GPU, or on none. docs/testing.md lists its settings. */
#pragma once

#include "device/checked/faults.h"

typedef struct checker checker;

yoke_status checker_open(checker **made, checker_settings settings, yoke_error *error);
/* Frees the checker. Returns YOKE_WRONG_RESULT if a buffer or an open device was left behind. */
yoke_status checker_close(checker *check, yoke_error *error);

/* Gives a launch the seed, the faults and the patience of the settings. */
void checker_spoil_signals(const checker *check, resident_launch *launch);

const backend *checking_backend(void);
/* Count a caller's memory among the partition's buffers for a while. Outside the mode they do nothing. */
yoke_status checker_borrow(device *self, void *memory, size_t bytes);
yoke_status checker_return(device *self, void *memory);
