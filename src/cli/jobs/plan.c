#include "cli/jobs/plan.h"

#include "cli/common/heap.h"
#include "cli/common/options.h"

#include <yoke/server.h>

#include <errno.h>
#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The text of a job file, read whole and within limits. */
typedef struct job_text {
    char *bytes;          /* to be freed, whatever job_text_read returns */
    const char *line_end; /* "\n", or "\r" in a file that has no other */
    size_t line_count;
} job_text;

enum { MOST_LINES = 1000000, MOST_MIB = 256, PIECE = 1 << 16 };

static size_t count_of(char letter, const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, letter)); text++)
        count++;
    return count;
}

static int read_stream(job_text *text, FILE *file, const char *name) {
    size_t feeds = 0;
    size_t returns = 0;
    for (size_t size = 0, capacity = 0; !feof(file);) {
        RESERVE(text->bytes, capacity, size + PIECE + 1);
        char *piece = text->bytes + size;
        const size_t got = fread(piece, 1, PIECE, file);
        if (ferror(file))
            return usage_error("%s: cannot be read: %s", name, strerror(errno));
        piece[got] = '\0';
        if (strlen(piece) < got)
            return usage_error("%s: it is compressed, UTF-16 or not text; save it as UTF-8", name);
        size += got;
        feeds += count_of('\n', piece);
        returns += count_of('\r', piece);
        /* Lines that end in CR alone would otherwise pass for one, perhaps a comment. */
        text->line_end = feeds ? "\n" : "\r";
        text->line_count = (feeds ? feeds : returns) + (size > 0 && text->bytes[size - 1] != *text->line_end);
        if (text->line_count > MOST_LINES)
            return usage_error("%s: it has more than the limit of %d lines; split the job", name, MOST_LINES);
        if (size > (size_t)MOST_MIB << 20)
            return usage_error("%s: it is longer than the limit of %d MiB; split the job", name, MOST_MIB);
    }
    return EXIT_DONE;
}

/* "-" is stdin. `name` is for messages. */
static int job_text_read(job_text *text, const char *path, const char *name) {
    *text = (job_text){allocate(1, 1), "\n"};
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return usage_error("%s: cannot be read: %s", name, strerror(errno));
    const int code = read_stream(text, file, name);
    if (file != stdin)
        fclose(file);
    return code;
}

enum { MOST_ERRORS_SHOWN = 20 };

typedef struct planner {
    job_plan *plan;
    uint32_t number, first_wrong;
    size_t wrong;
    char message[LONGEST_MESSAGE];
    void *device_lists; /* that have passed */
    job_file *job_file, *results, *trace;
    const job_line *stdin_user;
    bool is_for_shell, has_programs;
} planner;

int line_run(const job_line *line, task_host *host) {
    char **arguments = words_vector(line->words);
    const int code = line->command->run_hosted(line->command, arguments + 1, host);
    free((void *)arguments);
    return code;
}

int line_needs(const job_line *line, task_needs *needs) {
    *needs = (task_needs){0};
    return line_is_program(line) ? EXIT_DONE : line_run(line, &(task_host){.needs = needs});
}

file_access *line_add_access(job_line *line, job_file *file, const char *path, access_kind kind) {
    file_access *access = allocate(1, sizeof *access);
    *access = (file_access){.next = line->accesses, .line = line, .file = file, .path = path, .kind = kind};
    if (path) {
        access->earlier_named = file->named;
        file->named = access;
    }
    return line->accesses = access;
}

char *line_log_name(const job_plan *plan, const job_line *line) {
    return formatted("%s/%u.log", plan->logs, line->number);
}

int validate_devices(const char *list, const char *blamed) {
    yoke_device_names names = {.size = sizeof names};
    yoke_error error;
    const bool is_wrong = yoke_devices_list(list, &names, &error) == YOKE_BAD_ARGUMENT;
    return is_wrong ? usage_error("%s: %s", blamed, error.message) : EXIT_DONE;
}

