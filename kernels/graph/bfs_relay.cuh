// A run of narrow top-down levels on several partitions; bfs_narrow.cuh has the idea.
//
// Why this shape: two fenced meetings would cost such a level several times its work. Here a block relays
// each arc that leaves its partition to its twin, the block of the same number in the owner, which tries it
// as one of its own. A header follows, with the number of arcs and the partition's roll call. All of these
// are signals, so a level has one meeting and no fence.
#pragma once

#include "graph/bfs/stages.h"
#include "kernels/common/signals.cuh"
#include "kernels/graph/bfs_block.cuh"

static_assert(RELAY_SLOTS == 1 + SEARCH_BLOCK, "a block may relay all its arcs to one twin");

// A block's shared memory. All zero at the start of a kernel.
struct relay_state {
    uint32_t sent[MAX_DEVICES];
    uint32_t starts[MAX_DEVICES + 1]; // of each twin's arcs, among all that have come
    uint64_t received;
    roll_call roll;
    bool has_given_up;
};

class relayed_levels : narrow_block<false> {
  public:
    __device__ relayed_levels(const bfs_resident_arguments &work, const bfs_part &part, block_space &space,
                              relay_state &relay)
        : narrow_block(part, work.rule, space.narrow, space.listed), work(work), signals(work.launch),
          space(space), relay(relay) {}

    // Like narrow_levels::run, but hands the last frontier back too. Each level takes an epoch.
    __device__ bool run(bfs_cursor &cursor, uint32_t &epoch) {
        const uint32_t first_depth = cursor.depth;
        uint32_t *visited = part.visited[cursor.side];
        uint32_t depth = first_depth;
        take_from_queue(depth, uint32_t(space.frontier.queued));
        while (exchange(cursor, ++epoch, depth == first_depth)) {
            // Every block has read its tally by now. The next one is empty, and may be in use.
            if (depth++ == first_depth && is_caller() && blockIdx.x == 0) {
                part.report->tallies[first_depth % 3] = part.report->tallies[(first_depth + 2) % 3] = {};
                __threadfence();
            }
            take_relayed_arcs(depth, visited, epoch);
            try_arc(depth, visited);
        }
        if (depth != first_depth)
            add_tally(space, hand_back(depth, own_space(space)), part.report->tallies[depth % 3]);
        return depth != first_depth;
    }

  private:
    struct header {
        uint64_t relayed : 11, is_crowded : 1, vertices : 26, arcs : 26;
    };

    const bfs_resident_arguments &work;
    const signaller signals;
    block_space &space;
    relay_state &relay;
    uint32_t own_arcs = 0;

    __device__ signal_slot *channel(int from, int to, uint32_t epoch) const {
        const uint32_t number = (epoch % 2 * work.launch.partitions + from) * gridDim.x + blockIdx.x;
        return static_cast<signal_slot *>(signal_extra(&work.launch, to)) + number * RELAY_SLOTS;
    }

    __device__ void load_or_relay_arc(uint32_t epoch) {
        has_arc = threadIdx.x < own_arcs;
        if (!has_arc)
            return;
        parent = listed.parents[threadIdx.x];
        const uint32_t found = __ldg(&part.graph.out.neighbours[listed.places[threadIdx.x]]);
        has_arc = found - part.graph.begin < part.graph.rows;
        if (has_arc) {
            look_up(found);
            return;
        }
        const int owner = bfs_owner(&part, found);
        signal_slot *slot = channel(signals.own(), owner, epoch) + 1 + atomicAdd(&relay.sent[owner], 1);
        if (signals.may_store(owner, epoch))
            signal_post(slot, epoch, uint64_t(parent) << 32 | found);
    }

