/* Sizes past 32 bits. They are skipped on a device without the memory.
 * ctest: gpu=1 */
#include "array/fill.h"
#include "graph/rows.h"
#include "harness.h"
#include "team/team.h"

static void require_memory(yoke_team *team, uint64_t bytes) {
    uint64_t available = UINT64_MAX;
    EXPECT(team_free_share(team, &available) == YOKE_OK);
    /* Other tests run meanwhile, and need some too. */
    if (available < bytes + 4 * GIB / (uint64_t)team->size)
        skip_tests("the device has too little free memory");
}

TEST(a_fill_runs_past_2_to_the_32_elements) {
    uint64_t checksums[2] = {0, 1};
    for (int run = 0; run < 2; run++) {
        yoke_team *team = open_team(run ? 3 : 1, NULL);
        require_memory(team, 24 * GIB / (uint64_t)team->size);
        yoke_array *array = make_array(team, YOKE_I32, 3, (const uint64_t[]){1025, 2049, 2051});
        const yoke_fill_options options = {sizeof options,
                                           YOKE_FILL_RANDOM,
                                           .verify = run == 0,
                                           .seed = 5,
                                           .grid = {run ? 300 : 0, run ? 20 : 0, run ? 7 : 0},
                                           .block = {run ? 32 : 0, run ? 4 : 0, run ? 2 : 0}};
        yoke_fill_result result = {.size = sizeof result};
        EXPECT_OK(yoke_fill(array, &options, &result, &last_error));
        checksums[run] = result.checksum;
        yoke_array_destroy(array);
        close_team(team);
    }
    EXPECT(checksums[0] == checksums[1]);
}

/* Under wrap, upwind with a coefficient of 1 is a shift, so shifting back restores the field. */
TEST(a_stencil_runs_past_2_to_the_32_cells) {
    const struct {
        int rank, partitions;
        uint64_t shape[3];
    } cases[] = {{2, 1, {66000, 65540}}, {3, 1, {1030, 2048, 2052}}, {2, 3, {66000, 65540}}};
    uint64_t checksums[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        yoke_team *team = open_team(cases[i].partitions, NULL);
        require_memory(team, 36 * GIB / (uint64_t)team->size);
        yoke_array *array = make_array(team, YOKE_F32, cases[i].rank, cases[i].shape);
        const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM};
        yoke_fill_result filled = {.size = sizeof filled};
        yoke_stencil_result stepped = {.size = sizeof stepped};
        EXPECT_OK(yoke_fill(array, &noise, &filled, &last_error));
        for (int sign = 1; sign >= -1; sign -= 2) {
            yoke_stencil_options shift = {sizeof shift, YOKE_UPWIND, cases[i].rank, .steps = 8,
                                          .boundary = YOKE_WRAP};
            shift.coefficients[cases[i].rank - 1] = sign;
            EXPECT_OK(yoke_stencil(array, &shift, &stepped, &last_error));
            EXPECT((stepped.checksum == filled.checksum) == (sign < 0));
        }
        const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, .steps = 8, .fuse = (int)i * 4 + 1};
        EXPECT_OK(yoke_stencil(array, &heat, &stepped, &last_error));
        checksums[i] = stepped.checksum;
        yoke_array_destroy(array);
        close_team(team);
    }
    EXPECT(checksums[0] == checksums[2]);
}

enum { MOST_KEYS = 1 << 30 };

/* The keys 0 to 2^30 - 1, taken as arcs of one row, with the second half repeating the first. */
static yoke_status sort_the_most_keys(partition *part, void *arcs) {
    device *self = &part->device;
    pool *buffers = &part->buffers;
    pack_arguments work = {.key_count = part->sums,
                           .count = MOST_KEYS,
                           .row_count = 1,
                           .vertex_bits = 30,
                           .scratch_bytes = MOST_KEYS};
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, 8ULL * MOST_KEYS, &work.keys));
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, 8ULL * MOST_KEYS, &work.spare_keys));
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, work.scratch_bytes, &work.scratch));
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, 2ULL * MOST_KEYS, &work.neighbours));
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, 16, &work.offsets));
    TRY(device_zero(self, work.offsets, 16));
    for (uint64_t half = 0; half < 2; half++) {
        const fill_arguments keys = {
            work.keys + half * MOST_KEYS / 2, {0, MOST_KEYS / 2}, {YOKE_FILL_IOTA, YOKE_I64}};
        TRY(submit_fill(self, QUEUE_MAIN, &keys));
    }
    TRY(submit_pack(self, QUEUE_MAIN, &work));
    return device_read(self, arcs, work.offsets + 1, sizeof(uint64_t));
}

TEST(the_library_sort_holds_at_the_largest_piece) {
    yoke_team *team = open_team(1, NULL);
    require_memory(team, 24 * GIB);
    uint64_t arcs = 0;
    EXPECT(team_run(team, sort_the_most_keys, &arcs) == YOKE_OK);
    EXPECT(arcs == MOST_KEYS / 2);
    close_team(team);
}
