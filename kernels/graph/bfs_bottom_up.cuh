// A bottom-up level. A warp lists a tile's unvisited rows, so that no lane idles on a visited one, and
// thins the list in three stages of rising cost: the first neighbour, which is read in order and settles
// most rows; a lane to a row; and the whole warp on each of the last few.
#pragma once

#include "kernels/graph/bfs_frontier.cuh"

class bottom_up {
  public:
    __device__ bottom_up(const bfs_part &part, bfs_cursor cursor, warp_space &space)
        : part(part), depth(cursor.depth), visited(part.visited[cursor.side]),
          next_visited(part.visited[cursor.side ^ 1]), space(space) {}

    __device__ lane_tally run() {
        // A lane holds the bits of 16 rows.
        const uint32_t halves = (part.graph.rows + WORD_BITS - 1) / WORD_BITS * 2;
        const uint16_t *before = reinterpret_cast<const uint16_t *>(visited + part.graph.begin / WORD_BITS);
        uint16_t *after = reinterpret_cast<uint16_t *>(next_visited + part.graph.begin / WORD_BITS);
        uint16_t *found = reinterpret_cast<uint16_t *>(space.found_bits);
        for (uint32_t tile = warp_number(); tile * WARP < halves; tile += warp_count()) {
            const uint32_t half = tile * WARP + lane_id();
            const uint16_t bits = half < halves ? before[half] : 0xffff;
            first_row = tile * TILE_ROWS;
            found[lane_id()] = 0;
            if (__any_sync(ALL_LANES, bits != 0xffff))
                scan_rows(try_first_neighbours(list_open_rows(uint16_t(~bits))));
            __syncwarp();
            tally.vertices += __popc(found[lane_id()]);
            if (half < halves)
                after[half] = bits | found[lane_id()];
        }
        return tally;
    }

  private:
    static constexpr unsigned FEW_ROWS = 2;

    const bfs_part &part;
    const uint32_t depth;
    const uint32_t *const visited;
    uint32_t *const next_visited;
    warp_space &space;
    uint32_t first_row = 0;
    lane_tally tally;

    __device__ void adopt(uint32_t tile_row, uint32_t parent) {
        part.labels[first_row + tile_row] = {int32_t(depth + 1), parent};
        atomicOr(&space.found_bits[tile_row / WORD_BITS], 1U << tile_row % WORD_BITS);
    }

    __device__ unsigned list_open_rows(uint32_t open) {
        const unsigned through = warp_inclusive_sum(unsigned(__popc(open)));
        for (unsigned at = through - __popc(open); open != 0; open &= open - 1)
            space.open_rows[at++] = uint16_t(16 * lane_id() + __ffs(open) - 1);
        __syncwarp();
        return from_lane(through, WARP - 1);
    }

    // Returns how many rows remain in the list.
    __device__ unsigned try_first_neighbours(unsigned count) {
        unsigned kept = 0;
        for (unsigned batch = 0; batch < count; batch += WARP_BATCH) {
            uint32_t rows[LOADS_IN_FLIGHT];
            uint32_t firsts[LOADS_IN_FLIGHT];
            bool is_hit[LOADS_IN_FLIGHT];
#pragma unroll
            for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
                const unsigned i = batch + j * WARP + lane_id();
                rows[j] = i < count ? space.open_rows[i] : 0;
                firsts[j] = i < count ? __ldg(&part.first[first_row + rows[j]]) : NO_VERTEX;
            }
#pragma unroll
            for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
                is_hit[j] = firsts[j] != NO_VERTEX && bit_is_set(visited, firsts[j] & ~ONLY_NEIGHBOUR);
            __syncwarp();
#pragma unroll
            for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
                if (is_hit[j])
                    adopt(rows[j], firsts[j] & ~ONLY_NEIGHBOUR);
                const bool has_more = !is_hit[j] && !(firsts[j] & ONLY_NEIGHBOUR);
                tally.arcs += !is_hit[j] && !has_more && firsts[j] != NO_VERTEX;
                const unsigned lanes = __ballot_sync(ALL_LANES, has_more);
                if (has_more)
                    space.open_rows[kept + lanes_before(lanes)] = uint16_t(rows[j]);
                kept += __popc(lanes);
            }
        }
        __syncwarp();
        return kept;
    }

    // The first visited vertex among neighbours at, at + stride, ... that are before `end`.
    __device__ uint32_t probe(uint64_t at, uint64_t end, unsigned stride) const {
        uint32_t neighbours[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
            neighbours[j] =
                at + j * stride < end ? __ldg(&part.graph.in.neighbours[at + j * stride]) : NO_VERTEX;
        uint32_t parent = NO_VERTEX;
#pragma unroll
        for (int j = LOADS_IN_FLIGHT - 1; j >= 0; j--)
            if (neighbours[j] != NO_VERTEX && bit_is_set(visited, neighbours[j]))
                parent = neighbours[j];
        return parent;
    }

    // A lane that finishes its row takes the list's next one.
    __device__ void scan_rows(unsigned count) {
        uint32_t row = 0;
        uint32_t degree = 0;
        uint64_t at = 0;
        uint64_t end = 0;
        unsigned busy = 0;
        for (unsigned taken = 0; taken < count || __popc(busy) > FEW_ROWS;) {
            const unsigned i = taken + lanes_before(~busy);
            taken += __popc(~busy);
            if (at >= end && i < count) {
                row = space.open_rows[i];
                at = __ldg(&part.graph.in.offsets[first_row + row]) + 1;
                end = __ldg(&part.graph.in.offsets[first_row + row + 1]);
                degree = uint32_t(end - at + 1);
            }
            if (at < end) {
                const uint32_t parent = probe(at, end, 1);
                at = parent != NO_VERTEX ? end : at + LOADS_IN_FLIGHT;
                if (parent != NO_VERTEX)
                    adopt(row, parent);
                else if (at >= end)
                    tally.arcs += degree;
            }
            busy = __ballot_sync(ALL_LANES, at < end);
        }
        for (; busy != 0; busy &= busy - 1) {
            const unsigned holder = __ffs(busy) - 1;
            const uint32_t parent = scan_together(from_lane(at, holder), from_lane(end, holder));
            if (lane_id() == holder && parent != NO_VERTEX)
                adopt(row, parent);
            else if (lane_id() == holder)
                tally.arcs += degree;
        }
    }

    __device__ uint32_t scan_together(uint64_t at, uint64_t end) const {
        for (; at < end; at += WARP_BATCH) {
            const uint32_t parent = probe(at + lane_id(), end, WARP);
            const unsigned hits = __ballot_sync(ALL_LANES, parent != NO_VERTEX);
            if (hits != 0)
                return from_lane(parent, __ffs(hits) - 1);
        }
        return NO_VERTEX;
    }
};
