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

/* The sources are the first of the receivers' cells, which lie in the first `width` columns. */
typedef struct trial {
    const char *text;
    int rank, fuse;
    uint64_t shape[3];
    uint64_t sources, receivers, width;
    yoke_dtype dtype;
} trial;

static void verify_model(const trial *given) {
    describe("fuse %d: %s", given->fuse, given->text);
    yoke_model *model = NULL;
    EXPECT_OK(yoke_model_parse(given->text, NULL, &model, &last_error));
    yoke_team *team = on_gpu() ? open_team((int)draw(1, 3), NULL) : open_any_team();
    const uint64_t rank = (uint64_t)given->rank;
    int64_t *cells = scratch(given->receivers * rank, sizeof *cells);
    double *added = scratch((STEPS + 5) * given->sources, sizeof *added);
    double *noted = scratch(STEPS * given->receivers, sizeof *noted);
    for (uint64_t i = 0; i < given->receivers * rank; i++)
        cells[i] = (int64_t)draw(0, (i % rank == rank - 1 ? given->width : given->shape[i % rank]) - 1);
    for (uint64_t i = 0; i < (STEPS + 5) * given->sources; i++)
        added[i] = (double)draw(0, 99) / 7;
    yoke_array *fields[FIELDS];
    for (int field = 0; field < FIELDS; field++)
        fields[field] = make_array(team, given->dtype, given->rank, given->shape);
    const yoke_points *sources =
        &(yoke_points){sizeof *sources, "a", cells, given->sources, added, STEPS + 5};
    const yoke_points *receivers =
        &(yoke_points){sizeof *sources, draw(0, 1) ? "a" : "b", cells, given->receivers, noted, STEPS};
    const yoke_evolve_options options = {sizeof options,
                                         STEPS,
                                         5,
                                         given->fuse,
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

static void run_random_model(int rank, int fuse) {
    writer model = {.rank = rank};
    put_model(&model);
    trial drawn = {model.text, rank, fuse, .sources = POINTS, .receivers = POINTS};
    for (int axis = 0; axis < rank; axis++)
        drawn.shape[axis] = !on_gpu() ? draw(1, axis == rank - 1 ? 70 : 9)
                            : axis    ? draw(70, 140)
                                      : draw(20, 30);
    drawn.width = drawn.shape[rank - 1];
    drawn.dtype = draw(0, 1) ? YOKE_F32 : YOKE_F64;
    verify_model(&drawn);
}

/* A GPU compiles each fused case, so it takes few. Without a cap, so short a run is interpreted. */
TEST_CASES(random_models_match_the_verifier, 4) {
    for (int round = 0; round < (on_gpu() ? 1 : 12); round++)
        run_random_model(case_number < 3 ? case_number + 1 : 2, case_number == 3 ? 0
                                                                : on_gpu()       ? 2
                                                                                 : (int)draw(1, 4));
}

/* On a GPU: a crowded tile, one whose points overflow shared memory, sources that share cells, and rows that
 * shift. */
TEST_CASES(crowded_points_and_odd_rows_match_the_verifier, 4) {
    static const char wave[] = "start a = random(); start d = 0.1*random(); a' = 2*a - c + d*laplace(a, 4); "
                               "b' = b + a'; c' = a; boundary: mirror, x+=constant:1";
    static const trial trials[] = {{wave, 2, 3, {200, 701}, 3, 150, 40, YOKE_F32},
                                   {wave, 2, 3, {60, 300}, 2, 9000, 300, YOKE_F64},
                                   {wave, 2, 3, {40, 300}, 200, 200, 3, YOKE_F32},
                                   {wave, 3, 1, {9, 67, 133}, 3, 9, 133, YOKE_F32}};
    verify_model(&trials[case_number]);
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
