#include "block.h"

#include <yoke/memory.h>

memory_block allocate_block(const char *device_name, const void *contents, uint64_t bytes) {
    memory_block made = {open_with(team_options(device_name, NULL)), .words = bytes / 4};
    made.array = make_array(made.team, YOKE_I32, 1, &made.words);
    yoke_slab shown = {.size = sizeof shown};
    EXPECT_OK(yoke_array_slab(made.array, 0, &shown, &last_error));
    EXPECT_OK(yoke_array_scatter(made.array, contents, bytes, &last_error));
    made.memory = shown.cells;
    return made;
}

void *read_block(memory_block from) {
    void *host = scratch(from.words, 4);
    EXPECT_OK(yoke_array_gather(from.array, host, from.words * 4, &last_error));
    return host;
}

void free_block(memory_block gone) {
    yoke_array_destroy(gone.array);
    close_team(gone.team);
}
