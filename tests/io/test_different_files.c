/* Threads cannot see different files under one name, so this is for processes. */
#include "trials.h"

TEST(ranks_that_see_different_files_are_refused) {
    SKIP_IF(ranks_size(world()) == 1, "needs two ranks");
    static const char *const words[] = {"bytes here and", "differs from that on rank 0", "cannot be read"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const bool is_odd = ranks_index(world()) == ranks_size(world()) - 1;
        content.size = 0;
        put_edges("", 1, "\n", (range){0, is_odd && i == 0 ? EDGES + 1 : EDGES});
        if (is_odd && i == 1)
            content.bytes[content.size / 2] = '\t';
        char path[PATH_BYTES];
        const int descriptor = make_file(path, content.bytes, content.size, false);
        EXPECT(!(is_odd && i == 2) || close(descriptor) == 0);
        on_ranks(expect_reading, &(expectation){path, words[i]});
        EXPECT((is_odd && i == 2) || close(descriptor) == 0);
    }
    on_ranks(expect_reading, &(expectation){ranks_index(world()) ? "a" : "b", "the name of the input file"});
}
