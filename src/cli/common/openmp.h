/* The settings of OpenMP that a command needs. The runtime reads them only as the program is loaded. */
#pragma once

#include <stdbool.h>

/* Starts the program afresh, with the same `arguments`, if a setting must change. Call it first. */
void openmp_settle(char **arguments, bool has_workers);
