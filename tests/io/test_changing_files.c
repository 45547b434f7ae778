/* What yoke asks of the system's files, seen through the linker's wrappers of pwrite and mmap. */
#include "io/shared_output.h"
#include "trials.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { PAGE = 65536, MOST_PAGES = 32 };

static _Thread_local unsigned writer_bit;
static atomic_uint writers[MOST_PAGES];
static const char *doomed_path; /* the next file to be mapped, which is then cut to `doomed_size` */
static off_t doomed_size;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
ssize_t __real_pwrite(int descriptor, const void *bytes, size_t count, off_t offset);
void *__real_mmap(void *at, size_t size, int access, int flags, int descriptor, off_t offset);

ssize_t __wrap_pwrite(int descriptor, const void *bytes, size_t count, off_t offset) {
    for (size_t page = (size_t)offset / PAGE; page * PAGE < (size_t)offset + count; page++)
        writers[page] |= writer_bit;
    return __real_pwrite(descriptor, bytes, count, offset);
}

void *__wrap_mmap(void *at, size_t size, int access, int flags, int descriptor, off_t offset) {
    if (doomed_path && descriptor >= 0)
        EXPECT(truncate(doomed_path, doomed_size) == 0);
    return __real_mmap(at, size, access, flags, descriptor, offset);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

typedef struct writing {
    char path[64];
    uint64_t lengths[MOST_THREAD_RANKS];
    char *bytes;
} writing;

/* In pieces and backwards, since partitions write in any order. */
static void write_share(yoke_ranks *ranks, void *context) {
    const writing *job = context;
    writer_bit = 1U << ranks->index;
    shared_output output;
    yoke_error error;
    EXPECT(shared_output_open(&output, job->path, ranks, job->lengths[ranks->index], &error) == YOKE_OK);
    for (uint64_t end = output.own.end; end > output.own.begin;) {
        const uint64_t count = min_u64(end - output.own.begin, 25000);
        end -= count;
        EXPECT(shared_output_write(&output, end, job->bytes + end, count, &error) == YOKE_OK);
    }
    EXPECT(shared_output_commit(&output, &error) == YOKE_OK);
    shared_output_close(&output);
}

TEST(each_page_of_a_shared_file_has_one_writer) {
    const size_t most = (size_t)MOST_PAGES * PAGE;
    writing job = {.bytes = scratch(most, 1)};
    snprintf(job.path, sizeof job.path, "shared-%d.tmp", (int)getpid());
    char *found = scratch(most, 1);
    for (size_t i = 0; i < most; i++)
        job.bytes[i] = (char)draw(1, 127);
    for (int round = 0; round < 60; round++) {
        describe("round %d", round);
        const int size = (int)draw(2, MOST_THREAD_RANKS);
        uint64_t total = 0;
        for (int r = 0; r < size; total += job.lengths[r++]) {
            const uint64_t lengths[] = {0, draw(1, 300), PAGE - total % PAGE, draw(1, 3 * (uint64_t)PAGE)};
            job.lengths[r] = lengths[draw(0, 3)];
        }
        run_on_threads(size, write_share, &job);
        FILE *file = fopen(job.path, "rbe");
        EXPECT(file && unlink(job.path) == 0);
        EXPECT(fread(found, 1, most, file) == total && memcmp(found, job.bytes, total) == 0);
        fclose(file);
        for (uint64_t page = 0; page < MOST_PAGES; page++)
            EXPECT(__builtin_popcount(atomic_exchange(&writers[page], 0)) == (page * PAGE < total));
    }
}

static void expect_a_message(yoke_team *team, bool is_fortran, off_t size) {
    put_npy("<i4", is_fortran, "100000, 2", 200000);
    char path[PATH_BYTES];
    const int descriptor = make_file(path, content.bytes, content.size, false);
    doomed_path = path;
    doomed_size = size;
    yoke_array *array = NULL;
    yoke_edges *edges = NULL;
    const yoke_status status = team ? yoke_array_load(team, path, NULL, &array, &last_error)
                                    : yoke_edges_load(path, NULL, &edges, &last_error);
    doomed_path = NULL;
    EXPECT_FAILURE(status, YOKE_BAD_INPUT, "was cut short");
    close(descriptor);
}

TEST(a_file_that_is_cut_short_while_it_is_read_gets_a_message) {
    struct sigaction before;
    struct sigaction after;
    sigaction(SIGBUS, NULL, &before);
    yoke_team *team = open_team(3, NULL);
    const off_t sizes[] = {0, 5000, 800127};
    for (int i = 0; i < 12; i++) {
        describe("case %d", i);
        expect_a_message(i % 2 ? team : NULL, i / 2 % 2, sizes[i / 4]);
    }
    close_team(team);
    sigaction(SIGBUS, NULL, &after);
    EXPECT(after.sa_sigaction == before.sa_sigaction);
}
