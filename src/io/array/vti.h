/* VTK's XML formats for images (.vti), with raw appended data, and for a series of them (.pvd). */
#pragma once

#include "base/error.h"
#include "base/sizes.h"
#include "base/snapshot_names.h"

#define VTI_TRAILER "\n</AppendedData>\n</VTKFile>\n"

/* Makes the text in front of the data, which is to be freed. The data is then each piece in turn, a piece
 * being some rows of every array, each array's behind their size as a uint64_t. */
yoke_status vti_header(char **header, const yoke_array_spec *spec, const char *const names[], size_t count,
                       const range pieces[], int piece_count, yoke_error *error);
/* Writes the .pvd file for those snapshots of `path`. */
yoke_status vti_save_series(const char *path, snapshot_steps steps, yoke_error *error);
