#include "io/shared_output.h"

#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_pipe(const char *path) {
    struct stat facts;
    return path_kind_of(path) == PATH_DESCRIPTOR ||
           (stat(path, &facts) == 0 && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)));
}

/* Rank 0 makes the draft, and it alone renames it. */
static yoke_status join(output_file *file, const char *path, yoke_ranks *ranks, yoke_error *error) {
    TRY(ranks_require_same_text(ranks, path, "the name of the output file", error));
    if (is_pipe(path))
        return FAIL(error, YOKE_BAD_ARGUMENT, "%s: several ranks cannot write a pipe or stdout; name a file",
                    path);
    if (ranks->index == 0)
        TRY(output_open(file, path, OUTPUT_SHARED, error));
    if (file->is_stream && lseek(file->descriptor, 0, SEEK_CUR) < 0)
        return FAIL(error, YOKE_SYSTEM_FAILED, "%s: cannot be written: %s", path, strerror(errno));
    file->is_stream = false;
    char draft[sizeof file->draft];
    memcpy(draft, file->draft, sizeof draft);
    TRY(ranks_broadcast(ranks, 0, draft, sizeof draft, error));
    /* A device such as /dev/null has no draft. */
    if (ranks->index > 0)
        file->descriptor = open(draft[0] ? draft : path, O_WRONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return FAIL(error, YOKE_SYSTEM_FAILED,
                    "%s: cannot be written: %s; all the ranks must reach it on one file system", path,
                    strerror(errno));
    return YOKE_OK;
}

static yoke_status place_share(shared_output *output, uint64_t own_bytes, yoke_error *error) {
    const int own = output->ranks->index;
    uint64_t lengths[MAX_PARTITIONS];
    lengths[own] = own_bytes;
    TRY(ranks_gather_items(output->ranks, lengths, sizeof *lengths, error));
    uint64_t begin = 0;
    for (int r = 0; r < own; begin += lengths[r++])
        if (round_up(begin, LARGEST_PAGE) < begin + lengths[r])
            output->head_writer = r;
    output->own = (range){begin, begin + own_bytes};
    output->head = range_overlap(output->own, (range){begin, round_up(begin, LARGEST_PAGE)});
    return host_allocate(&output->head_bytes, LARGEST_PAGE, 1, "writing the result", error);
}

yoke_status shared_output_open(shared_output *output, const char *path, yoke_ranks *ranks, uint64_t own_bytes,
                               yoke_error *error) {
    *output = (shared_output){.file = {.name = path, .descriptor = -1}};
    if (ranks_size(ranks) == 1)
        return output_open(&output->file, path, OUTPUT_BYTES, error);
    output->ranks = ranks;
    TRY(join(&output->file, path, ranks, error));
    return place_share(output, own_bytes, error);
}

yoke_status shared_output_write(const shared_output *output, uint64_t offset, const void *bytes, size_t count,
                                yoke_error *error) {
    const size_t held = range_length(range_overlap(output->head, (range){offset, offset + count}));
    if (held > 0)
        memcpy(output->head_bytes + (offset - output->head.begin), bytes, held);
    return output_write(&output->file, offset + held, (const char *)bytes + held, count - held, error);
}

/* The heads that come here, in the order of their senders, are the bytes that follow this rank's own. */
static yoke_status complete_last_page(const shared_output *output, yoke_error *error) {
    range shares[MAX_PARTITIONS] = {0};
    shares[output->head_writer].end = range_length(output->head);
    char *heads = NULL;
    uint64_t bytes = 0;
    yoke_status status = ranks_deal(output->ranks, output->head_bytes, shares, &heads, &bytes, error);
    status = status ? status : output_write(&output->file, output->own.end, heads, bytes, error);
    free(heads);
    return status;
}

yoke_status shared_output_commit(shared_output *output, yoke_error *error) {
    TRY(output->ranks ? complete_last_page(output, error) : YOKE_OK);
    TRY(output_finish(&output->file, error));
    TRY(ranks_meet(output->ranks, error));
    return output_commit(&output->file, error);
}

void shared_output_close(shared_output *output) {
    output_close(&output->file);
    free(output->head_bytes);
}
