/* Deals the GPUs out among the ranks that see them. */
#include "team/roster.h"

typedef struct table {
    int count;
    gpu_view *seats[MAX_PARTITIONS];
} table;

static bool overlap(const gpu_view *one, const gpu_view *other) {
    for (int i = 0; i < one->count; i++)
        for (int j = 0; j < other->count; j++)
            if (one->ids[i] == other->ids[j])
                return true;
    return false;
}

/* Seats `rank`, its rivals, theirs and so on. Those with the least choice come first. */
static void seat_rivals(table *game, gpu_view views[], int ranks, int rank) {
    bool is_in[MAX_PARTITIONS] = {false};
    int found[MAX_PARTITIONS] = {rank};
    is_in[rank] = true;
    for (int next = 0, count = 1; next < count; next++)
        for (int r = 0; r < ranks; r++)
            if (!is_in[r] && overlap(&views[found[next]], &views[r])) {
                is_in[r] = true;
                found[count++] = r;
            }
    for (int choice = 1; choice <= MAX_DEVICES; choice++)
        for (int r = 0; r < ranks; r++)
            if (is_in[r] && views[r].count == choice)
                game->seats[game->count++] = &views[r];
}

static int takers(const table *game, uint64_t id) {
    int count = 0;
    for (int s = 0; s < game->count; s++)
        for (int i = 0; i < game->seats[s]->count; i++)
            count += game->seats[s]->is_taken[i] && game->seats[s]->ids[i] == id;
    return count;
}

static int held(const gpu_view *view) {
    int count = 0;
    for (int i = 0; i < view->count; i++)
        count += view->is_taken[i];
    return count;
}

/* Rounded down, but at least one. */
static int fair_share(const table *game, const gpu_view *view) {
    int sharers = 1;
    for (int s = 0; s < game->count; s++)
        sharers += game->seats[s] != view && overlap(view, game->seats[s]);
    return view->count > sharers ? view->count / sharers : 1;
}

/* Each rank takes free GPUs until it has `extra` more than its share: all their near ones before any other.
 */
static void deal_round(const table *game, int extra) {
    for (int takes_far = 0; takes_far <= 1; takes_far++)
        for (int s = 0; s < game->count; s++) {
            gpu_view *view = game->seats[s];
            const int most = fair_share(game, view) + extra;
            for (int i = 0; i < view->count && held(view) < most; i++)
                if ((takes_far || view->is_near[i]) && takers(game, view->ids[i]) == 0)
                    view->is_taken[i] = true;
        }
}

static bool has_free_gpu(const table *game) {
    for (int s = 0; s < game->count; s++)
        for (int i = 0; i < game->seats[s]->count; i++)
            if (takers(game, game->seats[s]->ids[i]) == 0)
                return true;
    return false;
}

static void share_least_used(const table *game, gpu_view *view) {
    int best = 0;
    int least_cost = 2 * MAX_PARTITIONS;
    for (int i = 0; i < view->count; i++) {
        const int cost = 2 * takers(game, view->ids[i]) + !view->is_near[i];
        if (cost < least_cost) {
            least_cost = cost;
            best = i;
        }
    }
    view->is_taken[best] = true;
}

void deal_gpus(gpu_view views[], int ranks, int rank) {
    table game = {0};
    seat_rivals(&game, views, ranks, rank);
    for (int extra = 0; has_free_gpu(&game); extra++)
        deal_round(&game, extra);
    for (int s = 0; s < game.count; s++)
        if (held(game.seats[s]) == 0)
            share_least_used(&game, game.seats[s]);
}
