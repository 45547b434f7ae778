/* Snapshots, written by a thread from a copy on the host or streamed from the devices. */
#include "harness.h"
#include "team/team.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TEST(each_snapshot_holds_the_field_after_its_step) {
    char folder[] = "yoke-test-XXXXXX";
    char path[64];
    EXPECT(mkdtemp(folder));
    for (int is_streamed = 0; is_streamed < 2; is_streamed++) {
        yoke_team *team = open_team(3, "seed=1");
        team->piece_limit = is_streamed ? 16 : 0;
        yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){20});
        float cells[20] = {0, 1};
        snprintf(path, sizeof path, "%s/u.npy", folder);
        const yoke_stencil_options shift = {
            sizeof shift,        YOKE_UPWIND,          1, {1}, .steps = 10, .fuse = 2,
            .snapshot_every = 3, .snapshot_path = path};
        EXPECT_OK(yoke_array_scatter(array, cells, sizeof cells, &last_error));
        EXPECT_OK(yoke_stencil(array, &shift, NULL, &last_error));
        yoke_array_destroy(array);
        for (int steps = 3; steps <= 9; steps += 3) {
            snprintf(path, sizeof path, "%s/u.%06d.npy", folder, steps);
            EXPECT_OK(yoke_array_load(team, path, NULL, &array, &last_error));
            EXPECT_OK(yoke_array_gather(array, cells, sizeof cells, &last_error));
            for (int i = 0; i < 20; i++)
                EXPECT(cells[i] == (i == steps + 1 ? 1.0F : 0.0F));
            yoke_array_destroy(array);
            EXPECT(unlink(path) == 0);
        }
        close_team(team);
    }
    EXPECT(rmdir(folder) == 0);
}
