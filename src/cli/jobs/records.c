#include "cli/jobs/records.h"

#include "cli/common/json.h"
#include "cli/jobs/heap.h"
#include "cli/jobs/json_scan.h"
#include "cli/jobs/stamps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
