/* The suite's results on stdout. docs/benchmarks.md describes the JSON, which is a stored format. */
#include "cli/bench/suite.h"
#include "cli/common/json.h"
#include "cli/tasks/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* ---- JSON ---- */

static void json_identity(const measurement *result) {
    print_json("{\"benchmark\":\"%s\"", result->benchmark);
    json_word("name", result->name);
    print_json(",\"devices\":[");
    for (int p = 0; p < result->partitions; p++)
        print_json("%s\"%s\"", p ? "," : "", result->devices[p]);
    print_json("]");
    char sharing[64];
    describe_sharing(result, sharing);
    json_text("sharing", *sharing ? sharing : NULL);
    json_text("scaling", result->scaling == STRONG ? "strong" : result->scaling == WEAK ? "weak" : NULL);
    json_word("work", result->work);
}

static void json_rates(const measurement *result) {
    json_count("amount", (uint64_t)result->amount);
    json_word("unit", result->unit);
    print_json(",\"samples\":[");
    for (int i = 0; i < result->repeats; i++) {
        const double rate = measurement_rate(result, i);
        print_json("%s", i ? "," : "");
        if (isfinite(rate))
            print_json("%.6g", rate);
        else
            print_json("null");
    }
    print_json("]");
    json_real("median", result->median);
    json_real("spread", result->spread);
    if (result->scaling != NO_SCALING) {
        json_real("speedup", result->speedup);
        json_real("efficiency", result->speedup / result->partitions);
    }
    if (result->limit_name && isfinite(result->limit))
        print_json(",\"limit\":{\"name\":\"%s\",\"rate\":%.6g}", result->limit_name, result->limit);
    else
        print_json(",\"limit\":null");
}

static void json_details(const measurement *result) {
    if (strcmp(result->name, "peer") == 0)
        json_flag("staged", result->is_staged);
    if (result->route)
        json_text("route", result->route);
    if (result->spec.rank > 0)
        json_spec(&result->spec);
    if (result->steps > 0) {
        json_count("steps", result->steps);
        json_count("steps_per_pass", result->steps_per_pass);
    }
    if (result->model)
        json_text("model", result->model);
    if (*result->graph)
        json_word("graph", result->graph);
    if (result->searches > 0) {
        json_count("source_count", result->searches);
        json_real("singly", result->singly_rate);
    }
    if (result->source_count > 0) {
        json_counts("sources", result->sources, (size_t)result->source_count);
        json_count("levels", result->levels);
        json_count("bytes_exchanged", result->bytes_exchanged);
        json_count("meetings", result->meetings);
    }
}

void report_json(const suite *job) {
    task_json_begin(job->base);
    provenance_json(job->base, job->request->arguments);
    json_flag("quick", job->request->is_quick);
    json_count("seed", job->request->seed);
    print_json(",\"results\":[");
    for (size_t i = 0; i < job->result_count; i++) {
        const measurement *result = &job->results[i];
        print_json("%s", i ? "," : "");
        json_identity(result);
        json_rates(result);
        json_details(result);
        json_flag("verified", !result->is_wrong);
        json_word("checked", result->verified_by);
        if (result->has_checksum)
            print_json(",\"checksum\":\"%016" PRIx64 "\"", result->checksum);
        print_json("}");
    }
    print_json("]");
    task_json_end(job->base);
}

/* ---- For people ---- */

enum { MOST_FOOTNOTES = 26 };

/* The distinct ways in which results were verified, which the rows cite by letter. */
typedef struct footnotes {
    const char *texts[MOST_FOOTNOTES];
    int count;
} footnotes;

static char cite(footnotes *notes, const char *text) {
    int index = 0;
    while (index < notes->count && strcmp(notes->texts[index], text) != 0)
        index++;
    if (index == notes->count)
        notes->texts[notes->count++] = text;
    return (char)('a' + index);
}

static void print_rate(int width, double rate) {
    print_summary(rate >= 100 ? "%*.0f" : "%#*.3g", width, rate);
}

