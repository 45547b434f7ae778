/* The processes that do yoke check's work. Each is a fork of the first, which has started neither CUDA nor a
 * thread, so an errand is just a function's address. */
#include "cli/check/checkup.h"
#include "cli/common/heap.h"
#include "cli/common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MILLISECONDS = 100 };

typedef struct order {
    errand work;
    int index;
    test_id test;
} order;

static worker *self; /* in a worker */
/* Workers print here. One that is stuck in a driver outlives us, and must not hold our own streams open. */
static int messages[2] = {-1, -1};
static volatile sig_atomic_t stop_signal;

void *allocate_shared(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return must(memory == MAP_FAILED ? NULL : memory);
}

bool is_interrupted(void) {
    return stop_signal != 0;
}

static void note_signal(int number) {
    stop_signal = number;
}

/* A second signal ends the program as usual. One that the parent has us ignore stays ignored. */
static void catch_once(int number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = note_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(number, &action, NULL);
}

void workers_catch_signals(void) {
    catch_once(SIGINT);
    catch_once(SIGTERM);
}

/* ---- In a worker ---- */

static void begin_step(worker *one, subject *about, test_id test) {
    one->about = about;
    one->test = test;
    one->steps++;
}

void worker_begin(subject *about, test_id test) {
    begin_step(self, about, test);
}

/* For ps and top. */
static void take_name(int slot) {
    char name[32] = "yoke-crew";
    if (slot != CREW)
        snprintf(name, sizeof name, "yoke-%s-%d", slot < CREW ? "test" : "watch",
                 slot < CREW ? slot : slot - FIRST_WATCHER);
    prctl(PR_SET_NAME, name);
}