    // For the last warp, a lane to a twin. Returns the whole frontier's tally, with `hubs` set if any block
    // is crowded.
    __device__ bfs_tally trade_headers(uint32_t epoch) {
        const int own = signals.own();
        const roll_call roll = relay.roll;
        header told = {0, roll.crowded_blocks != 0, roll.vertices, roll.arcs};
        uint64_t word = 0;
        for (int to = int(lane_id()); to < work.launch.partitions; to += WARP) {
            told.relayed = relay.sent[to];
            relay.sent[to] = 0;
            memcpy(&word, &told, sizeof word);
            if (to != own && !relay.has_given_up && signals.may_signal(to, epoch))
                signal_post(channel(own, to, epoch), epoch, word);
        }
        __syncwarp();
        bfs_tally all = {};
        for (int first = 0; first < work.launch.partitions; first += WARP) {
            const int from = first + int(lane_id());
            header heard = from == own ? header{0, told.is_crowded, told.vertices, told.arcs} : header{};
            if (from != own && from < work.launch.partitions && !relay.has_given_up) {
                if (signals.receive(channel(from, own, epoch), from, epoch, word))
                    memcpy(&heard, &word, sizeof word);
                else
                    relay.has_given_up = true;
            }
            const uint32_t through = uint32_t(all.queued) + warp_inclusive_sum(uint32_t(heard.relayed));
            relay.starts[from + 1] = through;
            all.queued = from_lane(through, WARP - 1);
            all.vertices += warp_sum(uint32_t(heard.vertices));
            all.arcs += warp_sum(uint32_t(heard.arcs));
            all.hubs |= __any_sync(ALL_LANES, heard.is_crowded);
        }
        __syncwarp();
        return all;
    }

    // Lists the arcs of this block's finds, and sends them where they belong. True if their level is to run.
    __device__ bool exchange(bfs_cursor &cursor, uint32_t epoch, bool is_first) {
        const uint32_t rows = list_arcs();
        own_arcs = listed_count() <= SEARCH_BLOCK ? listed_count() : 0;
        if (is_caller())
            relay.roll = call_roll(rows, is_first ? SEARCH_BLOCK : state.fair_share, [&](auto is_complete) {
                relay.has_given_up |= !signals.wait_until(signals.own(), epoch, is_complete);
            });
        load_or_relay_arc(epoch);
        __syncthreads();
        bool goes_on = false;
        if (threadIdx.x >= SEARCH_BLOCK - WARP) {
            const bfs_tally all = trade_headers(epoch);
            if (is_caller()) {
                goes_on = !relay.has_given_up &&
                          (is_first ? all.hubs == 0
                                    : decide(cursor, all, work.start.cursor.depth + LEVELS_PER_LAUNCH));
                relay.received += goes_on ? all.queued : 0;
            }
        }
        return agree(goes_on);
    }

    __device__ bfs_claim relayed_arc(uint32_t number, uint32_t epoch) {
        const int from = cuts_owner(relay.starts, work.launch.partitions, number);
        uint64_t word = 0;
        if (signals.receive(channel(from, signals.own(), epoch) + 1 + (number - relay.starts[from]), from,
                            epoch, word))
            return {uint32_t(word), uint32_t(word >> 32)};
        relay.has_given_up = true;
        return {NO_VERTEX, 0};
    }

    // Threads that have no arc take one each. Any more go to the queue, which ends the run.
    __device__ void take_relayed_arcs(uint32_t depth, uint32_t *visited, uint32_t epoch) {
        const uint32_t count = relay.starts[work.launch.partitions];
        if (own_arcs + count > SEARCH_BLOCK) {
            const claim_share rest = {SEARCH_BLOCK - own_arcs + threadIdx.x / WARP * WARP_BATCH, count,
                                      SEARCH_WARPS * WARP_BATCH};
            const lane_tally found =
                admit_claims(part, depth, visited, rest, own_space(space),
                             [&](uint64_t i) { return relayed_arc(uint32_t(i), epoch); });
            if (is_caller())
                listed_count() = SEARCH_BLOCK + 1;
            add_tally(space, found, part.report->tallies[depth % 3]);
        }
        if (threadIdx.x - own_arcs < count && threadIdx.x >= own_arcs) {
            const bfs_claim arc = relayed_arc(threadIdx.x - own_arcs, epoch);
            has_arc = arc.vertex - part.graph.begin < part.graph.rows;
            parent = arc.parent;
            if (has_arc)
                look_up(arc.vertex);
        }
    }
};
