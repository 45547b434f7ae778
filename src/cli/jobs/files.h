/* The files that a job names, each known once however its path is spelled. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct job_file {
    const char *name;        /* absolute, with no link among its folders; "-" for stdin */
    struct job_file *target; /* itself, unless it is a link */
    bool is_stream;          /* a pipe or a device, whose contents come only once */

    uint32_t first_reader; /* a line's number, or 0 */
    /* A line may write it before any reads it; and does, which a batch or --tol shows only by running. */
    bool may_be_made, is_made;
    bool is_rewritten;          /* a line writes it after it was read */
    bool has_original;          /* and none is sure to make it, so the job may destroy what it started from */
    bool is_snapshot;           /* of some line's --every */
    bool is_family_link_target; /* a link to it has the name of a snapshot, or of a batch's table */
    struct file_access *named;  /* by the last line that spells it out */
    struct job_line *writer;    /* the latest, as the lines are gone through */
    struct file_access *readers; /* since then */

    /* With --results. */
    uint64_t signature, stamp; /* the latest stamp taken, and of what */
    uint64_t original;         /* the stamp that it started with */
    uint64_t expected;         /* the stamp that it has at this point of a run in order */
    bool is_recorded;          /* a record tells of it as an overwritten original */
} job_file;

typedef struct file_set {
    void *files;
} file_set;

/* `path` with its folder resolved, and its last part as it is. */
void files_entry_name(char name[PATH_MAX], const char *path);
/* The file that reading or writing `path` would reach. NULL for /dev/null. */
job_file *files_add(file_set *set, const char *path, bool is_written);
/* NULL if the job does not name it. Changes nothing, so any thread may call it. */
job_file *files_find(const file_set *set, const char *path);
/* Says that the line of this number does write it. */
void file_note_write(job_file *file, uint32_t line);
/* Links too. */
void files_each(const file_set *set, void (*visit)(job_file *file, void *context), void *context);
void files_free(file_set *set);
