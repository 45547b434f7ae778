/* exp, log, sin, cos, tanh and powers, written once as nodes, so that no library's last bit enters a result.
 *
 * Each reduces its argument with a constant in several parts (Cody and Waite, "Software Manual for the
 * Elementary Functions", 1980), and then sums a Taylor series. They are within a few units in the last place.
 */
#include "stencil/model/nodes.h"

#include <float.h>

/* These use the `graph` in scope. */
#define NUMBER(value) node_constant(graph, (value))
#define UNARY(op, a) node_unary(graph, OP_##op, (a))
#define BINARY(op, a, b) node_binary(graph, OP_##op, (a), (b))
#define FMA(a, b, c) node_apply(graph, OP_MULTIPLY_ADD, (a), (b), (c))
#define WHERE(a, b, c) node_apply(graph, OP_SELECT, (a), (b), (c))

enum { PARTS = 3 };

static const double ln_2[PARTS] = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 0};
static const double half_pi[PARTS] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

/* What is the same for all cells is computed in f64, whatever the fields' type. */
static bool is_wide(const node_graph *graph, int x) {
    return graph->dtype == YOKE_F64 || graph->nodes[x].varies != IS_PER_CELL;
}

static int nearest_whole(node_graph *graph, int x, double factor) {
    return UNARY(FLOOR, FMA(x, NUMBER(factor), NUMBER(0.5)));
}

static int clamp(node_graph *graph, int x, double limit) {
    const int high = NUMBER(limit);
    return BINARY(MIN, BINARY(MAX, x, NUMBER(-limit)), high);
}

/* x + k * factor * constant, with far more of the constant's digits than the type holds. */
static int add_multiple(node_graph *graph, int x, int k, double factor, const double constant[PARTS]) {
    double rest = constant[0];
    for (int i = 0; i < PARTS && constant[i] != 0; i++) {
        const double part = is_wide(graph, k) ? constant[i] : (float)rest;
        x = FMA(k, NUMBER(factor * part), x);
        rest = rest - part + (i == 0 ? constant[1] : 0);
    }
    return x;
}

/* The sum of (sign * x)^i / (first + i * stride)! for i below `count`. */
static int series(node_graph *graph, int x, double sign, int first, int stride, int count) {
    int sum = NO_NODE;
    for (int i = count - 1; i >= 0; i--) {
        double factorial = i % 2 ? sign : 1;
        for (int n = 2; n <= first + i * stride; n++)
            factorial *= n;
        const int coefficient = NUMBER(1 / factorial);
        sum = sum == NO_NODE ? coefficient : FMA(sum, x, coefficient);
    }
    return sum;
}

/* (exp(r) - 1) / r, for |r| up to ln(2)/2. */
static int exp_slope(node_graph *graph, int r) {
    return series(graph, r, 1, 1, 1, is_wide(graph, r) ? 13 : 7);
}

/* exp(r) * 2^k. Two factors let it overflow and underflow as it should. */
static int scaled_exp(node_graph *graph, int r, int k) {
    const int slope = exp_slope(graph, r);
    const int half = UNARY(FLOOR, BINARY(MULTIPLY, k, NUMBER(0.5)));
    const int near_one = FMA(slope, r, NUMBER(1));
    const int partly = BINARY(MULTIPLY, near_one, UNARY(POWER_OF_TWO, half));
    return BINARY(MULTIPLY, partly, UNARY(POWER_OF_TWO, BINARY(SUBTRACT, k, half)));
}

int node_exp(node_graph *graph, int x) {
    x = clamp(graph, x, is_wide(graph, x) ? 760 : 110);
    const int k = nearest_whole(graph, x, M_LOG2E);
    return scaled_exp(graph, add_multiple(graph, x, k, -1, ln_2), k);
}

int node_tanh(node_graph *graph, int x) {
    const int size = UNARY(ABS, x);
    const int twice = clamp(graph, BINARY(ADD, size, size), 40);
    const int k = nearest_whole(graph, twice, M_LOG2E);
    const int r = add_multiple(graph, twice, k, -1, ln_2);
    const int scale = UNARY(POWER_OF_TWO, k);
    const int scale_less_one = BINARY(SUBTRACT, scale, NUMBER(1));
    const int exp_less_one = FMA(scale, BINARY(MULTIPLY, exp_slope(graph, r), r), scale_less_one);
    const int result = BINARY(DIVIDE, exp_less_one, BINARY(ADD, exp_less_one, NUMBER(2)));
    const int negated = UNARY(NEGATE, result);
    return WHERE(BINARY(LESS, x, NUMBER(0)), negated, result);
}

/* A positive finite x is 2^exponent * exp(rest), with |rest| up to ln(2)/2. */
typedef struct logarithm {
    int exponent, rest;
    int is_regular; /* x is such a number */
} logarithm;

