#include "io/shared_input.h"

#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAME_FILE "; every rank must find the same file under that name"

enum { SAMPLES = 16, SAMPLE_BYTES = 4096, ALL_SAMPLE_BYTES = SAMPLES * SAMPLE_BYTES };

/* What rank 0 found. */
typedef struct file_facts {
    char head[HEAD_BYTES];
    uint64_t head_size;
    uint64_t plain_size; /* 0 if the others cannot read it for themselves */
} file_facts;

yoke_status shared_verdict(yoke_ranks *ranks, int root, yoke_status status, yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return status;
    yoke_error verdict = {.status = status};
    if (status != YOKE_OK && error)
        memcpy(verdict.message, error->message, sizeof verdict.message);
    TRY(ranks_broadcast(ranks, root, &verdict, sizeof verdict, error));
    if (verdict.status != YOKE_OK && error)
        *error = verdict;
    return verdict.status;
}

static yoke_status open_again(input_file *file, yoke_error *error) {
    /* Here the name could be a pipe's, whose opening would wait for a writer. */
    file->descriptor = open(file->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
        return FAIL(error, YOKE_BAD_INPUT, "%s: cannot be read: %s" SAME_FILE, file->name, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return FAIL(error, YOKE_BAD_INPUT, "%s: it is a regular file on rank 0, but not here" SAME_FILE,
                    file->name);
    if ((uint64_t)facts.st_size != file->plain_size)
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: it has %" PRIu64 " bytes here and %" PRIu64 " on rank 0" SAME_FILE, file->name,
                    (uint64_t)facts.st_size, file->plain_size);
    return YOKE_OK;
}

/* The head, the tail and places between them, which cover the whole of a short file. */
static yoke_status compare_samples(const input_file *file, char *own, char *first, yoke_error *error) {
    const uint64_t bytes = min_u64(SAMPLE_BYTES, file->plain_size);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        const uint64_t offset = range_share(file->plain_size - bytes, SAMPLES - 1, i).begin;
        TRY(input_read_at(file, (range){offset, offset + bytes}, own + i * bytes, error));
    }
    memcpy(first, own, SAMPLES * bytes);
    TRY(ranks_broadcast(file->ranks, 0, first, SAMPLES * bytes, error));
    if (memcmp(own, first, SAMPLES * bytes) != 0)
        return FAIL(error, YOKE_BAD_INPUT, "%s: its content here differs from that on rank 0" SAME_FILE,
                    file->name);
    return YOKE_OK;
}

static yoke_status join(input_file *file, yoke_error *error) {
    const bool is_private = file->is_stdin || strcmp(file->name, "/dev/stdin") == 0;
    file_facts facts = {.head_size = file->head_size, .plain_size = is_private ? 0 : file->plain_size};
    memcpy(facts.head, file->head, HEAD_BYTES);
    TRY(ranks_broadcast(file->ranks, 0, &facts, sizeof facts, error));
    file->is_on_every_rank = facts.plain_size > 0;
    if (ranks_index(file->ranks) > 0) {
        memcpy(file->head, facts.head, HEAD_BYTES);
        file->head_size = facts.head_size;
        file->plain_size = facts.plain_size;
        TRY(file->is_on_every_rank ? open_again(file, error) : YOKE_OK);
    }
    if (!file->is_on_every_rank)
        return YOKE_OK;
    char *samples = NULL;
    TRY(host_allocate(&samples, 2, ALL_SAMPLE_BYTES, "comparing the ranks' files", error));
    const yoke_status status = compare_samples(file, samples, samples + ALL_SAMPLE_BYTES, error);
    free(samples);
    return status;
}

yoke_status shared_open(input_file *file, const char *path, yoke_ranks *ranks, yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return input_open(file, path, error);
    *file = (input_file){.name = input_name(path), .descriptor = -1};
    TRY(ranks_require_same_text(ranks, path, "the name of the input file", error));
    yoke_status status = ranks_index(ranks) == 0 ? input_open(file, path, error) : YOKE_OK;
    file->ranks = ranks;
    file->threads_before = omp_get_max_threads();
    omp_set_num_threads(ranks_threads(ranks));
    status = shared_verdict(ranks, 0, status, error);
    status = status ? status : join(file, error);
    if (status != YOKE_OK)
        shared_close(file);
    return status;
}

void shared_close(input_file *file) {
    if (file->ranks)
        omp_set_num_threads(file->threads_before);
    input_close(file);
}
