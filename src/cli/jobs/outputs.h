/* The files that one task has written, for its record.
 *
 * A file that the job has read is replaced only after the record is safe: until then the new one is a draft
 * beside it. A kill therefore never leaves an input replaced by something that no record explains.
 */
#pragma once

#include "cli/jobs/files.h"

#include <stddef.h>

typedef struct task_output_file {
    char *path;
    job_file *file; /* NULL if no line names it */
    char *draft;    /* NULL if it is in place already */
} task_output_file;

typedef struct output_list {
    task_output_file *items;
    size_t count, capacity;
} output_list;

/* Returns the name to write it under. */
const char *outputs_add(output_list *list, const file_set *files, const char *path, bool may_wait);
uint64_t outputs_stamp(const task_output_file *output);
/* Puts the drafts in place. */
int outputs_commit(output_list *list);
/* Deletes the drafts that are left, and empties the list. */
void outputs_clear(output_list *list);

/* To be freed. */
char *draft_name(const char *path, const char *suffix);