static void print_row(const measurement *result, footnotes *notes) {
    char devices[32];
    if (result->partitions == 1)
        snprintf(devices, sizeof devices, "on %s", result->devices[0]);
    else
        snprintf(devices, sizeof devices, "%d parts", result->partitions);
    print_summary("  %-16s %-8s %-42s", result->name, devices, result->work);
    if (result->is_wrong) {
        print_summary("    WRONG\n");
        return;
    }
    print_rate(9, result->median);
    print_summary(" %-7s %5.1f%% [%c]", result->unit, 100 * result->spread, cite(notes, result->verified_by));
    if (result->limit_name && isfinite(result->limit)) {
        print_summary(" %4.0f%% of ", 100 * result->median / result->limit);
        print_rate(0, result->limit);
        print_summary(" (%s)", result->limit_name);
    }
    print_summary("\n");
    const double milliseconds = result->amount / result->median / 1e6;
    if (result->searches > 0)
        print_summary("%28s%.3g ms a source, %.1f times as fast as one by one on one device\n", "",
                      milliseconds / (double)result->searches, result->median / result->singly_rate);
    else if (strcmp(result->benchmark, "components") == 0)
        print_summary("%28s%.3g ms\n", "", milliseconds);
    char sharing[64];
    describe_sharing(result, sharing);
    if (result->scaling != NO_SCALING && result->partitions > 1)
        print_summary("%28s%s scaling: %.2f times one partition's rate, %.0f%% efficient%s%s\n", "",
                      result->scaling == STRONG ? "strong" : "weak", result->speedup,
                      100 * result->speedup / result->partitions, *sharing ? "; " : "", sharing);
    else if (*sharing)
        print_summary("%28s%s\n", "", sharing);
}

static bool is_link(const measurement *result) {
    return strcmp(result->benchmark, "copy") == 0 && strcmp(result->name, "gather") != 0;
}

static const measurement *find_link(const suite *job, const char *from, const char *to) {
    for (size_t i = 0; i < job->result_count; i++) {
        const measurement *entry = &job->results[i];
        if (!is_link(entry))
            continue;
        const char *source = strcmp(entry->name, "upload") == 0 ? "host" : entry->devices[0];
        const char *target =
            strcmp(entry->name, "download") == 0 ? "host" : entry->devices[entry->partitions - 1];
        if (strcmp(source, from) == 0 && strcmp(target, to) == 0)
            return entry;
    }
    return NULL;
}

static void print_link(const measurement *link) {
    if (!link || link->is_wrong) {
        print_summary("%8s%8s", link ? "WRONG" : "-", "");
        return;
    }
    print_rate(8, link->median);
    print_summary(" %5.1f%%%c", 100 * link->spread, link->is_staged ? '*' : ' ');
}

static void print_matrix(const suite *job, const measurement *first, footnotes *notes) {
    const char *ends[MAX_DEVICES + 1] = {"host"};
    int count = 1;
    for (int p = 0; p < job->partitions; p++)
        if (is_first_listing(job->devices, p))
            ends[count++] = job->devices[p];
    print_summary("  GB/s and spread of %s, from each row to each column [%c]\n  %-6s", first->work,
                  cite(notes, first->verified_by), "");
    for (int to = 0; to < count; to++)
        print_summary("%8s%8s", ends[to], "");
    for (int from = 0; from < count; from++) {
        print_summary("\n  %-6s", ends[from]);
        for (int to = 0; to < count; to++)
            print_link(find_link(job, ends[from], ends[to]));
    }
    print_summary("\n");
    bool has_pairs = false;
    bool has_staging = false;
    for (const measurement *link = first; link < job->results + job->result_count && is_link(link); link++) {
        has_pairs |= link->partitions == 2;
        has_staging |= link->is_staged;
    }
    if (has_staging)
        print_summary("  * is staged through host memory, as it is for tasks.\n");
    if (has_pairs && count - 1 < job->partitions)
        print_summary(
            "  The diagonal is between partitions that share one GPU or the CPU, and crosses no link.\n");
}

void report_text(const suite *job) {
    provenance_print(job->base);
    print_summary(
        "  Each rate is the median of %" PRIu64 " runs after a warm-up. Then come its spread (the "
        "interquartile range),\n  how it was checked, and its share of the limit measured in this run.\n",
        job->request->repeats);
    if (job->request->is_quick)
        print_summary("  --quick sizes fit in caches, so these are not the devices' full rates.\n");
    footnotes notes = {0};
    for (size_t i = 0; i < job->result_count; i++) {
        const measurement *result = &job->results[i];
        if (i == 0 || strcmp(result->benchmark, result[-1].benchmark) != 0)
            print_summary("\n%s\n", result->benchmark);
        if (!is_link(result))
            print_row(result, &notes);
        else if (i == 0 || !is_link(result - 1))
            print_matrix(job, result, &notes);
    }
    print_summary("\nchecked\n");
    for (int i = 0; i < notes.count; i++)
        print_summary("  [%c] %s\n", 'a' + i, notes.texts[i]);
    print_summary("\n%s, in %.1f s\n",
                  job->base->is_wrong ? "Some results are WRONG" : "All results are verified",
                  host_seconds() - job->base->started);
}
