/* One group's thread: it runs a task, lends it what it needs, and reports it. */
#include "cli/common/heap.h"
#include "cli/jobs/files.h"
#include "cli/jobs/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct worker {
    task_host host; /* first, so that the task's calls find the rest */
    runner *run;
    int index;
    group *own;

    /* Of the task in hand. */
    job_line *line;
    const yoke_team *lent;
    bool has_begun_writing;
    output_list outputs;
    char *summary, *objects;
    char *log_name; /* NULL without --logs */
    FILE *log;
    char error[LONGEST_MESSAGE];
} worker;

static int lend_team(task_host *host, task *job) {
    worker *self = (worker *)host;
    const int code = group_lend_team(self->own, &self->run->groups, job);
    self->lent = job->team;
    return code;
}

static int lend_graph(task_host *host, task *job, const graph_origin *origin, yoke_graph **graph) {
    worker *self = (worker *)host;
    /* The other groups may all be waiting for this file. */
    groups_use_cores(&self->run->groups, true);
    const int code = shelf_lend(&self->own->shelf, self->line->graph, job, origin, graph);
    groups_use_cores(&self->run->groups, false);
    return code;
}

static const char *will_write(task_host *host, const char *path) {
    worker *self = (worker *)host;
    self->has_begun_writing = true;
    return self->run->results->path ? outputs_add(&self->outputs, &self->run->plan->files, path, true) : path;
}

static void has_written(task_host *host, const char *path) {
    worker *self = (worker *)host;
    if (self->run->results->path)
        outputs_add(&self->outputs, &self->run->plan->files, path, false);
}

static bool is_named(task_host *host, const char *path) {
    const job_file *file = files_find(&((worker *)host)->run->plan->files, path);
    return file && file->named;
}

static void keep_error(void *context, const char *message) {
    worker *self = context;
    if (!self->error[0])
        snprintf(self->error, sizeof self->error, "%s", message);
}

static void show_notice(void *context, const char *message) {
    worker *self = context;
    if (self->log)
        fprintf(self->log, "yoke: %s\n", message);
    view_notice(&self->run->view, self->line, message);
}

static int show_progress(void *context, const char *stage, uint64_t done, uint64_t total) {
    worker *self = context;
    view_progress(&self->run->view, self->index, done < total ? stage : NULL,
                  done < total ? (double)done / (double)total : 1);
    return interruption();
}

static void forget_attempt(worker *self) {
    outputs_clear(&self->outputs);
    free(self->summary);
    free(self->objects);
    free(self->host.journal);
    self->summary = self->objects = self->host.journal = NULL;
    self->error[0] = '\0';
    self->lent = NULL;
    self->has_begun_writing = false;
    self->host.failure = YOKE_OK;
}

static void close_text(FILE *stream, char **text) {
    const bool is_whole = !ferror(stream);
    must(fclose(stream) == 0 && is_whole ? *text : NULL);
}

static int run_task(worker *self) {
    pthread_mutex_lock(&self->own->lock);
    const int code = line_run(self->line, &self->host);
    if (self->host.failure == YOKE_DEVICE_FAILED && self->lent == self->own->team)
        self->own->has_failed = true;
    else if (self->host.failure == YOKE_DEVICE_FAILED && self->lent)
        group_close_spare(self->own, NULL);
    shelf_tidy(&self->own->shelf, NULL);
    pthread_mutex_unlock(&self->own->lock);
    return code;
}

static int attempt(worker *self) {
    forget_attempt(self);
    size_t sizes[2];
    const console captured = {must(open_memstream(&self->summary, &sizes[0])),
                              must(open_memstream(&self->objects, &sizes[1])),
                              keep_error,
                              show_notice,
                              show_progress,
                              self};
    console_redirect(&captured);
    const int code = line_is_program(self->line) ? program_run(self->run, self->line, self->log, &self->host)
                                                 : run_task(self);
    console_redirect(NULL);
    close_text(captured.summary, &self->summary);
    close_text(captured.json, &self->objects);
    return code;
}