static int find_command(job_line *line) {
    word_list *words = &line->words;
    const char *slash = strrchr(words->first, '/');
    if (words->count > 1 && strcmp(slash ? slash + 1 : words->first, "yoke") == 0)
        *words = (word_list){strchr(words->first, '\0') + 1, words->count - 1};
    const bool is_program = words->is_verbatim || strcmp(words->first, exec_command.name) == 0;
    line->command = is_program ? &exec_command : command_find(words->first);
    if (is_program || (line->command && line->command->run_hosted))
        return EXIT_DONE;
    char tasks[256];
    command_list_tasks(tasks, " or ");
    return usage_error("a task is %s, not '%s'; to run a program, put exec before it, or give --shell", tasks,
                       words->first);
}

/* To the latest line. */
static int add_use(void *context, file_use use) {
    planner *self = context;
    job_line *line = &self->plan->lines[self->plan->count - 1];
    const bool is_written = use.kind != USE_READ;
    const bool is_dash = strcmp(use.path, "-") == 0;
    if (is_dash && is_written)
        return usage_error("an output needs a file name, not '-': stdout carries the summaries");
    if (use.kind == USE_SNAPSHOTS || use.kind == USE_PER_SOURCE)
        families_add(&self->plan->families, line, use);
    job_file *file = use.kind == USE_SNAPSHOTS ? NULL : files_add(&self->plan->files, use.path, is_written);
    if (!file)
        return EXIT_DONE;
    if (file == self->job_file && (is_written || file->is_stream))
        return usage_error("%s is the job file itself", is_dash ? "stdin" : use.path);
    if (!file->is_stream && (file == self->results || file == self->trace))
        return usage_error("%s is the run's own %s", use.path, file == self->trace ? "--trace" : "--results");
    file->is_implied |= use.is_implied;
    line_add_access(line, file, use.is_implied ? file->name : use.path,
                    use.kind == USE_PER_SOURCE ? ACCESS_MAY_WRITE
                    : is_written               ? ACCESS_WRITE
                                               : ACCESS_READ);
    return EXIT_DONE;
}

static int validate_stdin(planner *self, const job_line *line, const task_needs *needs) {
    const job_line *first = self->stdin_user;
    for (int i = 0; i < needs->file_count; i++) {
        const char *path = needs->files[i].path;
        if (strcmp(path, "-") != 0)
            continue;
        if (self->stdin_user && !(first && path == needs->graph.path && order_shares_graph(first, needs)))
            return usage_error("stdin can be read only once, and line %u reads it", self->stdin_user->number);
        self->stdin_user = first ? first : line;
    }
    return EXIT_DONE;
}

static int plan_program(planner *self, const job_line *line) {
    self->plan->count++;
    self->has_programs = true;
    char **words = words_vector(line->words);
    char **rest = words;
    const int code =
        self->is_for_shell ? EXIT_DONE : program_parse(&rest, &(program_limits){0}, add_use, self);
    free((void *)words);
    return code;
}

static int plan_line(planner *self, char *text) {
    job_line *line = &self->plan->lines[self->plan->count];
    *line = (job_line){.number = self->number};
    const char *problem = (self->is_for_shell ? words_keep_whole : words_split)(text, &line->words);
    if (problem)
        return usage_error("%s", problem);
    if (line->words.count == 0)
        return EXIT_DONE;
    TRY(find_command(line));
    if (line_is_program(line))
        return plan_program(self, line);
    task_needs needs;
    TRY(line_needs(line, &needs));
    if (needs.devices && !named_find(&self->device_lists, needs.devices)) {
        TRY(validate_devices(needs.devices, "--devices"));
        named_add(&self->device_lists, needs.devices, sizeof(char *));
    }
    self->plan->count++;
    line->wants_json = needs.wants_json;
    line->is_quiet = needs.is_quiet;
    line->has_graph = needs.graph.path || needs.graph.generator;
    for (int i = 0; i < needs.file_count; i++)
        TRY(add_use(self, needs.files[i]));
    return validate_stdin(self, line, &needs);
}

static void keep_message(void *context, const char *message) {
    planner *self = context;
    snprintf(self->message, sizeof self->message, "%s", message);
}

