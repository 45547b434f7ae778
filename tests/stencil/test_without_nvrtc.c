/* A GPU on a machine that lacks NVRTC. ctest: gpu=1 */
#include "harness.h"

#include <yoke/evolve.h>

#include <dlfcn.h>
#include <string.h>

/* Takes the place of the C library's, for all of this program. */
void *dlopen(const char *file, int mode) {
    void *(*usual)(const char *, int) = NULL;
    *(void **)&usual = dlsym(RTLD_NEXT, "dlopen");
    return file && strstr(file, "libnvrtc") ? NULL : usual(file, mode);
}

static uint64_t checksum_on(yoke_team *team, const yoke_model *model) {
    const uint64_t shape[] = {90, 131};
    yoke_array *fields[] = {make_array(team, YOKE_F32, 2, shape), make_array(team, YOKE_F32, 2, shape)};
    const yoke_evolve_options options = {sizeof options, .steps = 9, .fuse = 4};
    yoke_stencil_result result = {.size = sizeof result};
    EXPECT_OK(yoke_model_start(model, fields, NULL, &last_error));
    EXPECT_OK(yoke_evolve(model, fields, &options, &result, &last_error));
    yoke_array_destroy(fields[0]);
    yoke_array_destroy(fields[1]);
    close_team(team);
    return result.checksum;
}

/* The second model is linear, so it goes the stencil's way. */
TEST_CASES(models_run_with_a_notice_and_give_the_bits_of_the_cpu, 2) {
    static const char *const cases[][2] = {
        {"start u = random(); u' = u + 0.1*laplace(u) - u*v; v' = sin(u'[1,0] + t); boundary: wrap",
         "the model runs on a much slower kernel, since libnvrtc.so."},
        {"start u = random(); start f = random(); u' = u + 0.1*laplace(u) + f",
         "the stencil runs on a much slower kernel, since libnvrtc.so."}};
    yoke_model *model = NULL;
    EXPECT_OK(yoke_model_parse(cases[case_number][0], NULL, &model, &last_error));
    const uint64_t checksum = checksum_on(open_team(2, NULL), model);
    describe("notices: %s", notices);
    EXPECT(strstr(notices, cases[case_number][1]));
    EXPECT(checksum == checksum_on(open_with(team_options("cpu", NULL)), model));
    yoke_model_destroy(model);
}
