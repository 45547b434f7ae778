#include "cli/check/survey.h"

#include "base/text.h"
#include "cli/check/stamp.h"
#include "cli/common/heap.h"
#include "cli/common/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int survey_parse(survey *self, const command *about, char **arguments, option *own) {
    *self = (survey){.meter_lock = PTHREAD_MUTEX_INITIALIZER};
    const char *check = getenv("YOKE_CHECK");
    self->check = check && *check ? check : NULL;
    report_stamp();
    TRY(task_parse(&self->job, about, arguments, own));
    if (self->job.input)
        return usage_error("%s takes only options, not '%s'; devices go after --devices", about->name,
                           self->job.input);
    progress_start(&self->job.meter);
    return EXIT_DONE;
}

int survey_validate_checking_mode(survey *self) {
    if (!self->check)
        return EXIT_DONE;
    /* At a position that no fault is aimed at. If that is refused, so are the settings alone. */
    char *harmless = formatted("%s,positions=%d", self->check, MAX_DEVICES);
    yoke_team_options options = {sizeof options, "cpu", harmless, .most_partitions = 1};
    yoke_team *team = NULL;
    const bool is_refused = yoke_team_open(&options, &team, NULL) == YOKE_BAD_ARGUMENT;
    yoke_team_close(team, NULL);
    free(harmless);
    options.check = self->check;
    return is_refused ? task_call(&self->job, yoke_team_open(&options, &team, &self->job.error), "YOKE_CHECK")
                      : EXIT_DONE;
}

int survey_set_list(survey *self, const yoke_device_names *list, const yoke_error *error) {
    self->list = self->seen_as = *list;
    self->job.error = *error;
    return task_call(&self->job, error->status, task_devices(&self->job).blamed);
}

static void print_visible_entry(FILE *list, const char *number) {
    const char *outer = getenv("CUDA_VISIBLE_DEVICES");
    for (long skipped = strtol(number, NULL, 10); outer && *outer && skipped > 0; skipped--) {
        outer += strcspn(outer, ",");
        outer += *outer == ',';
    }
    const char *entry = outer ? outer : number;
    fwrite(entry, 1, strcspn(entry, ","), list);
}

void survey_confine(survey *self, const int positions[], const char *const uuids[], int count) {
    char *visible = NULL;
    size_t length = 0;
    FILE *list = must(open_memstream(&visible, &length));
    for (int i = 0, gpus = 0; i < count; i++) {
        const char *name = self->list.names[positions[i]];
        char *own_name = self->seen_as.names[positions[i]];
        int first = 0;
        while (strcmp(self->list.names[positions[first]], name) != 0)
            first++;
        if (first < i) {
            memcpy(own_name, self->seen_as.names[positions[first]], sizeof *self->seen_as.names);
        } else if (strcmp(name, "cpu") != 0) {
            fprintf(list, "%s%s", gpus ? "," : "", uuids[i]);
            if (!*uuids[i])
                print_visible_entry(list, name);
            snprintf(own_name, sizeof *self->seen_as.names, "%d", gpus++);
        }
    }
    fclose(list);
    setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    free(visible);
}

void survey_notice(void *context, const char *message) {
    survey *self = context;
    if (task_has(&self->job, QUIET))
        return;
    pthread_mutex_lock(&self->meter_lock);
    progress_notice(&self->job.meter, message);
    pthread_mutex_unlock(&self->meter_lock);
}

yoke_status survey_open(survey *self, const int positions[], int count, yoke_team **team, yoke_error *error) {
    char devices[sizeof self->list.names];
    char check[1024] = "";
    int listed = 0;
    /* An injected fault is aimed at a position in the whole list. */
    int aimed = self->check ? snprintf(check, sizeof check, "%.700s,positions", self->check) : 0;
    for (int p = 0; p < count; p++) {
        listed += snprintf(devices + listed, sizeof devices - (size_t)listed, "%s%s", p ? "," : "",
                           self->seen_as.names[positions[p]]);
        if (self->check)
            aimed +=
                snprintf(check + aimed, sizeof check - (size_t)aimed, "%c%d", p ? ':' : '=', positions[p]);
    }
    /* A larger team's notices are of pairs, which the report covers, or repeat its devices' own. */
    const yoke_team_options options = {.size = sizeof options,
                                       .devices = devices,
                                       .check = check,
                                       .notice = count == 1 ? survey_notice : NULL,
                                       .context = self,
                                       .most_partitions = (size_t)count};
    return yoke_team_open(&options, team, error);
}

int survey_sharers(const survey *self, int position) {
    int sharers = 0;
    for (int p = 0; p < self->list.count; p++)
        sharers += strcmp(self->list.names[p], self->list.names[position]) == 0;
    return sharers;
}

device_label survey_label(const survey *self, int position) {
    device_label label;
    const char *name = self->list.names[position];
    if (survey_sharers(self, position) > 1)
        snprintf(label.text, sizeof label.text, "device %s (partition %d)", name, position);
    else
        snprintf(label.text, sizeof label.text, "device %s", name);
    return label;
}

const char *survey_cause(const yoke_error *error) {
    const char *rest = error->message;
    uint64_t number = 0;
    if (accept_word(&rest, "GPU ") && accept_number(&rest, &number) &&
        accept_word(&rest, " cannot be used: "))
        return rest;
    rest = strstr(error->message, "): ");
    return strncmp(error->message, "device ", strlen("device ")) == 0 && rest ? rest + strlen("): ")
                                                                              : error->message;
}

static const char *or_null(const char *text) {
    return *text ? text : NULL;
}

void survey_json_begin(const survey *self) {
    print_json("{\"schema\":%d", JSON_SCHEMA);
    json_word("task", self->job.name);
    print_json(",\"devices\":[");
    for (int p = 0; p < self->list.count; p++)
        print_json("%s\"%s\"", p ? "," : "", self->list.names[p]);
    print_json("]");
    print_json(",\"host\":{\"name\":");
    json_string(report_stamp()->host);
    print_json("}");
    json_word("date", report_stamp()->date);
    json_text("why_no_gpu", or_null(self->list.why_no_gpu));
}

void survey_json_facts(const yoke_device_info *facts) {
    json_text("name", facts->name);
    json_text("uuid", or_null(facts->uuid));
    json_text("pci_address", or_null(facts->pci_address));
    json_count("memory", facts->memory);
    json_count("free_memory", facts->free_memory);
    char architecture[16];
    snprintf(architecture, sizeof architecture, "sm_%d", facts->architecture);
    json_text("architecture", facts->architecture ? architecture : NULL);
    json_real("numa_node", facts->numa_node >= 0 ? (double)facts->numa_node : NAN);
    json_text("driver_version", or_null(facts->driver_version));
    json_text("driver_cuda_version", or_null(facts->driver_cuda_version));
    json_text("runtime_version", or_null(facts->runtime_version));
}
