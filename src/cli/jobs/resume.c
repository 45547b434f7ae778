/* The records replay the job without running it: each gives its outputs' stamps, as long as its inputs have
 * the stamps that the lines before it left. A line runs again if its record does not fit, if it follows a
 * line that runs, or if it wrote something that is needed, at the end or by a line that runs, and is now
 * gone.
 */
#include "cli/common/heap.h"
#include "cli/common/json.h"
#include "cli/jobs/files.h"
#include "cli/jobs/plan.h"
#include "cli/jobs/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NO_RECORD = -1 };

typedef struct replay {
    job_plan *plan;
    const line_key *keys;
    const results_file *results;
    FILE *stream;
    char *record;
    size_t capacity;
    off_t *offsets;       /* of each line's latest record of success */
    uint64_t torn_line;   /* the line of a last record that was cut short */
    job_line **unvisited; /* lines that must run, whose consequences are yet to be drawn */
    size_t unvisited_count;
    int code;
} replay;

static const char *entries_of(const char *record, const char *side) {
    return scan_first(scan_member(scan_member(record, "done"), side));
}

static job_file *file_of(replay *self, const char *entry, bool is_added) {
    char *path = scan_string(scan_member(entry, "path"));
    job_file *file = path ? files_find(&self->plan->files, path) : NULL;
    if (path && !file && is_added) {
        file = files_add(&self->plan->files, path, true);
        /* A later line may have been killed after it overwrote this snapshot. */
        if (file)
            families_adopt(&self->plan->families, file);
    }
    free(path);
    return file;
}

static void note_originals(replay *self) {
    for (const char *entry = entries_of(self->record, "outputs"); entry; entry = scan_next(entry)) {
        const uint64_t original = scan_number(scan_member(entry, "original"));
        job_file *file = original == NO_STAMP ? NULL : file_of(self, entry, false);
        if (!file || !file->has_original)
            continue;
        file->is_recorded = true;
        const uint64_t now = file_stamp(file);
        if (now == original || now == scan_number(scan_member(entry, "stamp")))
            file->original = original;
    }
}

static void read_records(replay *self) {
    ssize_t length = 0;
    for (off_t offset = 0; (length = getline(&self->record, &self->capacity, self->stream)) > 0;
         offset += length) {
        const char *end = scan_past(self->record);
        const bool is_whole = end && !*end;
        self->torn_line = is_whole ? 0 : scan_number(scan_member(self->record, "line"));
        if (!is_whole)
            continue;
        note_originals(self);
        const job_line *line = records_find_line(self->plan, self->keys, self->record);
        if (line && scan_member(self->record, "done"))
            self->offsets[line - self->plan->lines] = offset;
        else if (line && scan_member(self->record, "error"))
            self->offsets[line - self->plan->lines] = NO_RECORD;
    }
}

/* Whether a file that no record explains may be the job's own work, rather than a new original. */
static bool is_in_doubt(const replay *self, job_file *file) {
    if ((file->is_snapshot && !file->may_be_made) || file_is_tainted(file))
        return true;
    if (self->offsets[file->writer - self->plan->lines] != NO_RECORD)
        return false;
    if (file->is_recorded || self->torn_line != file->writer->number)
        return file->is_recorded;
    /* A kill that tears a record leaves the draft. Without one, something else cut the record. */
    char *draft = draft_name(file->name, path_suffix(file->name));
    const bool has_draft = access(draft, F_OK) == 0;
    free(draft);
    return !has_draft;
}

static void start_file(job_file *file, void *context) {
    replay *self = context;
    const uint64_t now = file->first_reader && !file->is_made ? file_stamp(file) : NO_STAMP;
    if (file->has_original && file->original == NO_STAMP && now != NO_STAMP && is_in_doubt(self, file))
        self->code = usage_error("--resume: %s is read and then overwritten by this job, and the records "
                                 "cannot tell whether that has "
                                 "happened; to start from what it holds now, run without --resume",
                                 file->name);
    if (file->has_original && file->original == NO_STAMP)
        file->original = now;
    file->expected = file->has_original ? file->original : now;
    file->writer = NULL;
}

static void must_run(replay *self, job_line *line) {
    if (line->status == LINE_DONE_BEFORE)
        self->unvisited[self->unvisited_count++] = line;
    line->status = LINE_PENDING;
}

/* A record lists the inputs in the line's order, so the search begins at `*likely`, the one after the last.
 */
