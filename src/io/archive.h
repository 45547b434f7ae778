/* Zip archives, which is what .npz files are. A build may lack libzip, and then refuses them. */
#pragma once

#include "io/input_file.h"

/* An archive of one file moves on to that `member`, a sparse matrix stays as it is, and others are refused.
 */
yoke_status archive_open(input_file *file, yoke_error *error);
/* Makes `file` read the member `name` from its start. */
yoke_status archive_select(input_file *file, const char *name, yoke_error *error);
void archive_close(input_file *file);
