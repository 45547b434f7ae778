/* yoke check's report as JUnit XML: a suite for each subject, and a case for each test. */
#include "base/output_file.h"
#include "cli/check/checkup.h"

#include <string.h>
#include <unistd.h>

/* Names and messages come from drivers, so only printable ASCII is trusted to be valid XML. */
static void write_escaped(FILE *file, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text >= ' ' && *text <= '~' ? *text : '?', file);
    }
}

static void write_totals(FILE *file, const subject *first, int count) {
    int outcomes[FAILED + 1] = {0};
    double seconds = 0;
    for (const subject *about = first; about < first + count; about++) {
        for (test_id test = 0; test < TESTS; test++) {
            outcomes[about->tests[test].outcome]++;
            seconds += about->tests[test].seconds;
        }
    }
    fprintf(file, " tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\">\n",
            count * TESTS - outcomes[UNTRIED], outcomes[FAILED], outcomes[UNFINISHED], outcomes[SKIPPED],
            seconds);
}

static void write_case(FILE *file, const subject *about, test_id test) {
    static const char *const elements[FAILED + 1] = {
        [SKIPPED] = "skipped", [UNFINISHED] = "error", [FAILED] = "failure"};
    const verdict *given = &about->tests[test];
    fprintf(file, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">", about->label, test_name(test),
            given->seconds);
    if (elements[given->outcome]) {
        fprintf(file, "<%s message=\"", elements[given->outcome]);
        write_escaped(file, given->message);
        fputs("\"/>", file);
    } else if (given->message[0]) {
        fprintf(file, "<system-out>%s", given->outcome == WARNED ? "warning: " : "");
        write_escaped(file, given->message);
        fputs("</system-out>", file);
    }
    fputs("</testcase>\n", file);
}

static void write_report(FILE *file, const checkup *run) {
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"yoke check\"", file);
    write_totals(file, run->subjects, run->subject_count);
    for (const subject *about = run->subjects; about < run->subjects + run->subject_count; about++) {
        if (subject_outcome(about) == UNTRIED)
            continue;
        fprintf(file, "  <testsuite name=\"%s\"", about->label);
        write_totals(file, about, 1);
        for (test_id test = 0; test < TESTS; test++)
            if (about->tests[test].outcome != UNTRIED)
                write_case(file, about, test);
        fputs("  </testsuite>\n", file);
    }
    fputs("</testsuites>\n", file);
}

int report_as_junit(const checkup *run, const option *file) {
    if (!file->value)
        return EXIT_DONE;
    output_file report;
    yoke_error error;
    yoke_status status = output_open(&report, file->value, OUTPUT_TEXT, &error);
    if (status == YOKE_OK)
        write_report(report.text, run);
    status = status ? status : output_commit(&report, &error);
    output_close(&report);
    return explain_write(file, status, &error);
}

/* The report that stands until the real one replaces it, so that no ending leaves an earlier pass. */
static int report_as_unfinished(const option *file) {
    subject whole = {SUBJECT_RUN, .label = "the server"};
    verdict_set(&whole, TEST_GPUS, UNFINISHED, "the check is still running, or it ended without a verdict");
    const int code = report_as_junit(&(checkup){.subjects = &whole, .subject_count = 1}, file);
    /* A full disk has no room for it, but lets the older one be emptied. */
    if (code != EXIT_DONE && truncate(file->value, 0) == 0)
        print_notice("%s: the older report in %s was emptied", file->name, file->value);
    return code;
}

int junit_reserve_file(const option *file) {
    if (!file->value)
        return EXIT_DONE;
    TRY(protect_standard_streams(file));
    const bool is_plain = strcmp(file->value, "-") != 0 && path_kind_of(file->value) == PATH_FILE;
    return is_plain ? report_as_unfinished(file) : require_room(file, 1);
}
