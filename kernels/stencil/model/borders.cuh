// The boundary rules in generated kernels, which fold a read back only once.

enum { Z, Y, X };

// The model's numbers, and then the constant at each side of each field.
struct model_numbers {
    real of[NUMBERS + 6 * FIELDS];

    __device__ real constant(int field, int axis, bool is_high) const {
        return of[NUMBERS + 6 * field + 2 * axis + is_high];
    }
};

template <int FIELD, int AXIS, bool IS_HIGH>
constexpr int MODE = SIDE_MODES[6 * FIELD + 2 * AXIS + IS_HIGH];

constexpr bool folds(int mode) {
    return mode == NEAREST || mode == REFLECT || mode == MIRROR;
}

// How far inside the border lies the cell that stands in for the one `beyond` cells outside it.
constexpr int folded(int mode, int beyond) {
    return mode == MIRROR ? beyond : mode == REFLECT ? beyond - 1 : 0;
}

// A read SHIFT away from `position`: how far outside it would be, and the shift that takes its place.
template <int FIELD, int AXIS, int SHIFT>
struct landing {
    static constexpr int mode = MODE<FIELD, AXIS, (SHIFT > 0)>;
    int beyond = 0, shift = SHIFT;

    template <typename Index>
    __device__ landing(Index position, Index extent) {
        const Index room = SHIFT > 0 ? extent - 1 - position : position;
        constexpr int sign = SHIFT > 0 ? 1 : -1;
        if (SHIFT == 0 || room >= sign * SHIFT || room < 0)
            return;
        beyond = sign * SHIFT - int(room);
        // Halos along z hold the planes from the other end.
        if (mode == WRAP)
            shift = AXIS == Z ? SHIFT : SHIFT - sign * int(extent);
        else
            shift = sign * (int(room) - folded(mode, beyond));
    }

    __device__ real or_constant(real value, const model_numbers &numbers) const {
        return mode == CONSTANT && beyond > 0 ? numbers.constant(FIELD, AXIS, SHIFT > 0) : value;
    }
};

template <int LOW, int HIGH, typename Index>
__device__ bool is_within_margin(Index position, Index extent) {
    return (LOW > 0 && position < LOW) || (HIGH > 0 && position >= extent - HIGH);
}

// From `?:` the compiler may make a branch with the shuffles on both its sides, which halves the speed.
#define DEFINE_CHOOSE(type, suffix, kind)                                                                    \
    __device__ __forceinline__ type choose(bool condition, type chosen, type other) {                        \
        asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; selp." suffix " %0, %2, %0, p; }"                         \
            : "+" kind(other)                                                                                \
            : "r"(int(condition)), kind(chosen));                                                            \
        return other;                                                                                        \
    }
DEFINE_CHOOSE(float, "f32", "f")
DEFINE_CHOOSE(double, "f64", "d")

// Where a plane lies in the array, even if it is one of a halo that wraps.
__device__ inline long long true_plane(long long z, long long planes) {
    return !Z_WRAPS ? z : z < 0 ? z + planes : z >= planes ? z - planes : z;
}
