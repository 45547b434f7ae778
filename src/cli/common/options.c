#include "cli/common/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int usage_error(const char *format, ...) {
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_error("%s", message);
    return EXIT_USAGE;
}

int option_refuse(const option *given) {
    return usage_error("%s takes %s, not '%s'", given->name, given->takes, given->value);
}

option *option_find(option *table, const char *name, size_t length) {
    for (option *entry = table; entry->name; entry++)
        if (strlen(entry->name) == length && strncmp(entry->name, name, length) == 0)
            return entry;
    return NULL;
}

int option_take(char ***arguments, option *own, option *common) {
    const char *word = **arguments;
    const size_t length = strcspn(word, "=");
    option *entry = option_find(own, word, length);
    entry = entry ? entry : option_find(common, word, length);
    if (!entry)
        return usage_error("there is no option %.*s; --help lists them", (int)length, word);
    if (entry->value && entry->placeholder)
        return usage_error("%s is given twice", entry->name);
    const char *next = (*arguments)[1];
    if (word[length] == '=' && !entry->placeholder)
        return usage_error("%s takes no value", entry->name);
    if (word[length] == '=')
        entry->value = word + length + 1;
    else if (!entry->placeholder)
        entry->value = "";
    else if (next && strncmp(next, "--", 2) != 0)
        entry->value = *++*arguments;
    if (entry->placeholder && (!entry->value || !*entry->value))
        return usage_error("%s needs a value: %s", entry->name, entry->takes);
    return EXIT_DONE;
}

int options_parse(char **arguments, option *own, option *common, const char **operand) {
    for (bool options_ended = false; *arguments; arguments++) {
        const char *word = *arguments;
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!options_ended && word[0] == '-' && word[1] != '\0')
            TRY(option_take(&arguments, own, common));
        else if (*operand)
            return usage_error("there is one input, but both '%s' and '%s' were given", *operand, word);
        else
            *operand = word;
    }
    return EXIT_DONE;
}

void options_print_help(const option *table) {
    for (const option *entry = table; entry->name; entry++) {
        if (!*entry->name)
            continue;
        char heading[64];
        snprintf(heading, sizeof heading, "%s %s", entry->name, entry->placeholder ? entry->placeholder : "");
        print_summary("  %-21s %s\n", heading, entry->help);
    }
}

bool path_is_special(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

int options_exclude(const option *first, int count) {
    const option *given = NULL;
    for (const option *entry = first; entry < first + count; entry++) {
        if (entry->value && given)
            return usage_error("%s and %s exclude each other", given->name, entry->name);
        given = entry->value ? entry : given;
    }
    return EXIT_DONE;
}

int option_numbers(const option *given, const char *separators, uint64_t least, uint64_t most,
                   uint64_t numbers[], int capacity, int *count) {
    if (!given->value)
        return EXIT_DONE;
    *count = 0;
    for (const char *text = given->value;; text++) {
        char *end = NULL;
        errno = 0;
        const uint64_t number = strtoull(text, &end, 10);
        if (*text < '0' || *text > '9' || errno != 0 || number < least || number > most ||
            *count == capacity || !strchr(separators, *end))
            return option_refuse(given);
        numbers[(*count)++] = number;
        text = end;
        if (*text == '\0')
            return EXIT_DONE;
    }
}

int option_number(const option *given, uint64_t least, uint64_t most, uint64_t *number) {
    int count = 0;
    return option_numbers(given, "", least, most, number, 1, &count);
}

int option_reals(const option *given, double numbers[], int capacity, int *count) {
    if (!given->value)
        return EXIT_DONE;
    *count = 0;
    for (const char *text = given->value;; text++) {
        char *end = NULL;
        errno = 0;
        const double number = strtod(text, &end);
        if (end == text || (errno == ERANGE && isinf(number)) || *count == capacity || !strchr(",", *end))
            return option_refuse(given);
        numbers[(*count)++] = number;
        text = end;
        if (*text == '\0')
            return EXIT_DONE;
    }
}

int option_choice(const option *given, const char *const choices[], int *index) {
    if (!given->value)
        return EXIT_DONE;
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], given->value) == 0) {
            *index = i;
            return EXIT_DONE;
        }
    }
    return option_refuse(given);
}

/* Moves `*text` past digits with at most one point. strtod alone would take "nan", "-1" and "0x1". */
static double accept_decimal(const char **text) {
    const size_t length = strspn(*text, "0123456789.");
    char *end = NULL;
    const double number = strtod(*text, &end);
    const bool is_plain = length > 0 && end == *text + length;
    *text += length;
    return is_plain ? number : NAN;
}

int option_duration(const option *given, double *seconds) {
    static const char units[] = "smhd";
    static const double lengths[] = {1, 60, 3600, 86400};
    if (!given->value)
        return EXIT_DONE;
    for (const char *text = given->value; *text;) {
        const bool is_first = text == given->value;
        const double number = accept_decimal(&text);
        /* A number alone is seconds. */
        const char *unit = *text ? strchr(units, *text++) : is_first ? units : NULL;
        if (!unit)
            return option_refuse(given);
        *seconds += number * lengths[unit - units];
    }
    return *seconds > 0 && *seconds <= 366 * lengths[3] ? EXIT_DONE : option_refuse(given);
}

int option_size(const option *given, uint64_t *bytes) {
    static const char units[] = "KMGT";
    const char *text = given->value;
    if (!text)
        return EXIT_DONE;
    const double number = accept_decimal(&text);
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text++)) : NULL;
    if (!unit || !(ldexp(number, 10 * (int)(unit - units + 1)) < 0x1p63) ||
        (*text && strcasecmp(text, "B") != 0 && strcasecmp(text, "iB") != 0))
        return option_refuse(given);
    *bytes = (uint64_t)ldexp(number, 10 * (int)(unit - units + 1));
    return EXIT_DONE;
}

int option_percent(const option *given, double *percent) {
    const char *text = given->value;
    if (!text)
        return EXIT_DONE;
    *percent = accept_decimal(&text);
    text += *text == '%';
    return *percent > 0 && *percent <= 100 && !*text ? EXIT_DONE : option_refuse(given);
}
