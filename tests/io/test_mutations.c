/* The fuzzers' quick version: every target, on seeded mutations of its samples. */
#include "fuzz.h"
#include "harness.h"

#include <string.h>

enum { MUTANTS_PER_SAMPLE = 400, LONGEST_MUTANT = 1024 };

static size_t mutate(char *bytes, size_t size) {
    static const char *const words[] = {"\n",    "\r",       "\r\n", " ", "\t",         ",",
                                        ";",     "\"",       "#",    "%", "-",          ".",
                                        "0",     "1",        "e",    "x", "4294967297", "9223372036854775808",
                                        "1e400", "\xc2\xa0", "{'"};
    const size_t at = draw(0, size);
    const uint64_t kind = draw(0, 7);
    if (kind == 0)
        return at;
    if (kind == 1 && at < size) {
        bytes[at] = (char)draw(0, 255);
        return size;
    }
    const size_t removed = draw(0, size - at < 3 ? size - at : 3);
    const char *word = kind == 2 ? "" : words[draw(0, sizeof words / sizeof *words - 1)];
    const size_t added = strlen(word);
    memmove(bytes + at + added, bytes + at + removed, size - at - removed);
    for (size_t i = 0; i < added; i++)
        bytes[at + i] = word[i];
    return size - removed + added;
}

TEST(samples_are_read_and_their_mutants_are_read_or_refused) {
    for (const fuzz_target *target = fuzz_targets; target->name; target++) {
        int refused = 0;
        for (const fuzz_sample *sample = target->samples; sample->bytes; sample++) {
            describe("%s, sample %d", target->name, (int)(sample - target->samples));
            EXPECT(target->run(sample->bytes, sample->size));
            for (int i = 0; i < MUTANTS_PER_SAMPLE; i++) {
                char bytes[LONGEST_MUTANT];
                size_t size = sample->size;
                memcpy(bytes, sample->bytes, size);
                for (uint64_t edits = draw(1, 4); edits > 0; edits--)
                    size = mutate(bytes, size);
                refused += !target->run(bytes, size);
            }
        }
        EXPECT(refused > 0);
    }
}
