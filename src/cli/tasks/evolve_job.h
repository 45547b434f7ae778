/* One run of yoke evolve. evolve.c does it, and evolve_files.c reads its inputs and writes its records. */
#pragma once

#include "cli/tasks/stepping.h"

#include <yoke/evolve.h>

enum { TEXT = STEPPING_OPTIONS, INJECT, RECORD, SAVE, OPTIONS };
enum { MOST_GIVEN = 2000, MOST_POINT_SETS = 16 };

typedef struct point_files {
    const char *cells, *series; /* the second is read for sources, and written for receivers */
    yoke_points points;
} point_files;

/* All its strings last as long as the process. */
typedef struct evolve_job {
    stepping_job run;
    const char *number_names[MOST_GIVEN];
    double numbers[MOST_GIVEN];
    const char *array_names[MOST_SAVED], *array_paths[MOST_SAVED];
    size_t number_count, array_count;
    point_files sources[MOST_POINT_SETS], receivers[MOST_POINT_SETS];
    size_t source_count, receiver_count;

    yoke_model *model;
    int field_count, updated_count;
    const char *field_names[MOST_SAVED];
    yoke_array *fields[MOST_SAVED];
} evolve_job;

/* From the file or from -e, with the given names. */
int evolve_read_model(evolve_job *job);
/* The field's number, or -1. */
int evolve_find_field(const evolve_job *job, const char *name);
/* Loads the given fields, settles the spec, and makes the others. */
int evolve_make_fields(evolve_job *job);
int evolve_read_points(evolve_job *job);
int evolve_save_records(evolve_job *job);
void evolve_release(evolve_job *job);
