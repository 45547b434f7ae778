/* A stencil in a job file goes on from a snapshot only if it can prove that the file is its own. Before each
 * snapshot is written, a journal beside it gets the field's checksum and the identity of the line. */
#include "base/paths.h"
#include "base/snapshot_names.h"
#include "cli/jobs/outputs.h"
#include "cli/jobs/stamps.h"
#include "cli/tasks/stencil_job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
static bool may_end_at_check(const stencil_job *job, const yoke_stencil_result *so_far) {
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
                           may_end_at_check(job, so_far) ? 0 : contents_of(&job->spec, so_far->checksum)};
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
        return status == YOKE_BAD_INPUT ? EXIT_DONE : task_check(base, status, NULL);
    yoke_array_describe(job->field, &spec, NULL);
    const yoke_stencil_options no_steps = {.size = sizeof no_steps, .preset = YOKE_JACOBI};
    yoke_stencil_result found = {.size = sizeof found};
    const yoke_status summed = yoke_stencil(job->field, &no_steps, &found, &base->error);
    if (summed == YOKE_OK && contents_of(&spec, found.checksum) == contents)
        return EXIT_DONE;
    yoke_array_destroy(job->field);
    job->field = NULL;
    return summed == YOKE_BAD_ARGUMENT ? EXIT_DONE : task_check(base, summed, NULL);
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
    return task_check(&job->base, yoke_array_draw(job->field, name, &job->base.error), "--png");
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
        CHECK(load_if_own(job, name, entry.contents));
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