__attribute__((noreturn)) static void serve(checkup *run, int slot, int socket, pid_t parent) {
    self = &run->workers[slot];
    take_name(slot);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A terminal sends these to us all, and the first process decides. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    dup2(messages[1], STDOUT_FILENO);
    dup2(messages[1], STDERR_FILENO);
    run->base->job.meter.is_drawn = false;
    for (order next;
         getppid() == parent && TEMP_FAILURE_RETRY(recv(socket, &next, sizeof next, 0)) == sizeof next;) {
        next.work(run, next.index, next.test);
        send(socket, "", 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_DONE);
}

/* ---- In the first process ---- */

static void give_up(checkup *run, worker *one, outcome what, const char *fate) {
    snprintf(one->fate, sizeof one->fate, "%s", fate);
    subject *about = one->about;
    const bool is_watcher = one >= &run->workers[FIRST_WATCHER];
    /* One GPU can make NVML hang for all, so that is no proof against this one. */
    if (about && is_watcher)
        verdict_set(about, TEST_HEALTH, UNFINISHED, "NVML could not be read: %s", fate);
    else if (about)
        verdict_set(about, one->test, what, "%s", fate);
    if (about && is_watcher)
        run->devices[about->from].is_watched = false;
    else if (about && about->kind == SUBJECT_DEVICE)
        run->devices[about->from].is_broken = true;
}

static bool start(checkup *run, int slot) {
    int ends[2];
    if ((messages[0] < 0 && pipe2(messages, O_CLOEXEC | O_NONBLOCK) != 0) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* If it is ignored, the kernel drops a child's status. */
    signal(SIGCHLD, SIG_DFL);
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid == 0)
        serve(run, slot, ends[1], parent);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    run->workers[slot].pid = pid < 0 ? 0 : pid;
    run->workers[slot].socket = ends[0];
    return pid > 0;
}

void worker_send(checkup *run, int slot, errand work, int index, subject *about, test_id test) {
    worker *one = &run->workers[slot];
    if (is_interrupted() && slot < FIRST_WATCHER)
        return;
    one->fate[0] = '\0';
    begin_step(one, about, test);
    if (!one->pid && !start(run, slot)) {
        char fate[sizeof one->fate];
        snprintf(fate, sizeof fate, "no process could be started for it: %s", strerror(errno));
        give_up(run, one, UNFINISHED, fate);
        return;
    }
    send(one->socket, &(order){work, index, test}, sizeof(order), MSG_NOSIGNAL);
    one->is_busy = true;
}

/* Waits until it has let go of its GPU, and returns its status. One that is stuck in a driver is left. */
static int reap(worker *one, double deadline) {
    int status = 0;
    while (waitpid(one->pid, &status, WNOHANG) == 0 && host_seconds() < deadline)
        poll(NULL, 0, 1);
    close(one->socket);
    one->pid = 0;
    one->is_busy = false;
    return status;
}

void workers_end(checkup *run, int first, int count) {
    for (int slot = first; slot < first + count; slot++)
        if (run->workers[slot].pid)
            kill(run->workers[slot].pid, SIGKILL);
    const double deadline = host_seconds() + PROCESS_GRACE_SECONDS;
    for (int slot = first; slot < first + count; slot++)
        if (run->workers[slot].pid)
            reap(&run->workers[slot], deadline);
}

static void hear_from(checkup *run, worker *one) {
    char answer = 0;
    one->is_busy = false;
    if (recv(one->socket, &answer, 1, 0) == 1)
        return;
    const int status = reap(one, host_seconds() + PROCESS_GRACE_SECONDS);
    char fate[sizeof one->fate];
    if (WIFSIGNALED(status))
        snprintf(fate, sizeof fate, "its process died of signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(fate, sizeof fate, "its process ended with exit code %d", WEXITSTATUS(status));
    give_up(run, one, FAILED, fate);
}

/* Then there is no need to wait for the time-out. */
static bool works_on_lost_device(const checkup *run, const worker *one) {
    const subject *about = one->about;
    if (about && about->kind != SUBJECT_TOGETHER)
        return run->devices[about->from].is_lost || run->devices[about->to].is_lost;
    int sound = 0;
    for (int p = 0; about && p < run->base->list.count; p++)
        sound += patient_is_sound(&run->devices[p]);
    return about && sound < run->crew_devices;
}

static void supervise(checkup *run, int slot, double elapsed) {
    worker *one = &run->workers[slot];
    const unsigned steps = one->steps;
    one->stalled_seconds = steps == one->steps_seen ? one->stalled_seconds + elapsed : 0;
    one->steps_seen = steps;
    if (slot < FIRST_WATCHER && (is_interrupted() || works_on_lost_device(run, one))) {
        workers_end(run, slot, 1);
    } else if (one->stalled_seconds > run->timeout) {
        workers_end(run, slot, 1);
        char fate[sizeof one->fate];
        snprintf(fate, sizeof fate, "it hangs: no answer in %.6g s (--timeout)", run->timeout);
        give_up(run, one, FAILED, fate);
    }
}

static void show_progress(checkup *run) {
    task *job = &run->base->job;
    char text[4096];
    for (ssize_t length = 0; (length = read(messages[0], text, sizeof text)) > 0;) {
        progress_clear(&job->meter);
        print_progress("%.*s", (int)length, text);
    }
    if (task_has(job, QUIET))
        return;
    if (run->soak_started > 0)
        progress_update(&job->meter, "soak", (uint64_t)(host_seconds() - run->soak_started),
                        (uint64_t)ceil(run->soak_seconds));
    else
        progress_update(&job->meter, "check", (uint64_t)run->stage, STAGES);
}

static void tick(checkup *run) {
    struct pollfd events[WORKERS];
    for (int slot = 0; slot < WORKERS; slot++)
        events[slot] = (struct pollfd){run->workers[slot].is_busy ? run->workers[slot].socket : -1, POLLIN};
    const double started = host_seconds();
    poll(events, WORKERS, TICK_MILLISECONDS);
    /* Time for which we were all suspended does not count. */
    const double elapsed = fmin(host_seconds() - started, 1);
    show_progress(run);
    for (int slot = 0; slot < WORKERS; slot++) {
        if (events[slot].revents)
            hear_from(run, &run->workers[slot]);
        else if (run->workers[slot].is_busy)
            supervise(run, slot, elapsed);
    }
}

void workers_await(checkup *run, int first, int count) {
    for (int slot = first; slot < first + count; slot++)
        while (run->workers[slot].is_busy)
            tick(run);
}
