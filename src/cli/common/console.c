#include "cli/common/console.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local const console *redirected;
static atomic_bool is_stdout_yielded;

void console_redirect(const console *target) {
    redirected = target;
}

const console *console_redirected(void) {
    return redirected;
}

void console_yield_stdout(void) {
    is_stdout_yielded = true;
}

static FILE *report_stream(void) {
    return is_stdout_yielded ? stderr : stdout;
}

/* A terminal obeys ASCII's control characters, and U+0080 to U+009F too. */
static void mask_controls(char *text, bool keeps_lines) {
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f)
            c[0] = c[1] = '?';
        else if (*c == '\t' || *c == '\n')
            *c = keeps_lines ? *c : ' ';
        else if (*c < ' ' || *c == 0x7f)
            *c = '?';
    }
}

__attribute__((format(printf, 2, 0))) static void print_to(FILE *stream, const char *format,
                                                           va_list arguments) {
    if (stream)
        vfprintf(stream, format, arguments);
}

__attribute__((format(printf, 2, 0))) static void print_message(bool is_error, const char *format,
                                                                va_list arguments) {
    char message[LONGEST_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);
    /* An error in a model ends with its line, and a caret below that. A record has room for neither. */
    char *quote = strstr(message, "\n    ");
    if (quote && quote[strlen(quote) - 1] == '^') {
        *quote++ = '\0';
        mask_controls(quote, true);
    } else {
        quote = NULL;
    }
    mask_controls(message, false);
    if (!redirected)
        fprintf(stderr, "yoke: %s\n%s%s", message, quote ? quote : "", quote ? "\n" : "");
    else if (is_error && redirected->error)
        redirected->error(redirected->context, message);
    else if (!is_error && redirected->notice)
        redirected->notice(redirected->context, message);
}

void print_summary(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        print_error("out of host memory for the summary");
        return;
    }
    mask_controls(text, true);
    FILE *stream = redirected ? redirected->summary : report_stream();
    if (stream)
        fputs(text, stream);
    free(text);
}

void print_json(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_to(redirected ? redirected->json : report_stream(), format, arguments);
    va_end(arguments);
}

void print_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(true, format, arguments);
    va_end(arguments);
}

void print_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(false, format, arguments);
    va_end(arguments);
}

void print_progress(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_to(redirected ? NULL : stderr, format, arguments);
    va_end(arguments);
}

bool console_is_terminal(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* ---- Progress ---- */

enum { BAR_WIDTH = 20 };

static const double terminal_interval = 0.2;
static const double log_interval = 5;

static void schedule(progress *meter, double now) {
    meter->next_report = now + (meter->is_terminal ? terminal_interval : log_interval);
}

void progress_start(progress *meter) {
    *meter = (progress){.is_terminal = console_is_terminal()};
    schedule(meter, host_seconds());
}

void progress_clear(progress *meter) {
    if (meter->is_drawn)
        print_progress("\r\033[K");
    meter->is_drawn = false;
}

void progress_notice(void *meter, const char *message) {
    progress_clear(meter);
    print_notice("%s", message);
}

static void print_rate(double rate, double remaining) {
    const double left = remaining / rate;
    const char *prefix = " kMGT";
    for (; rate >= 1000 && prefix[1]; prefix++)
        rate /= 1000;
    print_progress("  %.3g%.*s/s  %.0f %s left", rate, *prefix != ' ', prefix, left < 120 ? left : left / 60,
                   left < 120 ? "s" : "min");
}

int progress_update(void *context, const char *stage, uint64_t done, uint64_t total) {
    const console *elsewhere = console_redirected();
    if (elsewhere)
        return elsewhere->progress ? elsewhere->progress(elsewhere->context, stage, done, total) : 0;
    progress *meter = context;
    const double now = host_seconds();
    if (!meter->stage || strcmp(stage, meter->stage) != 0 || done < meter->last_done) {
        meter->stage = stage;
        meter->stage_started = now;
        meter->first_done = done;
    }
    meter->last_done = done;
    if (now < meter->next_report || done == meter->first_done || done >= total)
        return 0;
    schedule(meter, now);

    const double fraction = (double)done / (double)total;
    const int filled = (int)(fraction * BAR_WIDTH);
    if (meter->is_terminal)
        print_progress("\r%s [%.*s%*s]", stage, filled, "####################", BAR_WIDTH - filled, "");
    else
        print_progress("yoke: %s", stage);
    print_progress(" %d%%", (int)(100 * fraction));
    print_rate((double)(done - meter->first_done) / (now - meter->stage_started), (double)(total - done));
    print_progress("%s", meter->is_terminal ? "\033[K" : "\n");
    meter->is_drawn = meter->is_terminal;
    return 0;
}
