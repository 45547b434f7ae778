#include "cli/jobs/files.h"

#include "base/output_file.h"
#include "cli/common/heap.h"
#include "cli/common/task.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Adds the path's parts to the absolute `name`, without asking the file system. */
static void append_parts(char name[PATH_MAX], const char *path) {
    for (size_t length = 0; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        const size_t used = name[1] ? strlen(name) : 0;
        if (strncmp(path, "..", length) != 0)
            snprintf(name + used, PATH_MAX - used, "/%.*s", (int)length, path);
        else if (length == 2)
            name[folder_length(name) > 1 ? folder_length(name) - 1 : 1] = '\0';
    }
}

/* A program may be about to make the folder, so a path through a missing one gets the name that it will have.
 */
void files_entry_name(char name[PATH_MAX], const char *path) {
    char folder[PATH_MAX];
    for (int length = folder_length(path); strcmp(path, "-") != 0 && length < PATH_MAX - 1;) {
        snprintf(folder, sizeof folder, "%.*s.", length, path);
        if (realpath(folder, name)) {
            append_parts(name, path + length);
            return;
        }
        if (length == 0)
            break;
        folder[length - 1] = '\0';
        length = folder_length(folder);
    }
    snprintf(name, PATH_MAX, "%s", path);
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
    file->set = set;
    file->target = file->target ? file->target : file;
    return file;
}

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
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
    const bool is_special = is_written ? path_kind_of(path) != PATH_FILE : path_is_special(path);
    file->is_stream |= is_stdin || (is_special && !is_folder(path));
    file->is_written |= is_written;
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

static void find_folder(job_file *file, void *unused) {
    (void)unused;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", file->name);
    for (char *slash = NULL; (slash = strrchr(name, '/'));) {
        *slash = '\0';
        job_file *folder = named_find(&file->set->files, name);
        if (!folder || !folder->named)
            continue;
        file->folder = file->folder ? file->folder : folder;
        folder->holds_written |= file->is_written;
    }
}

void files_find_folders(const file_set *set) {
    files_each(set, find_folder, NULL);
}

void files_free(file_set *set) {
    tdestroy(set->files, free);
}

/* ---- Stamps. Records hold them, so how they are made must not change ---- */

enum { LARGEST_READ = 64 << 20, PIECE = 64 << 10 };

/* Several lines may read one file at once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Each round is a bijection, so a change within one word always shows. */
static uint64_t absorb(uint64_t state, uint64_t word) {
    word *= 0xbf58476d1ce4e5b9ULL;
    state = (state ^ word ^ (word >> 29)) * 0x9e3779b97f4a7c15ULL;
    return state ^ (state >> 32);
}

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t count) {
    size_t done = 0;
    for (uint64_t word = 0; done + sizeof word <= count; done += sizeof word) {
        memcpy(&word, (const char *)bytes + done, sizeof word);
        state = absorb(state, word);
    }
    uint64_t rest = 0;
    memcpy(&rest, (const char *)bytes + done, count - done);
    return absorb(absorb(state, rest), count);
}

static uint64_t size_and_time(const struct stat *facts) {
    const int64_t words[] = {facts->st_size, facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec};
    return hash_bytes(2, words, sizeof words);
}

uint64_t path_signature(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return NO_STAMP;
    const int64_t words[] = {(int64_t)facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    return hash_bytes(size_and_time(&facts), words, sizeof words);
}

static uint64_t hash_contents(int descriptor, size_t size) {
    char piece[PIECE];
    uint64_t state = 1;
    for (size_t filled = 0; size > 0;) {
        const size_t wanted = size < PIECE ? size : PIECE;
        const ssize_t got = read(descriptor, piece + filled, wanted - filled);
        if (got == 0 || (got < 0 && errno != EINTR))
            return NO_STAMP;
        filled += got > 0 ? (size_t)got : 0;
        if (filled < wanted)
            continue;
        state = hash_bytes(state, piece, filled);
        size -= filled;
        filled = 0;
    }
    return state;
}

uint64_t path_stamp(const char *path, bool must_read) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return NO_STAMP;
    if (facts.st_size > LARGEST_READ && !must_read)
        return size_and_time(&facts);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NO_STAMP;
    const uint64_t stamp = hash_contents(descriptor, (size_t)facts.st_size);
    close(descriptor);
    return stamp;
}

