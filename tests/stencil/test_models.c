/* Random models against the verifier, and the parser on damaged text. ctest: cpu=1 gpu=2 */
#include "harness.h"
#include "model_properties.h"

#include <stdarg.h>

enum { FIELDS = 4, STEPS = 4, POINTS = 9 };

typedef struct writer {
    char text[8192];
    int rank, earlier; /* fields whose new values may be read */
} writer;

__attribute__((format(printf, 2, 3))) static void put(writer *model, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = strlen(model->text);
    vsnprintf(model->text + length, sizeof model->text - length, format, arguments);
    va_end(arguments);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void put_expression(writer *model, int depth) {
    static const char *const leaves[] = {"0.3", "x/nx", "sin(t)", "0.1*laplace(a)"};
    static const char *const shapes[][3] = {{"(", " + 0.5*", ")"},
                                            {"(", "*0.25 - ", ")"},
                                            {"min(", ", ", ")"},
                                            {"where(a < ", ", 1, ", ")"},
                                            {"(", "/(2 + abs(", ")))"}};
    if (depth > 0) {
        const char *const *shape = shapes[draw(0, COUNT_OF(shapes) - 1)];
        put(model, "%s", shape[0]);
        put_expression(model, depth - 1);
        put(model, "%s", shape[1]);
        put_expression(model, depth - 1);
        put(model, "%s", shape[2]);
    } else if (draw(0, 3) == 0) {
        put(model, "%s", leaves[draw(0, COUNT_OF(leaves) - 1)]);
    } else {
        const int field = (int)draw(0, FIELDS - 1);
        put(model, "%c%s", 'a' + field, field < model->earlier && draw(0, 1) ? "'" : "");
        for (int axis = 0; axis < model->rank; axis++)
            put(model, "%c%d", axis ? ',' : '[', (int)draw(0, 2) - 1);
        put(model, "]");
    }
}

/* a and b are computed, c is a's last value, and d is a coefficient. */
static void put_model(writer *model) {
    put(model, "start a = random(); start b = a*a; start d = random() # first\n");
    for (; model->earlier < 2; model->earlier++) {
        put(model, "%c' = ", 'a' + model->earlier);
        put_expression(model, 2);
        put(model, "\n");
    }
    put(model, "c' = a\n");
    static const char *const modes[] = {"fixed", "nearest", "reflect", "mirror", "constant:-2"};
    for (int axis = 0; axis < model->rank; axis++)
        if (draw(0, 3) == 0)
            put(model, "boundary%s: %c=wrap\n", draw(0, 3) ? "" : " a", 'x' + axis);
        else
            for (int end = 0; end < 2; end++)
                put(model, "boundary: %c%c=%s\n", 'x' + axis, "-+"[end], modes[draw(0, COUNT_OF(modes) - 1)]);
}

static void run_random_model(int rank, int fuse) {
    writer text = {.rank = rank};
    put_model(&text);
    describe("fuse %d: %s", fuse, text.text);
    yoke_model *model = NULL;
    EXPECT_OK(yoke_model_parse(text.text, NULL, &model, &last_error));
    yoke_team *team = on_gpu() ? open_team((int)draw(1, 3), NULL) : open_any_team();
    uint64_t shape[3] = {0};
    int64_t cells[POINTS * 3];
    double added[(STEPS + 5) * POINTS];
    double noted[STEPS * POINTS];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = !on_gpu() ? draw(1, axis == rank - 1 ? 70 : 9) : axis ? draw(70, 140) : draw(20, 30);
    for (int i = 0; i < POINTS * rank; i++)
        cells[i] = (int64_t)draw(0, shape[i % rank] - 1);
    for (size_t i = 0; i < COUNT_OF(added); i++)
        added[i] = (double)draw(0, 99) / 7;
    const yoke_dtype dtype = draw(0, 1) ? YOKE_F32 : YOKE_F64;
    yoke_array *fields[FIELDS];
    for (int field = 0; field < FIELDS; field++)
        fields[field] = make_array(team, dtype, rank, shape);
    const yoke_points *sources = &(yoke_points){sizeof *sources, "a", cells, POINTS, added, STEPS + 5};
    const yoke_points *receivers =
        &(yoke_points){sizeof *sources, draw(0, 1) ? "a" : "b", cells, POINTS, noted, STEPS};
    const yoke_evolve_options options = {sizeof options,
                                         STEPS,
                                         5,
                                         fuse,
                                         .verify = 1,
                                         .sources = &sources,
                                         .receivers = &receivers,
                                         .source_count = 1,
                                         .receiver_count = 1};
    EXPECT_OK(yoke_model_start(model, fields, NULL, &last_error));
    EXPECT_OK(yoke_evolve(model, fields, &options, NULL, &last_error));
    for (int field = 0; field < FIELDS; field++)
        yoke_array_destroy(fields[field]);
    close_team(team);
    yoke_model_destroy(model);
}

/* A GPU compiles each fused case, so it takes few. Without a cap, so short a run is interpreted. */
TEST_CASES(random_models_match_the_verifier, 4) {
    for (int round = 0; round < (on_gpu() ? 1 : 12); round++)
        run_random_model(case_number < 3 ? case_number + 1 : 2, case_number == 3 ? 0
                                                                : on_gpu()       ? 2
                                                                                 : (int)draw(1, 4));
}

TEST(damaged_text_is_refused_with_its_place_or_lowers_soundly) {
    SKIP_IF(on_gpu(), "does not depend on the device");
    static const char marks[] = "()[]',;:=*-+<#\n 0.e9xzat\xff\xc3";
    int parsed = 0;
    for (int round = 0; round < 600; round++) {
        writer model = {.rank = 2};
        put_model(&model);
        for (uint64_t changes = draw(1, 3); changes > 0; changes--) {
            char *at = model.text + draw(0, strlen(model.text) - 1);
            if (draw(0, 1))
                *at = marks[draw(0, sizeof marks - 2)];
            else
                memmove(at, at + 1, strlen(at));
        }
        parsed += check_model_text(model.text);
    }
    EXPECT(parsed > 10 && parsed < 590);
}