static int plan_lines(planner *self, const job_text *text) {
    job_plan *plan = self->plan;
    plan->lines = allocate(text->line_count + 1, sizeof *plan->lines);
    const console captured = {.error = keep_message, .context = self};
    for (char *rest = plan->text + (strncmp(plan->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); rest;) {
        self->number++;
        console_redirect(&captured);
        const int code = plan_line(self, strsep(&rest, text->line_end));
        console_redirect(NULL);
        if (code == EXIT_DONE)
            continue;
        self->first_wrong = self->wrong ? self->first_wrong : self->number;
        if (self->wrong++ < MOST_ERRORS_SHOWN)
            print_error("%s:%u: %s", plan->name, self->number, self->message);
    }
    if (self->wrong > 1)
        return usage_error("line %u and %zu more are wrong, so nothing was run", self->first_wrong,
                           self->wrong - 1);
    return self->wrong ? usage_error("line %u is wrong, so nothing was run", self->first_wrong) : EXIT_DONE;
}

static int validate_not_numbered(const job_plan *plan, job_file *file, const char *role) {
    const job_line *line = file && !file->is_stream ? families_likely_writer(&plan->families, file) : NULL;
    if (!line)
        return EXIT_DONE;
    return usage_error("%s:%u: one of its numbered outputs would replace %s, which is %s", plan->name,
                       line->number, file->name, role);
}

static int validate_logs(const job_plan *plan) {
    int code = EXIT_DONE;
    for (size_t i = 0; plan->logs && i < plan->count && code == EXIT_DONE; i++) {
        char *name = line_log_name(plan, &plan->lines[i]);
        if (files_find(&plan->files, name) || path_is_open_as(name, STDOUT_FILENO) ||
            path_is_open_as(name, STDERR_FILENO))
            code = usage_error("--logs would replace %s, which the run has another use for", name);
        free(name);
    }
    return code;
}

static int order_plan(planner *self) {
    job_plan *plan = self->plan;
    families_apply(&plan->families, &plan->files);
    TRY(validate_not_numbered(plan, self->job_file, "the job file itself"));
    TRY(validate_not_numbered(plan, self->results, "the run's own --results"));
    TRY(validate_not_numbered(plan, self->trace, "the run's own --trace"));
    TRY(validate_logs(plan));
    if (self->has_programs)
        files_find_folders(&plan->files);
    order_lines(plan);
    return EXIT_DONE;
}

int plan_read(job_plan *plan, plan_options options) {
    const char *path = options.path;
    const char *results = options.results;
    const char *trace = options.trace;
    *plan = (job_plan){.name = strcmp(path, "-") == 0 ? "stdin" : path, .logs = options.logs};
    planner self = {
        .plan = plan, .job_file = files_add(&plan->files, path, false), .is_for_shell = options.is_for_shell};
    self.results = results ? files_add(&plan->files, results, false) : NULL;
    self.trace = trace ? files_add(&plan->files, trace, false) : NULL;
    if (self.results && (self.results == self.job_file || self.results == self.trace))
        return usage_error("--results: %s is also %s", results,
                           self.results == self.trace ? "--trace" : "the job file");
    if (self.trace && self.trace == self.job_file)
        return usage_error("--trace: %s is also the job file", trace);
    job_text text;
    int code = job_text_read(&text, path, plan->name);
    plan->text = text.bytes;
    code = code ? code : plan_lines(&self, &text);
    tdestroy(self.device_lists, free);
    return code ? code : order_plan(&self);
}

static void free_graph(void *entry) {
    shared_graph *graph = entry;
    yoke_edges_destroy(graph->edges);
    pthread_mutex_destroy(&graph->lock);
    free(graph);
}

void plan_free(job_plan *plan) {
    for (job_line *line = plan->lines; line && line < plan->lines + plan->count; line++) {
        for (file_access *next = NULL; line->accesses; line->accesses = next) {
            next = line->accesses->next;
            free(line->accesses);
        }
        for (dependency *next = NULL; line->earlier; line->earlier = next) {
            next = line->earlier->next_earlier;
            free(line->earlier);
        }
    }
    tdestroy(plan->graphs, free_graph);
    families_free(&plan->families);
    files_free(&plan->files);
    free(plan->lines);
    free(plan->text);
}
