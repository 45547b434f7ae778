/* Outputs that no line spells out: out.000100.npy of --every, and out.SOURCE.csv of a batch.
 * The lines that write one family all name the same -o, so each waits for the one before. A file of the
 * family therefore needs only a few of them: the first and the last between two lines that name it. Giving it
 * all of them would take memory for lines times files. */
#include "base/snapshot_names.h"
#include "cli/common/heap.h"
#include "cli/jobs/plan.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* The labels that one line may write; or bounds on those of several. */
typedef struct reach {
    snapshot_steps steps;
    bool has_any_label; /* as a batch has, since a vertex may have any name */
    bool is_sure;       /* to write all of its steps */
} reach;

typedef struct family_writer {
    job_line *line;
    reach own;
    reach joint; /* of the range of writers that halving splits just before this one */
} family_writer;

/* All of STEM.LABEL.SUFFIX, for any label. */
typedef struct family {
    const char *name;
    family_writer *writers; /* in the order of their lines */
    size_t count, capacity;
} family;

typedef enum writer_kind { ANY_WRITER, SNAPSHOT_WRITER, SURE_WRITER } writer_kind;

typedef struct query {
    const family *family;
    uint64_t step; /* 0 if the label is not one */
    writer_kind kind;
    uint32_t first_line, last_line;
} query;

static char *family_name(const char *stem, const char *stem_end, const char *suffix) {
    return formatted("%.*s/%s", (int)(stem_end - stem), stem, suffix);
}

void families_add(family_set *set, job_line *line, file_use use) {
    char path[PATH_MAX];
    files_entry_name(path, use.path);
    char *name = family_name(path, path_suffix(path), path_suffix(path));
    family *own = named_add(&set->families, name, sizeof *own);
    free(name);
    RESERVE(own->writers, own->capacity, own->count + 1);
    const reach batch = {.steps.after = UINT64_MAX, .has_any_label = true};
    const reach snapshots = {.steps = use.steps, .is_sure = !use.may_stop_early};
    own->writers[own->count++] = (family_writer){line, use.kind == USE_PER_SOURCE ? batch : snapshots};
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    while (b > 0) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* NOLINTNEXTLINE(misc-no-recursion): halving keeps it 20 calls deep at most */
static reach join_reaches(family_writer *writers, size_t count) {
    if (count == 1)
        return writers->own;
    const reach a = join_reaches(writers, count / 2);
    const reach b = join_reaches(writers + count / 2, count - count / 2);
    const snapshot_steps steps = {common_divisor(a.steps.every, b.steps.every),
                                  min_u64(a.steps.after, b.steps.after), max_u64(a.steps.last, b.steps.last)};
    return writers[count / 2].joint =
               (reach){steps, a.has_any_label || b.has_any_label, a.is_sure || b.is_sure};
}

static void index_family(const void *node, VISIT when, int depth) {
    (void)depth;
    const family *own = *(family *const *)node;
    if (when == postorder || when == leaf)
        join_reaches(own->writers, own->count);
}

/* The first, or the last, of these writers that fits. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static const family_writer *search(const family_writer *writers, size_t count, query wanted, bool last) {
    const size_t half = count / 2;
    const reach all = count == 1 ? writers->own : writers[half].joint;
    const bool has_step =
        snapshots_include(all.steps, wanted.step) && (all.is_sure || wanted.kind != SURE_WRITER);
    if (!(has_step || (all.has_any_label && wanted.kind == ANY_WRITER)) ||
        writers[0].line->number > wanted.last_line || writers[count - 1].line->number < wanted.first_line)
        return NULL;
    if (count == 1)
        return writers;
    const family_writer *const halves[] = {writers, writers + half};
    const size_t counts[] = {half, count - half};
    const family_writer *found = search(halves[last], counts[last], wanted, last);
    return found ? found : search(halves[!last], counts[!last], wanted, last);
}

static const family_writer *find(query wanted, writer_kind kind, bool last) {
    wanted.kind = kind;
    return search(wanted.family->writers, wanted.family->count, wanted, last);
}

typedef void family_visitor(job_file *entry, query wanted, void *context);

static void each_family_of(const family_set *set, job_file *entry, family_visitor *visit, void *context) {
    const char *slash = strrchr(entry->name, '/');
    const char *own_suffix = path_suffix(entry->name);
    /* After a name without a suffix, the label comes last. */
    const char *const suffixes[] = {own_suffix, strchr(own_suffix, '\0')};
    for (int i = 0; i < 2 && *own_suffix; i++) {
        for (const char *dot = strchr(slash ? slash : entry->name, '.'); dot && dot < suffixes[i];
             dot = strchr(dot + 1, '.')) {
            char *name = family_name(entry->name, dot, suffixes[i]);
            const family *found = named_find(&set->families, name);
            free(name);
            const uint64_t step = found ? snapshot_label_step(dot + 1, (size_t)(suffixes[i] - dot - 1)) : 0;
            if (found)
                visit(entry, (query){found, step, .last_line = UINT32_MAX}, context);
        }
    }
}

