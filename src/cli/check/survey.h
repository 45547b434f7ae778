/* What yoke devices and yoke check share. Each device gets a team of its own, and so does each pair, because
 * a team stops at its first failure, and one failure must not hide the state of the rest. */
#pragma once

#include "cli/common/task.h"

#include <yoke/server.h>

enum { SURVEY_LACKS = 1 << OUTPUT | 1 << VERIFY | 1 << STAGE | 1 << HOST_ROUTE | 1 << TRACE };

typedef struct survey {
    task job;                  /* for its options, clock and meter: it has no team */
    yoke_device_names list;    /* a position is an index into it */
    yoke_device_names seen_as; /* the same, as this process numbers its GPUs */
    const char *check;         /* the checking mode's settings, or NULL */
    pthread_mutex_t meter_lock;
} survey;

typedef struct device_label {
    char text[48];
} device_label;

/* Parses the arguments, or prints the help if that was asked for. */
int survey_parse(survey *self, const command *about, char **arguments, option *own);
/* Refuses bad settings, which are the user's fault and must not be blamed on a device. */
int survey_validate_checking_mode(survey *self);
/* Takes the list, or prints the error that came instead. */
int survey_set_list(survey *self, const yoke_device_names *list, const yoke_error *error);
/* Before CUDA starts: hides from this process all GPUs but those at `positions`. Each is found by its UUID,
 * since numbers shift when a GPU vanishes, or by its number if that is empty. */
void survey_confine(survey *self, const int positions[], const char *const uuids[], int count);

/* These three may be called from any thread. */
yoke_status survey_open(survey *self, const int positions[], int count, yoke_team **team, yoke_error *error);
void survey_notice(void *self, const char *message);
/* "device 0", and "device 0 (partition 2)" if the list has it more than once. */
device_label survey_label(const survey *self, int position);

/* The entries of the list that are the same device as this one, itself included. */
int survey_sharers(const survey *self, int position);
/* The library's message, without its name for the device, which counts within a smaller team. */
const char *survey_cause(const yoke_error *error);

/* The JSON object's first fields. */
void survey_json_begin(const survey *self);
void survey_json_facts(const yoke_device_info *facts);
