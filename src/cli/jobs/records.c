#include "cli/jobs/records.h"

#include "base/paths.h"
#include "cli/common/heap.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/jobs/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_stamp(const char *name, uint64_t stamp) {
    if (stamp == NO_STAMP)
        json_text(name, NULL);
    else
        print_json(",\"%s\":\"%016" PRIx64 "\"", name, stamp);
}

static void open_file_entry(bool is_first, const char *path, uint64_t stamp) {
    print_json("%s{\"path\":", is_first ? "" : ",");
    json_string(path);
    print_stamp("stamp", stamp);
}

static void print_done(const job_line *line, const output_list *outputs) {
    print_json(",\"done\":{\"inputs\":[");
    bool is_first = true;
    for (const file_access *access = line->accesses; access; access = access->next) {
        if (access->kind != ACCESS_READ)
            continue;
        open_file_entry(is_first, access->path, access->stamp);
        print_json("}");
        is_first = false;
    }
    print_json("],\"outputs\":[");
    for (size_t i = 0; i < outputs->count; i++) {
        const task_output_file *output = &outputs->items[i];
        open_file_entry(i == 0, output->path, outputs_stamp(output));
        if (output->file && output->file->has_original && !output->file->is_made)
            print_stamp("original", output->file->original);
        print_json("}");
    }
    print_json("]}");
}

static void print_records(const job_line *line, const char *words, line_report report) {
    const char *status = line->status == LINE_OK ? "ok" : line->status == LINE_FAILED ? "failed" : "skipped";
    const char *object = report.objects ? report.objects : "";
    do {
        print_json("{\"line\":%u", line->number);
        json_word("status", status);
        json_text("command", words);
        json_count("repeat", line->repeat);
        const char *end = strchr(object, '\n');
        if (end)
            print_json(",%.*s", (int)(end - object - 2), object + 1);
        else
            print_json(",\"schema\":%d,\"task\":\"%s\"", JSON_SCHEMA, line->command->name);
        object = end ? end + 1 : "";
        if (line->status == LINE_FAILED)
            json_count("exit_code", (uint64_t)line->code);
        if (line->status != LINE_OK)
            json_text(line->status == LINE_FAILED ? "error" : "reason", report.why);
        else if (!*object && report.outputs)
            print_done(line, report.outputs);
        print_json("}\n");
    } while (*object);
}

char *records_format(const job_line *line, line_report report) {
    char *text = NULL;
    size_t size = 0;
    const console *before = console_redirected();
    const console captured = {.json = must(open_memstream(&text, &size))};
    char *words = words_join(line->words);
    console_redirect(&captured);
    print_records(line, words, report);
    console_redirect(before);
    free(words);
    const bool is_whole = !ferror(captured.json);
    return must(fclose(captured.json) == 0 && is_whole ? text : NULL);
}

static int by_key(const void *left, const void *right) {
    const line_key *a = left;
    const line_key *b = right;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->repeat > b->repeat) - (a->repeat < b->repeat);
}

/* Frees `words`. */
static uint64_t hash_words(char *words) {
    const uint64_t hash = words ? hash_bytes(0, words, strlen(words)) : 0;
    free(words);
    return hash;
}

line_key *records_make_keys(job_plan *plan) {
    line_key *keys = allocate(plan->count, sizeof *keys);
    for (uint32_t i = 0; i < plan->count; i++)
        keys[i] = (line_key){hash_words(words_join(plan->lines[i].words)), i, i};
    qsort(keys, plan->count, sizeof *keys, by_key);
    for (size_t i = 0; i < plan->count; i++) {
        keys[i].repeat = i > 0 && keys[i].hash == keys[i - 1].hash ? keys[i - 1].repeat + 1 : 0;
        plan->lines[keys[i].index].repeat = keys[i].repeat;
    }
    return keys;
}

job_line *records_find_line(const job_plan *plan, const line_key *keys, const char *record) {
    const line_key wanted = {hash_words(scan_string(scan_member(record, "command"))),
                             (uint32_t)scan_number(scan_member(record, "repeat"))};
    const line_key *found = bsearch(&wanted, keys, plan->count, sizeof *keys, by_key);
    return found ? &plan->lines[found->index] : NULL;
}

/* ---- The file of --results ---- */

static int unwritable(results_file *results) {
    results->has_failed = true;
    print_error("--results: %s: cannot be written: %s", results->path, strerror(errno));
    return EXIT_FAILED;
}

/* As in `--results /dev/stdout > log`, where the stream would write over the records. */
static void append_if_shared(int stream, const char *path) {
    if (path_is_open_as(path, stream))
        fcntl(stream, F_SETFL, fcntl(stream, F_GETFL) | O_APPEND);
}

