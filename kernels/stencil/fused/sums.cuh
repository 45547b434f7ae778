// One step of a stream of planes: its partial sums, and what the array's two ends in z do to them.

// What a round must look out for. Each includes those before it, and costs more.
enum heed { NOTHING, SIDES, ENDS };

// The first and last planes of the array, counted from a chunk's first plane.
struct array_ends {
    int low, high;

    __device__ bool holds(int z) const {
        return (Z_HELD_LOW > 0 && z < low + Z_HELD_LOW) || (Z_HELD_HIGH > 0 && z > high - Z_HELD_HIGH);
    }

    __device__ int landing(int z) const {
        return z < low    ? (folds(Z_LOW) ? low + folded(Z_LOW, low - z) : z)
               : z > high ? (folds(Z_HIGH) ? high - folded(Z_HIGH, z - high) : z)
                          : z;
    }
};

// What the steps of a thread have in common.
struct surroundings {
    const numbers &given;
    borders edge;
    array_ends ends;

    // Replaces whatever lies outside the array in a window of plane `z`.
    template <heed HEED>
    __device__ void apply(window &near, int z) const {
        if (HEED == ENDS && Z_LOW == CONSTANT)
            near.fill_if(-(z < ends.low), given.outside[0][0]);
        if (HEED == ENDS && Z_HIGH == CONSTANT)
            near.fill_if(-(z > ends.high), given.outside[0][1]);
        if (HEED != NOTHING)
            near.apply(edge, given);
    }
};

// Where an end folds taps back, the sums next to it need planes out of their order. So the few planes there
// are also kept whole, in local memory, and those sums are made again from them.
class end_planes {
  public:
    __device__ void keep(const window &near, int z, const array_ends &ends) {
        if (z <= ends.low + Z_WIDTH || z >= ends.high - Z_WIDTH)
            plane(z) = near;
    }

    __device__ void correct(patch &cells, int z, const surroundings &around) {
        const array_ends &ends = around.ends;
        const bool is_folded =
            (folds(Z_LOW) && z < ends.low + Z_BEFORE) || (folds(Z_HIGH) && z > ends.high - Z_AFTER);
        if (is_folded && z >= ends.low && z <= ends.high && !ends.holds(z)) {
            const patch held = cells;
            gather<-Z_BEFORE>(cells, z, around);
            around.edge.hold(cells, held);
        }
    }

  private:
    window ring[Z_WIDTH + 1];

    __device__ window &plane(int z) {
        return ring[unsigned(z + (Z_WIDTH + 1) * 1024) % (Z_WIDTH + 1)];
    }

    template <int DZ>
    __device__ void gather(patch &cells, int z, const surroundings &around) {
        plane(around.ends.landing(z + DZ)).add_taps<DZ>(cells, around.given);
        if constexpr (DZ < Z_AFTER)
            gather<DZ + 1>(cells, z, around);
    }
};

// The partial sums of one step: `of[k]` has the taps of the first k + 1 planes.
struct partial_sums {
    patch of[Z_WIDTH + 1];

    // Adds the taps in plane `z` to the sums that have it from DZ down to LAST_DZ away. The oldest goes
    // first, so that each moves into the place just vacated. A held cell takes its own value as its plane
    // goes by.
    template <heed HEED, int DZ, int LAST_DZ>
    __device__ void add(window &near, int z, const surroundings &around) {
        const patch before = DZ > -Z_BEFORE ? of[DZ > -Z_BEFORE ? Z_BEFORE + DZ - 1 : 0] : patch{};
        const patch held = DZ == 0 ? near.own() : before;
        patch &sums = of[Z_BEFORE + DZ];
        if (DZ >= 0 && HEED == ENDS && around.ends.holds(z - DZ)) {
            sums = held;
        } else {
            sums = before;
            near.add_taps<DZ>(sums, around.given);
            if (DZ >= 0 && HEED != NOTHING)
                around.edge.hold(sums, held);
        }
        if constexpr (DZ > LAST_DZ)
            add<HEED, DZ - 1, LAST_DZ>(near, z, around);
    }
};
