// A thread's patch of a plane, its neighbours within that plane, and the sum over them. Every index is a
// constant once unrolled, so all of it lives in registers.

constexpr int Z_WIDTH = Z_BEFORE + Z_AFTER;
constexpr int Y_WIDTH = Y_BEFORE + Y_AFTER;

struct numbers {
    real outside[3][2]; // the constants of the low and high sides along z, y and x
    real weights[TAP_COUNT];
};

__device__ constexpr bool folds(int rule) {
    return rule == NEAREST || rule == REFLECT || rule == MIRROR;
}

// How far inside the border lies the cell that stands in for the one `beyond` cells outside it.
__device__ constexpr int folded(int rule, int beyond) {
    return rule == MIRROR ? beyond : rule == REFLECT ? beyond - 1 : 0;
}

// Where a tap at `position` reads. It stays inside even if its value will not be used.
template <int LOW, int HIGH, typename Index>
__device__ Index landing(Index position, Index extent) {
    if (LOW == WRAP)
        return position < 0 ? position + extent : position >= extent ? position - extent : position;
    return position < 0         ? folded(LOW, int(-position))
           : position >= extent ? extent - 1 - folded(HIGH, int(position - extent + 1))
                                : position;
}

struct patch {
    real at[ROWS][COLUMNS];

    __device__ void operator+=(const patch &other) {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            at[i / COLUMNS][i % COLUMNS] += other.at[i / COLUMNS][i % COLUMNS];
    }
};

// All ones for true. The compiler turns a choice by a bool into predicated arithmetic, and then needs a
// second register and two moves for each cell.
using mask = unsigned;

__device__ __forceinline__ unsigned choose(mask condition, unsigned yes, unsigned no) {
    asm("lop3.b32 %0, %1, %2, %0, 0xca;" : "+r"(no) : "r"(condition), "r"(yes));
    return no;
}

__device__ __forceinline__ float choose(mask condition, float yes, float no) {
    return __uint_as_float(choose(condition, __float_as_uint(yes), __float_as_uint(no)));
}

__device__ __forceinline__ double choose(mask condition, double yes, double no) {
    return __hiloint2double(choose(condition, unsigned(__double2hiint(yes)), __double2hiint(no)),
                            choose(condition, unsigned(__double2loint(yes)), __double2loint(no)));
}

// Which sides of a thread's patch lie on the array's border.
struct borders {
    mask top, bottom, left, right;

    // Puts back the cells that a fixed border keeps as they are.
    __device__ void hold(patch &stepped, const patch &held) const {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            const int y = i / COLUMNS;
            const int x = i % COLUMNS;
            const bool is_top = y < Y_HELD_LOW, is_bottom = y >= ROWS - Y_HELD_HIGH;
            const bool is_left = x < X_HELD_LOW, is_right = x >= COLUMNS - X_HELD_HIGH;
            const mask holds =
                (is_top ? top : 0) | (is_bottom ? bottom : 0) | (is_left ? left : 0) | (is_right ? right : 0);
            if (is_top || is_bottom || is_left || is_right)
                stepped.at[y][x] = choose(holds, held.at[y][x], stepped.at[y][x]);
        }
    }
};

// A patch with its neighbours.
class window {
  public:
    // Without corner taps, only the patch's own rows need neighbours in x.
    static constexpr int FIRST_WIDE_ROW = HAS_CORNERS ? -Y_BEFORE : 0;
    static constexpr int END_WIDE_ROW = ROWS + (HAS_CORNERS ? Y_AFTER : 0);

    __device__ real &cell(int y, int x) {
        return at[Y_BEFORE + y][X_BEFORE + x];
    }

    __device__ patch own() {
        patch cells;
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            cells.at[i / COLUMNS][i % COLUMNS] = cell(i / COLUMNS, i % COLUMNS);
        return cells;
    }

    __device__ void set_own(const patch &own) {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            cell(i / COLUMNS, i % COLUMNS) = own.at[i / COLUMNS][i % COLUMNS];
    }

    // Takes the neighbours in x from the lanes on either side.
    __device__ void shuffle_sides() {
#pragma unroll
        for (int y = FIRST_WIDE_ROW; y < END_WIDE_ROW; y++) {
#pragma unroll
            for (int x = 1; x <= X_BEFORE; x++)
                cell(y, -x) = __shfl_up_sync(~0U, cell(y, COLUMNS - x), 1);
#pragma unroll
            for (int x = 0; x < X_AFTER; x++)
                cell(y, COLUMNS + x) = __shfl_down_sync(~0U, cell(y, x), 1);
        }
    }

    __device__ void fill_if(mask condition, real value) {
#pragma unroll
        for (int i = 0; i < (ROWS + Y_WIDTH) * WIDTH; i++)
            at[i / WIDTH][i % WIDTH] = choose(condition, value, at[i / WIDTH][i % WIDTH]);
    }

    // Replaces the neighbours that lie outside the array.
    __device__ void apply(const borders &edge, const numbers &given) {
#pragma unroll
        for (int x = HAS_CORNERS ? -X_BEFORE : 0; x < COLUMNS + (HAS_CORNERS ? X_AFTER : 0); x++) {
#pragma unroll
            for (int y = 1; y <= Y_BEFORE; y++)
                replace<Y_LOW>(cell(-y, x), edge.top, cell(folded(Y_LOW, y), x), given.outside[1][0]);
#pragma unroll
            for (int y = 1; y <= Y_AFTER; y++)
                replace<Y_HIGH>(cell(ROWS - 1 + y, x), edge.bottom, cell(ROWS - 1 - folded(Y_HIGH, y), x),
                                given.outside[1][1]);
        }
#pragma unroll
        for (int y = FIRST_WIDE_ROW; y < END_WIDE_ROW; y++) {
#pragma unroll
            for (int x = 1; x <= X_BEFORE; x++)
                replace<X_LOW>(cell(y, -x), edge.left, cell(y, folded(X_LOW, x)), given.outside[2][0]);
#pragma unroll
            for (int x = 1; x <= X_AFTER; x++)
                replace<X_HIGH>(cell(y, COLUMNS - 1 + x), edge.right,
                                cell(y, COLUMNS - 1 - folded(X_HIGH, x)), given.outside[2][1]);
        }
    }

    // Adds to `sum` the taps that cell (y, x) has in a plane DZ away, this being that plane.
    template <int DZ>
    __device__ real add_taps(real sum, int y, int x, const numbers &given) {
#define ADD_TAP(number, dz, dy, dx)                                                                          \
    if constexpr (DZ == (dz))                                                                                \
        sum = (number) == 0 ? given.weights[number] * cell(y + (dy), x + (dx))                               \
                            : fma(given.weights[number], cell(y + (dy), x + (dx)), sum);
        FOR_EACH_TAP(ADD_TAP)
        return sum;
    }

    template <int DZ>
    __device__ void add_taps(patch &sums, const numbers &given) {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            real &sum = sums.at[i / COLUMNS][i % COLUMNS];
            sum = add_taps<DZ>(sum, i / COLUMNS, i % COLUMNS, given);
        }
    }

  private:
    static constexpr int WIDTH = X_BEFORE + COLUMNS + X_AFTER;
    real at[ROWS + Y_WIDTH][WIDTH];

    template <int RULE>
    __device__ static void replace(real &outside, mask is_outside, real inside, real constant) {
        if (RULE != FIXED && RULE != WRAP)
            outside = choose(is_outside, RULE == CONSTANT ? constant : inside, outside);
    }
};
