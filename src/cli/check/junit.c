#include "cli/check/junit.h"

#include "base/output_file.h"
#include "cli/check/stamp.h"
#include "cli/common/task.h"

#include <string.h>
#include <unistd.h>

const char *outcome_name(outcome what) {
    static const char *const names[] = {"untried", "skipped", "passed", "warning", "unfinished", "failed"};
    return names[what];
}

/* Names and messages come from drivers and files, so only printable ASCII is trusted to be valid XML. */
static void write_escaped(FILE *file, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text >= ' ' && *text <= '~' ? *text : '?', file);
    }
}

static void write_attribute(FILE *file, const char *name, const char *text) {
    fprintf(file, " %s=\"", name);
    write_escaped(file, text);
    fputc('"', file);
}

static outcome shown(const junit_report *report, const junit_case *one) {
    return report->is_strict && one->outcome == WARNED ? FAILED : one->outcome;
}

static void write_totals(FILE *file, const junit_report *report, size_t begin, size_t end) {
    int outcomes[FAILED + 1] = {0};
    double seconds = 0;
    for (size_t i = begin; i < end; i++) {
        outcomes[shown(report, &report->cases[i])]++;
        seconds += report->cases[i].seconds;
    }
    fprintf(file, " tests=\"%zu\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\">\n", end - begin,
            outcomes[FAILED], outcomes[UNFINISHED], outcomes[SKIPPED], seconds);
}

static void write_case(FILE *file, const junit_case *one, outcome what) {
    static const char *const elements[FAILED + 1] = {
        [SKIPPED] = "skipped", [UNFINISHED] = "error", [FAILED] = "failure"};
    fputs("    <testcase", file);
    write_attribute(file, "classname", one->suite);
    write_attribute(file, "name", one->name);
    fprintf(file, " time=\"%.3f\">", one->seconds);
    if (elements[what]) {
        fprintf(file, "<%s", elements[what]);
        write_attribute(file, "message", one->message);
        fputs("/>", file);
    } else if (one->message[0]) {
        fprintf(file, "<system-out>%s", what == WARNED ? "warning: " : "");
        write_escaped(file, one->message);
        fputs("</system-out>", file);
    }
    fputs("</testcase>\n", file);
}

static void write_report(FILE *file, const junit_report *report) {
    const junit_case *cases = report->cases;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", file);
    write_attribute(file, "name", report->title);
    write_totals(file, report, 0, report->count);
    for (size_t begin = 0, end = 0; begin < report->count; begin = end) {
        while (end < report->count && strcmp(cases[end].suite, cases[begin].suite) == 0)
            end++;
        fputs("  <testsuite", file);
        write_attribute(file, "name", cases[begin].suite);
        write_attribute(file, "hostname", report_stamp()->host);
        /* JUnit's schema allows no time zone. */
        fprintf(file, " timestamp=\"%.19s\"", report_stamp()->date);
        write_totals(file, report, begin, end);
        for (size_t i = begin; i < end; i++)
            write_case(file, &cases[i], shown(report, &cases[i]));
        fputs("  </testsuite>\n", file);
    }
    fputs("</testsuites>\n", file);
}

int junit_save(const option *file, const junit_report *report) {
    if (!file->value)
        return EXIT_DONE;
    output_file output;
    yoke_error error;
    yoke_status status = output_open(&output, file->value, OUTPUT_TEXT, &error);
    if (status == YOKE_OK)
        write_report(output.text, report);
    status = status ? status : output_commit(&output, &error);
    output_close(&output);
    return explain_write(file, status, &error);
}

int junit_reserve(const option *file, const char *title, const char *suite, const char *name) {
    if (!file->value)
        return EXIT_DONE;
    TRY(protect_standard_streams(file));
    if (strcmp(file->value, "-") == 0 || path_kind_of(file->value) != PATH_FILE)
        return require_room(file, 1);
    const junit_case only = {suite, name, "the check is still running, or it ended without a verdict",
                             UNFINISHED};
    const int code = junit_save(file, &(junit_report){title, &only, 1});
    /* A full disk has no room for it, but lets the older one be emptied. */
    if (code != EXIT_DONE && truncate(file->value, 0) == 0)
        print_notice("%s: the older report in %s was emptied", file->name, file->value);
    return code;
}

const option *junit_find_older(option *file, char **arguments) {
    const size_t length = strlen(file->name);
    for (char **word = arguments; *word && !file->value; word++)
        if (strcspn(*word, "=") == length && strncmp(*word, file->name, length) == 0)
            file->value = (*word)[length] ? *word + length + 1 : word[1];
    if (file->value && access(file->value, F_OK) != 0)
        file->value = NULL;
    return file;
}