static logarithm split_logarithm(node_graph *graph, int x) {
    const int one = NUMBER(1);
    const int is_tiny = BINARY(LESS, x, NUMBER(is_wide(graph, x) ? DBL_MIN : FLT_MIN));
    const int normal = WHERE(is_tiny, BINARY(MULTIPLY, x, NUMBER(0x1p54)), x);
    const int exponent = UNARY(EXPONENT, normal);
    const int doubled = BINARY(MULTIPLY, normal, UNARY(POWER_OF_TWO, BINARY(SUBTRACT, one, exponent)));
    const int is_high = BINARY(LESS, NUMBER(2 * M_SQRT2), doubled);
    const int quarter = NUMBER(0.25);
    const int factor = WHERE(is_high, quarter, NUMBER(0.5));
    const int f = FMA(doubled, factor, NUMBER(-1));
    /* log(1 + f) = 2 atanh(s) = f - s * (f - 2s^2/3 - 2s^4/5 - ...) */
    const int s = BINARY(DIVIDE, f, BINARY(ADD, f, NUMBER(2)));
    const int square = BINARY(MULTIPLY, s, s);
    int sum = NO_NODE;
    for (int i = is_wide(graph, x) ? 10 : 4; i > 0; i--) {
        const int coefficient = NUMBER(2.0 / (2 * i + 1));
        sum = sum == NO_NODE ? coefficient : FMA(sum, square, coefficient);
    }
    logarithm made = {.rest = FMA(s, FMA(sum, square, UNARY(NEGATE, f)), f)};
    const int rounded = BINARY(ADD, exponent, is_high);
    made.exponent = FMA(is_tiny, NUMBER(-54), rounded);
    const int is_positive = BINARY(LESS, NUMBER(0), x);
    made.is_regular = BINARY(AND, is_positive, BINARY(LESS, x, NUMBER(INFINITY)));
    return made;
}

int node_log(node_graph *graph, int x) {
    const logarithm split = split_logarithm(graph, x);
    const int result = add_multiple(graph, split.rest, split.exponent, 1, ln_2);
    /* The root of a negative number, of infinity or of a NaN is what its logarithm should be. */
    const int root = UNARY(SQRT, x);
    return WHERE(split.is_regular, result, WHERE(x, root, NUMBER(-INFINITY)));
}

static int is_odd(node_graph *graph, int k) {
    const int half = UNARY(FLOOR, BINARY(MULTIPLY, k, NUMBER(0.5)));
    return FMA(half, NUMBER(-2), k);
}

/* Through logarithms to base 2, so that powers of 2 are exact. */
int node_power(node_graph *graph, int x, int y) {
    const int zero = NUMBER(0);
    const int one = NUMBER(1);
    const int size = UNARY(ABS, x);
    const logarithm split = split_logarithm(graph, size);
    const int fraction = BINARY(MULTIPLY, split.rest, NUMBER(M_LOG2E));
    const int finite = clamp(graph, y, 1e30);
    const int rough = FMA(finite, split.exponent, BINARY(MULTIPLY, finite, fraction));
    const int k = nearest_whole(graph, clamp(graph, rough, is_wide(graph, rough) ? 1100 : 160), 1);
    const int r = clamp(graph, FMA(finite, fraction, FMA(finite, split.exponent, UNARY(NEGATE, k))), 1);
    const int regular = scaled_exp(graph, BINARY(MULTIPLY, r, NUMBER(M_LN2)), k);
    const int inverse = BINARY(DIVIDE, one, size);
    const int if_not_positive = WHERE(BINARY(LESS, y, zero), inverse, y);
    const int result = WHERE(split.is_regular, regular, WHERE(BINARY(LESS, zero, y), size, if_not_positive));
    const int negated = UNARY(NEGATE, result);
    const int if_whole = WHERE(is_odd(graph, finite), negated, result);
    const int no_number = NUMBER(NAN);
    const int if_negative = WHERE(BINARY(EQUAL, UNARY(FLOOR, y), y), if_whole, no_number);
    return WHERE(y, WHERE(BINARY(LESS, x, zero), if_negative, result), one);
}

/* NOLINTNEXTLINE(misc-no-recursion): the exponent halves each time */
int node_whole_power(node_graph *graph, int x, int exponent) {
    if (exponent < 0) {
        const int power = node_whole_power(graph, x, -exponent);
        return BINARY(DIVIDE, NUMBER(1), power);
    }
    if (exponent <= 1)
        return exponent ? x : WHERE(x, NUMBER(1), NUMBER(1));
    const int half = node_whole_power(graph, x, exponent / 2);
    const int square = BINARY(MULTIPLY, half, half);
    return exponent % 2 ? BINARY(MULTIPLY, square, x) : square;
}

int node_sin(node_graph *graph, int x, bool is_cosine) {
    /* Whole turns go first from an argument so large that its quarter turns could not be counted. */
    const int zero = NUMBER(0);
    const int one = NUMBER(1);
    const int size = UNARY(ABS, x);
    const int is_large = BINARY(LESS, NUMBER(0x1p20), size);
    x = add_multiple(graph, x, WHERE(is_large, nearest_whole(graph, x, M_1_PI / 2), zero), -4, half_pi);
    const int k = nearest_whole(graph, x, M_2_PI);
    const int r = clamp(graph, add_multiple(graph, x, k, -1, half_pi), 1);
    const int square = BINARY(MULTIPLY, r, r);
    const int terms = is_wide(graph, x) ? 8 : 4;
    const int cube = UNARY(NEGATE, BINARY(MULTIPLY, square, r));
    const int sine = FMA(series(graph, square, -1, 3, 2, terms), cube, r);
    const int cosine = series(graph, square, -1, 0, 2, terms + 2);
    const int quarter = is_cosine ? BINARY(ADD, k, one) : k;
    const int result = WHERE(is_odd(graph, quarter), cosine, sine);
    const int negated = UNARY(NEGATE, result);
    return WHERE(is_odd(graph, UNARY(FLOOR, BINARY(MULTIPLY, quarter, NUMBER(0.5)))), negated, result);
}
