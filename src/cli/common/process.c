#include "cli/common/process.h"

#include "cli/common/heap.h"
#include "cli/common/launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 100, PIECE = 1 << 16, PIECES_IN_LARGEST_PIPE = 16, DEEPEST_FAMILY = 1000 };

/* Helpers such as Python's resource tracker end by themselves, just after their program. */
static const double linger_seconds = 1;

/* To the keeper: a program, whose words follow, or a signal for the one that runs. */
typedef struct request {
    size_t words, bytes;
    double timeout;
    int joins_streams, signal;
} request;

static bool send_all(int socket, const void *bytes, size_t count) {
    for (ssize_t sent = 0; count > 0; bytes = (const char *)bytes + sent, count -= (size_t)sent)
        if ((sent = TEMP_FAILURE_RETRY(send(socket, bytes, count, MSG_NOSIGNAL))) < 0)
            return false;
    return true;
}

static bool receive_all(int socket, void *bytes, size_t count) {
    for (ssize_t got = 0; count > 0; bytes = (char *)bytes + got, count -= (size_t)got)
        if ((got = TEMP_FAILURE_RETRY(read(socket, bytes, count))) <= 0)
            return false;
    return true;
}

/* The next entry of a folder in /proc whose name is a number above 0, or 0 at the end. */
static int next_number(DIR *folder) {
    int number = 0;
    for (const struct dirent *entry = NULL; folder && number <= 0 && (entry = readdir(folder));)
        number = (int)strtol(entry->d_name, NULL, 10);
    return number;
}

/* ---- In the keeper ---- */

typedef struct custody {
    int socket, child_signals;
    pid_t program;
    bool has_ended, is_abandoned;
    process_result result;
} custody;

static pid_t parent_of(pid_t pid) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    /* "12 (any name) S 11" */
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 3 ? (pid_t)strtol(name_end + 3, NULL, 10) : 0;
}

static void signal_descendants(int number) {
    /* All are found first, since a parent that dies midway would break the trail from its children. */
    pid_t *found = NULL;
    size_t count = 0;
    size_t capacity = 0;
    const pid_t self = getpid();
    DIR *processes = opendir("/proc");
    for (pid_t pid = 0; (pid = next_number(processes)) > 0;) {
        pid_t ancestor = parent_of(pid);
        for (int depth = 0; ancestor > 1 && ancestor != self && depth < DEEPEST_FAMILY; depth++)
            ancestor = parent_of(ancestor);
        if (ancestor == self && GROW(found, capacity, count + 1))
            found[count++] = pid;
    }
    for (size_t i = 0; i < count; i++) {
        kill(found[i], number);
        kill(found[i], SIGCONT);
    }
    if (processes)
        closedir(processes);
    free(found);
}

/* Returns true if no descendant is left. */
static bool reap(custody *self) {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended != self->program)
            continue;
        self->has_ended = true;
        self->result.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        self->result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
    return ended < 0;
}

typedef enum awaited { PROGRAM_OR_REQUEST, PROGRAM, EVERYONE } awaited;

/* Returns true if those awaited have ended. The runner's death cuts one wait short. */
static bool await(custody *self, awaited whom, double seconds) {
    const double deadline = host_seconds() + seconds;
    while (!reap(self) && !(self->has_ended && whom != EVERYONE)) {
        const double left = deadline - host_seconds();
        if (left <= 0 || (whom == PROGRAM_OR_REQUEST && self->result.asked))
            return false;
        struct pollfd events[] = {{self->child_signals, POLLIN}, {self->socket, POLLIN}};
        poll(events, self->is_abandoned ? 1 : 2, (int)ceil(1000 * fmin(left, 3600)));
        struct signalfd_siginfo ignored;
        if (events[0].revents)
            receive_all(self->child_signals, &ignored, sizeof ignored);
        request asked = {0};
        if (events[1].revents && !receive_all(self->socket, &asked, sizeof asked)) {
            self->is_abandoned = true;
            return false;
        }
        if (asked.signal && whom == PROGRAM_OR_REQUEST)
            self->result.asked = asked.signal;
    }
    return true;
}

static bool ask_to_end(custody *self, int number, awaited whom) {
    if (self->is_abandoned)
        return false;
    signal_descendants(number);
    return await(self, whom, PROCESS_GRACE_SECONDS);
}

/* Returns true if all have ended without SIGKILL. */
static bool supervise(custody *self, double timeout) {
    process_result *result = &self->result;
    if (!await(self, PROGRAM_OR_REQUEST, timeout > 0 ? timeout : INFINITY)) {
        result->has_timed_out = !result->asked;
        if (result->has_timed_out || result->asked == SIGTERM)
            return ask_to_end(self, SIGTERM, EVERYONE);
        if (!ask_to_end(self, result->asked, PROGRAM))
            return false;
    }
    result->has_left_children = !await(self, EVERYONE, linger_seconds);
    return !result->has_left_children || ask_to_end(self, SIGTERM, EVERYONE);
}

/* In rounds, since they may fork meanwhile. */
static bool kill_all(custody *self) {
    if (!self->has_ended)
        kill(-self->program, SIGKILL);
    for (const double deadline = host_seconds() + PROCESS_GRACE_SECONDS; host_seconds() < deadline;) {
        signal_descendants(SIGKILL);
        if (await(self, EVERYONE, POLL_MILLISECONDS / 1000.0))
            return true;
    }
    return false;
}

