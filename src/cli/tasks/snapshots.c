/* The snapshots of a stencil or a model as files: which it may not write, and which it has written. */
#include "base/hash.h"
#include "base/paths.h"
#include "base/snapshot_names.h"
#include "cli/jobs/files.h"
#include "cli/tasks/stepping.h"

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

static int validate_input(const stepping_job *job, const option *output, const char *input, bool is_field) {
    char path[PATH_MAX];
    char target[PATH_MAX];
    if (!input || !realpath(strcmp(input, "-") == 0 ? "/proc/self/fd/0" : input, target))
        return EXIT_DONE;
    files_entry_name(path, output->value);
    const uint64_t own_step = is_field ? snapshot_step(path, target) : 0;
    if (own_step && !job->own[FIRST_STEP].value)
        return usage_error("%s is a snapshot of %s, and new ones would be numbered from 0 again; to go on "
                           "from it, add --first-step %" PRIu64,
                           input, output->value, own_step);
    const uint64_t step = step_replacing(path, stepping_snapshots(job), target);
    if (step)
        return usage_error("--every would replace %s, which is an input, with the snapshot of step %" PRIu64
                           "; give %s another name%s",
                           input, step, output->name,
                           is_field ? ", or give --first-step the steps that the input has taken" : "");
    return EXIT_DONE;
}

int snapshots_validate(const stepping_job *job, const char *input, bool is_field) {
    for (int i = 0; i < FILE_KINDS * job->saved_count && job->own[EVERY].value; i++) {
        const option output = {stepping_output(job, i % FILE_KINDS)->name,
                               .value = job->paths[i % FILE_KINDS][i / FILE_KINDS]};
        /* Snapshots are named after the file and go beside it, which makes no sense for a pipe or a device.
         */
        if (output.value && path_kind_of(output.value) != PATH_FILE)
            return usage_error("--every needs %s to name a plain file, and %s is not one", output.name,
                               output.value);
        TRY(output.value ? validate_input(job, &output, input, is_field) : EXIT_DONE);
    }
    return EXIT_DONE;
}

/* Of a saved field, in the snapshot with this index. Returns false if the run writes no such file. */
static bool name_file(char name[PATH_MAX], const stepping_job *job, uint64_t index, int kind, int field) {
    const char *path = field < job->saved_count ? job->paths[kind][field] : NULL;
    if (path)
        snapshot_name(name, path, snapshots_step_at(stepping_snapshots(job), index));
    return path != NULL;
}

void snapshots_announce(const stepping_job *job) {
    task_host *host = job->base.host;
    if (!host || !job->own[EVERY].value)
        return;
    snapshot_steps taken = stepping_snapshots(job);
    taken.last = job->options.first_step + job->result.steps;
    char name[PATH_MAX];
    for (int kind = 0; kind < FILE_KINDS; kind++)
        for (uint64_t i = 0; i < snapshots_count(taken); i++)
            for (int field = 0; name_file(name, job, i, kind, field); field++)
                /* The user may have deleted some of those from before a resume. */
                if (snapshots_step_at(taken, i) > job->options.first_step || access(name, F_OK) == 0)
                    host->has_written(host, name);
    if (path_is_vti(job->options.snapshot_path) && snapshots_count(taken) > 0) {
        series_name(name, job->options.snapshot_path);
        host->has_written(host, name);
    }
}

/* ---- Going on from a snapshot ---- */

/* A line of a job file goes on from a snapshot only if it can prove that the file is its own. Before each
 * snapshot is written, a journal beside it gets the field's checksum and the identity of the line. */

/* The journal is an array of these, one for each snapshot. */
typedef struct journal_entry {
    uint64_t identity;
    uint64_t contents;                   /* 0 if the run cannot go on from this snapshot */
    uint64_t earlier_stamps[FILE_KINDS]; /* of the snapshot before it */
} journal_entry;

/* Of all the files of one kind in a snapshot. */
static uint64_t stamp_files(const stepping_job *job, uint64_t index, int kind) {
    uint64_t stamp = 0;
    char name[PATH_MAX];
    for (int field = 0; name_file(name, job, index, kind, field); field++)
        stamp = mix64(stamp) + path_stamp(name, false);
    return stamp;
}

static uint64_t contents_of(const yoke_array_spec *spec, uint64_t checksum) {
    return hash_bytes(checksum + spec->dtype, spec->shape, (size_t)spec->rank * sizeof *spec->shape) | 1;
}

/* A run that went on from its own last step would not repeat the check that ended it. */
static bool may_have_ended(const stepping_job *job, const yoke_stencil_result *so_far) {
    const bool is_not_finite = so_far->non_finite > 0 || isinf(so_far->residual);
    return job->options.has_tolerance && (so_far->converged || so_far->steps == job->options.steps ||
                                          (job->options.stops_at_non_finite && is_not_finite));
}

