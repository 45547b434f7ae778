/* The work that can be queued on a device. A step is plain data, so the checking mode can inspect it
 * and run it later. Pointers are the device's own memory unless a comment says otherwise. */
#pragma once

#include "array/fill.h"
#include "array/reduce.h"
#include "graph/bfs/state.h"
#include "probe/operation.h"
#include "stencil/pattern.h"

typedef struct device device;

typedef enum copy_route { COPY_WITHIN, COPY_FROM_HOST, COPY_TO_HOST, COPY_FROM_PEER } copy_route;

typedef struct copy_step {
    copy_route route;
    void *target;
    const void *source;
    size_t bytes;
    const device *peer; /* owns `source` on COPY_FROM_PEER */
} copy_step;

typedef struct set_step {
    void *target;
    int byte;
    size_t bytes;
} set_step;

typedef struct fill_step {
    void *target;   /* 16-byte aligned */
    range elements; /* their indices in the whole array */
    fill_rule rule;
    yoke_geometry geometry; /* all zero lets the back end choose */
} fill_step;

typedef struct checksum_step {
    void *data;
    range elements;
    yoke_dtype dtype;
    bool standardise_nans; /* in `data` too: CPUs and GPUs make NaNs with different bits */
    array_sums *sums;      /* added to */
} checksum_step;

typedef struct stencil_step {
    const stencil_pattern *pattern; /* host memory that outlives the step */
    const stencil_tap *taps;        /* its taps on the device */
    const void *source;             /* plane `origin`, with halo planes in front of it and behind */
    const void *forcing;            /* likewise, or NULL */
    void *target;
    int64_t origin;
    range planes; /* those to write */
    int steps;
    uint64_t all_steps; /* for `prepare`: a bit for each number of steps that later passes may take */
    bool is_brief;      /* the whole run is too short to repay compiling a kernel for it */
} stencil_step;

typedef struct residual_step {
    const void *before, *after;
    uint64_t count;
    yoke_dtype dtype;
    uint64_t *greatest; /* raised to the greatest change_bits */
} residual_step;

typedef struct generate_step {
    generator rule;
    range numbers;
    edge *edges;
} generate_step;

/* Counts arcs at both ends. Loops are left out here and in collect_step. */
typedef struct count_step {
    const edge *edges;
    uint64_t count;
    uint64_t *out_degrees, *in_degrees;
} count_step;

/* Sums each WORD_BITS degrees. */
typedef struct sum_words_step {
    const uint64_t *degrees;
    uint64_t *sums;
    uint64_t words;
} sum_words_step;

/* Appends an arc_key for each arc whose row is in `piece`. */
typedef struct collect_step {
    const edge *edges;
    uint64_t count;
    range piece;
    bool forwards, backwards;
    const uint64_t *degrees;
    int vertex_bits;
    uint64_t *keys, *key_count;
} collect_step;

/* Sorts the keys, drops repeats, and appends them to `rows`, whose offsets[0] says where. */
typedef struct pack_step {
    uint64_t *keys, *spare_keys, *key_count;
    uint64_t count, row_count;
    int vertex_bits;
    void *scratch;
    size_t scratch_bytes;
    adjacency rows;
} pack_step;

typedef struct bfs_step {
    bfs_part part;
    bfs_cursor cursor;
    bfs_rule rule;
    bool goes_up;            /* STEP_BFS_LEVEL */
    const bfs_claim *claims; /* to admit; NULL for those in the mail */
    uint64_t claim_count;
    bfs_mail *mail; /* host memory */
    bfs_sums *sums; /* STEP_BFS_SUM; added to */
} bfs_step;

typedef enum step_kind {
    STEP_COPY,
    STEP_SET,
    STEP_STALL, /* keeps a queue busy, to shake out missing waits */
    STEP_FILL,
    STEP_CHECKSUM,
    STEP_REDUCE,
    STEP_PROBE,
    STEP_STENCIL,
    STEP_RESIDUAL,
    STEP_GENERATE,
    STEP_COUNT,
    STEP_SUM_WORDS,
    STEP_COLLECT,
    STEP_PACK,
    STEP_BFS_INDEX,  /* derives `first` and `isolated` from the rows */
    STEP_BFS_RESET,  /* labels, bitmaps and report */
    STEP_BFS_ADMIT,  /* labels the claimed vertices that are still unreached with the cursor's depth */
    STEP_BFS_LEVEL,  /* admits likewise, runs one level in the given direction, and mails the report */
    STEP_BFS_LEVELS, /* up to LEVELS_PER_STEP levels, deciding each; a lone partition only */
    STEP_BFS_SUM,
    STEP_KINDS
} step_kind;

typedef struct step {
    step_kind kind;
    union {
        copy_step copy;
        set_step set;
        unsigned stall_microseconds;
        fill_step fill;
        checksum_step checksum;
        reduce_step reduce;
        probe_step probe;
        stencil_step stencil;
        residual_step residual;
        generate_step generate;
        count_step count;
        sum_words_step sum_words;
        collect_step collect;
        pack_step pack;
        bfs_step bfs;
    };
} step;

enum { MAX_STEP_POINTERS = 24 };

#ifdef __cplusplus
extern "C" {
#endif

const char *step_name(step_kind kind);
/* Lists the pointers that must be the submitting device's own memory, or NULL, and returns how many. */
int step_pointers(const step *work, const void *pointers[MAX_STEP_POINTERS]);

#ifdef __cplusplus
}
#endif
