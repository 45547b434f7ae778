/* What a lowered model computes with. Each operator is exact or correctly rounded, so it has the same bits on
 * every device. The table serves as C, as CUDA C++, and as the text of generated kernels. */
#pragma once

/* The operands are a, b and c, all of the fields' type. */
#define FOR_EACH_OPERATOR(DO)                                                                                \
    DO(ADD, 2, a + b)                                                                                        \
    DO(SUBTRACT, 2, a - b)                                                                                   \
    DO(MULTIPLY, 2, (a * b))                                                                                 \
    DO(DIVIDE, 2, a / b)                                                                                     \
    DO(MULTIPLY_ADD, 3, fma(a, b, c))                                                                        \
    DO(NEGATE, 1, -a)                                                                                        \
    DO(ABS, 1, fabs(a))                                                                                      \
    DO(FLOOR, 1, floor(a))                                                                                   \
    DO(SQRT, 1, sqrt(a))                                                                                     \
    DO(MIN, 2, ((a < b) | (a != a)) ? a : b)                                                                 \
    DO(MAX, 2, ((a > b) | (a != a)) ? a : b)                                                                 \
    DO(LESS, 2, a < b ? 1 : 0)                                                                               \
    DO(LESS_EQUAL, 2, a <= b ? 1 : 0)                                                                        \
    DO(EQUAL, 2, a == b ? 1 : 0)                                                                             \
    DO(UNEQUAL, 2, a != b ? 1 : 0)                                                                           \
    DO(AND, 2, ((a != 0) & (b != 0)) ? 1 : 0)                                                                \
    DO(OR, 2, ((a != 0) | (b != 0)) ? 1 : 0)                                                                 \
    DO(SELECT, 3, a != 0 ? b : c)                                                                            \
    DO(POWER_OF_TWO, 1, power_of_two(a)) /* of a whole number that gives a normal one */                     \
    DO(EXPONENT, 1, exponent_of(a))      /* of a positive normal number */

typedef enum model_op {
#define NAME_OPERATOR(name, operands, expression) OP_##name,
    FOR_EACH_OPERATOR(NAME_OPERATOR)
#undef NAME_OPERATOR
    /* The leaves. */
    OP_CONSTANT, /* `value`, which is yoke's own and so may be part of a kernel's source */
    OP_NUMBER,   /* `value`, which comes from the user's numbers; kernels get it as number `index` */
    OP_TIME,     /* only in the code that runs once a step */
    OP_TIMED,    /* that code's result `index` */
    OP_READ,     /* field `index` at `shift`, after the step if `is_new` */
    OP_POSITION, /* along axis `index` */
    OP_HELD,     /* 1 within `margins` of the array's sides, else 0 */
    OP_RANDOM,   /* from stream `index` */
    OP_STORE     /* its operand is the new value of field `index`, or timed value `index` */
} model_op;

/* Defines `operate`, which applies any of the operators to numbers of one type. */
#define RETURN_RESULT(name, operands, expression)                                                            \
    case OP_##name:                                                                                          \
        return expression;
#define DEFINE_OPERATOR_SWITCH(real)                                                                         \
    real operate(model_op op, real a, real b, real c) {                                                      \
        switch (op) {                                                                                        \
            FOR_EACH_OPERATOR(RETURN_RESULT)                                                                 \
        default:                                                                                             \
            return NAN;                                                                                      \
        }                                                                                                    \
    }
