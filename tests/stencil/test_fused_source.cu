// The fused stencil kernel compiles for each kind of pattern. This needs NVRTC, but no GPU.
#include "device/cuda/compiler.cuh"
#include "harness.h"
#include "kernels/stencil/choice.cuh"

extern "C" {
#include "stencil/linear.h"
}

constexpr workplace H100 = {132, 227 * 1024, 1};

static void compile_preset(yoke_preset preset, yoke_dtype dtype, int rank, uint64_t side,
                           yoke_boundary boundary, int architecture) {
    describe("preset %d, dtype %d, rank %d", preset, dtype, rank);
    yoke_team *team = open_team(1, nullptr);
    const uint64_t shape[] = {side, side, side};
    yoke_array *array = make_array(team, dtype, rank, shape);
    yoke_stencil_options options{};
    options.preset = preset;
    options.boundary = boundary;
    options.forcing = boundary == YOKE_MIRROR ? array : nullptr;
    static stencil_pattern pattern;
    EXPECT_OK(stencil_pattern_make(&pattern, array, &options));
    for (const int steps : {1, 2}) {
        const std::optional<choice> found = choose_tiling(pattern, steps, H100);
        EXPECT(found.has_value());
        const kernel_source source = fused_source(pattern, found->shape);
        const compiled code = compile_source(source.definitions + source.text, architecture);
        describe("%s", code.problem.c_str());
        EXPECT(!code.image.empty());
    }
    yoke_array_destroy(array);
    close_team(team);
}

TEST(each_preset_compiles) {
    if (!compiler_problem(90).empty())
        skip_tests(compiler_problem(90).c_str());
    compile_preset(YOKE_UPWIND, YOKE_F32, 2, 64, YOKE_FIXED, 75);
    compile_preset(YOKE_HEAT, YOKE_F32, 3, 64, YOKE_MIRROR, 80);
    compile_preset(YOKE_JACOBI, YOKE_F64, 2, 33, YOKE_WRAP, 90);
    compile_preset(YOKE_BOX, YOKE_F64, 3, 64, YOKE_CONSTANT, 90);
}

TEST(a_compile_error_comes_back_with_its_log) {
    const compiled code = compile_source("#error on purpose\n", 90);
    EXPECT(code.image.empty() && code.problem.find("on purpose") != std::string::npos);
}
