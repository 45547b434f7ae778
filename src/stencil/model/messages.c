/* Telling a user where a mistake is, and what was probably meant. */
#include "base/text.h"
#include "stencil/model/syntax.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { SHOWN_BEFORE = 70, SHOWN = 110 };

/* Copies the line around `at`, with nothing that a terminal would act on, and gives the characters before it.
 */
static int quote_line(const char *line, const char *at, char shown[SHOWN + LONGEST_UTF8 + 1]) {
    int before = 0;
    char *end = shown;
    for (const char *next = at - line > SHOWN_BEFORE ? at - SHOWN_BEFORE : line;
         *next && *next != '\n' && end - shown < SHOWN;) {
        const int length = utf8_length(next);
        const bool is_plain = length > 0 && (unsigned char)*next >= ' ' && *next != 0x7f &&
                              ((unsigned char)*next != 0xc2 || (unsigned char)next[1] >= 0xa0);
        before += next < at;
        end = mempcpy(end, is_plain ? next : " ", is_plain ? (size_t)length : 1);
        next += length > 0 ? length : 1;
    }
    *end = '\0';
    return before;
}

void model_complain(const yoke_model *model, int at, yoke_error *error, const char *format, ...) {
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    int line = 1;
    int column = 1;
    const char *line_start = model->text;
    for (const char *next = model->text; next < model->text + at; next++) {
        column = *next == '\n' ? 1 : column + ((*next & 0xc0) != 0x80);
        line += *next == '\n';
        line_start = *next == '\n' ? next + 1 : line_start;
    }
    char shown[SHOWN + LONGEST_UTF8 + 1];
    const int before = quote_line(line_start, model->text + at, shown);
    error_set(error, YOKE_BAD_INPUT, "%s, line %d, column %d: %s\n    %s\n    %*s^", model->source, line,
              column, problem, shown, before, "");
}

/* Insertions, deletions, replacements and swaps of neighbours count 2 each, and a change of case 1. */
static int edit_distance(const char *from, size_t rows, const char *to, size_t columns) {
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int)(2 * (i + j));
                continue;
            }
            const bool is_alike = tolower((unsigned char)from[i - 1]) == tolower((unsigned char)to[j - 1]);
            int least = cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : is_alike ? 1 : 2);
            least = cost[i - 1][j] + 2 < least ? cost[i - 1][j] + 2 : least;
            least = cost[i][j - 1] + 2 < least ? cost[i][j - 1] + 2 : least;
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1] &&
                cost[i - 2][j - 2] + 2 < least)
                least = cost[i - 2][j - 2] + 2;
            cost[i][j] = least;
        }
    return cost[rows][columns];
}

void suggestion_offer(suggestion *best, const char *candidate) {
    const size_t length = strnlen(best->name, LONGEST_NAME);
    const size_t other = strlen(candidate);
    const int distance = edit_distance(best->name, length, candidate, other);
    /* Up to half of the longer name may differ, so one letter never stands for another. */
    if (distance == 0 || distance > (int)max_u64(length, other) ||
        (best->text[0] && distance >= best->distance))
        return;
    best->distance = distance;
    snprintf(best->text, sizeof best->text, "; did you mean `%s`?", candidate);
}
