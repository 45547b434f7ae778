// A top-down level. Every warp gets a like number of arcs, whatever the degrees: ordinary rows are laid
// end to end across its lanes, and hubs are cut into chunks that are dealt over the whole grid.
#pragma once

#include "kernels/graph/bfs_frontier.cuh"
#include "kernels/graph/warp_rows.cuh"

#include <type_traits>

// `deliver(owner, place, claim)` puts a claim at that place in the list for another partition. A lone
// partition gives nullptr.
template <typename Deliver>
class top_down {
  public:
    __device__ top_down(const bfs_part &part, bfs_cursor cursor, warp_space &space, Deliver deliver)
        : part(part), depth(cursor.depth), visited(part.visited[cursor.side]), next(part, depth + 1, space),
          outbox_places(space.outbox_places), deliver(deliver) {}

    __device__ lane_tally run(const bfs_tally &frontier) {
        expand_queue(uint32_t(frontier.queued), frontier.arcs);
        expand_hubs(uint32_t(frontier.hubs >> 32), uint32_t(frontier.hubs));
        next.finish();
        return next.tally;
    }

  private:
    const bfs_part &part;
    const uint32_t depth;
    uint32_t *const visited;
    frontier_writer next;
    uint32_t *const outbox_places;
    const Deliver deliver;

    // Among many partitions, few of a warp's claims go to the same one.
    __device__ void send_singly(const bfs_claim &arc) {
        const int owner = bfs_owner(&part, arc.vertex);
        deliver(owner, atomicAdd(&part.report->sent[owner], 1), arc);
    }

    // The claims are counted in shared memory, so that one request reserves room in all the lists.
    __device__ void send(const bfs_claim (&arcs)[LOADS_IN_FLIGHT], const bool (&is_remote)[LOADS_IN_FLIGHT]) {
        if (part.graph.partitions > COUNTED_OUTBOXES) {
#pragma unroll
            for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
                if (is_remote[j])
                    send_singly(arcs[j]);
            return;
        }
        for (int p = lane_id(); p < part.graph.partitions; p += WARP)
            outbox_places[p] = 0;
        __syncwarp();
        int owners[LOADS_IN_FLIGHT];
        uint32_t turns[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            owners[j] = is_remote[j] ? bfs_owner(&part, arcs[j].vertex) : 0;
            turns[j] = is_remote[j] ? atomicAdd(&outbox_places[owners[j]], 1) : 0;
        }
        __syncwarp();
        for (int p = lane_id(); p < part.graph.partitions; p += WARP)
            if (outbox_places[p] != 0)
                outbox_places[p] = atomicAdd(&part.report->sent[p], outbox_places[p]);
        __syncwarp();
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
            if (is_remote[j])
                deliver(owners[j], outbox_places[owners[j]] + turns[j], arcs[j]);
        __syncwarp();
    }

