/* The halos that a user asks for, as against those that the stencil needs. */
#pragma once

#include "array/array.h"

/* Makes room for the spec's halo again if the stencil has swapped in slabs with less. */
yoke_status array_restore_halo(yoke_array *array);
