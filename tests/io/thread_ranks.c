#include "thread_ranks.h"

#include "insist.h"

#include <omp.h>
#include <pthread.h>
#include <string.h>

/* Each call posts its arguments, and reads the others' between two barriers. */
typedef struct thread_rank {
    yoke_ranks shared;
    struct thread_rank *all;
    pthread_barrier_t *barrier;
    const void *posted;
    uint64_t count;
    rank_body *body;
    void *context;
} thread_rank;

static const thread_rank *post(yoke_ranks *ranks, const void *data, uint64_t count) {
    thread_rank *own = (thread_rank *)ranks;
    own->posted = data;
    own->count = count;
    pthread_barrier_wait(own->barrier);
    return own->all;
}

static yoke_status part(yoke_ranks *ranks) {
    pthread_barrier_wait(((thread_rank *)ranks)->barrier);
    return YOKE_OK;
}

static yoke_status combine(yoke_ranks *ranks, combination how, uint64_t *values, uint64_t count,
                           yoke_error *error) {
    (void)error;
    const thread_rank *all = post(ranks, values, count);
    uint64_t *results = calloc(count + 1, sizeof *results);
    for (int r = 0; r < ranks->size; r++) {
        INSIST(results && all[r].count == count);
        for (uint64_t i = 0; i < count; i++) {
            const uint64_t value = ((const uint64_t *)all[r].posted)[i];
            results[i] = how == COMBINE_SUM   ? results[i] + value
                         : how == COMBINE_MAX ? max_u64(results[i], value)
                                              : results[i] | value;
        }
    }
    part(ranks);
    memcpy(values, results, count * sizeof *results);
    free(results);
    return YOKE_OK;
}

static yoke_status broadcast(yoke_ranks *ranks, int root, void *data, uint64_t bytes, yoke_error *error) {
    (void)error;
    const thread_rank *all = post(ranks, data, bytes);
    INSIST(all[root].count == bytes);
    if (ranks->index != root && bytes > 0)
        memcpy(data, all[root].posted, bytes);
    return part(ranks);
}

/* The rank's next message of some bytes with `peer`, in one direction, or NULL. */
static const message *next_message(const thread_rank *rank, uint64_t *next, int peer, bool is_incoming) {
    while (*next < rank->count) {
        const message *one = (const message *)rank->posted + (*next)++;
        if (one->peer == peer && one->is_incoming == is_incoming && one->bytes > 0)
            return one;
    }
    return NULL;
}

static yoke_status exchange(yoke_ranks *ranks, const message *messages, int count, yoke_error *error) {
    (void)error;
    const thread_rank *all = post(ranks, messages, (uint64_t)count);
    for (int r = 0; r < ranks->size; r++) {
        for (uint64_t received = 0, sent = 0;;) {
            const message *in = next_message(&all[ranks->index], &received, r, true);
            const message *out = next_message(&all[r], &sent, ranks->index, false);
            if (!in && !out)
                break;
            INSIST(in && out && in->bytes == out->bytes);
            memcpy(in->data, out->data, in->bytes);
        }
    }
    return part(ranks);
}

static void *serve(void *argument) {
    thread_rank *own = argument;
    omp_set_num_threads(1);
    own->body(&own->shared, own->context);
    return NULL;
}

void run_on_threads(int size, rank_body *body, void *context) {
    static const transport calls = {.combine = combine, .broadcast = broadcast, .exchange = exchange};
    thread_rank all[MOST_THREAD_RANKS];
    pthread_t threads[MOST_THREAD_RANKS];
    pthread_barrier_t barrier;
    INSIST(size <= MOST_THREAD_RANKS && pthread_barrier_init(&barrier, NULL, (unsigned)size) == 0);
    for (int r = 0; r < size; r++) {
        all[r] = (thread_rank){.shared = {.calls = &calls, .index = r, .size = size, .host_size = size},
                               .all = all,
                               .barrier = &barrier,
                               .body = body,
                               .context = context};
        INSIST(pthread_create(&threads[r], NULL, serve, &all[r]) == 0);
    }
    for (int r = 0; r < size; r++)
        pthread_join(threads[r], NULL);
    pthread_barrier_destroy(&barrier);
}
