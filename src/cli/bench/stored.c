#include "cli/bench/stored.h"

#include "cli/common/heap.h"
#include "cli/common/json.h"
#include "cli/common/task.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 16 << 20 };

char *stored_text(const char *object, const char *name) {
    const char *value = scan_member(object, name);
    char *text = scan_string(value);
    if (text)
        return text;
    const bool is_null = !value || *value == 'n';
    return is_null ? formatted("none") : formatted("%.*s", (int)strcspn(value, ",]} \r\n"), value);
}

static double number_of(const char *object, const char *name) {
    const char *value = scan_member(object, name);
    char *end = NULL;
    const double number = value ? strtod(value, &end) : NAN;
    return end == value ? NAN : number;
}

static bool is_true(const char *object, const char *name) {
    const char *value = scan_member(object, name);
    return value && strncmp(value, "true", strlen("true")) == 0;
}

/* "stencil 2d-small on 0,1, strong" */
static char *title_of(const char *result, const char *devices) {
    char *title = NULL;
    size_t length = 0;
    FILE *text = must(open_memstream(&title, &length));
    char *benchmark = stored_text(result, "benchmark");
    char *name = scan_string(scan_member(result, "name"));
    char *scaling = scan_string(scan_member(result, "scaling"));
    fprintf(text, "%s %s on", benchmark, name ? name : benchmark);
    for (const char *entry = scan_first(devices); entry; entry = scan_next(entry)) {
        char *device = scan_string(entry);
        fprintf(text, "%c%s", entry == scan_first(devices) ? ' ' : ',', device ? device : "?");
        free(device);
    }
    fprintf(text, "%s%s", scaling ? ", " : "", scaling ? scaling : "");
    fclose(text);
    free(benchmark);
    free(name);
    free(scaling);
    return title;
}

/* Graph500 has its specification's fields, and leaves the rest to the report. */
static stored_case read_case(const char *report, const char *result) {
    const bool is_graph500 = scan_member(result, "SCALE") != NULL;
    const char *own = is_graph500 ? report : result;
    char *work = stored_text(result, is_graph500 ? "SCALE" : "work");
    char *seed = stored_text(report, "seed");
    stored_case read = {title_of(result, scan_member(own, "devices")),
                        formatted("%s%s with seed %s", is_graph500 ? "kron:" : "", work, seed),
                        is_graph500 ? formatted("GTEPS") : stored_text(result, "unit"),
                        stored_text(own, "checksum"),
                        number_of(result, "median"),
                        number_of(result, "spread"),
                        is_true(own, "verified")};
    free(work);
    free(seed);
    if (is_graph500) {
        const double median = number_of(result, "bfs_median_TEPS");
        read.median = median / 1e9;
        read.spread =
            (number_of(result, "bfs_thirdquartile_TEPS") - number_of(result, "bfs_firstquartile_TEPS")) /
            median;
    }
    return read;
}

static int read_report(stored_results *results, const char *report, const char *name) {
    const char *task_name = scan_member(report, "task");
    const char *first = scan_first(scan_member(report, "results"));
    if (number_of(report, "schema") != JSON_SCHEMA || !first || !task_name ||
        strncmp(task_name, "\"bench\"", strlen("\"bench\"")) != 0)
        return usage_error("%s: not a result file: it holds no results of yoke bench in schema %d", name,
                           JSON_SCHEMA);
    results->runs[results->run_count++] = report;
    for (const char *result = first; result; result = scan_next(result)) {
        if (!scan_member(result, "benchmark"))
            return usage_error("%s: not a result file: a result lacks the field benchmark", name);
        results->cases = RESERVE(results->cases, results->capacity, results->count + 1);
        const stored_case read = results->cases[results->count++] = read_case(report, result);
        if (read.is_verified && !(read.median > 0 && read.spread >= 0 && isfinite(read.median + read.spread)))
            return usage_error("%s: not a result file: %s has no median or no spread", name, read.title);
    }
    return EXIT_DONE;
}

int stored_parse(stored_results *results, char *text, const char *name) {
    static const char *const purposes[MOST_RUNS] = {"device", "shared", "several", "cpu"};
    results->text = text;
    text += strspn(text, " \t\r\n");
    const char *end = *text == '{' ? scan_past(text) : NULL;
    if (!end || *end)
        return usage_error("%s: not a result file: it is not one whole JSON object", name);
    const char *runs = scan_member(text, "runs");
    if (!runs || number_of(text, "schema") != JSON_SCHEMA)
        return read_report(results, text, name);
    for (int i = 0; i < MOST_RUNS; i++)
        if (i == 0 || scan_member(runs, purposes[i]))
            TRY(read_report(results, scan_member(runs, purposes[i]), name));
    return EXIT_DONE;
}

int stored_load(stored_results *results, const option *file) {
    FILE *stream = fopen(file->value, "re");
    if (!stream)
        return usage_error("%s: %s: %s", file->name, file->value, strerror(errno));
    results->text = allocate(LARGEST_FILE + 1, 1);
    const size_t length = fread(results->text, 1, LARGEST_FILE, stream);
    const int cause = ferror(stream) ? errno : length == LARGEST_FILE ? EFBIG : 0;
    fclose(stream);
    if (cause)
        return usage_error("%s: %s: %s", file->name, file->value, strerror(cause));
    return stored_parse(results, results->text, file->value);
}

void stored_free(stored_results *results) {
    for (size_t i = 0; i < results->count; i++) {
        free(results->cases[i].title);
        free(results->cases[i].work);
        free(results->cases[i].unit);
        free(results->cases[i].checksum);
    }
    free(results->cases);
    free(results->text);
}

const stored_case *stored_find(const stored_results *results, const char *title) {
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->cases[i].title, title) == 0)
            return &results->cases[i];
    return NULL;
}
