/* What a task may write, given the files that it has declared. */
#include "base/output_file.h"
#include "cli/common/task.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

void task_declare(const task *job, file_use use) {
    task_needs *needs = job->needs;
    if (use.path)
        needs->files[needs->file_count++] = use;
}

const char *task_output(const task *job, const char *path) {
    return job->host ? job->host->will_write(job->host, path) : path;
}

int explain_write(const option *file, yoke_status status, const yoke_error *error) {
    if (status != YOKE_OK)
        print_error("%s: %s", file->name, error->message);
    return exit_code_of(status);
}

int require_room(const option *file, uint64_t bytes) {
    if (!file->value)
        return EXIT_DONE;
    if (strcmp(file->value, "-") == 0)
        return usage_error("%s takes a file name, not '-': stdout carries the summary", file->name);
    yoke_error error;
    return explain_write(file, output_require_room(file->value, bytes, &error), &error);
}

int task_require_room(const task *job, uint64_t bytes) {
    return require_room(&job->common[OUTPUT], bytes);
}

int protect_standard_streams(const option *file) {
    const bool is_stdout = path_is_open_as(file->value, STDOUT_FILENO);
    if ((is_stdout || path_is_open_as(file->value, STDERR_FILENO)) && path_kind_of(file->value) == PATH_FILE)
        return usage_error("%s would replace %s, which is where %s goes", file->name, file->value,
                           is_stdout ? "stdout" : "stderr");
    if (is_stdout && !path_is_open_as("/dev/null", STDOUT_FILENO))
        console_yield_stdout();
    return EXIT_DONE;
}

/* A declared path is the very string that its option holds. */
static option option_of(const task *job, const char *path) {
    const option *const tables[] = {job->common, job->own};
    for (int i = 0; i < 2; i++)
        for (const option *entry = tables[i]; entry->name; entry++)
            if (entry->value == path)
                return *entry;
    for (const file_use *use = job->needs->files; use < job->needs->files + job->needs->file_count; use++)
        if (use->path == path && use->option)
            return (option){use->option, .value = path};
    return (option){"the input", .value = path};
}

static bool would_replace(const char *output, const char *input) {
    if (strcmp(input, "-") == 0)
        return paths_collide(output, "/proc/self/fd/0");
    return access(input, F_OK) == 0 && paths_collide(output, input);
}

int task_protect_inputs(const task *job, const option *output) {
    /* Then the file is the field, whatever else it serves as. */
    if (job->may_update_input && job->input && output->value == job->common[OUTPUT].value &&
        path_kind_of(output->value) == PATH_FILE && would_replace(output->value, job->input))
        return EXIT_DONE;
    for (const file_use *use = job->needs->files; use < job->needs->files + job->needs->file_count; use++) {
        if (use->kind != USE_READ || !would_replace(output->value, use->path))
            continue;
        const bool is_main = use->path == job->input || use->is_implied;
        return usage_error("%s would replace %s, which is the input%s%s", output->name, output->value,
                           is_main ? "" : " of ", is_main ? "" : option_of(job, use->path).name);
    }
    return EXIT_DONE;
}

/* A timeline looks after itself, since it can also meet names that are known only later. */
static bool is_result(const task *job, const file_use *use) {
    return use->kind == USE_WRITE && use->path != job->common[TRACE].value;
}

static int validate_result(const task *job, const file_use *use, const option *output) {
    for (const file_use *earlier = job->needs->files; earlier < use; earlier++)
        if (is_result(job, earlier) && paths_collide(earlier->path, use->path))
            return usage_error("%s and %s both name %s, so one would replace the other",
                               option_of(job, earlier->path).name, output->name, earlier->path);
    return protect_standard_streams(output);
}

int task_validate_files(const task *job) {
    for (const file_use *use = job->needs->files; use < job->needs->files + job->needs->file_count; use++) {
        const option output = option_of(job, use->path);
        if (use->kind == USE_WRITE)
            TRY(task_protect_inputs(job, &output));
        if (is_result(job, use))
            TRY(validate_result(job, use, &output));
    }
    return EXIT_DONE;
}

void task_note_format(const task *job, const option *file, const char *usual_suffix, const char *format) {
    const char *suffix = path_suffix(file->value);
    if (*suffix && strcasecmp(suffix, usual_suffix) != 0 && !task_has(job, QUIET))
        print_notice("%s: %s was written as %s, despite its name", file->name, file->value, format);
}
