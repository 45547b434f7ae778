/* The OpenMP driver.
 *
 * A task is serial code that runs phases. A phase is one parallel region in which each partition's
 * thread binds to its device and does its share. The region's end is the only barrier, and every thread
 * reaches it, failed or not: so nothing can hang, and one thread can serve several partitions when
 * OpenMP grants fewer than were asked for.
 *
 * Across ranks, every process runs the same serial code over all the partitions, and phases over its own.
 * What one partition's phase finds out reaches the other ranks through team_gather or ranks/ranks.h. */
#pragma once

#include "device/device.h"
#include "ranks/ranks.h"

enum { SUMS_BYTES = 64 };

/* Pinned host memory that grows on demand and is kept for the next use. */
typedef struct host_area {
    pool buffers;
    char *memory;
    uint64_t bytes;
} host_area;

typedef struct partition {
    device device;
    yoke_team *team;
    int index;
    int rank; /* of the process that drives it */
    bool is_open;
    yoke_status status;              /* of the latest phase */
    bool is_offered[MAX_PARTITIONS]; /* the hardware claims to copy directly from that partition */
    bool is_direct[MAX_PARTITIONS];  /* and does, so such copies need no staging */
    bool has_signals[MAX_DEVICES];   /* its kernels' stores and signals passed their trial too */
    host_area ring;                  /* for scatters and gathers */
    host_area staging;               /* for exchanges */
    host_area arrivals;              /* for those from other ranks */
    bool is_reachable;               /* messages between ranks can use its memory */
    pool buffers;                    /* holds `sums` */
    void *sums;                      /* SUMS_BYTES of device memory for a reduction's result */
    range share;                     /* in the latest task */
    double seconds;
} partition;

/* Memory that the caller uses too. While a team has any, each call first waits for the default streams, and
 * ends with `settle`, which puts the results where the caller expects them. */
typedef struct team_loan {
    struct team_loan *next;
    yoke_status (*settle)(struct team_loan *self);
} team_loan;

struct yoke_team {
    yoke_team_options options;
    char check[256];   /* a copy of the options' */
    yoke_ranks *ranks; /* NULL unless there are several */
    struct checker *checker;
    struct tracer *tracer;
    struct placement *placement;
    yoke_error error;   /* of the call in progress */
    yoke_error failure; /* the first device failure, after which nothing more is started */
    double started;
    unsigned forks; /* process_forks when it was opened */
    int handles;    /* arrays and graphs, which keep it alive */
    team_loan *loans;
    bool awaits_caller; /* the next phase waits for the default streams first */
    bool is_closed;
    bool is_recording; /* so partitions take turns in a phase, and nothing can be drained */
    /* Its kernels may store into each other's memory and signal there; see peers_connect. Otherwise a task
     * takes the host route, on which the host ends every pass and level. */
    bool has_device_route;
    bool took_device_route; /* in the latest task, which says so after team_start_clock */
    bool is_in_phase;       /* so a call that finds this set comes from a user's callback */
    /* For tests, which need many pieces and chunks from small inputs. Zero means the usual size. */
    uint64_t piece_limit;
    /* Tests set this, so that a GPU tiles a small field in any of the ways that it has for large ones. */
    uint64_t tiling_seed;
    int size, listed;
    int first, end; /* the partitions of this process, end excluded; the others' devices are never opened */
    int starts[MAX_PARTITIONS + 1]; /* each rank's first partition, and then `size` */
    partition parts[];
};

typedef yoke_status (*phase)(partition *part, void *context);

/* Runs `work` on every partition and returns the first failure, with every queue drained in that case. */
yoke_status team_run(yoke_team *team, phase work, void *context);
/* Runs `work` even on a failed team, without touching the error of the call in progress. */
void team_clean_up(yoke_team *team, phase work, void *context);
void team_drain(yoke_team *team);
/* Drains every queue, meets, and then releases each partition's pool. */
void team_release(yoke_team *team, pool pools[]);
/* Sets every partition's `is_direct`. A pair that offers peer access must also carry a test pattern:
 * behind some IOMMUs the copies succeed and deliver zeros. Then sets `has_device_route`, if the team is
 * several GPUs of one process and every pair works. In checking mode CPUs stand in for the GPUs. */
yoke_status peers_connect(yoke_team *team);
/* For good, with a notice. */
void peers_leave_device_route(yoke_team *team, int from, int to, const char *why);
/* For each array or graph, when it is made and after its buffers are released. */
void team_hold(yoke_team *team);
void team_let_go(yoke_team *team);
/* Ends a public call: hands its error, or one that its clean-up found, to the caller. */
yoke_status team_conclude(yoke_team *team, yoke_status status, yoke_error *error);

/* Each rank has its own partitions' items, and gets the others'. */
yoke_status team_gather(yoke_team *team, void *items, size_t item_bytes);
/* The same where partition p has the bytes from `bounds[p]` up to `bounds[p + 1]`, times `unit`. */
yoke_status team_gather_between(yoke_team *team, void *data, const uint64_t bounds[], uint64_t unit);

/* Refuses `job` unless each partition's bytes fit, counting together those that share a device. Ranks call
 * it together. */
yoke_status team_require_memory(yoke_team *team, const uint64_t bytes[], const char *job);
/* Lowers `bytes` to the least that any partition can count on. */
yoke_status team_free_share(yoke_team *team, uint64_t *bytes);
yoke_status host_area_reserve(host_area *area, device *owner, uint64_t bytes);

/* Waits for the other ranks first. */
yoke_status team_start_clock(yoke_team *team);
/* Leaves time that was not spent computing out of the partitions' later readings. */
void team_discount(yoke_team *team, double seconds);
/* A phase: drains the partition's queues and notes its time since team_start_clock. */
yoke_status partition_finish(partition *part, void *unused);
/* Tells every rank each partition's time and share, and gives the longest time. */
yoke_status team_stop_clock(yoke_team *team, double *slowest);

/* The first is for what every rank finds, and only rank 0 passes it on. The second is for what one does. */
__attribute__((format(printf, 2, 3))) void team_notice(yoke_team *team, const char *format, ...);
__attribute__((format(printf, 2, 3))) void team_notice_here(yoke_team *team, const char *format, ...);
yoke_status team_progress(yoke_team *team, const char *stage, uint64_t done, uint64_t total);

static inline bool team_drives(const yoke_team *team, int p) {
    return p >= team->first && p < team->end;
}

/* `usual`, or less in a test. */
static inline uint64_t team_piece(const yoke_team *team, uint64_t usual) {
    return team->piece_limit ? min_u64(team->piece_limit, usual) : usual;
}
