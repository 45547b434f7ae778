/* The files that a job names, each known once however its path is spelled. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct job_file {
    const char *name;        /* absolute, with no link among its folders; "-" for stdin */
    struct job_file *target; /* itself, unless it is a link */
    bool is_stream;          /* a pipe or a device, whose contents come only once */
    bool is_implied;         /* a line reads it only if it exists */

    /* A program may name a folder. */
    const struct file_set *set;
    struct job_file *folder; /* the nearest that holds this and that a line names */
    bool is_written;         /* by name */
    bool holds_written;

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
/* Once all are in: sets each one's `folder`. */
void files_find_folders(const file_set *set);
/* Links too. */
void files_each(const file_set *set, void (*visit)(job_file *file, void *context), void *context);
void files_free(file_set *set);

/* ---- Stamps, which tell whether a file has changed ---- */

/* Of a file that is missing, unreadable or a stream. It matches nothing. */
enum { NO_STAMP = 0, ABSENT_STAMP /* of an implied file */ };

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t count);
/* Of what stat says: quick, and good within one run. */
uint64_t path_signature(const char *path);
/* Of the contents; or of the size and the time, if the file is large and not `must_read`. */
uint64_t path_stamp(const char *path, bool must_read);

/* The same, and a folder has one too. A file is read again only once its signature or file_forget says that
 * it changed. */
uint64_t file_stamp(job_file *file);
void file_forget(job_file *file);
/* The file's stamp, for a line that is about to read it. The first is kept as that of its original. */
uint64_t file_stamp_input(job_file *file);

/* A program writes in place, with no draft. So before one may overwrite an original, a mark beside the file
 * gets its stamp, and stays until the program's success is recorded or the file proves unharmed. */
int file_mark_exposed(job_file *file);
void file_unmark(job_file *file, bool is_recorded);
/* Whether a program that left no record of success has changed it. */
bool file_is_tainted(job_file *file);

/* ---- Outputs ---- */

/* The files that one task has written, for its record.
 *
 * A file that the job has read is replaced only after the record is safe: until then the new one is a draft
 * beside it. A kill therefore never leaves an input replaced by something that no record explains.
 */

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
