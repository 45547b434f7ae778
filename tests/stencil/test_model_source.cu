// The streaming kernel of models, as far as it can be tried without a GPU. ctest: cpu=1
#include "harness.h"
#include "kernels/stencil/model_points.cuh"
#include "kernels/stencil/model_source.cuh"

#include <algorithm>

extern "C" {
#include "stencil/model/lower.h"
}

namespace {

// Two steps a pass, with points in the first field.
struct planned_model {
    model_form form;
    model_pipeline plan;

    planned_model(const std::string &text, std::vector<uint64_t> shape) {
        yoke_model *model = nullptr;
        yoke_array_spec spec = {sizeof spec, YOKE_F32, int(shape.size())};
        std::copy(shape.begin(), shape.end(), spec.shape);
        linear_model linear;
        EXPECT_OK(yoke_model_parse(text.c_str(), nullptr, &model, &last_error));
        EXPECT_OK(model_lower(model, &spec, &form, &linear, &last_error));
        yoke_model_destroy(model);
        form.pointed = 1;
        gpu card;
        card.shared_bytes = 64 * 1024;
        plan = plan_pipeline(form, 2, card).value();
    }

    ~planned_model() {
        form_release(&form);
    }
};

} // namespace

TEST(a_changed_number_leaves_the_source_as_it_was) {
    const auto source_with = [](const std::string &a, const std::string &b) {
        const planned_model model("k = " + a + "; u' = u + k*u*laplace(u) - " + b +
                                      "*u + sin(k*t); boundary: constant:" + b,
                                  {300, 301});
        return streaming_source(model.form, model.plan).definitions;
    };
    const std::string first = source_with("0.1", "0.3");
    EXPECT(first == source_with("0.25", "0.25") && first == source_with("1", "0"));
    EXPECT(first != source_with("0.1*u", "0.3"));
}

TEST(it_compiles_for_old_and_new_gpus) {
    SKIP_IF(!compiler_problem(90).empty(), "needs NVRTC");
    const planned_model model("u' = u*laplace(u); boundary: mirror, x=wrap", {99, 99, 99});
    const kernel_source source = streaming_source(model.form, model.plan);
    for (const int architecture : {75, 90}) {
        const compiled code = compile_source(source.definitions + source.text, architecture);
        describe("%s", code.problem.c_str());
        EXPECT(!code.image.empty());
    }
}

// With a source and a receiver in every cell of the middle plane.
TEST_CASES(a_source_is_in_every_tile_that_has_its_cell_and_a_receiver_in_one, 2) {
    const int64_t rows = 71, columns = 150, cells = rows * columns;
    const planned_model model(case_number ? "u' = u*laplace(u); boundary: y=wrap, x=wrap"
                                          : "u' = u*laplace(u)",
                              {9, rows, columns});
    std::vector<model_point> points;
    for (int64_t i = 0; i < 2 * cells; i++)
        points.push_back({4 * cells + i / 2, 0, int(i % 2), i / 2});
    model_tables tables = {};
    tables.host_points = points.data();
    tables.point_count = points.size();
    const model_pipeline &plan = model.plan;
    const tiled_points tiled = tile_points(model.form, plan, tables);
    EXPECT(int(tiled.plane_count) == plan.tiles[AXIS_Y] * plan.tiles[AXIS_X]);
    std::vector<int> noted(cells);
    for (unsigned tile = 0; tile < tiled.plane_count; tile++) {
        EXPECT(tiled.planes[tile].tile == int(tile) && tiled.planes[tile].plane == 4);
        int sources = 0;
        for (unsigned i = tiled.planes[tile].first; i < tiled.planes[tile + 1].first; i++)
            if (tiled.points[i].is_receiver)
                noted[tiled.points[i].column]++;
            else
                EXPECT(tiled.points[i].cell == sources++);
        EXPECT(sources == plan.threads() * plan.shape.rows * plan.shape.columns);
    }
    EXPECT(std::count(noted.begin(), noted.end(), 1) == cells);
}
