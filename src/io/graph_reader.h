/* Graph files. */
#pragma once

#include "core/edge_list.h"
#include "io/lines.h"

/* `format` may be NULL. Whatever is returned, `list` is to be freed. */
yoke_status graph_read(edge_list *list, const char *path, const char *format, yoke_error *error);

bool matrix_market_is_recognised(const input_file *file);
yoke_status matrix_market_read(edge_list *list, const input_file *file, yoke_error *error);
yoke_status edge_text_read(edge_list *list, const input_file *file, yoke_error *error);

/* Numbers the ids that appear in `ends`, which holds list->count pairs, and makes the list's edges. */
yoke_status edge_list_from_ids(edge_list *list, const uint64_t *ends, const input_file *file,
                               yoke_error *error);