/* Of the name, size and time of each file under it, in any order. Those that lines write have stamps of their
 * own, and leaving them out keeps the line that made their folder done. */
static uint64_t folder_stamp(const job_file *folder) {
    FTS *tree = fts_open((char *[]){(char *)folder->name, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    uint64_t sum = 3;
    bool is_whole = tree != NULL;
    for (FTSENT *entry = NULL; is_whole && (entry = fts_read(tree));) {
        const job_file *file = named_find(&folder->set->files, entry->fts_path);
        const char *inner = entry->fts_path + strlen(folder->name);
        is_whole = entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR;
        if (*inner && ((file && file->is_written) || strncmp(entry->fts_name, ".yoke-", 6) == 0))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            sum += hash_bytes(size_and_time(entry->fts_statp), inner, strlen(inner));
    }
    if (tree)
        fts_close(tree);
    return is_whole ? sum : NO_STAMP;
}

static void remember(job_file *file, uint64_t signature, uint64_t stamp) {
    pthread_mutex_lock(&lock);
    file->signature = signature;
    file->stamp = stamp;
    pthread_mutex_unlock(&lock);
}

uint64_t file_stamp(job_file *file) {
    const uint64_t signature = file->is_stream ? NO_STAMP : path_signature(file->name);
    if (signature == NO_STAMP)
        return file->is_implied && access(file->name, F_OK) != 0 ? ABSENT_STAMP : NO_STAMP;
    pthread_mutex_lock(&lock);
    uint64_t stamp = signature == file->signature ? file->stamp : NO_STAMP;
    pthread_mutex_unlock(&lock);
    if (stamp == NO_STAMP) {
        /* A mere touch must not pass a file that the job has overwritten for a new original. */
        stamp = is_folder(file->name) ? folder_stamp(file) : path_stamp(file->name, file->has_original);
        remember(file, signature, stamp);
    }
    return stamp;
}

void file_forget(job_file *file) {
    remember(file, NO_STAMP, NO_STAMP);
}

uint64_t file_stamp_input(job_file *file) {
    const uint64_t stamp = file_stamp(file);
    pthread_mutex_lock(&lock);
    if (file->has_original && file->original == NO_STAMP)
        file->original = stamp;
    pthread_mutex_unlock(&lock);
    return stamp;
}

int file_mark_exposed(job_file *file) {
    if (!file->has_original)
        return EXIT_DONE;
    const uint64_t stamp = file_stamp(file);
    char *mark = draft_name(file->name, ".exposed");
    yoke_error error;
    const yoke_status status = output_save(mark, "", 0, &stamp, sizeof stamp, &error);
    free(mark);
    return explain_write(&(option){"--writes"}, status, &error);
}

void file_unmark(job_file *file, bool is_recorded) {
    if (!file->has_original || (!is_recorded && file_is_tainted(file)))
        return;
    char *mark = draft_name(file->name, ".exposed");
    unlink(mark);
    free(mark);
}

bool file_is_tainted(job_file *file) {
    char *mark = draft_name(file->name, ".exposed");
    const int descriptor = open(mark, O_RDONLY | O_CLOEXEC);
    free(mark);
    if (descriptor < 0)
        return false;
    uint64_t before = NO_STAMP;
    const bool is_read = read(descriptor, &before, sizeof before) == sizeof before;
    close(descriptor);
    file_forget(file);
    return !is_read || before != file_stamp(file);
}

/* ---- Outputs ---- */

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
    RESERVE(list->items, list->capacity, list->count + 1);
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
