/* Running another program, so that neither it nor anything that it starts can outlive its time, or us.
 *
 * A keeper is a copy of this process that runs one program at a time. Linux hands it the program's orphans,
 * so it finds even those that left for a session of their own. If we die, it kills them all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Set `settings`, and zero the rest. Only one thread at a time may use a keeper. */
typedef struct keeper {
    char *const
        *settings; /* for the environment: NAME=VALUE, or NAME to remove it. NULL, or ending in NULL */
    pid_t pid;     /* 0 while there is none */
    int socket, pipes[2];
} keeper;

typedef enum process_stream { PROCESS_STDOUT, PROCESS_STDERR } process_stream;

typedef struct process_options {
    char *const *arguments; /* the first is sought in PATH; its stdin is /dev/null */
    double timeout;         /* in seconds; 0 for none */
    bool joins_streams;     /* stderr goes to stdout, which keeps their order */
    void (*receive)(void *context, process_stream stream, const char *bytes, size_t count);
    /* Asked ten times a second or more, unless NULL. Returns 0, or a signal with which to end the program. */
    int (*should_end)(void *context);
    void *context;
} process_options;

typedef struct process_result {
    int cause;              /* an errno, if it could not be started */
    int exit_code, signal;  /* its own, or the signal that it died of */
    bool has_timed_out;     /* and so was sent SIGTERM */
    int asked;              /* the signal of `should_end`, if that came in time */
    bool has_left_children; /* they were still running a second after it ended, and were ended too */
    bool is_lost;           /* its keeper was killed, or SIGKILL did not work, as within a hung driver */
} process_result;

/* What ignores a signal to end for this long gets SIGKILL. */
enum { PROCESS_GRACE_SECONDS = 5 };

/* Returns 0 or an errno. process_run does it if need be, but forking costs least before a process has grown.
 */
int keeper_start(keeper *self);
void keeper_stop(keeper *self);
/* Returns once the program and all its descendants are gone. */
process_result process_run(keeper *self, const process_options *options);
