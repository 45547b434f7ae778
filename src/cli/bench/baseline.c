#include "cli/bench/baseline.h"

#include "cli/check/junit.h"
#include "cli/common/heap.h"
#include "cli/common/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* FAILED is slower or wrong, and UNFINISHED could not be compared. */
typedef struct finding {
    const char *name;
    outcome outcome;
    char *message;
    const stored_case *was, *is; /* both, if their rates were compared */
    double noise;
} finding;

typedef struct comparison {
    const bench_judging *rules;
    const stored_results *before, *after; /* `before` is NULL without a baseline */
    finding *findings;
    size_t count, capacity;
    int compared;
    outcome worst;
} comparison;

static finding *note(comparison *self, const char *name, outcome what, char *message) {
    self->findings = RESERVE(self->findings, self->capacity, self->count + 1);
    self->worst = what > self->worst ? what : self->worst;
    self->findings[self->count] = (finding){name, what, message};
    return &self->findings[self->count++];
}

/* ---- Whether the two can be compared ---- */

static outcome for_other_hardware(const comparison *self) {
    return self->rules->takes_any_hardware ? WARNED : UNFINISHED;
}

static void compare_part(comparison *self, const char *part, const char *was, const char *is,
                         const char *field) {
    char *before = stored_text(was, field);
    char *after = stored_text(is, field);
    if (strcmp(before, after) != 0)
        note(self, "hardware", for_other_hardware(self),
             formatted("DIFFERENT HARDWARE: %s was %s, and is %s", part, before, after));
    free(before);
    free(after);
}

/* The first entry for that device in any run's `hardware`, or NULL. */
static const char *find_device(const stored_results *results, const char *name) {
    for (int run = 0; run < results->run_count; run++) {
        for (const char *entry = scan_first(scan_member(results->runs[run], "hardware")); entry;
             entry = scan_next(entry)) {
            char *own = stored_text(entry, "device");
            const bool is_found = strcmp(own, name) == 0;
            free(own);
            if (is_found)
                return entry;
        }
    }
    return NULL;
}

static void compare_hardware(comparison *self) {
    compare_part(self, "the host's core count", scan_member(self->before->runs[0], "host"),
                 scan_member(self->after->runs[0], "host"), "cores");
    for (int run = 0; run < self->after->run_count; run++) {
        for (const char *is = scan_first(scan_member(self->after->runs[run], "hardware")); is;
             is = scan_next(is)) {
            char *name = stored_text(is, "device");
            char *part = formatted("device %s", name);
            const char *was = find_device(self->before, name);
            if (was && is == find_device(self->after, name))
                compare_part(self, part, was, is, "name");
            free(part);
            free(name);
        }
    }
}

static void inspect_runs(comparison *self, const stored_results *results, const char *age) {
    for (int run = 0; run < results->run_count; run++) {
        if (!scan_first(scan_member(results->runs[run], "hardware")))
            note(self, "hardware", for_other_hardware(self),
                 formatted("UNKNOWN HARDWARE: the %s report does not record it", age));
        const char *mode = scan_member(results->runs[run], "checking_mode");
        if (mode && *mode == '"')
            note(self, "checking mode", UNFINISHED,
                 formatted("CHECKING MODE: the %s report was measured under YOKE_CHECK", age));
    }
}

/* ---- The cases ---- */

static void compare_rates(comparison *self, const stored_case *was, const stored_case *is) {
    const double noise = fmax(self->rules->tolerance, was->spread + is->spread);
    const double change = 100 * (is->median / was->median - 1);
    finding *made = NULL;
    if (strcmp(was->checksum, is->checksum) != 0)
        made = note(self, is->title, FAILED, formatted("CHANGED RESULT: %s has another checksum", is->title));
    /* In time, so that a wide noise does not hide every slowdown: a rate cannot fall by more than 100%. */
    else if (was->median > is->median * (1 + noise))
        made = note(
            self, is->title, FAILED,
            formatted("SLOWER: %s, by %.1f%% where the noise is %.1f%%", is->title, -change, 100 * noise));
    else
        made = note(self, is->title, PASSED, formatted("%.4g %s, %+.1f%%", is->median, is->unit, change));
    made->was = was;
    made->is = is;
    made->noise = noise;
    self->compared++;
}

static void judge_case(comparison *self, const stored_case *is) {
    const stored_case *was = self->before ? stored_find(self->before, is->title) : NULL;
    if (!is->is_verified)
        note(self, is->title, FAILED, formatted("UNVERIFIED in the new report: %s", is->title));
    else if (is != stored_find(self->after, is->title) || (was && !was->is_verified))
        return;
    else if (!self->before)
        note(self, is->title, PASSED, formatted("%.4g %s", is->median, is->unit));
    else if (!was)
        note(self, is->title, WARNED, formatted("not in the old report: %s", is->title));
    else if (strcmp(was->work, is->work) != 0)
        note(self, is->title, UNFINISHED,
             formatted("DIFFERENT WORK: %s was %s, and is %s", is->title, was->work, is->work));
    else
        compare_rates(self, was, is);
}

