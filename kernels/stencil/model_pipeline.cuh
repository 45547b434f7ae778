// How a pass of a model flows through the streaming kernel, and the tile that suits it.
#pragma once

#include "device/cuda/gpu.cuh"
#include "stencil/model/step.h"

#include <optional>
#include <vector>

using distances = int[AXES][ENDS];

// A field as it is loaded, or as one step leaves it.
struct pipeline_value {
    int field = -1;      // that it is loaded from; -1 if it is computed
    int lag = 0;         // the planes that it runs behind the front
    int oldest = 0;      // the most turns after which it is read
    int oldest_row = -1; // and read by other rows
    int readers = 0;
    distances needed{};                      // how far from the stored cells it must be right
    int kept = 0, first_slot = 0, slots = 0; // its planes in registers, and in shared memory
};

// What a task reads of a value in one plane.
struct pipeline_read {
    int value, field, dz;
    distances reach{}; // with what folding adds
    bool has_corners = false;
};

struct pipeline_task {
    enum { STAGE, POINTS, STORE } kind;
    int index, step; // the stage, or else the field
    int lag = 0;
    std::vector<pipeline_read> reads;
    std::map<int, int> read_of, result_of; // by instruction; a task that is no stage has result 0
};

struct model_tiling {
    int rows, columns;      // a thread's cells
    int lanes, thread_rows; // a block's threads
    int ahead;              // planes on their way from memory
    int unroll, min_blocks;
    int pack; // cells for each access of global memory
};

struct model_pipeline {
    int steps;
    bool has_points; // after a single step, a kernel of their own visits them
    std::vector<pipeline_value> values;
    std::vector<pipeline_task> tasks;
    bool wraps[AXES] = {};
    int lead_in = 0, lead_out = 0;
    distances reach{}, rim{}; // of any one read, and of the whole pass

    model_tiling shape{};
    int stride[AXES] = {}, tiles[AXES] = {};
    int slots = 0, point_room = 0, shared_bytes = 0;
    bool has_board = false; // see model/points.cuh
    bool shifts = false;    // see model/tile.cuh
    int request_parts = 1;  // of a turn, at most one for each step
    double cost = 0;        // an estimate of the time for one step of a cell

    int threads() const {
        return shape.lanes * shape.thread_rows;
    }
};

// The best way to stream so many steps, if there is one.
std::optional<model_pipeline> plan_pipeline(const model_form &form, int steps, const gpu &card);
// The steps in a pass, up to `most`, with which the model should be fastest.
int best_depth(const model_form &form, int most, const gpu &card);
// Whether generated kernels can run it at all, on a grid of this shape.
bool suits_generated_kernels(const model_form &form);
// The blocks that share a tile's `planes`, on a GPU that runs `resident` blocks at once.
int chunk_count(const model_pipeline &plan, uint64_t tiles, uint64_t planes, int resident);
// A bit for each lag at which the field's points are visited.
unsigned point_lags(const model_pipeline &plan, int field);

// How many of the fields before this one have points.
inline int pointed_before(const model_form &form, int field) {
    return __builtin_popcountll(form.pointed & ((uint64_t(1) << field) - 1));
}

inline bool is_cell_leaf(const model_instruction &does) {
    return does.op >= OP_READ && does.op != OP_STORE;
}

// Calls `visit(number, instruction)`, numbering as operands do.
template <typename Visitor>
void for_each_instruction(const model_form &form, int stage, Visitor visit) {
    for (int i = form.stages[stage].first; i < form.stages[stage].end; i++)
        visit(i - form.stages[stage].first, form.code[i]);
}