static void note_snapshot(void *context, const yoke_stencil_result *so_far) {
    stepping_job *job = context;
    const task_host *host = job->base.host;
    snapshot_steps taken = stepping_snapshots(job);
    taken.last = job->options.first_step + so_far->steps;
    const uint64_t index = snapshots_count(taken) - 1;
    journal_entry entry = {host->identity,
                           may_have_ended(job, so_far) ? 0 : contents_of(&job->spec, so_far->checksum)};
    for (int kind = 0; kind < FILE_KINDS && index > 0; kind++)
        entry.earlier_stamps[kind] = stamp_files(job, index - 1, kind);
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

static bool read_entry(const stepping_job *job, int journal, uint64_t index, journal_entry *entry) {
    return index < snapshots_count(stepping_snapshots(job)) &&
           pread(journal, entry, sizeof *entry, (off_t)(index * sizeof *entry)) == sizeof *entry &&
           entry->identity == job->base.host->identity;
}

/* Whether the snapshot is as it was written, or else deleted and of no use to another line. */
static bool can_stay(const stepping_job *job, uint64_t index, const uint64_t stamps[]) {
    task_host *host = job->base.host;
    char name[PATH_MAX];
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        bool is_gone = true;
        for (int field = 0; name_file(name, job, index, kind, field); field++)
            is_gone &= access(name, F_OK) != 0 && !host->is_named(host, name);
        if (!is_gone && stamp_files(job, index, kind) != stamps[kind])
            return false;
    }
    return true;
}

/* Adds the array to `checksum` as the library does, or leaves it NULL if the file is missing, cut short or no
 * field. */
static int load_field(task *base, const char *name, yoke_array **array, uint64_t *checksum) {
    if (path_kind_of(name) != PATH_FILE)
        return EXIT_DONE;
    const yoke_array_spec spec = {.size = sizeof spec, .for_stencil = 1};
    const yoke_stencil_options no_steps = {.size = sizeof no_steps, .preset = YOKE_JACOBI};
    yoke_stencil_result found = {.size = sizeof found};
    yoke_status status = yoke_array_load(base->team, name, &spec, array, &base->error);
    status = status ? status : yoke_stencil(*array, &no_steps, &found, &base->error);
    *checksum = mix64(*checksum) + found.checksum;
    if (status == YOKE_OK)
        return EXIT_DONE;
    yoke_array_destroy(*array);
    *array = NULL;
    return status == YOKE_BAD_INPUT || status == YOKE_BAD_ARGUMENT ? EXIT_DONE
                                                                   : task_call(base, status, NULL);
}

static int load_if_own(stepping_job *job, uint64_t index, int state_count, uint64_t contents, bool *is_own) {
    yoke_array *loaded[MOST_SAVED] = {0};
    yoke_array_spec spec = {.size = sizeof spec};
    uint64_t checksum = 0;
    int code = EXIT_DONE;
    *is_own = contents != 0;
    for (int field = 0; field < state_count && *is_own; field++) {
        char name[PATH_MAX];
        name_file(name, job, index, ARRAY_FILES, field);
        code = load_field(&job->base, name, &loaded[field], &checksum);
        *is_own = yoke_array_describe(loaded[field], &spec, NULL) == YOKE_OK;
    }
    *is_own &= contents_of(&spec, checksum) == contents;
    for (int field = 0; field < state_count; field++) {
        yoke_array_destroy(*is_own ? *job->saved[field] : loaded[field]);
        *job->saved[field] = *is_own ? loaded[field] : *job->saved[field];
    }
    return code;
}

static int go_on_from(stepping_job *job, uint64_t index) {
    const snapshot_steps steps = stepping_snapshots(job);
    job->options.first_step = snapshots_step_at(steps, index);
    job->options.steps = steps.last - job->options.first_step;
    char name[PATH_MAX];
    name_file(name, job, index, ARRAY_FILES, 0);
    print_notice("going on from %s, after step %" PRIu64, name, job->options.first_step);
    /* Pictures are written last, so a kill may have come before them. */
    for (int field = 0; name_file(name, job, index, PICTURE_FILES, field); field++)
        TRY(task_call(&job->base,
                      yoke_array_draw_with(*job->saved[field], name, &job->picture, &job->base.error),
                      "--png"));
    return EXIT_DONE;
}

static int load_newest(stepping_job *job, int journal, int state_count) {
    journal_entry entry;
    uint64_t count = 0;
    while (read_entry(job, journal, count, &entry) &&
           (count == 0 || can_stay(job, count - 1, entry.earlier_stamps)))
        count++;
    while (count > 0 && read_entry(job, journal, --count, &entry)) {
        bool is_own = false;
        TRY(load_if_own(job, count, state_count, entry.contents, &is_own));
        if (is_own)
            return go_on_from(job, count);
    }
    return EXIT_DONE;
}

int snapshots_resume(stepping_job *job, int state_count) {
    task_host *host = job->base.host;
    /* --verify vouches for every step, so it must see them all. */
    if (!host || !host->identity || !job->options.snapshot_path || path_is_vti(job->options.snapshot_path) ||
        job->options.verify)
        return EXIT_DONE;
    char output[PATH_MAX];
    files_entry_name(output, job->paths[ARRAY_FILES][0]);
    host->journal = draft_name(output, ".snapshots");
    job->options.before_snapshot = note_snapshot;
    job->options.context = job;
    if (!host->resumes)
        unlink(host->journal);
    const int journal = open(host->journal, O_RDONLY | O_CLOEXEC);
    if (journal < 0)
        return EXIT_DONE;
    const int code = load_newest(job, journal, state_count);
    close(journal);
    return code;
}
