#include "cli/check/survey.h"

#include "cli/common/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int survey_parse(survey *self, const command *about, char **arguments, option *own) {
    *self = (survey){.meter_lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(task_parse(&self->job, about, arguments, own));
    if (self->job.input)
        return usage_error("%s takes only options, not '%s'; devices go after --devices", about->name,
                           self->job.input);
    return EXIT_DONE;
}

/* Bad settings are the user's fault, and must not be blamed on a device. */
static int read_checking_mode(survey *self) {
    const char *check = getenv("YOKE_CHECK");
    self->check = check && *check ? check : NULL;
    if (!self->check)
        return EXIT_DONE;
    const yoke_team_options options = {sizeof options, "cpu", check, .most_partitions = 1};
    yoke_team *team = NULL;
    const yoke_status status = yoke_team_open(&options, &team, &self->job.error);
    yoke_team_close(team, NULL);
    return status == YOKE_BAD_ARGUMENT ? task_call(&self->job, status, "YOKE_CHECK") : EXIT_DONE;
}

int survey_list(survey *self) {
    const device_choice chosen = task_devices(&self->job);
    self->list.size = sizeof self->list;
    TRY(task_call(&self->job, yoke_devices_list(chosen.list, &self->list, &self->job.error), chosen.blamed));
    progress_start(&self->job.meter);
    return read_checking_mode(self);
}

void survey_notice(void *context, const char *message) {
    survey *self = context;
    if (task_has(&self->job, QUIET))
        return;
    pthread_mutex_lock(&self->meter_lock);
    progress_notice(&self->job.meter, message);
    pthread_mutex_unlock(&self->meter_lock);
}

void survey_progress(survey *self, const char *stage, uint64_t done, uint64_t total) {
    if (task_has(&self->job, QUIET))
        return;
    pthread_mutex_lock(&self->meter_lock);
    progress_update(&self->job.meter, stage, done, total);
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
                           self->list.names[positions[p]]);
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

typedef struct lane {
    void (*work)(void *context, int position);
    void *context;
    int position;
    bool has_thread;
    pthread_t thread;
} lane;

static void *run_lane(void *context) {
    const lane *own = context;
    own->work(own->context, own->position);
    return NULL;
}

void survey_side_by_side(const survey *self, void (*work)(void *context, int position), void *context) {
    lane lanes[MAX_DEVICES];
    const int count = self->list.count;
    for (int p = 0; p < count; p++) {
        lanes[p] = (lane){work, context, p};
        lanes[p].has_thread = p > 0 && pthread_create(&lanes[p].thread, NULL, run_lane, &lanes[p]) == 0;
    }
    for (int p = 0; p < count; p++) {
        if (lanes[p].has_thread)
            pthread_join(lanes[p].thread, NULL);
        else
            work(context, p);
    }
}

const char *survey_cause(const yoke_error *error) {
    const char *rest = strstr(error->message, "): ");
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
