/* Boundary rules as text, for `--boundary` and a model's `boundary:` lines: "reflect, y=wrap, x-=constant:9".
 */
#pragma once

#include "base/sizes.h"

enum { NAMED_AXES = 3 };

/* Axes count from the last, so x is 0. */
typedef struct side_rules {
    yoke_side_rule sides[NAMED_AXES][2];
    bool is_set[NAMED_AXES][2];
    int axes; /* the fewest that an array must have, for the axes that were named */
} side_rules;

/* A decimal number with an optional sign and exponent, in any locale; as accept_number in text.h. */
bool accept_decimal(const char **text, double *number);
/* Adds entries to `rules`, up to the first character that cannot continue the list. `cval` is for a constant
 * with no value. Returns NULL, or else what is wrong at `*text`. */
const char *side_rules_read(const char **text, double cval, side_rules *rules);
/* The letter of an axis that wraps at one end only, or 0. */
char side_rules_half_wrapped(const side_rules *rules);
extern const char *const boundary_names[YOKE_CONSTANT + 1];
