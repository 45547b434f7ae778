/* What the two commands on arrays share. */
#pragma once

#include "cli/common/task.h"

#define SHAPE_TAKES "sizes of 1 or more joined by x, such as 512x512"

/* By yoke_dtype, less one. */
extern const char *const dtype_names[];

int parse_spec(const option *shape, const option *dtype, yoke_array_spec *spec);
/* Refuses an -o whose name promises text or a picture. It may name the input, whose next state it is. */
int validate_array_name(task *job);
/* Writes a file of -o, unless `path` is NULL or the result is wrong. A .vti file gets all the arrays, and any
 * other the first. One array may have no name. */
int save_arrays(task *job, const char *path, yoke_array *const arrays[], const char *const names[],
                int count);

double spec_cells(const yoke_array_spec *spec);
double spec_bytes(const yoke_array_spec *spec);
/* "512x512 f32" */
void print_spec(const yoke_array_spec *spec);
void json_spec(const yoke_array_spec *spec);
