/* A model as it was written: its names, and a tree for each line. */
#pragma once

#include "base/side_rules.h"
#include "stencil/model/form.h"

#include <yoke/evolve.h>

enum { LONGEST_MODEL = 1 << 16, DEEPEST_NESTING = 200, MOST_NAMES = 2000, LONGEST_NAME = 63, NONE = -1 };

typedef enum term_kind {
    TERM_NUMBER,
    TERM_NAME,     /* symbol `index` */
    TERM_OPERATOR, /* model_op `index` */
    TERM_POWER,
    TERM_NOT,
    /* The words of the language. */
    TERM_EXP,
    TERM_LOG,
    TERM_SIN,
    TERM_COS,
    TERM_TANH,
    TERM_LAPLACE, /* of the name in its first part, of order `index` */
    TERM_RANDOM,  /* the text's call number `index` */
    TERM_PI,
    TERM_TIME,
    TERM_POSITION, /* `index` counts axes from the last */
    TERM_EXTENT
} term_kind;

/* A term's parts come before it, and within its own line. */
typedef struct term {
    term_kind kind;
    int at; /* its place in the text */
    int index;
    int parts[3];
    double number;
    bool is_new;
    int offset_count;
    int offsets[AXES];
} term;

typedef struct formula {
    int at;         /* of the name that it defines */
    int first, end; /* its terms, the last being the whole; none if there is no such line */
} formula;

typedef struct written_rules {
    side_rules rules;
    int at; /* of the latest line */
} written_rules;

typedef struct symbol {
    char name[LONGEST_NAME + 1];
    int at; /* of its first mention */
    formula value, update, start;
    written_rules boundary;
    bool is_read_at_offset;
    bool has_number, has_array; /* from the caller */
    double number;
    int field; /* NONE unless it is one */
} symbol;

struct yoke_model {
    char *text, *source;
    term *terms;
    symbol *symbols;
    size_t term_room, symbol_room;
    int term_count, symbol_count;
    written_rules boundary; /* for all fields */

    int fields[MODEL_FIELDS]; /* their symbols; the updated ones come first */
    int field_count, updated_count;
    int start_order[MODEL_FIELDS]; /* each field comes after those that its `start` reads */
};

static inline bool is_written(formula line) {
    return line.end > line.first;
}

static inline bool is_given(const symbol *name) {
    return name->has_number || name->has_array;
}

static inline const symbol *model_field(const yoke_model *model, int field) {
    return &model->symbols[model->fields[field]];
}

/* Gives YOKE_BAD_INPUT with the line and column of `at`, and the line itself. */
__attribute__((format(printf, 4, 5))) void model_complain(const yoke_model *model, int at, yoke_error *error,
                                                          const char *format, ...);
#define MISTAKE(...) (model_complain(__VA_ARGS__), (yoke_status)YOKE_BAD_INPUT)

/* Keeps the candidate that is spelled most like `name`, if any is near enough to have been meant. */
typedef struct suggestion {
    const char *name;
    int distance;
    char text[LONGEST_NAME + 24]; /* "; did you mean 'u'?", or nothing */
} suggestion;

void suggestion_offer(suggestion *best, const char *candidate);
void suggest_words(suggestion *best, bool are_functions);

/* Fills in the terms and the symbols. */
yoke_status model_read_text(yoke_model *model, yoke_error *error);
/* A field's own rules on top of those for all. */
side_rules model_rules_of(const yoke_model *model, const symbol *field);
/* NONE if there is no such symbol. */
int model_find(const yoke_model *model, const char *name);
/* Fails unless it is a field, and with `must_be_updated` an updated one. */
yoke_status model_find_field(const yoke_model *model, const char *name, bool must_be_updated, int *field,
                             yoke_error *error);
