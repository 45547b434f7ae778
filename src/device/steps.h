/* The CPU back end's steps. Each runs to its end on the device's share of the cores. */
#pragma once

#include "base/arithmetic.h"
#include "base/process.h"
#include "device/backend.h"

/* Less work than this is not worth waking threads for. */
enum { PARALLEL_ITEMS = 1 << 14 };

void cpu_fill(const device *self, const fill_step *work);
void cpu_reduce(const device *self, const reduce_step *work);
void cpu_probe(const device *self, const probe_step *work);
void cpu_checksum(const device *self, const checksum_step *work);

int cpu_stencil_depth(const stencil_pattern *pattern);
yoke_status cpu_stencil(device *self, const stencil_step *work);
void cpu_residual(const device *self, const residual_step *work);

void cpu_generate(const device *self, const generate_step *work);
void cpu_count(const device *self, const count_step *work);
void cpu_sum_words(const sum_words_step *work);
void cpu_collect(const device *self, const collect_step *work);
void cpu_pack(const device *self, const pack_step *work);

void cpu_bfs(const device *self, step_kind kind, const bfs_step *work);