static int spawn(pid_t *pid, char **arguments, const int pipes[2], bool joins_streams) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, pipes[PROCESS_STDOUT], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, pipes[!joins_streams], STDERR_FILENO);
    /* The program before may have made them non-blocking. */
    fcntl(pipes[0], F_SETFL, 0);
    fcntl(pipes[1], F_SETFL, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    /* Unlike execvp, this gives a file of unknown format to no shell. */
    const int cause = posix_spawnp(pid, arguments[0], &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

/* Answers with the program's id, and later its result. Returns false if it can take no other. */
static bool serve(custody self, const int pipes[2], request asked) {
    char *text = allocate(asked.bytes, 1);
    char **arguments = (char **)allocate(asked.words + 1, sizeof *arguments);
    if (!receive_all(self.socket, text, asked.bytes))
        _exit(EXIT_FAILED);
    for (size_t i = 0; i < asked.words; i++)
        arguments[i] = i ? strchr(arguments[i - 1], '\0') + 1 : text;
    self.result.cause = spawn(&self.program, arguments, pipes, asked.joins_streams);
    free((void *)arguments);
    free(text);
    send_all(self.socket, &self.program, sizeof self.program);
    if (self.result.cause == 0 && !supervise(&self, asked.timeout))
        self.result.is_lost = !kill_all(&self);
    return send_all(self.socket, &self.result, sizeof self.result) && !self.result.is_lost;
}

/* As exec would. They include locks, and the sockets that tell other keepers of the runner's death. */
static void close_private_files(const keeper *own) {
    DIR *files = opendir("/proc/self/fd");
    for (int file = 0; (file = next_number(files)) > 0;)
        if (file != dirfd(files) && file != own->socket && file != own->pipes[0] && file != own->pipes[1] &&
            fcntl(file, F_GETFD) == FD_CLOEXEC)
            close(file);
    if (files)
        closedir(files);
}

/* With a name and a session of its own, it survives what is aimed at the runner's. Programs then have no
 * terminal, so one that asks for a password fails, and does not wait unseen. */
__attribute__((noreturn)) static void keep(const keeper *own) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    close_private_files(own);
    openmp_restore_environment();
    for (char *const *setting = own->settings; setting && *setting; setting++)
        putenv(*setting);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    const custody fresh = {own->socket, signalfd(-1, &signals, SFD_CLOEXEC)};
    /* A signal for a program that has just ended is dropped. */
    for (request asked; fresh.child_signals >= 0 && receive_all(own->socket, &asked, sizeof asked);)
        if (!asked.signal && !serve(fresh, own->pipes, asked))
            break;
    _exit(EXIT_DONE);
}

/* ---- In the runner ---- */

static void close_ends(const keeper *side) {
    close(side->socket);
    close(side->pipes[0]);
    close(side->pipes[1]);
}

int keeper_start(keeper *self) {
    int socket[2] = {-1, -1};
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    const bool is_ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket) == 0 &&
                          pipe2(output, O_CLOEXEC | O_NONBLOCK) == 0 &&
                          pipe2(errors, O_CLOEXEC | O_NONBLOCK) == 0;
    const keeper theirs = {self->settings, 0, socket[1], {output[1], errors[1]}};
    const pid_t pid = is_ready ? fork() : -1;
    if (pid == 0)
        keep(&theirs);
    const int cause = pid < 0 ? errno : 0;
    close_ends(&theirs);
    *self = (keeper){self->settings, pid < 0 ? 0 : pid, socket[0], {output[0], errors[0]}};
    if (pid < 0)
        close_ends(self);
    return cause;
}

void keeper_stop(keeper *self) {
    if (!self->pid)
        return;
    close_ends(self);
    TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
    self->pid = 0;
}

static bool send_program(const keeper *self, const process_options *options) {
    request asked = {.timeout = options->timeout, .joins_streams = options->joins_streams};
    for (; options->arguments[asked.words]; asked.words++)
        asked.bytes += strlen(options->arguments[asked.words]) + 1;
    char *message = allocate(sizeof asked + asked.bytes, 1);
    char *end = mempcpy(message, &asked, sizeof asked);
    for (size_t i = 0; i < asked.words; i++)
        end = stpcpy(end, options->arguments[i]) + 1;
    const bool is_sent = send_all(self->socket, message, sizeof asked + asked.bytes);
    free(message);
    return is_sent;
}

static bool pass_on(const keeper *self, process_stream stream, const process_options *options) {
    char piece[PIECE];
    const ssize_t count = read(self->pipes[stream], piece, sizeof piece);
    if (count > 0)
        options->receive(options->context, stream, piece, (size_t)count);
    return count > 0;
}

static void pass_on_until_answer(const keeper *self, const process_options *options) {
    struct pollfd events[] = {{self->pipes[0], POLLIN}, {self->pipes[1], POLLIN}, {self->socket, POLLIN}};
    for (request ending = {0}; !events[2].revents;) {
        if (!ending.signal && options->should_end && (ending.signal = options->should_end(options->context)))
            send_all(self->socket, &ending, sizeof ending);
        poll(events, COUNT_OF(events), POLL_MILLISECONDS);
        /* The answer follows all the output, so the round that sees it empties the pipes. */
        const int pieces = events[2].revents ? PIECES_IN_LARGEST_PIPE : 1;
        for (process_stream stream = PROCESS_STDOUT; stream <= PROCESS_STDERR; stream++)
            for (int i = 0; i < pieces && pass_on(self, stream, options);)
                i++;
    }
}

process_result process_run(keeper *self, const process_options *options) {
    process_result result = {.cause = self->pid ? 0 : keeper_start(self)};
    if (result.cause != 0)
        return result;
    pid_t program = 0;
    if (send_program(self, options) && receive_all(self->socket, &program, sizeof program))
        pass_on_until_answer(self, options);
    if (!receive_all(self->socket, &result, sizeof result)) {
        result = (process_result){.is_lost = true};
        if (program > 0)
            kill(-program, SIGKILL);
    }
    if (result.is_lost)
        keeper_stop(self);
    return result;
}
