/* The seam between libyoke and libyoke_mpi, which is apart so that a lone process never loads MPI. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef enum combination { COMBINE_SUM, COMBINE_MAX, COMBINE_OR } combination;

/* Messages between two ranks arrive in the order in which they are listed. */
typedef struct message {
    int peer;
    bool is_incoming;
    void *data;
    uint64_t bytes;
} message;

/* Each call blocks, takes any size, and fails only if MPI does. */
typedef struct transport {
    yoke_status (*combine)(yoke_ranks *ranks, combination how, uint64_t *values, uint64_t count,
                           yoke_error *error);
    yoke_status (*broadcast)(yoke_ranks *ranks, int root, void *data, uint64_t bytes, yoke_error *error);
    yoke_status (*exchange)(yoke_ranks *ranks, const message *messages, int count, yoke_error *error);
    /* Frees `ranks`. */
    yoke_status (*close)(yoke_ranks *ranks, yoke_error *error);
} transport;

struct yoke_ranks {
    const transport *calls;
    int index, size;
    int host, host_size;   /* the lowest rank on this host, and how many there are */
    int cores;             /* this rank's share of those that it may use */
    bool takes_gpu_memory; /* in messages, which the user must ask for */
    /* Set once messages have used a GPU's memory, and then called in place of `close`. */
    yoke_status (*close_on_gpu)(yoke_ranks *ranks, yoke_error *error);
    int used_gpu;
    uint64_t piece_bytes;  /* MPI counts in ints, so longer messages go in pieces */
    int nesting;           /* public calls in progress whose callbacks may make further ones */
    struct rounds *rounds; /* of exchanges that need no roll call; see ranks_begin_rounds */
    yoke_error failure;    /* of MPI itself, after which nothing more is sent */
};

/* What yoke_ranks_join looks up in libyoke_mpi. */
#define WORLD_OPENER "yoke_private_open_world"
typedef yoke_status (*world_opener)(yoke_ranks **ranks, yoke_error *error);
