/* yoke check's report, for people, as JSON and as JUnit. */
#include "cli/check/checkup.h"
#include "cli/check/stamp.h"
#include "cli/common/heap.h"
#include "cli/common/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

outcome checkup_outcome(const checkup *run) {
    outcome worst = UNTRIED;
    for (int i = 0; i < run->subject_count; i++) {
        outcome own = subject_outcome(&run->subjects[i]);
        for (test_id test = 0; test < TESTS && run->is_strict; test++)
            own = run->subjects[i].tests[test].outcome == WARNED ? FAILED : own;
        worst = own > worst ? own : worst;
    }
    return worst;
}

static const char *headline(outcome what) {
    return what == FAILED ? "FAILED" : what == UNFINISHED ? "UNFINISHED" : outcome_name(what);
}

static void print_rate(const subject *about, test_id test) {
    if (about->tests[test].rate > 0)
        print_summary(", %s %.4g %s", test_name(test), about->tests[test].rate / 1e9,
                      test == TEST_MULTIPLY_ADD ? "G/s" : "GB/s");
}

static void print_vitals(const vitals *seen) {
    print_summary("  health: %" PRIu64 " readings", seen->samples);
    if (seen->hottest >= 0)
        print_summary(", up to %.0f C", seen->hottest);
    if (seen->most_watts >= 0)
        print_summary(", up to %.0f W", seen->most_watts);
    if (seen->throttle_samples > 0)
        print_summary("; throttled by power in %" PRIu64 ", heat in %" PRIu64 ", hardware in %" PRIu64,
                      seen->capped, seen->hot, seen->braked);
    if (seen->corrected.during >= 0 && seen->uncorrected.during >= 0)
        print_summary("; new ECC errors: %" PRId64 " corrected, %" PRId64 " uncorrected",
                      seen->corrected.during, seen->uncorrected.during);
    if (seen->remapped_rows.before >= 0)
        print_summary("; remapped rows: %" PRId64, seen->remapped_rows.before + seen->remapped_rows.during);
    if (seen->nvlink_errors.during >= 0)
        print_summary("; new NVLink errors: %" PRId64, seen->nvlink_errors.during);
    if (seen->pcie_width > 0 && seen->pcie_generation > 0)
        print_summary("; PCIe %" PRId64 ".0 x%" PRId64, seen->pcie_generation, seen->pcie_width);
    print_summary("\n");
}

static void print_device(const patient *one) {
    const subject *about = one->verdicts;
    if (one->facts.name[0])
        print_summary(" (%s%s%s)", one->facts.name, one->facts.pci_address[0] ? " at " : "",
                      one->facts.pci_address);
    print_summary("\n");
    if (about->tests[TEST_MEMORY].outcome == PASSED) {
        print_summary("  memory %s", about->tests[TEST_MEMORY].message);
        for (test_id test = TEST_UPLOAD; test <= TEST_MULTIPLY_ADD; test++)
            print_rate(about, test);
        print_summary("\n");
    }
    if (one->health.samples > 0)
        print_vitals(&one->health);
}

static void print_subject(const checkup *run, const subject *about) {
    const outcome overall = subject_outcome(about);
    print_summary("%s: %s", about->label, headline(overall));
    const verdict *note = &about->tests[about->kind == SUBJECT_PAIR  ? TEST_PEER_COPY
                                        : about->kind == SUBJECT_RUN ? TEST_SOAK
                                                                     : TEST_OPEN];
    if (about->kind == SUBJECT_DEVICE)
        print_device(&run->devices[about->from]);
    else if (overall != PASSED)
        print_summary("\n");
    else if (about->kind == SUBJECT_PAIR)
        print_summary(" (%s, %s%s%.4g GB/s)\n", note->message, about->link, about->link[0] ? ", " : "",
                      note->rate / 1e9);
    else
        print_summary(" (%s%s)\n", about->kind == SUBJECT_RUN ? "soaked for " : "", note->message);
    for (test_id test = 0; test < TESTS; test++) {
        const verdict *given = &about->tests[test];
        if (given->outcome != UNTRIED && given->outcome != PASSED)
            print_summary("  %s: %s: %s\n", test_name(test), headline(given->outcome), given->message);
    }
}

void report_for_people(const checkup *run) {
    print_summary("host %s, %s\n", report_stamp()->host, report_stamp()->date);
    for (int i = 0; i < run->subject_count; i++)
        if (subject_outcome(&run->subjects[i]) != UNTRIED)
            print_subject(run, &run->subjects[i]);
    const outcome overall = checkup_outcome(run);
    print_summary("check: %s, in %.1f s\n", overall == WARNED ? "passed with warnings" : headline(overall),
                  host_seconds() - run->base->job.started);
}

static void json_reading(const char *name, double reading) {
    json_real(name, reading >= 0 ? reading : NAN);
}

static void json_known_flag(const char *name, int64_t flag) {
    print_json(",\"%s\":%s", name, flag < 0 ? "null" : flag ? "true" : "false");
}

