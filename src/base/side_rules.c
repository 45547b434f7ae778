#include "base/side_rules.h"

#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

const char *const boundary_names[YOKE_CONSTANT + 1] = {"fixed",   "wrap",   "nearest",
                                                       "reflect", "mirror", "constant"};

bool accept_decimal(const char **text, double *number) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    const double found = strtod_l(*text, &end, plain);
    freelocale(plain);
    if (end == *text || (size_t)(end - *text) > strspn(*text, "0123456789.eE+-"))
        return false;
    *number = found;
    *text = end;
    return true;
}

static bool accept_mark(const char **text, const char *mark) {
    *text += strspn(*text, " \t");
    const bool matches = accept_word(text, mark);
    *text += strspn(*text, " \t");
    return matches;
}

static const char *read_rule(const char **text, yoke_side_rule *rule) {
    for (int mode = 0; mode <= YOKE_CONSTANT; mode++) {
        const char *after = *text;
        const bool is_periodic = mode == YOKE_WRAP && accept_word(&after, "periodic");
        if (!(is_periodic || accept_word(&after, boundary_names[mode])) || isalnum((unsigned char)*after))
            continue;
        *text = after;
        rule->boundary = (yoke_boundary)mode;
        rule->cval = mode == YOKE_CONSTANT ? rule->cval : 0;
        if (!accept_mark(text, ":"))
            return NULL;
        if (mode != YOKE_CONSTANT)
            return "only constant takes a value";
        return accept_decimal(text, &rule->cval) && isfinite(rule->cval) ? NULL : "expected a finite number";
    }
    if (strncasecmp(*text, "neumann", strlen("neumann")) == 0)
        return "for Neumann's zero flux, give reflect (at the cells' faces) or mirror (at their centres)";
    if (strncasecmp(*text, "dirichlet", strlen("dirichlet")) == 0)
        return "for Dirichlet's condition, give fixed (the edge cells keep their values) or constant:VALUE "
               "(which lies outside)";
    return "expected fixed, wrap, nearest, reflect, mirror or constant, alone or after an axis or side such "
           "as "
           "y= or x-=";
}

const char *side_rules_read(const char **text, double cval, side_rules *rules) {
    *text += strspn(*text, " \t");
    do {
        const int axis = **text >= 'x' && **text <= 'z' ? *(*text)++ - 'x' : -1;
        const int end = axis < 0 ? -1 : accept_mark(text, "-") ? 0 : accept_mark(text, "+") ? 1 : -1;
        if (axis >= 0 && !accept_mark(text, "="))
            return "expected = and a mode, as in y=wrap or x-=constant:100";
        yoke_side_rule rule = {.cval = cval};
        const char *problem = read_rule(text, &rule);
        if (problem)
            return problem;
        rules->axes = axis < rules->axes ? rules->axes : axis + 1;
        for (int side = 0; side < 2 * NAMED_AXES; side++)
            if ((axis < 0 || axis == side / 2) && (end < 0 || end == side % 2)) {
                rules->sides[side / 2][side % 2] = rule;
                rules->is_set[side / 2][side % 2] = true;
            }
    } while (accept_mark(text, ","));
    return NULL;
}

char side_rules_half_wrapped(const side_rules *rules) {
    for (int axis = 0; axis < NAMED_AXES; axis++)
        if ((rules->sides[axis][0].boundary == YOKE_WRAP) != (rules->sides[axis][1].boundary == YOKE_WRAP))
            return (char)('x' + axis);
    return 0;
}
