#include "cli/jobs/interrupts.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

/* Wakes the listener at the end. From anyone else it is ignored, as it is by default. */
enum { WAKE_UP = SIGURG };

static sigset_t awaited;
static pthread_t listener;
static bool has_listener;
static _Atomic bool is_deferring, is_ending;
static _Atomic int received;

static void die_of(int number) {
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
    raise(number);
}

static void *await_signals(void *unused) {
    for (int number = 0; !is_ending && sigwait(&awaited, &number) == 0;) {
        if (number == WAKE_UP)
            continue;
        if (received || !is_deferring)
            die_of(number);
        received = number;
    }
    return unused;
}

static void await_unless_ignored(int number) {
    struct sigaction inherited;
    if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaddset(&awaited, number);
}

void interrupts_listen(void) {
    sigemptyset(&awaited);
    sigaddset(&awaited, WAKE_UP);
    await_unless_ignored(SIGINT);
    await_unless_ignored(SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    has_listener = pthread_create(&listener, NULL, await_signals, NULL) == 0;
    if (!has_listener)
        pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
}

void interrupts_defer(void) {
    is_deferring = true;
}

int interruption(void) {
    return received;
}

void interrupts_end(void) {
    is_ending = true;
    if (has_listener) {
        pthread_kill(listener, WAKE_UP);
        pthread_join(listener, NULL);
    }
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
    if (!received)
        return;
    fflush(stdout);
    die_of(received);
}
