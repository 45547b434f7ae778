/* A caller that no CUDA header has touched, though its callback is in CUDA. */
#include "plain_callback.h"

yoke_status call_from_c(yoke_team *team, yoke_callback callback) {
    const yoke_work work = {.size = sizeof work, .callback = callback};
    return yoke_for_each(team, &work, &last_error);
}
