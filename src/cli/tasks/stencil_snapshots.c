/* The snapshots of yoke stencil as files: which it may not write, and which it has written. */
#include "base/paths.h"
#include "base/snapshot_names.h"
#include "cli/jobs/files.h"
#include "cli/tasks/stencil_job.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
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

static int validate_input(const stencil_job *job, const option *output, const char *input) {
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

int stencil_validate_snapshots(const stencil_job *job, const option *output) {
    if (!job->own[EVERY].value || !output->value)
        return EXIT_DONE;
    /* Snapshots are named after the file and go beside it, which makes no sense for a pipe or a device. */
    if (path_kind_of(output->value) != PATH_FILE)
        return usage_error("--every needs %s to name a plain file, and %s is not one", output->name,
                           output->value);
    TRY(validate_input(job, output, job->base.input));
    TRY(validate_input(job, output, job->own[WEIGHTS].value));
    return validate_input(job, output, job->own[FORCING].value);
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

/* ---- Going on from a snapshot ---- */

/* A stencil in a job file goes on from a snapshot only if it can prove that the file is its own. Before each
 * snapshot is written, a journal beside it gets the field's checksum and the identity of the line. */

enum { FILES_PER_SNAPSHOT = 2 };

/* The journal is an array of these, one for each snapshot. */
typedef struct journal_entry {
    uint64_t identity;
    uint64_t contents;                           /* 0 if the run cannot go on from this snapshot */
    uint64_t earlier_stamps[FILES_PER_SNAPSHOT]; /* of the snapshot before it */
} journal_entry;

/* The array's or the picture's. Returns false if the run writes none of that kind. */
static bool name_file(char name[PATH_MAX], const stencil_job *job, uint64_t index, int kind) {
    const char *path = kind == 0 ? job->stencil.snapshot_path : job->stencil.snapshot_picture_path;
    if (path)
        snapshot_name(name, path, snapshots_step_at(stencil_snapshot_steps(job), index));
    return path != NULL;
}

static uint64_t contents_of(const yoke_array_spec *spec, uint64_t checksum) {
    return hash_bytes(checksum + spec->dtype, spec->shape, (size_t)spec->rank * sizeof *spec->shape) | 1;
}

/* A run that went on from its own last step would not repeat the check that ended it. */
static bool may_have_ended(const stencil_job *job, const yoke_stencil_result *so_far) {
    const bool is_not_finite = so_far->non_finite > 0 || isinf(so_far->residual);
    return job->stencil.has_tolerance && (so_far->converged || so_far->steps == job->stencil.steps ||
                                          (job->stencil.stops_at_non_finite && is_not_finite));
}

static void note_snapshot(void *context, const yoke_stencil_result *so_far) {
    stencil_job *job = context;
    const task_host *host = job->base.host;
    snapshot_steps taken = stencil_snapshot_steps(job);
    taken.last = job->stencil.first_step + so_far->steps;
    const uint64_t index = snapshots_count(taken) - 1;
    journal_entry entry = {host->identity,
                           may_have_ended(job, so_far) ? 0 : contents_of(&job->spec, so_far->checksum)};
    char name[PATH_MAX];
    for (int kind = 0; kind < FILES_PER_SNAPSHOT && index > 0; kind++)
        if (name_file(name, job, index - 1, kind))
            entry.earlier_stamps[kind] = path_stamp(name, false);
    const int journal = open(host->journal, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    const bool is_noted =
        journal >= 0 && pwrite(journal, &entry, sizeof entry, (off_t)(index * sizeof entry)) == sizeof entry;
    if (!is_noted && !job->has_journal_failed)
        print_notice("%s: cannot be written: %s; --resume will repeat the steps from here", host->journal,
                     strerror(errno));
    job->has_journal_failed |= !is_noted;
    if (journal >= 0)
        close(journal);
}

static bool read_entry(const stencil_job *job, int journal, uint64_t index, journal_entry *entry) {
    return index < snapshots_count(stencil_snapshot_steps(job)) &&
           pread(journal, entry, sizeof *entry, (off_t)(index * sizeof *entry)) == sizeof *entry &&
           entry->identity == job->base.host->identity;
}

/* Whether the snapshot is as it was written, or else deleted and of no use to another line. */
static bool can_stay(const stencil_job *job, uint64_t index, const uint64_t stamps[]) {
    task_host *host = job->base.host;
    char name[PATH_MAX];
    for (int kind = 0; kind < FILES_PER_SNAPSHOT; kind++)
        if (name_file(name, job, index, kind) &&
            (access(name, F_OK) == 0 ? path_stamp(name, false) != stamps[kind] : host->is_named(host, name)))
            return false;
    return true;
}

/* Leaves the field NULL if the file is missing, cut short or another's. */
static int load_if_own(stencil_job *job, const char *name, uint64_t contents) {
    task *base = &job->base;
    if (contents == 0 || path_kind_of(name) != PATH_FILE)
        return EXIT_DONE;
    yoke_array_spec spec = {.size = sizeof spec, .for_stencil = 1};
    const yoke_status status = yoke_array_load(base->team, name, &spec, &job->field, &base->error);
    if (status != YOKE_OK)
        return status == YOKE_BAD_INPUT ? EXIT_DONE : task_call(base, status, NULL);
    yoke_array_describe(job->field, &spec, NULL);
    const yoke_stencil_options no_steps = {.size = sizeof no_steps, .preset = YOKE_JACOBI};
    yoke_stencil_result found = {.size = sizeof found};
    const yoke_status summed = yoke_stencil(job->field, &no_steps, &found, &base->error);
    if (summed == YOKE_OK && contents_of(&spec, found.checksum) == contents)
        return EXIT_DONE;
    yoke_array_destroy(job->field);
    job->field = NULL;
    return summed == YOKE_BAD_ARGUMENT ? EXIT_DONE : task_call(base, summed, NULL);
}

static int go_on_from(stencil_job *job, uint64_t index) {
    const snapshot_steps steps = stencil_snapshot_steps(job);
    job->stencil.first_step = snapshots_step_at(steps, index);
    job->stencil.steps = steps.last - job->stencil.first_step;
    char name[PATH_MAX];
    name_file(name, job, index, 0);
    print_notice("going on from %s, after step %" PRIu64, name, job->stencil.first_step);
    /* The picture is written second, so a kill may have come between the two. */
    if (!name_file(name, job, index, 1))
        return EXIT_DONE;
    return task_call(&job->base, yoke_array_draw(job->field, name, &job->base.error), "--png");
}

static int load_newest(stencil_job *job, int journal) {
    journal_entry entry;
    uint64_t count = 0;
    while (read_entry(job, journal, count, &entry) &&
           (count == 0 || can_stay(job, count - 1, entry.earlier_stamps)))
        count++;
    while (count > 0 && read_entry(job, journal, --count, &entry)) {
        char name[PATH_MAX];
        name_file(name, job, count, 0);
        TRY(load_if_own(job, name, entry.contents));
        if (job->field)
            return go_on_from(job, count);
    }
    return EXIT_DONE;
}

int stencil_resume(stencil_job *job) {
    task_host *host = job->base.host;
    /* --verify vouches for every step, so it must see them all. */
    if (!host || !host->identity || !job->stencil.snapshot_path || job->stencil.verify)
        return EXIT_DONE;
    char output[PATH_MAX];
    files_entry_name(output, job->stencil.snapshot_path);
    host->journal = draft_name(output, ".snapshots");
    job->stencil.before_snapshot = note_snapshot;
    job->stencil.context = job;
    if (!host->resumes)
        unlink(host->journal);
    const int journal = open(host->journal, O_RDONLY | O_CLOEXEC);
    if (journal < 0)
        return EXIT_DONE;
    const int code = load_newest(job, journal);
    close(journal);
    return code;
}