    // A vertex of NO_VERTEX is no arc. Each stage issues all its memory requests before using any.
    __device__ void visit(const bfs_claim (&arcs)[LOADS_IN_FLIGHT]) {
        bool is_new[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
            is_new[j] = arcs[j].vertex != NO_VERTEX && !bit_is_set(visited, arcs[j].vertex);
        uint32_t before[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
            before[j] = is_new[j]
                            ? atomicOr(&visited[arcs[j].vertex / WORD_BITS], 1U << arcs[j].vertex % WORD_BITS)
                            : ~0U;
        bool is_remote[LOADS_IN_FLIGHT];
        bool sends = false;
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            const bool is_won = !(before[j] >> arcs[j].vertex % WORD_BITS & 1);
            const uint32_t row = arcs[j].vertex - part.graph.begin;
            if (is_won && row < part.graph.rows)
                part.labels[row] = {int32_t(depth + 1), arcs[j].parent};
            next.add(is_won && row < part.graph.rows, row);
            is_remote[j] = is_won && row >= part.graph.rows;
            sends |= is_remote[j];
        }
        if constexpr (!std::is_null_pointer_v<Deliver>)
            if (__any_sync(ALL_LANES, sends))
                send(arcs, is_remote);
        next.make_room();
    }

    __device__ void expand_queue(uint32_t queued, uint64_t frontier_arcs) {
        // Enough rows for half a batch of arcs, or more if there are rows to spare.
        const uint32_t for_a_batch =
            uint32_t(float(WARP_BATCH / 2) * float(queued) / float(frontier_arcs + 1));
        const uint32_t group = min(max(max(for_a_batch, queued / warp_count()), 1U), WARP);
        for (uint32_t first = warp_number() * group; first < queued; first += warp_count() * group) {
            const bool has_row = lane_id() < group && first + lane_id() < queued;
            const uint32_t row = has_row ? part.queue[depth % 2][first + lane_id()] : 0;
            const warp_rows<uint32_t> rows(part.graph.out, row, has_row);
            for (uint32_t batch = 0; batch < rows.total; batch += WARP_BATCH) {
                bfs_claim arcs[LOADS_IN_FLIGHT];
#pragma unroll
                for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
                    const uint32_t arc = batch + j * WARP + lane_id();
                    const unsigned holder = rows.holder(arc);
                    arcs[j] = {rows.neighbour(arc, holder), part.graph.begin + from_lane(row, holder)};
                }
                visit(arcs);
            }
        }
    }

    // The hub that holds `chunk`, by a search that tries 32 places at a time.
    __device__ static uint32_t find_hub(const bfs_hub *hubs, uint32_t count, uint32_t chunk) {
        uint32_t low = 0;
        while (count > 1) {
            const uint32_t stride = (count + WARP - 1) / WARP;
            const uint32_t place = lane_id() * stride;
            const bool is_passed = place < count && hubs[low + place].first_chunk <= chunk;
            const uint32_t skipped = (__popc(__ballot_sync(ALL_LANES, is_passed)) - 1) * stride;
            low += skipped;
            count = min(stride, count - skipped);
        }
        return low;
    }

    __device__ void expand_hubs(uint32_t count, uint32_t chunks) {
        const bfs_hub *hubs = part.hubs[depth % 2];
        // Counted from the other end, the warps that had no ordinary rows come first.
        const uint32_t share = (chunks + warp_count() - 1) / warp_count();
        uint32_t chunk = (warp_count() - 1 - warp_number()) * share;
        const uint32_t end = min(chunk + share, chunks);
        if (chunk >= end)
            return;
        for (uint32_t i = find_hub(hubs, count, chunk); chunk < end; i++) {
            const bfs_hub hub = hubs[i];
            const uint64_t row_end = part.graph.out.offsets[hub.row + 1];
            uint64_t at = part.graph.out.offsets[hub.row] + uint64_t(chunk - hub.first_chunk) * HUB_DEGREE;
            for (; at < row_end && chunk < end; at += HUB_DEGREE, chunk++) {
                bfs_claim arcs[LOADS_IN_FLIGHT];
#pragma unroll
                for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
                    const uint64_t arc = at + j * WARP + lane_id();
                    arcs[j] = {arc < row_end ? __ldg(&part.graph.out.neighbours[arc]) : NO_VERTEX,
                               part.graph.begin + hub.row};
                }
                visit(arcs);
            }
        }
    }
};

// After a bottom-up level the frontier is the difference of the two bitmaps.
__device__ inline void queue_from_bitmaps(const bfs_part &part, bfs_cursor cursor, warp_space &space) {
    frontier_writer frontier(part, cursor.depth, space);
    const uint32_t words = (part.graph.rows + WORD_BITS - 1) / WORD_BITS;
    for (uint32_t first = warp_number() * WARP; first < words; first += warp_count() * WARP) {
        const uint32_t word = first + lane_id();
        const uint32_t global = part.graph.begin / WORD_BITS + word;
        uint32_t bits = word < words ? part.visited[0][global] ^ part.visited[1][global] : 0;
        for (; __any_sync(ALL_LANES, bits != 0); bits &= bits - 1) {
            frontier.add(bits != 0, word * WORD_BITS + __ffs(bits) - 1);
            frontier.make_room();
        }
    }
    frontier.finish();
}