/* Not if the first attempt may have used up an input, or replaced one. */
static bool can_repeat(const worker *self) {
    for (const file_access *access = self->line->accesses; access; access = access->next) {
        const job_file *file = access->file;
        const shared_graph *graph = self->line->graph;
        const bool is_held = graph && graph->file == file && graph->edges;
        if (file->is_stream ? !is_held && (access->kind == ACCESS_READ || self->has_begun_writing)
                            : access->kind == ACCESS_READ && file->is_rewritten &&
                                  (self->has_begun_writing || file->is_snapshot))
            return false;
    }
    return true;
}

/* Returns true if there was anything to free. */
static bool free_all_graphs(runner *run, const shared_graph *but_edges_of) {
    bool held_any = false;
    for (int g = 0; g < run->groups.count; g++) {
        group *each = &run->groups.groups[g];
        pthread_mutex_lock(&each->lock);
        held_any |= shelf_clear(&each->shelf);
        pthread_mutex_unlock(&each->lock);
    }
    for (const job_line *line = run->plan->lines; line < run->plan->lines + run->plan->count; line++)
        if (line->graph && line->graph != but_edges_of)
            held_any |= shared_graph_evict(line->graph);
    return held_any;
}

/* What fits when the lines run one by one must fit here, whatever is kept and whatever runs beside it. */
static int attempt_with_room(worker *self) {
    runner *run = self->run;
    pthread_rwlock_rdlock(&run->company);
    int code = attempt(self);
    pthread_rwlock_unlock(&run->company);
    if (self->host.failure != YOKE_OUT_OF_MEMORY)
        return code;
    view_progress(&run->view, self->index, NULL, 0);
    pthread_rwlock_wrlock(&run->company);
    if (can_repeat(self) && !interruption() &&
        (free_all_graphs(run, self->line->graph) || run->groups.count > 1))
        code = attempt(self);
    pthread_rwlock_unlock(&run->company);
    return code;
}

static int refuse_log(worker *self) {
    snprintf(self->error, sizeof self->error, "--logs: %s: cannot be written: %s", self->log_name,
             strerror(errno));
    return EXIT_FAILED;
}

static int attempt_with_log(worker *self) {
    if (!self->log_name)
        return attempt_with_room(self);
    self->log = fopen(self->log_name, "we");
    if (!self->log)
        return refuse_log(self);
    const int code = attempt_with_room(self);
    fputs(self->line->wants_json ? self->objects : self->summary, self->log);
    if (self->error[0])
        fprintf(self->log, "yoke: %s\n", self->error);
    const bool is_whole = !ferror(self->log);
    const bool is_closed = fclose(self->log) == 0;
    self->log = NULL;
    return code != EXIT_DONE || (is_whole && is_closed) ? code : refuse_log(self);
}

/* Records the task, and only then lets its drafts replace what the job has read. */
static char *settle(worker *self, int code) {
    job_line *line = self->line;
    line->code = code;
    line->status = code == EXIT_DONE ? LINE_OK : LINE_FAILED;
    for (size_t i = 0; i < self->outputs.count; i++)
        if (self->outputs.items[i].file)
            file_note_write(self->outputs.items[i].file, line->number);
    line_report report = {self->objects, self->error, self->run->results->path ? &self->outputs : NULL};
    int recording = EXIT_DONE;
    char *records = runner_record(self->run, line, report, &recording);
    if (code != EXIT_DONE)
        return records;
    const console captured = {.error = keep_error, .context = self};
    console_redirect(&captured);
    if (recording != EXIT_DONE)
        print_error("its record cannot be written");
    line->code = recording == EXIT_DONE ? outputs_commit(&self->outputs) : recording;
    console_redirect(NULL);
    if (line->code == EXIT_DONE)
        return records;
    free(records);
    line->status = LINE_FAILED;
    return runner_record(self->run, line, report, &recording);
}

