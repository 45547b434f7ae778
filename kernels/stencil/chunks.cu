// Every chunk pays for filling its pipeline, so chunks should be few. But the tiles rarely divide the blocks
// that run at once, and with equal chunks the last wave would leave part of the GPU idle. So whole tiles go
// first, then long chunks, and while the last of those run, each spare place takes several short ones.
#include "kernels/stencil/chunks.cuh"

#include <algorithm>
#include <cmath>

namespace {

constexpr int MOST_WAVES = 16;
constexpr int MOST_SHORTS_A_BLOCK = 6;
constexpr uint64_t MOST_CHUNK_PLANES = 1 << 29;
constexpr int STARTING_ROUNDS = 4; // a chunk's setting up and first read take as long
// With so many tiles for each place, the partitions on a GPU fall out of step, and fill each other's gaps.
constexpr double CROWDED = 1.4;

struct chunk_search {
    uint64_t tiles[2]; // inner ones, and those on the border
    double costs[2];   // of a round
    uint64_t planes, places;
    uint64_t fill; // rounds

    timed_chunking best() const {
        timed_chunking best = {{}, 0, 0, INFINITY};
        const uint64_t fewest =
            divide_up((tiles[0] + tiles[1]) * divide_up(planes, MOST_CHUNK_PLANES), places);
        const double even = (tiles[0] * costs[0] + tiles[1] * costs[1]) * double(planes) / double(places);
        for (uint64_t waves = fewest; waves < fewest + MOST_WAVES; waves++)
            for (uint64_t shorts = 1; shorts <= MOST_SHORTS_A_BLOCK; shorts++) {
                // Bisects for the shortest wave that is long enough.
                uint64_t low = uint64_t(even) / waves + fill;
                uint64_t high = uint64_t(
                    std::min(best.longest / double(waves) - 1, double(planes + fill + 1) * costs[1]));
                for (uint64_t rounds = high; low <= high; rounds = (low + high) / 2)
                    if (try_waves(waves, shorts, rounds, best))
                        high = rounds - 1;
                    else
                        low = rounds + 1;
            }
        return best;
    }

    // Whether so many waves, each of `rounds`, hold all the planes.
    bool try_waves(uint64_t waves, uint64_t shorts_a_block, uint64_t rounds, timed_chunking &found) const {
        chunking chunks{};
        uint64_t longs = 0;
        for (const int kind : {0, 1}) {
            const uint64_t own = uint64_t(double(rounds) / costs[kind]);
            const uint64_t long_planes = min_u64(subtract_capped(own, fill), MOST_CHUNK_PLANES);
            const uint64_t short_planes = min_u64(subtract_capped(own / shorts_a_block, fill), long_planes);
            if (short_planes == 0)
                return false;
            const uint64_t rest = planes % long_planes;
            const bool is_rest_long = divide_up(rest, short_planes) >= shorts_a_block;
            const uint64_t long_count = planes / long_planes + is_rest_long;
            const uint64_t short_count = is_rest_long ? 0 : divide_up(rest, short_planes);
            const uint64_t long_even = short_count ? long_planes : divide_up(planes, long_count);
            const uint64_t short_even = short_count ? divide_up(rest, short_count) : 0;
            chunks.sizes[kind] = {int(long_count), int(long_even), int(short_even),
                                  int(long_count * long_even + short_count * short_even - planes)};
            chunks.long_count = std::max(chunks.long_count, int(long_count));
            chunks.short_count = std::max(chunks.short_count, int(short_count));
            longs += tiles[kind] * long_count;
        }
        const uint64_t shorts = (tiles[0] + tiles[1]) * chunks.short_count;
        const uint64_t blocks = longs + divide_up(shorts, shorts_a_block);
        if (blocks > waves * places)
            return false;
        chunks.short_blocks = int(blocks - longs);
        found = {chunks, double(blocks), double((tiles[0] + tiles[1]) * planes + (longs + shorts) * fill),
                 double(waves * rounds)};
        return true;
    }
};

// The tiles in the order of their blocks.
struct tile_grid {
    uint64_t down, across;
    bool has_top, has_sides; // that are borders

    uint64_t count() const {
        return down * across;
    }

    uint64_t outer_before(uint64_t tile) const {
        const auto in_row = [&](uint64_t row, uint64_t width) -> uint64_t {
            const bool is_outer = has_top && (row == 0 || row + 1 == down);
            return is_outer ? width : has_sides * min_u64(width, 1 + (width == across));
        };
        uint64_t outer = in_row(tile / across, tile % across);
        for (uint64_t row = 0; row < tile / across; row++)
            outer += in_row(row, across);
        return outer;
    }
};

} // namespace

timed_chunking chunk_planes(const oriented &view, const tiling &shape, range planes, block_room room) {
    const tile_grid tiles = {uint64_t(tile_axis(view, shape, AXIS_Y, planes).tiles),
                             uint64_t(tile_axis(view, shape, AXIS_X, planes).tiles),
                             !view.wraps(AXIS_Y) && view.width(AXIS_Y) > 0, !view.wraps(AXIS_X)};
    const uint64_t length = range_length(planes);
    const uint64_t places = max_u64(uint64_t(room.places), 1);
    const uint64_t whole = length > MOST_CHUNK_PLANES ? 0
                           : room.is_shared && tiles.count() >= CROWDED * room.places
                               ? tiles.count()
                               : tiles.count() / places * places;
    const uint64_t whole_outer = tiles.outer_before(whole);
    const uint64_t outer = tiles.outer_before(tiles.count()) - whole_outer;
    const uint64_t inner = tiles.count() - whole - outer;

    // The first chunk may have a mirror to store, and the last the array's end to see to, which is slower.
    const int filling = filling_rounds(view, shape);
    const int front = filling / 8, back = filling / 2;
    const uint64_t fill = filling + STARTING_ROUNDS;
    timed_chunking chunks{};
    if (inner + outer > 0)
        chunks = chunk_search{{inner, outer},
                              {inner ? 1 : shape.border_cost, outer ? shape.border_cost : 1},
                              length + front + back,
                              places,
                              fill}
                     .best();
    for (chunk_sizes &sizes : chunks.sizes)
        sizes.spared += front;
    chunks.whole_tiles = int(whole);
    const double rounds = double(length + fill + front + back);
    chunks.blocks += double(whole);
    chunks.rounds += double(whole) * rounds;
    chunks.longest += (double(whole) + double(whole_outer) * (shape.border_cost - 1)) * rounds /
                      (room.is_shared ? room.places : double(places));
    return chunks;
}