static void json_vitals(const vitals *seen) {
    if (seen->samples == 0) {
        print_json(",\"health\":null");
        return;
    }
    const bool knows_throttles = seen->throttle_samples > 0;
    print_json(",\"health\":{\"readings\":%" PRIu64, seen->samples);
    json_reading("max_celsius", seen->hottest);
    json_reading("max_watts", seen->most_watts);
    json_reading("throttled_by_power", knows_throttles ? (double)seen->capped : -1);
    json_reading("throttled_by_heat", knows_throttles ? (double)seen->hot : -1);
    json_reading("throttled_by_hardware", knows_throttles ? (double)seen->braked : -1);
    json_reading("ecc_corrected", (double)seen->corrected.during);
    json_reading("ecc_uncorrected", (double)seen->uncorrected.during);
    json_reading("remapped_rows", (double)(seen->remapped_rows.before + seen->remapped_rows.during));
    json_known_flag("remap_pending", seen->is_remap_pending);
    json_known_flag("remap_failed", seen->has_remap_failed);
    json_reading("nvlink_errors", (double)seen->nvlink_errors.during);
    json_reading("nvlink_recoveries", (double)seen->nvlink_recoveries.during);
    json_reading("pcie_width", (double)seen->pcie_width);
    json_reading("pcie_best_width", (double)seen->pcie_best_width);
    json_reading("pcie_generation", (double)seen->pcie_generation);
    json_reading("pcie_best_generation", (double)seen->pcie_best_generation);
    print_json("}");
}

/* The last fields of a subject's object. */
static void json_verdicts(const subject *about) {
    json_word("verdict", outcome_name(subject_outcome(about)));
    print_json(",\"tests\":[");
    int printed = 0;
    for (test_id test = 0; test < TESTS; test++) {
        const verdict *given = &about->tests[test];
        if (given->outcome == UNTRIED)
            continue;
        print_json("%s{\"test\":\"%s\"", printed++ ? "," : "", test_name(test));
        json_word("verdict", outcome_name(given->outcome));
        json_text("message", given->message);
        json_real("seconds", given->seconds);
        if (given->rate > 0)
            json_real(test == TEST_MULTIPLY_ADD ? "gfma_per_s" : "gb_per_s", given->rate / 1e9);
        print_json("}");
    }
    print_json("]}");
}

static void json_findings(const checkup *run, const char *name, outcome least, outcome most) {
    print_json(",\"%s\":[", name);
    int printed = 0;
    for (const subject *about = run->subjects; about < run->subjects + run->subject_count; about++) {
        for (test_id test = 0; test < TESTS; test++) {
            const verdict *given = &about->tests[test];
            if (given->outcome < least || given->outcome > most)
                continue;
            print_json("%s{\"subject\":\"%s\"", printed++ ? "," : "", about->label);
            json_word("test", test_name(test));
            json_text("message", given->message);
            print_json("}");
        }
    }
    print_json("]");
}

static void json_device(const checkup *run, int position) {
    const patient *one = &run->devices[position];
    print_json("%s{\"device\":\"%s\"", position ? "," : "", run->base->list.names[position]);
    if (one->facts.name[0])
        survey_json_facts(&one->facts);
    json_count("memory_tested", one->verdicts->tests[TEST_MEMORY].outcome == PASSED ? one->memory_bytes : 0);
    json_count("soak_rounds", one->rounds);
    json_vitals(&one->health);
    json_verdicts(one->verdicts);
}

void report_as_json(const checkup *run) {
    const int count = run->base->list.count;
    survey_json_begin(run->base);
    json_flag("passed", checkup_outcome(run) < UNFINISHED);
    json_flag("strict", run->is_strict);
    json_findings(run, "failures", UNFINISHED, FAILED);
    json_findings(run, "warnings", WARNED, WARNED);
    print_json(",\"partitions\":[");
    for (int p = 0; p < count; p++)
        json_device(run, p);
    print_json("],\"pairs\":[");
    for (const subject *pair = run->subjects + count; pair < run->together; pair++) {
        print_json("%s{\"from\":%d,\"to\":%d", pair > run->subjects + count ? "," : "", pair->from, pair->to);
        json_text("link", pair->link[0] ? pair->link : NULL);
        json_verdicts(pair);
    }
    print_json("],\"together\":");
    if (count > 1) {
        print_json("{\"subject\":\"%s\"", run->together->label);
        json_verdicts(run->together);
    } else {
        print_json("null");
    }
    print_json(",\"seconds\":{\"soak\":%.9g,\"total\":%.9g}}\n", run->soaked_seconds,
               host_seconds() - run->base->job.started);
}

/* A suite for each subject, and a case for each test. */
int report_as_junit(const checkup *run, const option *file) {
    junit_case *cases = allocate((size_t)run->subject_count * TESTS, sizeof *cases);
    size_t count = 0;
    for (const subject *about = run->subjects; about < run->subjects + run->subject_count; about++) {
        for (test_id test = 0; test < TESTS; test++) {
            const verdict *given = &about->tests[test];
            if (given->outcome != UNTRIED)
                cases[count++] = (junit_case){about->label, test_name(test), given->message, given->outcome,
                                              given->seconds};
        }
    }
    const int code = junit_save(file, &(junit_report){"yoke check", cases, count, run->is_strict});
    free(cases);
    return code;
}
