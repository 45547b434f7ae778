#include "cli/jobs/files.h"

#include "base/paths.h"
#include "cli/common/options.h"
#include "cli/jobs/heap.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Tasks make no folders, so a path through a missing one can only fail, and stays as it is. */
void files_entry_name(char name[PATH_MAX], const char *path) {
    const int length = folder_length(path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", length, path);
    if (strcmp(path, "-") == 0 || !realpath(folder, name)) {
        snprintf(name, PATH_MAX, "%s", path);
        return;
    }
    const size_t used = name[1] ? strlen(name) : 0;
    snprintf(name + used, PATH_MAX - used, "/%s", path + length);
}

/* Moves `name` along one link. Returns false if it is none. */
static bool follow(char name[PATH_MAX]) {
    char path[2 * PATH_MAX];
    const int folder = folder_length(name);
    const ssize_t length = readlink(name, path + folder, PATH_MAX - 1);
    if (length <= 0)
        return false;
    path[folder + length] = '\0';
    memcpy(path, name, (size_t)folder);
    files_entry_name(name, path[folder] == '/' ? path + folder : path);
    return true;
}

static job_file *add_entry(file_set *set, const char *name) {
    job_file *file = named_add(&set->files, name, sizeof *file);
    file->target = file->target ? file->target : file;
    return file;
}

static job_file *unless_null_device(job_file *file) {
    return strcmp(file->name, "/dev/null") == 0 ? NULL : file;
}

job_file *files_add(file_set *set, const char *path, bool is_written) {
    const bool is_stdin = strcmp(path, "-") == 0;
    char name[PATH_MAX];
    files_entry_name(name, path);
    job_file *entry = add_entry(set, name);
    job_file *file = entry;
    for (int links = 0; links < MOST_LINKS && !is_stdin && follow(name); links++)
        file = add_entry(set, name);
    entry->target = file;
    /* Through /dev/stdout, even a plain file is written in place. */
    file->is_stream |= is_stdin || (is_written ? path_kind_of(path) != PATH_FILE : path_is_special(path));
    return unless_null_device(file);
}

job_file *files_find(const file_set *set, const char *path) {
    char name[PATH_MAX];
    files_entry_name(name, path);
    const job_file *entry = named_find(&set->files, name);
    return entry ? entry->target : NULL;
}

void file_note_write(job_file *file, uint32_t line) {
    file->is_made |= file->first_reader == 0 || line < file->first_reader;
}

typedef struct walk {
    void (*visit)(job_file *file, void *context);
    void *context;
} walk;

static void visit_node(const void *node, VISIT when, void *context) {
    const walk *self = context;
    if (when == postorder || when == leaf)
        self->visit(*(job_file *const *)node, self->context);
}

void files_each(const file_set *set, void (*visit)(job_file *file, void *context), void *context) {
    twalk_r(set->files, visit_node, &(walk){visit, context});
}

void files_free(file_set *set) {
    tdestroy(set->files, free);
}