static void compare(comparison *self) {
    for (size_t i = 0; i < self->after->count; i++)
        judge_case(self, &self->after->cases[i]);
    if (!self->before)
        return;
    for (const stored_case *was = self->before->cases; was < self->before->cases + self->before->count;
         was++) {
        if (!was->is_verified)
            note(self, was->title, FAILED, formatted("UNVERIFIED in the old report: %s", was->title));
        else if (was == stored_find(self->before, was->title) && !stored_find(self->after, was->title))
            note(self, was->title, self->rules->is_partial ? SKIPPED : UNFINISHED,
                 formatted("MISSING from the new report: %s", was->title));
    }
    compare_hardware(self);
    inspect_runs(self, self->before, "old");
    inspect_runs(self, self->after, "new");
    if (self->compared == 0)
        note(self, "baseline", UNFINISHED,
             formatted("NOTHING COMPARED: the reports have no verified case in common"));
}

/* ---- Reporting ---- */

static void print_difference(const char *was, const char *is, const char *field) {
    char *before = stored_text(was, field);
    char *after = stored_text(is, field);
    if (strcmp(before, after) != 0)
        print_summary("  %s: %s -> %s\n", field, before, after);
    free(before);
    free(after);
}

static void print_for_people(const comparison *self) {
    static const char *const versions[] = {"yoke",   "compiler",    "kernel",
                                           "driver", "driver_cuda", "cuda_runtime"};
    const char *was = self->before->runs[0];
    const char *is = self->after->runs[0];
    print_summary("\nagainst %s\n", self->rules->baseline.value);
    print_difference(was, is, "commit");
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        print_difference(scan_member(was, "versions"), scan_member(is, "versions"), versions[i]);
    for (const finding *one = self->findings; one < self->findings + self->count; one++) {
        if (!one->was)
            continue;
        const double change = one->is->median / one->was->median - 1;
        print_summary("  %-50s %9.5g -> %9.5g %-8s%+7.1f%%  noise %4.1f%%%s\n", one->name, one->was->median,
                      one->is->median, one->is->unit, 100 * change, 100 * one->noise,
                      one->outcome == FAILED ? "  FAILED"
                      : change > one->noise  ? "  faster"
                                             : "");
    }
    print_summary("%d cases compared: %s\n", self->compared,
                  self->worst >= UNFINISHED ? "FAILED" : "no slowdown");
}

/* Prints the report's own object, with one more field. */
static void print_as_json(const comparison *self) {
    const char *text = self->after->text;
    print_json("%.*s,\"baseline\":{\"compared\":%d", (int)(strrchr(text, '}') - text), text, self->compared);
    json_text("file", self->rules->baseline.value);
    json_flag("passed", self->worst < UNFINISHED);
    print_json(",\"cases\":[");
    for (const finding *one = self->findings; one < self->findings + self->count; one++) {
        print_json("%s{\"verdict\":\"%s\"", one > self->findings ? "," : "", outcome_name(one->outcome));
        json_text("name", one->name);
        json_text("message", one->message);
        json_real("before", one->was ? one->was->median : NAN);
        json_real("after", one->was ? one->is->median : NAN);
        json_real("noise", one->was ? one->noise : NAN);
        print_json("}");
    }
    print_json("]}}\n");
}

static int save_junit(const comparison *self) {
    junit_case *cases = allocate(self->count + 1, sizeof *cases);
    for (size_t i = 0; i < self->count; i++)
        cases[i] = (junit_case){"bench", self->findings[i].name, self->findings[i].message,
                                self->findings[i].outcome};
    const int code = junit_save(&self->rules->junit, &(junit_report){"yoke bench", cases, self->count});
    free(cases);
    return code;
}

static int judge(const task *base, const bench_judging *rules, const stored_results *after) {
    comparison self = {rules, rules->baseline.value ? &rules->before : NULL, after};
    compare(&self);
    const int saved = save_junit(&self);
    if (self.before)
        (task_has(base, JSON) ? print_as_json : print_for_people)(&self);
    fflush(stdout);
    for (const finding *one = self.findings; one < self.findings + self.count; one++) {
        if (self.before && (one->outcome >= UNFINISHED || (one->outcome != PASSED && !task_has(base, QUIET))))
            print_error("%s", one->message);
        free(one->message);
    }
    free(self.findings);
    return self.worst == FAILED ? EXIT_WRONG : self.worst == UNFINISHED ? EXIT_USAGE : saved;
}

/* A fresh report is judged by its JSON, so that it is read just as a stored one is. */
static char *capture_json(task *base, void (*report)(void *job), void *job) {
    char *text = NULL;
    size_t length = 0;
    const console memory = {.json = must(open_memstream(&text, &length))};
    const char *asked = base->common[JSON].value;
    base->common[JSON].value = "";
    console_redirect(&memory);
    report(job);
    console_redirect(NULL);
    base->common[JSON].value = asked;
    fclose(memory.json);
    return text;
}

int bench_conclude(task *base, const bench_judging *rules, void (*report)(void *job), void *job) {
    if (!task_has(base, JSON) || !rules->baseline.value)
        report(job);
    /* Of several ranks, only the first has a voice. */
    if ((!rules->baseline.value && !rules->junit.value) || console_redirected())
        return EXIT_DONE;
    stored_results after = {0};
    int code = stored_parse(&after, capture_json(base, report, job), "this run");
    code = code ? code : judge(base, rules, &after);
    stored_free(&after);
    return code;
}

int bench_replay(const task *base, const bench_judging *rules, const option *file) {
    stored_results after = {0};
    int code = stored_load(&after, file);
    code = code ? code : judge(base, rules, &after);
    stored_free(&after);
    return code;
}
