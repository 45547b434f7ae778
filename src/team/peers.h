/* Finds which pairs of partitions can copy to each other directly. */
#pragma once

#include "team/team.h"

/* Sets every partition's `is_direct`. A pair that offers peer access must also carry a test pattern:
 * behind some IOMMUs the copies succeed and deliver zeros. */
yoke_status peers_connect(yoke_team *team);
