// The fused stencil kernel compiles for each kind of pattern. This needs NVRTC, but no GPU.
#include "device/cuda/compiler.cuh"
#include "harness.h"
#include "kernels/stencil/choice.cuh"

extern "C" {
#include "stencil/linear.h"
}

// The tiling for a field of `side` cells along each axis, which need not fit in memory here.
static tiling compile_preset(yoke_preset preset, yoke_dtype dtype, int rank, int64_t side,
                             yoke_boundary boundary, int steps, int architecture) {
    describe("preset %d, dtype %d, rank %d", preset, dtype, rank);
    yoke_team *team = open_team(1, nullptr);
    const uint64_t shape[] = {8, 8, 8};
    yoke_array *array = make_array(team, dtype, rank, shape);
    yoke_stencil_options options{};
    options.preset = preset;
    options.boundary = boundary;
    options.forcing = boundary == YOKE_MIRROR ? array : nullptr;
    static stencil_pattern pattern;
    EXPECT_OK(stencil_pattern_make(&pattern, array, &options));
    for (int64_t &extent : pattern.frame.extent)
        extent = extent > 1 ? side : 1;
    const std::optional<choice> found = choose_tiling(pattern, steps, {132, 227 * 1024, architecture, 1});
    EXPECT(found.has_value());
    const kernel_source source = fused_source(pattern, found->shape);
    const compiled code = compile_source(source.definitions + source.text, architecture);
    describe("%s", code.problem.c_str());
    EXPECT(!code.image.empty());
    yoke_array_destroy(array);
    close_team(team);
    return found->shape;
}

TEST(each_kernel_compiles_for_old_and_new_gpus) {
    if (!compiler_problem(90).empty())
        skip_tests(compiler_problem(90).c_str());
    EXPECT(compile_preset(YOKE_UPWIND, YOKE_F32, 2, 16384, YOKE_FIXED, 16, 75).kind == method::streaming);
    EXPECT(!compile_preset(YOKE_HEAT, YOKE_F32, 3, 768, YOKE_MIRROR, 2, 80).reads_boxes);
    EXPECT(compile_preset(YOKE_HEAT, YOKE_F64, 3, 768, YOKE_CONSTANT, 2, 90).reads_boxes);
    EXPECT(compile_preset(YOKE_JACOBI, YOKE_F64, 2, 255, YOKE_WRAP, 15, 90).kind == method::resident);
    EXPECT(compile_preset(YOKE_HEAT, YOKE_F32, 1, 1 << 20, YOKE_REFLECT, 60, 75).kind == method::resident);
    EXPECT(compile_preset(YOKE_HEAT, YOKE_F32, 2, 16384, YOKE_CONSTANT, 1, 80).kind == method::single);
}

TEST(a_compile_error_comes_back_with_its_log) {
    const compiled code = compile_source("#error on purpose\n", 90);
    EXPECT(code.image.empty() && code.problem.find("on purpose") != std::string::npos);
}
