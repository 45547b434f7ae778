/* One result of the suite: a case, on some devices, at one size. */
#pragma once

#include "cli/bench/request.h"

enum { MOST_PARTITIONS = 64, MOST_SOURCES = 8 };

/* Strong scaling keeps a case's size. Weak scaling gives each partition a quarter of it. */
typedef enum scaling { NO_SCALING, STRONG, WEAK } scaling;

typedef struct measurement {
    const char *benchmark, *name;
    scaling scaling;
    int partitions;
    const char *devices[MOST_PARTITIONS];
    char work[96]; /* results with the same work must have the same checksum */

    const char *unit; /* 10^9 of `amount` a second */
    double amount;
    int repeats;
    double seconds[MOST_REPEATS];
    double median, spread; /* of the rates; the spread is their interquartile range over the median */
    double speedup;        /* over the first partition alone, when scaling */
    const char *limit_name;
    double limit;

    const char *checked; /* how it was verified */
    bool is_wrong, has_checksum;
    uint64_t checksum;

    bool is_staged;       /* a copy between partitions went through the host */
    yoke_array_spec spec; /* of rank 0 if there is no array */
    uint64_t steps, steps_per_pass;
    char graph[48];
    uint64_t sources[MOST_SOURCES];
    int source_count;
    uint64_t levels, bytes_exchanged, meetings; /* of all the searches together */
} measurement;

double measurement_rate(const measurement *result, int repeat);
/* Works out the median and the spread. */
void measurement_summarise(measurement *result);
/* Whether no earlier entry of `devices` names the same device. */
bool is_first_listing(const char *const devices[], int index);
/* "3 partitions share one GPU", or the empty string if each has a device to itself. */
void describe_sharing(const measurement *result, char text[64]);
/* Gives the work as "256 MiB". */
void describe_bytes(measurement *result, uint64_t bytes);
