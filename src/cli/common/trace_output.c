#include "cli/common/trace_output.h"

#include "cli/common/task.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool holds_other_data(const char *path, const struct stat *facts) {
    if (!S_ISREG(facts->st_mode) || facts->st_size == 0)
        return false;
    char start[sizeof TRACE_OPENING] = "";
    FILE *older = fopen(path, "re");
    const bool is_timeline = older && fgets(start, sizeof start, older) && strcmp(start, TRACE_OPENING) == 0;
    if (older)
        fclose(older);
    return !is_timeline;
}

/* `yoke bfs --trace graph.mtx` is easily typed, and no input of yoke's is JSON. */
static int refuse_other_files(const option *given, const struct stat *older) {
    const char *suffix = path_suffix(given->value);
    for (const char *const *result = (const char *const[]){".npy", ".csv", ".png", NULL}; *result; result++)
        if (strcasecmp(suffix, *result) == 0)
            return usage_error("%s writes JSON, so its file cannot be %s", given->name, given->value);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat standard;
        if (fstat(descriptor, &standard) == 0 && !S_ISCHR(standard.st_mode) && is_same_file(&standard, older))
            return usage_error("%s: %s is in use as stdin, stdout or stderr", given->name, given->value);
    }
    if (strcasecmp(suffix, ".json") != 0 && holds_other_data(given->value, older))
        return usage_error("%s would replace %s, which is not a timeline; name a new file, or one in .json",
                           given->name, given->value);
    return EXIT_DONE;
}

int trace_output_open(trace_output *output, const option *given) {
    if (!*given->value)
        return option_refuse(given);
    CHECK(check_room(given, 1));
    *output = (trace_output){.given = *given};
    stat(given->value, &output->older);
    CHECK(refuse_other_files(given, &output->older));
    yoke_error error;
    const yoke_status status = output_open(&output->file, given->value, OUTPUT_TEXT, &error);
    if (status != YOKE_OK)
        output_close(&output->file);
    return check_written(given, status, &error);
}

/* As it is when -o names the same file. */
static bool was_written_meanwhile(const trace_output *output) {
    struct stat now;
    return !output->file.is_stream && stat(output->file.target, &now) == 0 &&
           (!is_same_file(&now, &output->older) || now.st_size != output->older.st_size) &&
           holds_other_data(output->file.target, &now);
}

int trace_output_finish(trace_output *output) {
    const option *given = &output->given;
    yoke_error error;
    if (output_finish(&output->file, &error) == YOKE_OK && was_written_meanwhile(output))
        return usage_error("%s: something else was written to %s, so the timeline is in %s", given->name,
                           given->value, output->file.draft);
    const yoke_status status = output_commit(&output->file, &error);
    output_close(&output->file);
    return check_written(given, status, &error);
}
