/* The transport between processes, and the only file that calls MPI. */
#include "ranks/transport.h"
#include "base/cores.h"
#include "base/sizes.h"

#include <yoke/mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <stdlib.h>
#include <string.h>

typedef struct mpi_ranks {
    yoke_ranks shared;
    MPI_Comm communicator;
    bool ends_mpi;
} mpi_ranks;

static MPI_Comm communicator_of(const yoke_ranks *ranks) {
    return ((const mpi_ranks *)ranks)->communicator;
}

static yoke_status checked(int code, const char *operation, yoke_error *error) {
    if (code == MPI_SUCCESS)
        return YOKE_OK;
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, cause, &length);
    return FAIL(error, YOKE_SYSTEM_FAILED, "MPI: %s: %s", operation, cause);
}

static yoke_status combine(yoke_ranks *ranks, combination how, uint64_t *values, uint64_t count,
                           yoke_error *error) {
    /* MPI needs a buffer of its own for each piece, so these are kept small. */
    const uint64_t piece = divide_up(min_u64(ranks->piece_bytes, 4 * MIB), sizeof *values);
    /* Some MPIs compare unsigned numbers as signed ones, so the maximum is taken of signed ones. */
    const uint64_t sign = how == COMBINE_MAX ? (uint64_t)1 << 63 : 0;
    MPI_Op operation = how == COMBINE_SUM ? MPI_SUM : how == COMBINE_MAX ? MPI_MAX : MPI_BOR;
    for (uint64_t i = 0; sign && i < count; i++)
        values[i] ^= sign;
    for (uint64_t done = 0; done < count; done += piece)
        TRY(checked(MPI_Allreduce(MPI_IN_PLACE, values + done, (int)min_u64(piece, count - done),
                                  sign ? MPI_INT64_T : MPI_UINT64_T, operation, communicator_of(ranks)),
                    "combine", error));
    for (uint64_t i = 0; sign && i < count; i++)
        values[i] ^= sign;
    return YOKE_OK;
}

static yoke_status broadcast(yoke_ranks *ranks, int root, void *data, uint64_t bytes, yoke_error *error) {
    for (uint64_t done = 0; done < bytes; done += ranks->piece_bytes)
        TRY(checked(MPI_Bcast((char *)data + done, (int)min_u64(ranks->piece_bytes, bytes - done), MPI_BYTE,
                              root, communicator_of(ranks)),
                    "broadcast", error));
    return YOKE_OK;
}

static yoke_status post(yoke_ranks *ranks, const message *whole, MPI_Request requests[], int *posted,
                        yoke_error *error) {
    for (uint64_t done = 0; done < whole->bytes; done += ranks->piece_bytes) {
        char *data = (char *)whole->data + done;
        const int bytes = (int)min_u64(ranks->piece_bytes, whole->bytes - done);
        MPI_Request *request = &requests[(*posted)++];
        TRY(checked(whole->is_incoming
                        ? MPI_Irecv(data, bytes, MPI_BYTE, whole->peer, 0, communicator_of(ranks), request)
                        : MPI_Isend(data, bytes, MPI_BYTE, whole->peer, 0, communicator_of(ranks), request),
                    "post a message", error));
    }
    return YOKE_OK;
}

static yoke_status exchange(yoke_ranks *ranks, const message *messages, int count, yoke_error *error) {
    uint64_t pieces = 1;
    for (int i = 0; i < count; i++)
        pieces += divide_up(messages[i].bytes, ranks->piece_bytes);
    MPI_Request *requests = malloc(pieces * sizeof(MPI_Request));
    if (!requests)
        return FAIL_HOST_MEMORY(error, pieces * sizeof(MPI_Request));
    int posted = 0;
    yoke_status status = YOKE_OK;
    /* With the receives posted first, fewer messages arrive unexpected and are copied twice. */
    for (int sends = 0; sends < 2; sends++)
        for (int i = 0; i < count && status == YOKE_OK; i++)
            if (messages[i].is_incoming != sends)
                status = post(ranks, &messages[i], requests, &posted, error);
    /* All of them progress during each wait. MPI_Waitall's error would not say what went wrong. */
    for (int i = 0; i < posted && status == YOKE_OK; i++)
        status = checked(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), "exchange", error);
    free((void *)requests);
    return status;
}

/* After a failure of MPI's the others may never come; leaving unfinalised makes the launcher end them. */
static yoke_status close_ranks(yoke_ranks *ranks, yoke_error *error) {
    mpi_ranks *own = (mpi_ranks *)ranks;
    yoke_status status = YOKE_OK;
    if (ranks->failure.status == YOKE_OK) {
        status = checked(MPI_Comm_free(&own->communicator), "free the communicator", error);
        if (status == YOKE_OK && own->ends_mpi && MPI_Finalize() != MPI_SUCCESS)
            status = FAIL(error, YOKE_SYSTEM_FAILED, "MPI could not be finalised");
    }
    free(own);
    return status;
}