static bool had_input(replay *self, const file_access *input, const char **likely) {
    const uint64_t expected = input->file->expected;
    const char *entry = *likely;
    if (file_of(self, entry, false) != input->file)
        for (entry = entries_of(self->record, "inputs"); entry && file_of(self, entry, false) != input->file;)
            entry = scan_next(entry);
    *likely = scan_next(entry);
    return expected != NO_STAMP && expected == scan_number(scan_member(entry, "stamp"));
}

static void replay_line(replay *self, job_line *line) {
    const off_t offset = self->offsets[line - self->plan->lines];
    bool fits = offset != NO_RECORD && fseeko(self->stream, offset, SEEK_SET) == 0 &&
                getline(&self->record, &self->capacity, self->stream) > 0;
    const char *input = NULL;
    for (file_access *access = line->accesses; access; access = access->next) {
        job_file *file = access->file;
        /* A line that only may write a file needs the one before too, in case it leaves that alone. */
        if (access->kind == ACCESS_READ || (access->kind == ACCESS_MAY_WRITE && file->writer)) {
            access->source = file->writer;
            access->is_gone = file->expected != NO_STAMP && file->expected != file_stamp(file);
        }
        fits = fits && (access->kind != ACCESS_READ || had_input(self, access, &input));
    }
    for (const char *entry = fits ? entries_of(self->record, "outputs") : NULL; entry;
         entry = scan_next(entry)) {
        job_file *file = file_of(self, entry, true);
        if (file) {
            file_note_write(file, line->number);
            file->writer = line;
            file->expected = scan_number(scan_member(entry, "stamp"));
        }
    }
    for (const file_access *access = line->accesses; access; access = access->next)
        fits = fits && (access->kind != ACCESS_WRITE || access->file->writer == line);
    if (fits)
        return;
    must_run(self, line);
    for (const file_access *access = line->accesses; access; access = access->next) {
        if (access->kind == ACCESS_WRITE || (access->kind == ACCESS_MAY_WRITE && access->file->writer)) {
            access->file->writer = line;
            access->file->expected = NO_STAMP;
        }
    }
}

static void end_file(job_file *file, void *self) {
    if (file->writer && (file->expected == NO_STAMP || file->expected != file_stamp(file)))
        must_run(self, file->writer);
}

static int draw_consequences(replay *self) {
    while (self->unvisited_count > 0) {
        const job_line *line = self->unvisited[--self->unvisited_count];
        for (const dependency *link = line->later; link; link = link->next_later)
            must_run(self, link->later);
        for (const file_access *access = line->accesses; access; access = access->next) {
            if (access->is_gone && !access->source)
                return usage_error("%s:%u: --resume must run this line again, but the job has overwritten "
                                   "the %s that it read; put that file back, or "
                                   "run without --resume to start from what it holds now",
                                   self->plan->name, line->number, access->path);
            if (access->is_gone)
                must_run(self, access->source);
        }
    }
    return EXIT_DONE;
}

static int replay_job(replay *self) {
    job_plan *plan = self->plan;
    for (size_t i = 0; i < plan->count; i++) {
        self->offsets[i] = NO_RECORD;
        plan->lines[i].status = LINE_DONE_BEFORE;
    }
    read_records(self);
    if (!feof(self->stream))
        return usage_error("--results: %s: cannot be read: %s", self->results->path, strerror(errno));
    files_each(&plan->files, start_file, self);
    TRY(self->code);
    for (size_t i = 0; i < plan->count; i++)
        replay_line(self, &plan->lines[i]);
    files_each(&plan->files, end_file, self);
    return draw_consequences(self);
}

int resume_plan(job_plan *plan, const line_key *keys, const results_file *results) {
    if (!results->is_plain)
        return usage_error("--resume needs --results to name a plain file, and %s is not one", results->path);
    if (results->is_new)
        return EXIT_DONE;
    replay self = {.plan = plan, .keys = keys, .results = results, .stream = fopen(results->path, "re")};
    if (!self.stream)
        return usage_error("--results: %s: cannot be read: %s", results->path, strerror(errno));
    self.offsets = allocate(plan->count, sizeof *self.offsets);
    self.unvisited = (job_line **)allocate(plan->count, sizeof(job_line *));
    const int code = replay_job(&self);
    fclose(self.stream);
    free(self.record);
    free(self.offsets);
    free((void *)self.unvisited);
    return code;
}
