/* The index function of launch.cuh, on the host.
 * ctest: cpu=1 */
#include "geometries.h"

static void visit_block(yoke_geometry geometry, yoke_dim3 block, bool *seen, uint64_t count) {
    for (uint32_t z = 0; z < geometry.block.z; z++) {
        for (uint32_t y = 0; y < geometry.block.y; y++) {
            for (uint32_t x = 0; x < geometry.block.x; x++) {
                const uint64_t index = yoke_linear_index(geometry, block, (yoke_dim3){x, y, z});
                EXPECT(index < count && !seen[index]);
                seen[index] = true;
            }
        }
    }
}

TEST(the_index_is_a_bijection) {
    for (int number = 0; number < GEOMETRIES; number++) {
        describe("geometry %d", number);
        const yoke_geometry geometry = geometry_number(number);
        const uint64_t count = yoke_volume(geometry.grid) * yoke_volume(geometry.block);
        bool *seen = scratch(count, sizeof *seen);
        for (uint32_t z = 0; z < geometry.grid.z; z++)
            for (uint32_t y = 0; y < geometry.grid.y; y++)
                for (uint32_t x = 0; x < geometry.grid.x; x++)
                    visit_block(geometry, (yoke_dim3){x, y, z}, seen, count);
    }
}

TEST(the_index_does_not_wrap_at_32_bits) {
    const yoke_geometry geometry = {{0x7fffffff, 65535, 3}, {16, 8, 8}};
    EXPECT(yoke_linear_index(geometry, (yoke_dim3){1 << 22, 0, 0}, (yoke_dim3){1, 0, 0}) == (1ULL << 32) + 1);
    EXPECT(yoke_linear_index(geometry, (yoke_dim3){0x7ffffffe, 65534, 2}, (yoke_dim3){15, 7, 7}) ==
           0x7fffffffULL * 65535 * 3 * 1024 - 1);
}

TEST(every_count_has_a_legal_geometry) {
    const uint64_t counts[] = {0, 1, 256, 257, 1ULL << 32, 1ULL << 39, UINT64_MAX};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        EXPECT(yoke_geometry_is_legal(yoke_geometry_for(counts[i])));
    EXPECT(yoke_geometry_for(257).grid.x == 2);
}

TEST(geometries_past_the_limits_are_illegal) {
    const yoke_geometry illegal[] = {
        {{1, 65536, 1}, {1, 1, 1}}, {{1, 1, 65536}, {1, 1, 1}}, {{0x80000000U, 1, 1}, {1, 1, 1}},
        {{0, 1, 1}, {1, 1, 1}},     {{1, 1, 1}, {1, 1, 65}},    {{1, 1, 1}, {33, 32, 1}},
        {{1, 1, 1}, {1, 0, 1}}};
    for (size_t i = 0; i < sizeof illegal / sizeof *illegal; i++)
        EXPECT(!yoke_geometry_is_legal(illegal[i]));
}
