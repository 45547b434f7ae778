/* The snapshots of yoke stencil as files: which it may not write, and which it has written. */
#include "base/paths.h"
#include "base/snapshot_names.h"
#include "cli/jobs/files.h"
#include "cli/tasks/stencil_job.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With more snapshots than this, reading their folder is the quicker way to find links among them. */
enum { MOST_NAMES_TRIED = 10000 };

static bool snapshot_leads_to(const char *path, uint64_t step, const char *target) {
    char name[PATH_MAX];
    char resolved[PATH_MAX];
    snapshot_name(name, path, step);
    return realpath(name, resolved) && strcmp(resolved, target) == 0;
}

/* The step of a snapshot that would replace `target`, or 0. Both paths are absolute, unless the folder is
 * missing. */
static uint64_t step_replacing(const char *path, snapshot_steps steps, const char *target) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return 0;
    if (snapshots_count(steps) <= MOST_NAMES_TRIED) {
        for (uint64_t i = 0; i < snapshots_count(steps); i++)
            if (snapshot_leads_to(path, snapshots_step_at(steps, i), target))
                return snapshots_step_at(steps, i);
        return 0;
    }
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)(slash + 1 - path), path);
    DIR *folder = opendir(name);
    uint64_t found = 0;
    for (const struct dirent *entry = NULL; folder && !found && (entry = readdir(folder));) {
        const uint64_t step = snapshot_step(slash + 1, entry->d_name);
        found = snapshots_include(steps, step) && snapshot_leads_to(path, step, target) ? step : 0;
    }
    if (folder)
        closedir(folder);
    return found;
}

static int check_input(const stencil_job *job, const option *output, const char *input) {
    char path[PATH_MAX];
    char target[PATH_MAX];
    if (!input || !realpath(strcmp(input, "-") == 0 ? "/proc/self/fd/0" : input, target))
        return EXIT_DONE;
    files_entry_name(path, output->value);
    const bool is_field = input == job->base.input;
    const uint64_t own_step = is_field ? snapshot_step(path, target) : 0;
    if (own_step && !job->own[FIRST_STEP].value)
        return usage_error("%s is a snapshot of %s, and new ones would be numbered from 0 again; to go on "
                           "from it, add --first-step %" PRIu64,
                           input, output->value, own_step);
    const uint64_t step = step_replacing(path, stencil_snapshot_steps(job), target);
    if (step)
        return usage_error("--every would replace %s, which is an input, with the snapshot of step %" PRIu64
                           "; give %s another name%s",
                           input, step, output->name,
                           is_field ? ", or give --first-step the steps that the input has taken" : "");
    return EXIT_DONE;
}

int stencil_check_snapshots(const stencil_job *job, const option *output) {
    if (!job->own[EVERY].value || !output->value)
        return EXIT_DONE;
    /* Snapshots are named after the file and go beside it, which makes no sense for a pipe or a device. */
    if (path_kind_of(output->value) != PATH_FILE)
        return usage_error("--every needs %s to name a plain file, and %s is not one", output->name,
                           output->value);
    CHECK(check_input(job, output, job->base.input));
    CHECK(check_input(job, output, job->own[WEIGHTS].value));
    return check_input(job, output, job->own[FORCING].value);
}

void stencil_announce_snapshots(const stencil_job *job, const char *path) {
    task_host *host = job->base.host;
    if (!host || !path)
        return;
    snapshot_steps taken = stencil_snapshot_steps(job);
    taken.last = job->stencil.first_step + job->result.steps;
    for (uint64_t i = 0; i < snapshots_count(taken); i++) {
        const uint64_t step = snapshots_step_at(taken, i);
        char name[PATH_MAX];
        snapshot_name(name, path, step);
        /* The user may have deleted some of those from before a resume. */
        if (step > job->stencil.first_step || access(name, F_OK) == 0)
            host->has_written(host, name);
    }
}
