#include "kernels/stencil/model_points.cuh"

#include <algorithm>
#include <climits>
#include <numeric>
#include <tuple>
#include <unordered_map>

namespace {

// What a careful turn, a visit to a plane's patches, and a turn with the board add to the time of a turn.
constexpr double CAREFUL_COST = 0.7;
constexpr double VISIT_COST = 0.4;
constexpr double BOARD_COST = 1.5;
constexpr int MOST_PARTS = 16;
constexpr int NO_PLANE = INT_MAX / 4 * 3; // past every plane, and safe to count from any

// A tile that computes some position along an axis.
struct holder {
    int tile, within;
    bool stores;
};

struct placed_point {
    int tile;
    tile_point point;
};

int position_of(const model_form &form, const model_point &point, int axis) {
    int64_t rest = point.cell;
    for (int inner = AXES - 1; inner > axis; inner--)
        rest /= form.frame.extent[inner];
    return int(rest % form.frame.extent[axis]);
}

std::unordered_map<int, std::vector<holder>> find_holders(const model_form &form, const model_pipeline &plan,
                                                          const model_tables &tables, int axis, int size) {
    std::unordered_map<int, std::vector<holder>> holders;
    for (uint64_t i = 0; i < tables.point_count; i++)
        holders.try_emplace(position_of(form, tables.host_points[i], axis));
    for (int tile = 0; tile < plan.tiles[axis]; tile++) {
        const tile_span span(tile, int(form.frame.extent[axis]), size, plan.stride[axis],
                             plan.rim[axis][LOW_END], plan.wraps[axis]);
        for (int within = 0; within < size; within++)
            if (const auto found = holders.find(span.position(within)); found != holders.end())
                found->second.push_back({tile, within, span.is_near_stored(within, 1, 0, 0)});
    }
    return holders;
}

// A source acts wherever its cell is computed: in rims too, and in halos that wrap. A receiver is noted once.
std::vector<placed_point> place_points(const model_form &form, const model_pipeline &plan,
                                       const model_tables &tables) {
    const model_tiling &shape = plan.shape;
    const auto down = find_holders(form, plan, tables, AXIS_Y, shape.thread_rows * shape.rows);
    const auto across = find_holders(form, plan, tables, AXIS_X, shape.lanes * shape.columns);
    const int planes = int(form.frame.extent[AXIS_Z]);
    std::vector<placed_point> placed;
    for (uint64_t i = 0; i < tables.point_count; i++) {
        const model_point &point = tables.host_points[i];
        const int laps = form.frame.wraps && !point.is_receiver;
        for (const holder &y : down.at(position_of(form, point, AXIS_Y)))
            for (const holder &x : across.at(position_of(form, point, AXIS_X))) {
                const int thread = y.within / shape.rows * shape.lanes + x.within / shape.columns;
                const int cell =
                    (thread * shape.rows + y.within % shape.rows) * shape.columns + x.within % shape.columns;
                for (int lap = -laps; lap <= laps && (!point.is_receiver || (y.stores && x.stores)); lap++)
                    placed.push_back({y.tile * plan.tiles[AXIS_X] + x.tile,
                                      {position_of(form, point, AXIS_Z) + lap * planes,
                                       unsigned(point.column), uint16_t(cell),
                                       uint8_t(pointed_before(form, point.field)), point.is_receiver != 0}});
            }
    }
    std::stable_sort(placed.begin(), placed.end(), [](const placed_point &one, const placed_point &other) {
        return std::tie(one.tile, one.point.plane, one.point.cell) <
               std::tie(other.tile, other.point.plane, other.point.cell);
    });
    return placed;
}

// Tiles get parts in proportion to their times, so that all blocks end together.
std::vector<tile_part> split_tiles(const model_form &form, const model_pipeline &plan,
                                   const std::vector<point_plane> &entries) {
    const int64_t planes = form.frame.extent[AXIS_Z];
    const int64_t in_flight = plan.lead_out + plan.shape.unroll;
    std::vector<double> turns(plan.tiles[AXIS_Y] * plan.tiles[AXIS_X], double(planes));
    point_plane last = {-1};
    for (const point_plane &entry : entries) {
        if (entry.plane < 0 || entry.plane >= planes)
            continue;
        const double slowed = double(
            entry.tile != last.tile ? in_flight : std::min<int64_t>(entry.plane - last.plane, in_flight));
        const bool is_careful = !plan.has_board || entry.source_plane == entry.plane;
        turns[entry.tile] += (plan.has_board ? BOARD_COST * slowed : VISIT_COST * plan.steps) +
                             is_careful * CAREFUL_COST * slowed;
        last = entry;
    }
    const double usual = std::accumulate(turns.begin(), turns.end(), 0.0) / double(turns.size());
    std::vector<tile_part> parts;
    for (int tile = 0; tile < int(turns.size()); tile++) {
        const int count = std::clamp(int(turns[tile] / usual + 0.75), 1, MOST_PARTS);
        for (int part = 0; part < count; part++)
            parts.push_back({tile, part, count});
    }
    return parts;
}

} // namespace

tiled_points tile_points(const model_form &form, const model_pipeline &plan, const model_tables &tables) {
    tiled_points tiled;
    for (const placed_point &next : place_points(form, plan, tables)) {
        if (tiled.planes.empty() || tiled.planes.back().tile != next.tile ||
            tiled.planes.back().plane != next.point.plane)
            tiled.planes.push_back({next.tile, next.point.plane, unsigned(tiled.points.size()), NO_PLANE});
        if (!next.point.is_receiver)
            tiled.planes.back().source_plane = next.point.plane;
        tiled.points.push_back(next.point);
    }
    for (int i = int(tiled.planes.size()) - 2; i >= 0; i--)
        if (point_plane &entry = tiled.planes[i]; entry.tile == tiled.planes[i + 1].tile)
            entry.source_plane = std::min(entry.source_plane, tiled.planes[i + 1].source_plane);
    tiled.parts = split_tiles(form, plan, tiled.planes);
    tiled.plane_count = unsigned(tiled.planes.size());
    tiled.planes.insert(tiled.planes.end(), 32, {INT_MAX, NO_PLANE, unsigned(tiled.points.size())});
    return tiled;
}