static bool denies_gpu_memory(void) {
#if defined(MPIX_CUDA_AWARE_SUPPORT)
    return MPIX_Query_cuda_support() != 1;
#elif defined(MPIX_GPU_SUPPORT_CUDA)
    int is_supported = 0;
    return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported) == MPI_SUCCESS && !is_supported;
#else
    return false;
#endif
}

/* An MPI's yes proves little: it may tell only how it was built, and abort where ranks cannot see each
 * other's GPUs. */
static yoke_status choose_buffers(bool *takes_gpu_memory, yoke_error *error) {
    const char *setting = getenv("YOKE_MPI_BUFFERS");
    *takes_gpu_memory = setting && strcmp(setting, "gpu") == 0;
    if (setting && *setting && !*takes_gpu_memory && strcmp(setting, "host") != 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "YOKE_MPI_BUFFERS is host or gpu");
    if (*takes_gpu_memory && denies_gpu_memory())
        return FAIL(error, YOKE_SYSTEM_FAILED, "YOKE_MPI_BUFFERS is gpu, but this MPI takes no GPU memory");
    return YOKE_OK;
}

static yoke_status share_cores(yoke_ranks *ranks, MPI_Comm host, yoke_error *error) {
    cpu_set_t allowed;
    cores_allowed(&allowed);
    int users[CPU_SETSIZE];
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &allowed) != 0;
    TRY(checked(MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, host), "open", error));
    ranks->cores = cores_share(&allowed, users);
    return YOKE_OK;
}

static yoke_status find_place(mpi_ranks *own, yoke_error *error) {
    yoke_ranks *ranks = &own->shared;
    MPI_Comm host = MPI_COMM_NULL;
    TRY(checked(MPI_Comm_set_errhandler(own->communicator, MPI_ERRORS_RETURN), "open", error));
    TRY(checked(MPI_Comm_rank(own->communicator, &ranks->index), "open", error));
    TRY(checked(MPI_Comm_size(own->communicator, &ranks->size), "open", error));
    TRY(checked(MPI_Comm_split_type(own->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host),
                "find the ranks on this host", error));
    TRY(checked(MPI_Allreduce(&ranks->index, &ranks->host, 1, MPI_INT, MPI_MIN, host), "open", error));
    TRY(checked(MPI_Comm_size(host, &ranks->host_size), "open", error));
    TRY(share_cores(ranks, host, error));
    return checked(MPI_Comm_free(&host), "open", error);
}

yoke_status yoke_ranks_open(MPI_Comm communicator, yoke_ranks **ranks, yoke_error *error) {
    static const transport calls = {combine, broadcast, exchange, close_ranks};
    REQUIRE(ranks, error);
    *ranks = NULL;
    if (strcmp(yoke_version(), YOKE_VERSION_STRING) != 0)
        return FAIL(error, YOKE_SYSTEM_FAILED, "libyoke is release %s, but libyoke_mpi is %s", yoke_version(),
                    YOKE_VERSION_STRING);
    int has_begun = 0;
    int has_ended = 0;
    int joins_two_groups = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (!has_begun || has_ended)
        return FAIL(error, YOKE_BAD_ARGUMENT, "MPI is not running: call MPI_Init_thread first");
    if (communicator == MPI_COMM_NULL ||
        (MPI_Comm_test_inter(communicator, &joins_two_groups) == MPI_SUCCESS && joins_two_groups))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the communicator is MPI_COMM_NULL or an intercommunicator");
    bool takes_gpu_memory = false;
    TRY(choose_buffers(&takes_gpu_memory, error));
    mpi_ranks *own = calloc(1, sizeof *own);
    if (!own)
        return FAIL_HOST_MEMORY(error, sizeof *own);
    own->shared = (yoke_ranks){.calls = &calls, .takes_gpu_memory = takes_gpu_memory, .piece_bytes = GIB};
    yoke_status status = checked(MPI_Comm_dup(communicator, &own->communicator), "open", error);
    status = status ? status : find_place(own, error);
    if (status != YOKE_OK) {
        free(own);
        return status;
    }
    *ranks = &own->shared;
    return YOKE_OK;
}

YOKE_API yoke_status yoke_private_open_world(yoke_ranks **ranks, yoke_error *error);

yoke_status yoke_private_open_world(yoke_ranks **ranks, yoke_error *error) {
    int has_begun = 0;
    int provided = 0;
    MPI_Initialized(&has_begun);
    if (!has_begun && MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return FAIL(error, YOKE_SYSTEM_FAILED, "MPI could not be started");
    TRY(yoke_ranks_open(MPI_COMM_WORLD, ranks, error));
    ((mpi_ranks *)*ranks)->ends_mpi = !has_begun;
    return YOKE_OK;
}
