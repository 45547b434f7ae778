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
    mask_controls(message, false);
    if (!redirected)
        fprintf(stderr, "yoke: %s\n", message);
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
