#include "kernels/stencil/model_points.cuh"

#include <algorithm>
#include <climits>
#include <tuple>
#include <unordered_map>

namespace {

// What a careful turn, and a visit to a plane's points, add to the time of a turn.
constexpr double CAREFUL_COST = 0.7;
constexpr double VISIT_COST = 0.4;

// A tile that computes some position along an axis.
struct holder {
    int tile, within;
    bool stores;
};

struct placed_point {
    int tile, plane;
    kernel_point point;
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
                                      position_of(form, point, AXIS_Z) + lap * planes,
                                      {cell, point.field, point.is_receiver, point.column}});
            }
    }
    std::stable_sort(placed.begin(), placed.end(), [](const placed_point &one, const placed_point &other) {
        return std::tie(one.tile, one.plane, one.point.cell) <
               std::tie(other.tile, other.plane, other.point.cell);
    });
    return placed;
}

void split_tiles(const model_form &form, const model_pipeline &plan, tiled_points &tiled) {
    const int64_t planes = form.frame.extent[AXIS_Z];
    const int64_t careful = plan.lead_out + plan.shape.unroll;
    double extra_turns = 0;
    point_plane last = {-1};
    for (const point_plane &entry : tiled.planes) {
        if (entry.plane < 0 || entry.plane >= planes)
            continue;
        const bool is_first = entry.tile != last.tile;
        const int64_t turns = is_first ? careful : std::min<int64_t>(entry.plane - last.plane, careful);
        extra_turns = (is_first ? 0 : extra_turns) + CAREFUL_COST * double(turns) + VISIT_COST * plan.steps;
        unsigned char &splits = tiled.splits[entry.tile % SPLIT_TILES];
        splits = (unsigned char)std::clamp<double>(1.85 + extra_turns / double(planes), splits, MOST_SPLITS);
        last = entry;
    }
}

} // namespace

tiled_points tile_points(const model_form &form, const model_pipeline &plan, const model_tables &tables) {
    tiled_points tiled;
    for (const placed_point &next : place_points(form, plan, tables)) {
        if (tiled.planes.empty() || tiled.planes.back().tile != next.tile ||
            tiled.planes.back().plane != next.plane)
            tiled.planes.push_back({next.tile, next.plane, unsigned(tiled.points.size())});
        tiled.points.push_back(next.point);
    }
    split_tiles(form, plan, tiled);
    tiled.plane_count = unsigned(tiled.planes.size());
    tiled.planes.insert(tiled.planes.end(), 32, {INT_MAX, 0, unsigned(tiled.points.size())});
    return tiled;
}