static bool has_suffix(const char *path, const char *const suffixes[]) {
    while (*suffixes && strcasecmp(path_suffix(path), *suffixes) != 0)
        suffixes++;
    return *suffixes != NULL;
}

/* In a log that they share with other text, the records need not come first. */
static bool holds_records(const char *path) {
    char start[1 << 16] = "\n";
    FILE *older = fopen(path, "re");
    if (!older)
        return false;
    const size_t length = fread(start + 1, 1, sizeof start - 2, older);
    fclose(older);
    return strlen(start + 1) == length && strstr(start, "\n{");
}

/* `yoke run jobs --results a.npy` is easily typed, and appending to an array ruins it. */
static int refuse_other_files(const char *path, const struct stat *older) {
    const bool has_data = S_ISREG(older->st_mode) && older->st_size > 0;
    if (has_data &&
        (path_is_open_as(path, STDOUT_FILENO) || path_is_open_as(path, STDERR_FILENO) || holds_records(path)))
        return EXIT_DONE;
    if (has_suffix(path, (const char *const[]){".npy", ".png", NULL}))
        return usage_error("--results writes JSON, so its file cannot be %s", path);
    if (has_data && !has_suffix(path, (const char *const[]){".jsonl", ".json", NULL}))
        return usage_error(
            "--results would add to %s, which holds no records; name a new file, or one in .jsonl", path);
    return EXIT_DONE;
}

int results_open(results_file *results, const char *path, bool will_append) {
    *results = (results_file){.path = path, .descriptor = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!path)
        return EXIT_DONE;
    if (strcmp(path, "-") == 0)
        return usage_error("--results takes a file name, not '-'; --json prints the records");
    struct stat facts = {0};
    results->is_new = stat(path, &facts) != 0;
    TRY(refuse_other_files(path, &facts));
    results->is_plain = results->is_new || S_ISREG(facts.st_mode);
    if (!will_append)
        return EXIT_DONE;
    results->descriptor =
        open(path, (results->is_plain ? O_RDWR : O_WRONLY) | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (results->descriptor < 0)
        return unwritable(results);
    /* A file system that has no locks fails in another way, and is let through. */
    if (results->is_plain && flock(results->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        print_error("--results: %s is in use by another run", path);
        return EXIT_FAILED;
    }
    if (results->is_plain && !results->is_new) {
        append_if_shared(STDOUT_FILENO, path);
        append_if_shared(STDERR_FILENO, path);
    }
    return EXIT_DONE;
}

/* Where the text after the last newline starts, or -1. */
static off_t find_tail(int descriptor, off_t size) {
    char piece[BUFSIZ];
    while (size > 0) {
        const size_t length = size < BUFSIZ ? (size_t)size : BUFSIZ;
        size -= (off_t)length;
        if (pread(descriptor, piece, length, size) != (ssize_t)length)
            return -1;
        const char *newline = memrchr(piece, '\n', length);
        if (newline)
            return size + (newline + 1 - piece);
    }
    return size;
}

int results_mend(results_file *results) {
    if (!results->is_plain)
        return EXIT_DONE;
    const off_t size = lseek(results->descriptor, 0, SEEK_END);
    const off_t start = find_tail(results->descriptor, size);
    if (start < 0)
        return unwritable(results);
    if (start == size)
        return EXIT_DONE;
    char *tail = allocate((size_t)(size - start) + 1, 1);
    /* Anything else is a whole record, or is not ours to remove. */
    const bool is_torn = pread(results->descriptor, tail, (size_t)(size - start), start) == size - start &&
                         *tail == '{' && !scan_past(tail);
    free(tail);
    if (!is_torn)
        return results_append(results, "\n");
    return ftruncate(results->descriptor, start) == 0 ? EXIT_DONE : unwritable(results);
}

static int append(results_file *results, const char *records) {
    const size_t count = strlen(records);
    for (size_t done = 0; done < count;) {
        const ssize_t written = write(results->descriptor, records + done, count - done);
        if (written < 0 && errno != EINTR) {
            unwritable(results);
            /* Even all of a record but its newline must not stay, since its task is not done. */
            if (results->is_plain &&
                ftruncate(results->descriptor, lseek(results->descriptor, 0, SEEK_END) - (off_t)done) != 0)
                unwritable(results);
            return EXIT_FAILED;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return EXIT_DONE;
}

int results_append(results_file *results, const char *records) {
    if (!results->path)
        return EXIT_DONE;
    pthread_mutex_lock(&results->lock);
    const int code = results->has_failed ? EXIT_FAILED : append(results, records);
    pthread_mutex_unlock(&results->lock);
    return code;
}

int results_close(results_file *results, int code) {
    if (results->path && results->descriptor >= 0 && close(results->descriptor) != 0 && !results->has_failed)
        unwritable(results);
    return code == EXIT_DONE && results->has_failed ? EXIT_FAILED : code;
}
