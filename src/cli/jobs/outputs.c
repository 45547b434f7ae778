#include "cli/jobs/outputs.h"

#include "cli/common/options.h"
#include "cli/jobs/heap.h"
#include "cli/jobs/stamps.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The same in every run, so that a killed run's draft is replaced. The suffix picks the format. */
char *draft_name(const char *path, const char *suffix) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return formatted("%.*s.yoke-%016" PRIx64 "%s", (int)(name - path), path,
                     hash_bytes(0, name, strlen(name)), suffix);
}

const char *outputs_add(output_list *list, const file_set *files, const char *path, bool may_wait) {
    job_file *file = files_find(files, path);
    if (file && strcmp(file->name, "/dev/null") == 0)
        return path;
    /* A batch may list a source twice. */
    for (size_t i = 0; file && file->is_rewritten && i < list->count; i++)
        if (list->items[i].file == file && list->items[i].draft)
            return list->items[i].draft;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 4;
        list->items = must(reallocarray(list->items, list->capacity, sizeof *list->items));
    }
    char *draft = may_wait && file && file->is_rewritten ? draft_name(file->name, path_suffix(path)) : NULL;
    list->items[list->count++] = (task_output_file){must(strdup(path)), file, draft};
    return draft ? draft : path;
}

uint64_t outputs_stamp(const task_output_file *output) {
    if (!output->file)
        return path_stamp(output->path, false);
    file_forget(output->file);
    return output->draft ? path_stamp(output->draft, output->file->has_original) : file_stamp(output->file);
}

int outputs_commit(output_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        task_output_file *output = &list->items[i];
        struct stat older;
        if (!output->draft)
            continue;
        if (stat(output->file->name, &older) == 0)
            chmod(output->draft, older.st_mode & 0777);
        if (rename(output->draft, output->file->name) != 0) {
            print_error("%s: cannot be written: %s", output->path, strerror(errno));
            return EXIT_FAILED;
        }
        free(output->draft);
        output->draft = NULL;
    }
    return EXIT_DONE;
}

void outputs_clear(output_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].draft)
            unlink(list->items[i].draft);
        free(list->items[i].draft);
        free(list->items[i].path);
    }
    free(list->items);
    *list = (output_list){0};
}
