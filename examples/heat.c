/* Lets a hot square spread over a plate that wraps around, on every GPU, and checks that no heat is lost. */
#include <yoke/yoke.h>

#include <stdio.h>

enum { SIDE = 256 };

int main(void) {
    static double cells[SIDE * SIDE];
    const yoke_array_spec spec = {.size = sizeof spec, .dtype = YOKE_F64, .rank = 2, .shape = {SIDE, SIDE}};
    const yoke_fill_options pulse = {.size = sizeof pulse, .pattern = YOKE_FILL_PULSE};
    const yoke_stencil_options heat = {
        .size = sizeof heat, .preset = YOKE_HEAT, .steps = 500, .boundary = YOKE_WRAP};
    yoke_team *team = NULL;
    yoke_array *plate = NULL;
    yoke_error error;
    const int has_failed =
        yoke_team_open(NULL, &team, &error) || yoke_array_create(team, &spec, &plate, &error) ||
        yoke_fill(plate, &pulse, NULL, &error) || yoke_stencil(plate, &heat, NULL, &error) ||
        yoke_array_gather(plate, cells, sizeof cells, &error);
    yoke_array_destroy(plate);
    yoke_team_close(team, NULL);
    if (has_failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    double total = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        total += cells[i];
    const double lost = SIDE * SIDE / 16.0 - total;
    printf("heat lost: %g\n", lost);
    return lost > -1e-6 && lost < 1e-6 ? 0 : 1;
}
