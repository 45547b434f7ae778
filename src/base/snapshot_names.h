/* The names that --every gives: out.000100.npy for out.npy after 100 steps. */
#pragma once

#include "base/paths.h"

#include <stddef.h>
#include <stdint.h>

/* The multiples of `every` above `after`, up to `last`. */
typedef struct snapshot_steps {
    uint64_t every, after, last;
} snapshot_steps;

void snapshot_name(char name[PATH_MAX], const char *path, uint64_t step);
/* out.u.npy for field u of out.npy. With no field, it is `path` itself. */
void field_file_name(char name[PATH_MAX], const char *path, const char *field);
bool path_is_vti(const char *path);
/* out.pvd, which lists the snapshots of out.vti. */
void series_name(char name[PATH_MAX], const char *path);
/* 100 for "000100", and 0 for a label that no snapshot has. */
uint64_t snapshot_label_step(const char *label, size_t length);
/* The step at which a snapshot of `path` is called `name`, or 0. */
uint64_t snapshot_step(const char *path, const char *name);

static inline bool snapshots_include(snapshot_steps steps, uint64_t step) {
    return step > steps.after && step <= steps.last && step % steps.every == 0;
}

/* The step of the snapshot with this index, from 0. */
static inline uint64_t snapshots_step_at(snapshot_steps steps, uint64_t index) {
    return (steps.after / steps.every + 1 + index) * steps.every;
}

static inline uint64_t snapshots_count(snapshot_steps steps) {
    return steps.last / steps.every - steps.after / steps.every;
}
