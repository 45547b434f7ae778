// A patch's neighbours within its plane, and the sum over them. Neighbours in x come by shuffle and in y
// through shared memory. Every index is a constant once unrolled, so all of it lives in registers.

constexpr int Y_WIDTH = Y_BEFORE + Y_AFTER;
constexpr int Z_WIDTH = Z_BEFORE + Z_AFTER;

struct weights {
    real of[TAP_COUNT];
};

// Which sides of a thread's patch lie on the array's border.
struct borders {
    bool left, right, top, bottom;
    real cval;

    __device__ bool holds(int y, int x) const {
        return BOUNDARY == FIXED && ((x < X_BEFORE && left) || (x >= COLUMNS - X_AFTER && right) ||
                                     (y < Y_BEFORE && top) || (y >= ROWS - Y_AFTER && bottom));
    }
};

// How far inside the border lies the cell that stands in for the one `beyond` cells outside it.
__device__ constexpr int folded(int beyond) {
    return BOUNDARY == MIRROR ? beyond : BOUNDARY == REFLECT ? beyond - 1 : 0;
}

// The rows that each warp shows its neighbours: its last Y_BEFORE, then its first Y_AFTER. Two sets take
// turns, so that one barrier serves for each exchange.
class row_exchange {
  public:
    __device__ explicit row_exchange(shared_row *memory) : memory(memory) {}

    template <int WIDTH>
    __device__ void run(real (*window)[WIDTH]) {
        shared_row *own = memory + (turn * WARPS + threadIdx.y) * Y_WIDTH;
        turn ^= 1;
#pragma unroll
        for (int i = 0; i < Y_WIDTH; i++)
            own[i].write(window[i < Y_BEFORE ? ROWS + i : i] + X_BEFORE);
        __syncthreads();
        const shared_row *above = threadIdx.y > 0 ? own - Y_WIDTH : own;
        const shared_row *below = threadIdx.y < WARPS - 1 ? own + Y_WIDTH : own;
#pragma unroll
        for (int i = 0; i < Y_WIDTH; i++)
            (i < Y_BEFORE ? above : below)[i].read(window[i < Y_BEFORE ? i : ROWS + i] + X_BEFORE);
    }

  private:
    shared_row *const memory;
    int turn = 0;
};

class window {
  public:
    window() = default;

    // A patch alone, for taps that stay in their own row and column.
    __device__ explicit window(const patch &own) {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            cell(i / COLUMNS, i % COLUMNS) = own.at[i / COLUMNS][i % COLUMNS];
    }

    template <bool IS_OUTER>
    __device__ void fetch_neighbours(row_exchange &rows, const borders &edge) {
        constexpr bool FOLDS = IS_OUTER && BOUNDARY != FIXED && BOUNDARY != WRAP;
        if (Y_WIDTH > 0)
            rows.run(at);
#pragma unroll
        for (int x = 0; x < COLUMNS && FOLDS; x++) {
#pragma unroll
            for (int y = 1; y <= Y_BEFORE; y++)
                replace(cell(-y, x), edge.top, cell(folded(y), x), edge);
#pragma unroll
            for (int y = 1; y <= Y_AFTER; y++)
                replace(cell(ROWS - 1 + y, x), edge.bottom, cell(ROWS - 1 - folded(y), x), edge);
        }
#pragma unroll
        for (int y = HAS_CORNERS ? -Y_BEFORE : 0; y < ROWS + (HAS_CORNERS ? Y_AFTER : 0); y++) {
#pragma unroll
            for (int x = 1; x <= X_BEFORE; x++)
                cell(y, -x) = __shfl_up_sync(~0U, cell(y, COLUMNS - x), 1);
#pragma unroll
            for (int x = 0; x < X_AFTER; x++)
                cell(y, COLUMNS + x) = __shfl_down_sync(~0U, cell(y, x), 1);
#pragma unroll
            for (int x = 1; x <= X_BEFORE && FOLDS; x++)
                replace(cell(y, -x), edge.left, cell(y, folded(x)), edge);
#pragma unroll
            for (int x = 1; x <= X_AFTER && FOLDS; x++)
                replace(cell(y, COLUMNS - 1 + x), edge.right, cell(y, COLUMNS - 1 - folded(x)), edge);
        }
    }

    __device__ real &cell(int y, int x) {
        return at[Y_BEFORE + y][X_BEFORE + x];
    }

    // Adds to `sum` the taps that cell (y, x) has in a plane DZ away, this being that plane.
    template <int DZ>
    __device__ real add_taps(real sum, int y, int x, const weights &w) {
#define ADD_TAP(number, dz, dy, dx)                                                                          \
    if constexpr (DZ == (dz))                                                                                \
        sum = (number) == 0 ? w.of[number] * cell(y + (dy), x + (dx))                                        \
                            : fma(w.of[number], cell(y + (dy), x + (dx)), sum);
        FOR_EACH_TAP(ADD_TAP)
        return sum;
    }

  private:
    real at[Y_BEFORE + ROWS + Y_AFTER][X_BEFORE + COLUMNS + X_AFTER];

    __device__ static void replace(real &outside, bool is_outside, real inside, const borders &edge) {
        outside = is_outside ? (BOUNDARY == CONSTANT ? edge.cval : inside) : outside;
    }
};

// Whether any tap in the plane DZ away leaves its own row or column.
template <int DZ>
__device__ constexpr bool has_side_taps() {
#define IS_SIDE_TAP(number, dz, dy, dx) || (DZ == (dz) && ((dy) != 0 || (dx) != 0))
    return false FOR_EACH_TAP(IS_SIDE_TAP);
}
