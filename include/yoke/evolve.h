/* Models: a few lines of text that say how named fields change in a step. docs/evolve.md has the language,
 * and yoke.h the rules that hold for every function.
 *
 * Parse the text, make an array for each of the model's fields, call yoke_model_start once, and then
 * yoke_evolve as often as you like. */
#ifndef YOKE_EVOLVE_H
#define YOKE_EVOLVE_H

#include "yoke.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It needs no team and never changes, so any number of threads may use one. */
typedef struct yoke_model yoke_model;

typedef struct yoke_model_options {
    size_t size;
    const char *source; /* what messages call the text, such as its file's name */
    /* Names that get their value from you. Each replaces a line `name = ...` or `start name = ...`, or
     * supplies a name that the text only reads. These get a number, */
    const char *const *number_names;
    const double *numbers;
    size_t number_count;
    /* and these become fields whose arrays you fill. */
    const char *const *array_names;
    size_t array_count;
} yoke_model_options;

typedef struct yoke_field_info {
    size_t size;
    const char *name; /* lives as long as the model */
    int is_updated;   /* else it is a coefficient or a mask, which no step changes */
    int is_given;     /* it is among the `array_names` */
} yoke_field_info;

/* A mistake in the text is YOKE_BAD_INPUT, with its line and column. A given name that the text does not
 * use is YOKE_BAD_ARGUMENT. */
YOKE_API yoke_status yoke_model_parse(const char *text, const yoke_model_options *options, yoke_model **model,
                                      yoke_error *error);
/* NULL is allowed. */
YOKE_API void yoke_model_destroy(yoke_model *model);
/* 0 for NULL. The updated fields come first, in the order of their lines. */
YOKE_API int yoke_model_field_count(const yoke_model *model);
YOKE_API yoke_status yoke_model_field(const yoke_model *model, int index, yoke_field_info *info,
                                      yoke_error *error);

typedef struct yoke_start_options {
    size_t size;
    uint64_t seed;       /* of random() */
    uint64_t first_step; /* the value of t */
} yoke_start_options;

/* `fields` has an array for each of the model's fields, in their order: all different, of one team, one
 * shape of rank 1 to 3, and f32 or f64. Writes those that are not given, from their `start` lines or with
 * zeros. YOKE_BAD_INPUT if the text does not suit that rank. */
YOKE_API yoke_status yoke_model_start(const yoke_model *model, yoke_array *const *fields,
                                      const yoke_start_options *options, yoke_error *error);

/* Cells of an updated field: sources, or receivers. */
typedef struct yoke_points {
    size_t size;
    const char *field;
    const int64_t *cells; /* for each point, an index along each axis */
    uint64_t count;
    /* A row of `count` numbers for each step. A source adds row t after step t, so it needs `first_step +
     * steps` rows. Receivers then fill a row, from row 0 for the call's first step. */
    double *series;
    uint64_t rows;
} yoke_points;

typedef struct yoke_evolve_options {
    size_t size;
    /* As in yoke_stencil_options. The tolerance is for every updated field. */
    uint64_t steps, first_step;
    int fuse, verify;
    int has_tolerance, stops_at_non_finite;
    double tolerance;
    int skips_checksum;
    const yoke_points *const *sources, *const *receivers;
    size_t source_count, receiver_count;
    /* After every this many steps, "out.npy" and "out.png" get each saved field as "out.u.000100.npy" and so
     * on. "out.vti" gets them all as "out.000100.vti", and "out.pvd" lists those. Either may be NULL. */
    uint64_t snapshot_every;
    const char *snapshot_path, *snapshot_picture_path;
    const yoke_picture_options *picture;
    const char *const *saved; /* the names of those fields; by default the updated ones */
    size_t saved_count;
    /* As in yoke_stencil_options. Receivers have their rows up to that step. */
    void (*before_snapshot)(void *context, const yoke_stencil_result *so_far);
    void *context;
} yoke_evolve_options;

/* Advances `fields`, which are as for yoke_model_start, and fails as that and yoke_stencil do. `options` is
 * required. It needs room for a second copy of each updated field while it runs. The result covers the
 * updated fields; with only one, the checksum is that array's. Gathering the receivers' records counts among
 * the `snapshot_seconds`. */
YOKE_API yoke_status yoke_evolve(const yoke_model *model, yoke_array *const *fields,
                                 const yoke_evolve_options *options, yoke_stencil_result *result,
                                 yoke_error *error);

#ifdef __cplusplus
}
#endif
#endif