static void add_writer(job_file *file, const family_writer *writer) {
    line_add_access(writer->line, file, NULL, writer->own.is_sure ? ACCESS_WRITE : ACCESS_MAY_WRITE);
}

static void add_outer_writers(job_file *file, query wanted) {
    const family_writer *first = find(wanted, ANY_WRITER, false);
    if (!first)
        return;
    const family_writer *last = find(wanted, ANY_WRITER, true);
    const family_writer *last_sure = find(wanted, SURE_WRITER, true);
    add_writer(file, first);
    if (last != first)
        add_writer(file, last);
    if (last_sure && last_sure != first && last_sure != last)
        add_writer(file, last_sure);
}

static void add_writers(job_file *entry, query wanted, void *unused) {
    (void)unused;
    job_file *file = entry->target;
    file->is_snapshot |= find(wanted, SNAPSHOT_WRITER, false) != NULL;
    /* A link may join two families whose lines do not wait for each other, so then all of them count. */
    file->is_family_link_target |= entry != file;
    if (file->is_family_link_target) {
        for (const family_writer *next = NULL; (next = find(wanted, ANY_WRITER, false));
             wanted.first_line = next->line->number + 1)
            add_writer(file, next);
        return;
    }
    for (const file_access *named = file->named; named; named = named->earlier_named) {
        wanted.first_line = named->line->number;
        add_outer_writers(file, wanted);
        wanted.last_line = named->line->number - 1;
    }
    wanted.first_line = 0;
    add_outer_writers(file, wanted);
}

static void apply_to_link(job_file *entry, void *set) {
    if (entry->target != entry)
        each_family_of(set, entry, add_writers, NULL);
}

static void apply_to_file(job_file *entry, void *set) {
    if (entry->target == entry)
        each_family_of(set, entry, add_writers, NULL);
}

void families_apply(family_set *set, const file_set *files) {
    if (!set->families)
        return;
    twalk(set->families, index_family);
    files_each(files, apply_to_link, set);
    files_each(files, apply_to_file, set);
}

static void add_last_sure_writer(job_file *entry, query wanted, void *unused) {
    (void)unused;
    const family_writer *writer = find(wanted, SURE_WRITER, true);
    if (writer)
        add_writer(entry->target, writer);
    entry->target->is_snapshot |= writer != NULL;
}

void families_adopt(family_set *set, job_file *file) {
    each_family_of(set, file, add_last_sure_writer, NULL);
}

static void note_likely_writer(job_file *entry, query wanted, void *line) {
    /* A batch with `-o out` is not taken to write out.txt, though a vertex could be called txt. */
    const char *suffix = path_suffix(entry->name);
    const bool is_likely =
        strrchr(wanted.family->name, '/')[1] || !suffix[1 + strspn(suffix + 1, "0123456789")];
    const family_writer *writer = find(wanted, is_likely ? ANY_WRITER : SNAPSHOT_WRITER, false);
    if (writer)
        *(const job_line **)line = writer->line;
}

const job_line *families_likely_writer(const family_set *set, job_file *file) {
    const job_line *line = NULL;
    each_family_of(set, file, note_likely_writer, (void *)&line);
    return line;
}

static void free_family(void *entry) {
    free(((family *)entry)->writers);
    free(entry);
}

void families_free(family_set *set) {
    tdestroy(set->families, free_family);
}