static void show(worker *self, const char *name, const char *records) {
    runner *run = self->run;
    const job_line *line = self->line;
    char *headed = self->summary && *self->summary ? formatted("%s\n%s", name, self->summary) : NULL;
    view_end(&run->view,
             run->prints_json   ? records
             : line->wants_json ? self->objects
                                : headed,
             run->prints_json || line->wants_json);
    free(headed);
    if (line->status != LINE_FAILED)
        return;
    const bool has_log = self->log_name && self->objects && line_is_program(line);
    char *message = formatted("%s%s%s", self->error, has_log ? "; see " : "", has_log ? self->log_name : "");
    view_error(&run->view, line, message);
    free(message);
}

/* Returns the line's identity. Another release may compute other bits, so the version is part of it. */
static uint64_t stamp_inputs(job_line *line) {
    char *words = words_join(line->words);
    uint64_t identity = hash_bytes(line->repeat, words, strlen(words));
    identity = hash_bytes(identity, yoke_version(), strlen(yoke_version()));
    free(words);
    bool has_all_stamps = true;
    for (file_access *access = line->accesses; access; access = access->next) {
        if (access->kind != ACCESS_READ)
            continue;
        access->stamp = file_stamp_input(access->file);
        has_all_stamps &= access->stamp != NO_STAMP;
        identity = hash_bytes(identity, &access->stamp, sizeof access->stamp);
    }
    return has_all_stamps ? identity : 0;
}

static void finish_line(worker *self, int code, double started) {
    runner *run = self->run;
    job_line *line = self->line;
    char *records = settle(self, code);
    if (self->host.journal && (line->code == EXIT_DONE || line->code == EXIT_WRONG))
        unlink(self->host.journal);
    if (line->status == LINE_FAILED && !run->keeps_going)
        queue_stop(&run->queue);
    line->seconds = host_seconds() - started;
    char *words = words_join(line->words);
    char *name = formatted("line %u: %s", line->number, words);
    trace_span(run->devices.trace, 1 + self->index, name, started, started + line->seconds);
    view_begin(&run->view, self->index, NULL);
    show(self, name, records);
    free(name);
    free(words);
    free(records);
    runner_leave_graph(run, line);
}

static void run_line(worker *self, job_line *line) {
    runner *run = self->run;
    self->line = line;
    line->group = self->index;
    const double started = host_seconds();
    view_begin(&run->view, self->index, line);
    self->host.identity = run->results->path ? stamp_inputs(line) : 0;
    self->log_name = run->plan->logs ? line_log_name(run->plan, line) : NULL;
    const int code = attempt_with_log(self);
    if (code == NOT_BEGUN)
        queue_stop(&run->queue);
    else
        finish_line(self, code, started);
    for (const file_access *access = line->accesses; access; access = access->next)
        if (access->kind == ACCESS_WRITE && run->results->path && line_is_program(line))
            file_unmark(access->file, line->status == LINE_OK);
    forget_attempt(self);
    free(self->log_name);
}

void worker_run(runner *run, int index) {
    group *own = &run->groups.groups[index];
    worker self = {.host = {.devices = own->devices,
                            .force_staging = run->groups.force_staging,
                            .force_host_route = run->groups.force_host_route,
                            .lend_team = lend_team,
                            .lend_graph = lend_graph,
                            .will_write = will_write,
                            .has_written = has_written,
                            .resumes = run->resumes,
                            .is_named = is_named},
                   .run = run,
                   .index = index,
                   .own = own};
    groups_use_cores(&run->groups, false);
    for (job_line *line = NULL; !own->has_failed && (line = queue_take(&run->queue));) {
        char why[64];
        snprintf(why, sizeof why, "it depends on line %u, which failed", line->blocked_by);
        if (interruption())
            queue_stop(&run->queue);
        else if (line->blocked_by)
            runner_skip(run, line, why);
        else
            run_line(&self, line);
        queue_finish(&run->queue, line);
    }
    if (own->has_failed && run->keeps_going)
        view_notice(&run->view, self.line, "a device has failed, so its group takes no more tasks");
}
