/* The command line's syntax, and messages for what is wrong with it. */
#pragma once

#include "base/error.h"
#include "base/grow.h"
#include "base/paths.h"
#include "cli/common/console.h"

#include <yoke/yoke.h>

#include <stdbool.h>

/* The commands' functions return these, and TRY passes on all but the first. */
enum exit_code { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_WRONG = 3 };

static inline int exit_code_of(yoke_status status) {
    if (status == YOKE_BAD_ARGUMENT || status == YOKE_BAD_INPUT)
        return EXIT_USAGE;
    return status == YOKE_OK ? EXIT_DONE : status == YOKE_WRONG_RESULT ? EXIT_WRONG : EXIT_FAILED;
}

typedef struct option {
    const char *name;        /* "--shape"; an empty name withdraws the option */
    const char *placeholder; /* NULL for a flag */
    const char *takes;       /* for "--shape takes ..." */
    const char *help;
    const char *value; /* as given; "" for a flag, NULL if absent */
} option;

/* Returns the option, or NULL. Tables end in an option with no name. */
option *option_find(option *table, const char *name, size_t length);
/* Fills in the one option at `*arguments`, and moves that to the last word that it used. */
int option_take(char ***arguments, option *own, option *common);
/* Fills in the values of both tables, and the one argument that is not an option. */
int options_parse(char **arguments, option *own, option *common, const char **operand);
void options_print_help(const option *table);

/* Print the message and return EXIT_USAGE. */
PRINTF_LIKE int usage_error(const char *format, ...);
int option_refuse(const option *given);

/* Whether it exists, and is a pipe, a device or a folder. */
bool path_is_special(const char *path);

/* Refuses more than one of `count` consecutive options. */
int options_exclude(const option *first, int count);

/* These leave their results alone if the option is absent. */
int option_number(const option *given, uint64_t least, uint64_t most, uint64_t *number);
/* `choices` ends in NULL. */
int option_choice(const option *given, const char *const choices[], int *index);
/* Up to `capacity` numbers with any of `separators` between them. */
int option_numbers(const option *given, const char *separators, uint64_t least, uint64_t most,
                   uint64_t numbers[], int capacity, int *count);
int option_reals(const option *given, double numbers[], int capacity, int *count);
/* "90", "10m" or "1h30m", up to a year. */
int option_duration(const option *given, double *seconds);
/* "500M", "1.5G" or "20GiB", in powers of 1024. */
int option_size(const option *given, uint64_t *bytes);
int option_percent(const option *given, double *percent);
