/* Finds out whether a launcher started several of this process, and only then loads MPI. */
#include "base/text.h"
#include "ranks/transport.h"

#include <yoke/ranks.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct launcher {
    const char *variable;
    bool gives_rank;        /* and not the number of ranks */
    const char *local_size; /* the variable that then counts those on this host */
} launcher;

/* Open MPI, MVAPICH, the Hydra of MPICH and Intel without and with -pmi-port, srun, and Cray's PALS. Slurm's
 * is late because the others may run inside its steps. SLURM_NTASKS would not do: a batch script's own
 * commands see that too. */
static const launcher launchers[] = {
    {"OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_SIZE"},
    {"PMI_SIZE"},
    {"PMI_ID", true, "MPI_LOCALNRANKS"},
    {"SLURM_STEP_NUM_TASKS"},
    {"PALS_RANKID", true, "PALS_LOCAL_SIZE"},
};

static uint64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    uint64_t number = 0;
    return text && accept_number(&text, &number) ? number : 0;
}

static bool is_any_set(const char *const variables[]) {
    while (*variables && !getenv(*variables))
        variables++;
    return *variables != NULL;
}

/* What is typed in `srun -n 4 --pty bash` has the variables of rank 0, but no other rank will come. The tasks
 * of an srun that is typed there have no terminal, and the task of `srun --pty yoke` leads its session. */
static bool is_typed_in_slurm_shell(void) {
    static const char *const inner[] = {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_LOCALNRANKS",
                                        NULL};
    if (!getenv("SLURM_PTY_PORT") || is_any_set(inner) || getsid(0) == getpid())
        return false;
    const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

static const launcher *find_launcher(void) {
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (getenv(launchers[i].variable))
            return is_typed_in_slurm_shell() ? NULL : &launchers[i];
    return NULL;
}

static uint64_t least_ranks(const launcher *found) {
    const uint64_t number = number_in(found->variable);
    return found->gives_rank ? max_u64(add_capped(number, 1), number_in(found->local_size)) : number;
}

/* Open MPI aborts if it is started in a step that gives the ranks no way to meet. */
static bool is_step_without_pmi(const launcher *found) {
    static const char *const signs[] = {"PMIX_RANK",   "PMI_RANK",          "PMI_FD", "PMI_CONTROL_PORT",
                                        "PALS_RANKID", "I_MPI_PMI_LIBRARY", NULL};
    return strcmp(found->variable, "SLURM_STEP_NUM_TASKS") == 0 && !is_any_set(signs);
}

/* It lies beside this library. Open MPI's plug-ins need its symbols to be global, and to stay. */
static void *load_mpi(void) {
    static const char name[] = YOKE_MPI_LIBRARY;
    Dl_info self;
    const char *slash = dladdr(name, &self) ? strrchr(self.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0,
             slash ? self.dli_fname : "", name);
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

/* Gives ranks only if there are several, and otherwise the `cause`. */
static yoke_status start_mpi(yoke_ranks **ranks, const char **cause, yoke_error *error) {
    void *library = load_mpi();
    void *symbol = library ? dlsym(library, WORLD_OPENER) : NULL;
    if (!symbol) {
        *cause = dlerror();
        return YOKE_OK;
    }
    world_opener open_world = NULL;
    memcpy((void *)&open_world, (void *)&symbol, sizeof symbol);
    TRY(open_world(ranks, error));
    if ((*ranks)->size == 1) {
        *cause = "MPI sees only one: the launcher belongs to another MPI, or srun needs --mpi=pmix";
        yoke_ranks_close(*ranks, NULL);
        *ranks = NULL;
    }
    return YOKE_OK;
}

static bool is_setting(const char *word) {
    const char *setting = getenv("YOKE_MPI");
    return setting && strcmp(setting, word) == 0;
}

yoke_status yoke_ranks_join(yoke_ranks **ranks, yoke_error *error) {
    REQUIRE(ranks, error);
    *ranks = NULL;
    const launcher *found = find_launcher();
    const uint64_t launched = found ? least_ranks(found) : 1;
    const bool may_be_several = launched > 1 || (found && found->gives_rank);
    if (is_setting("off") || (!may_be_several && !is_setting("on")))
        return YOKE_OK;
    const char *cause = NULL;
    if (sizeof YOKE_MPI_LIBRARY == 1)
        cause = "this yoke was built without MPI";
    else if (found && !is_setting("on") && is_step_without_pmi(found))
        cause = "they have no way to meet: srun needs --mpi=pmix";
    else
        TRY(start_mpi(ranks, &cause, error));
    if (*ranks || launched <= 1)
        return YOKE_OK;
    return FAIL(error, YOKE_SYSTEM_FAILED,
                "%s says that %s%" PRIu64
                " ranks were started, but %s. Each would run the whole job; if that "
                "is meant, set YOKE_MPI=off",
                found->variable, found->gives_rank ? "at least " : "", launched, cause);
}
