/* From a model's text to its terms, by recursive descent with Python's precedence. */
#include "base/grow.h"
#include "base/text.h"
#include "stencil/model/syntax.h"

typedef struct word {
    const char *name;
    term_kind kind;
    int index;
    int least, most; /* arguments; NONE for a word that is no function */
} word;

static const word words[] = {{"min", TERM_OPERATOR, OP_MIN, 2, MOST_NAMES},
                             {"max", TERM_OPERATOR, OP_MAX, 2, MOST_NAMES},
                             {"abs", TERM_OPERATOR, OP_ABS, 1, 1},
                             {"floor", TERM_OPERATOR, OP_FLOOR, 1, 1},
                             {"sqrt", TERM_OPERATOR, OP_SQRT, 1, 1},
                             {"where", TERM_OPERATOR, OP_SELECT, 3, 3},
                             {"exp", TERM_EXP, 0, 1, 1},
                             {"log", TERM_LOG, 0, 1, 1},
                             {"sin", TERM_SIN, 0, 1, 1},
                             {"cos", TERM_COS, 0, 1, 1},
                             {"tanh", TERM_TANH, 0, 1, 1},
                             {"laplace", TERM_LAPLACE, 2, 1, 2},
                             {"random", TERM_RANDOM, 0, 0, 0},
                             {"pi", TERM_PI, 0, NONE, NONE},
                             {"t", TERM_TIME, 0, NONE, NONE},
                             {"x", TERM_POSITION, 0, NONE, NONE},
                             {"y", TERM_POSITION, 1, NONE, NONE},
                             {"z", TERM_POSITION, 2, NONE, NONE},
                             {"nx", TERM_EXTENT, 0, NONE, NONE},
                             {"ny", TERM_EXTENT, 1, NONE, NONE},
                             {"nz", TERM_EXTENT, 2, NONE, NONE}};
static const char *const keywords[] = {"and", "or", "not", "start", "boundary"};
static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

typedef struct parser {
    yoke_model *model;
    const char *next;
    int brackets; /* that are open; a line may be broken within them */
    int depth, random_calls;
    yoke_error *error;
} parser;

#define MISTAKE_AT(reader, at, ...) MISTAKE((reader)->model, (at), (reader)->error, __VA_ARGS__)

void suggest_words(suggestion *best, bool are_functions) {
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if ((words[i].least != NONE) == are_functions)
            suggestion_offer(best, words[i].name);
}

static const word *find_word(const char *name) {
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(words[i].name, name) == 0)
            return &words[i];
    return NULL;
}

static bool is_keyword(const char *name) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcmp(keywords[i], name) == 0)
            return true;
    return false;
}

/* Skips blanks and comments, and gives the place of what follows. */
static int place(parser *reader) {
    for (;;) {
        reader->next += strspn(reader->next, reader->brackets ? " \t\r\n" : " \t\r");
        if (*reader->next != '#')
            return (int)(reader->next - reader->model->text);
        reader->next += strcspn(reader->next, "\n");
    }
}

static bool accept(parser *reader, const char *token) {
    place(reader);
    const size_t letters = strspn(token, name_letters);
    return (letters == 0 || letters == strspn(reader->next, name_letters)) &&
           accept_word(&reader->next, token);
}

static bool is_at_name(parser *reader) {
    place(reader);
    return strspn(reader->next, name_letters) > 0 && (*reader->next < '0' || *reader->next > '9');
}

static const char *advice_for(char found) {
    static const struct {
        char found;
        const char *advice;
    } table[] = {{'^', "; a power is written **"},
                 {'&', "; use `and`"},
                 {'|', "; use `or`"},
                 {'!', "; use `not`"},
                 {'~', "; use `not`"},
                 {'?', "; use where(condition, a, b)"},
                 {'%', "; a remainder is a - b*floor(a/b)"},
                 {'=', "; a comparison is written =="},
                 {'[', "; only a field can be read at an offset"}};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].found == found)
            return table[i].advice;
    return "";
}

static yoke_status expected(parser *reader, const char *what) {
    const int at = place(reader);
    const char *found = reader->next;
    if (!*found || *found == '\n')
        return MISTAKE_AT(reader, at, "expected %s, but the %s ends", what, *found ? "line" : "model");
    const int letters = (int)min_u64(strspn(found, name_letters), LONGEST_NAME);
    if (!letters && (!utf8_length(found) || (unsigned char)*found < ' '))
        return MISTAKE_AT(reader, at, "expected %s, not the byte 0x%02x", what, (unsigned char)*found);
    return MISTAKE_AT(reader, at, "expected %s, not `%.*s`%s", what, letters ? letters : utf8_length(found),
                      found, advice_for(*found));
}

static yoke_status read_name(parser *reader, char name[LONGEST_NAME + 1]) {
    if (!is_at_name(reader))
        return expected(reader, "a name");
    const size_t length = strspn(reader->next, name_letters);
    if (length > LONGEST_NAME)
        return MISTAKE_AT(reader, place(reader), "a name has at most %d characters", LONGEST_NAME);
    memcpy(name, reader->next, length);
    name[length] = '\0';
    reader->next += length;
    return YOKE_OK;
}

static yoke_status intern(parser *reader, const char *name, int at, int *index) {
    yoke_model *model = reader->model;
    if (find_word(name) || is_keyword(name))
        return MISTAKE_AT(reader, at, "`%s` is a word of the language, and cannot name a field or a value",
                          name);
    *index = model_find(model, name);
    if (*index != NONE)
        return YOKE_OK;
    if (model->symbol_count == MOST_NAMES)
        return MISTAKE_AT(reader, at, "a model has at most %d names", MOST_NAMES);
    if (!GROW(model->symbols, model->symbol_room, (size_t)model->symbol_count + 1))
        return FAIL_HOST_MEMORY(reader->error, model->symbol_room * sizeof(symbol));
    *index = model->symbol_count++;
    model->symbols[*index] = (symbol){.at = at, .field = NONE};
    memcpy(model->symbols[*index].name, name, strlen(name));
    return YOKE_OK;
}

static int latest(const parser *reader) {
    return reader->model->term_count - 1;
}

static yoke_status append(parser *reader, term made) {
    yoke_model *model = reader->model;
    if (!GROW(model->terms, model->term_room, (size_t)model->term_count + 1))
        return FAIL_HOST_MEMORY(reader->error, model->term_room * sizeof(term));
    model->terms[model->term_count++] = made;
    return YOKE_OK;
}

static yoke_status append_operator(parser *reader, int at, model_op op, int left, int right) {
    return append(reader, (term){TERM_OPERATOR, at, (int)op, {left, right, NONE}});
}

/* Each of these appends terms, of which the last is what it read. */
static yoke_status read_expression(parser *reader);
static yoke_status read_signed(parser *reader);

static yoke_status nest(parser *reader, yoke_status (*read)(parser *)) {
    if (++reader->depth > DEEPEST_NESTING)
        return MISTAKE_AT(reader, place(reader), "an expression is nested at most %d deep", DEEPEST_NESTING);
    TRY(read(reader));
    reader->depth--;
    return YOKE_OK;
}

static yoke_status close_bracket(parser *reader, int opened_at, const char *bracket, const char *what) {
    if (accept(reader, bracket)) {
        reader->brackets--;
        return YOKE_OK;
    }
    /* Whatever comes on a later line is more likely the next statement than a mistake of its own. */
    const char *opened = reader->model->text + opened_at;
    if (!*reader->next || memchr(opened, '\n', (size_t)(reader->next - opened)))
        return MISTAKE_AT(reader, opened_at, "this `%c` is not closed", *opened);
    return expected(reader, what);
}

static yoke_status read_offsets(parser *reader, term *read) {
    const int opened_at = place(reader);
    if (!accept(reader, "["))
        return YOKE_OK;
    reader->brackets++;
    do {
        const int at = place(reader);
        const int sign = accept(reader, "-") ? -1 : (accept(reader, "+"), 1);
        uint64_t distance = 0;
        place(reader);
        if (!accept_number(&reader->next, &distance))
            return expected(reader, "an offset, which is a whole number as in u[0, -1]");
        if (distance > FARTHEST_READ)
            return MISTAKE_AT(reader, at, "a neighbour is at most %d cells away", FARTHEST_READ);
        if (read->offset_count == AXES)
            return MISTAKE_AT(reader, at, "a field has at most %d axes", AXES);
        read->offsets[read->offset_count++] = sign * (int)distance;
    } while (accept(reader, ","));
    return close_bracket(reader, opened_at, "]", "`,` or `]`");
}

static yoke_status finish_laplace(parser *reader, term *call) {
    const term *field = &reader->model->terms[call->parts[0]];
    if (field->kind != TERM_NAME || field->offset_count > 0)
        return MISTAKE_AT(reader, call->at, "laplace takes a field, as in laplace(u) or laplace(u', 4)");
    if (call->parts[1] == NONE)
        return YOKE_OK;
    const term *order = &reader->model->terms[call->parts[1]];
    const double number = order->kind == TERM_NUMBER ? order->number : 0;
    if (number != 2 && number != 4 && number != 6 && number != 8)
        return MISTAKE_AT(reader, order->at, "the order of laplace is 2, 4, 6 or 8");
    call->index = (int)number;
    return YOKE_OK;
}

static yoke_status read_call(parser *reader, const word *function, int at) {
    const int opened_at = place(reader);
    if (!accept(reader, "("))
        return MISTAKE_AT(reader, at, "`%s` is a function, and needs its brackets", function->name);
    reader->brackets++;
    term call = {function->kind, at, function->index, {NONE, NONE, NONE}};
    int count = 0;
    for (bool has_more = (place(reader), *reader->next != ')'); has_more; has_more = accept(reader, ",")) {
        if (count >= 2 && function->most == MOST_NAMES) {
            TRY(append(reader, call));
            call.parts[0] = latest(reader);
        }
        TRY(nest(reader, read_expression));
        call.parts[count == 0 ? 0 : count == 1 || function->most == MOST_NAMES ? 1 : 2] = latest(reader);
        count++;
    }
    TRY(close_bracket(reader, opened_at, ")", "`,` or `)`"));
    if (count < function->least || count > function->most)
        return MISTAKE_AT(reader, at, "`%s` takes %d argument%s%s, not %d", function->name, function->least,
                          function->least == 1 ? "" : "s",
                          function->most == function->least ? ""
                          : function->most == 2             ? " or 2"
                                                            : " or more",
                          count);
    if (call.kind == TERM_LAPLACE)
        TRY(finish_laplace(reader, &call));
    if (call.kind == TERM_RANDOM)
        call.index = reader->random_calls++;
    return append(reader, call);
}

static yoke_status read_named(parser *reader) {
    const int at = place(reader);
    char name[LONGEST_NAME + 1];
    TRY(read_name(reader, name));
    const word *known = find_word(name);
    if (known && known->least != NONE)
        return read_call(reader, known, at);
    if (known)
        return append(reader, (term){known->kind, at, known->index, {NONE, NONE, NONE}});
    if (is_keyword(name))
        return MISTAKE_AT(reader, at, "expected a value, not `%s`", name);
    if (*reader->next == '(') {
        suggestion meant = {name};
        suggest_words(&meant, true);
        return MISTAKE_AT(reader, at, "there is no function `%s`%s", name, meant.text);
    }
    term read = {TERM_NAME, at, .parts = {NONE, NONE, NONE}, .is_new = accept(reader, "'")};
    TRY(intern(reader, name, at, &read.index));
    TRY(read_offsets(reader, &read));
    return append(reader, read);
}

static yoke_status read_atom(parser *reader) {
    const int at = place(reader);
    if (is_at_name(reader))
        return read_named(reader);
    if (accept(reader, "(")) {
        reader->brackets++;
        TRY(nest(reader, read_expression));
        return close_bracket(reader, at, ")", "an operator or `)`");
    }
    term number = {TERM_NUMBER, at, .parts = {NONE, NONE, NONE}};
    if (!accept_decimal(&reader->next, &number.number))
        return expected(reader, "a value");
    return isfinite(number.number) ? append(reader, number)
                                   : MISTAKE_AT(reader, at, "this number is too large");
}

static yoke_status read_signed(parser *reader) {
    int at = place(reader);
    if (accept(reader, "+"))
        return nest(reader, read_signed);
    if (accept(reader, "-")) {
        TRY(nest(reader, read_signed));
        return append_operator(reader, at, OP_NEGATE, latest(reader), NONE);
    }
    TRY(read_atom(reader));
    const int base = latest(reader);
    at = place(reader);
    if (!accept(reader, "**"))
        return YOKE_OK;
    TRY(nest(reader, read_signed));
    return append(reader, (term){TERM_POWER, at, 0, {base, latest(reader), NONE}});
}

typedef struct infix {
    const char *token;
    model_op op;
    bool is_swapped;
} infix;

/* The list ends with no token. */
static const infix *accept_infix(parser *reader, const infix *list) {
    while (list->token && !accept(reader, list->token))
        list++;
    return list->token ? list : NULL;
}

static yoke_status read_chain(parser *reader, const infix *list, yoke_status (*read)(parser *)) {
    TRY(read(reader));
    for (;;) {
        const int left = latest(reader);
        const int at = place(reader);
        const infix *found = accept_infix(reader, list);
        if (!found)
            return YOKE_OK;
        TRY(read(reader));
        TRY(append_operator(reader, at, found->op, left, latest(reader)));
    }
}

static yoke_status read_product(parser *reader) {
    return read_chain(reader, (const infix[]){{"*", OP_MULTIPLY}, {"/", OP_DIVIDE}, {0}}, read_signed);
}

static yoke_status read_sum(parser *reader) {
    return read_chain(reader, (const infix[]){{"+", OP_ADD}, {"-", OP_SUBTRACT}, {0}}, read_product);
}

/* a < b < c means a < b and b < c. */
static yoke_status read_comparison(parser *reader) {
    static const infix list[] = {{"<=", OP_LESS_EQUAL},
                                 {">=", OP_LESS_EQUAL, true},
                                 {"<", OP_LESS},
                                 {">", OP_LESS, true},
                                 {"==", OP_EQUAL},
                                 {"!=", OP_UNEQUAL},
                                 {0}};
    TRY(read_sum(reader));
    for (int left = latest(reader), so_far = NONE;; so_far = latest(reader)) {
        const int at = place(reader);
        const infix *found = accept_infix(reader, list);
        if (!found)
            return YOKE_OK;
        TRY(read_sum(reader));
        const int right = latest(reader);
        TRY(append_operator(reader, at, found->op, found->is_swapped ? right : left,
                            found->is_swapped ? left : right));
        if (so_far != NONE)
            TRY(append_operator(reader, at, OP_AND, so_far, latest(reader)));
        left = right;
    }
}

static yoke_status read_negation(parser *reader) {
    const int at = place(reader);
    if (!accept(reader, "not"))
        return read_comparison(reader);
    TRY(nest(reader, read_negation));
    return append(reader, (term){TERM_NOT, at, 0, {latest(reader), NONE, NONE}});
}

static yoke_status read_conjunction(parser *reader) {
    return read_chain(reader, (const infix[]){{"and", OP_AND}, {0}}, read_negation);
}

static yoke_status read_expression(parser *reader) {
    return read_chain(reader, (const infix[]){{"or", OP_OR}, {0}}, read_conjunction);
}

static yoke_status read_symbol(parser *reader, int *index) {
    const int at = place(reader);
    char name[LONGEST_NAME + 1];
    TRY(read_name(reader, name));
    if (is_at_name(reader)) {
        suggestion meant = {name};
        suggestion_offer(&meant, "start");
        suggestion_offer(&meant, "boundary");
        if (meant.text[0])
            return MISTAKE_AT(reader, at, "no statement begins with `%s`%s", name, meant.text);
    }
    return intern(reader, name, at, index);
}

static yoke_status read_boundary(parser *reader, int at) {
    int field = NONE;
    if (is_at_name(reader))
        TRY(read_symbol(reader, &field));
    if (!accept(reader, ":"))
        return expected(reader, "`:`, as in `boundary: wrap` or `boundary u: wrap`");
    written_rules *written =
        field == NONE ? &reader->model->boundary : &reader->model->symbols[field].boundary;
    written->at = at;
    const char *problem = side_rules_read(&reader->next, 0, &written->rules);
    if (!problem)
        return YOKE_OK;
    const int problem_at = place(reader);
    char name[LONGEST_NAME + 1] = "";
    suggestion meant = {name};
    if (is_at_name(reader) && read_name(reader, name) == YOKE_OK)
        for (size_t i = 0; i < COUNT_OF(boundary_names); i++)
            suggestion_offer(&meant, boundary_names[i]);
    return MISTAKE_AT(reader, problem_at, "%s%s", problem, meant.text);
}

static yoke_status read_statement(parser *reader) {
    const int at = place(reader);
    if (accept(reader, "boundary"))
        return read_boundary(reader, at);
    const bool is_start = accept(reader, "start");
    formula line = {place(reader), reader->model->term_count};
    int index = NONE;
    TRY(read_symbol(reader, &index));
    const bool is_update = !is_start && accept(reader, "'");
    if (*reader->next == ':') {
        suggestion meant = {reader->model->symbols[index].name};
        suggestion_offer(&meant, "boundary");
        return MISTAKE_AT(reader, at, "no statement begins with `%s:`%s", meant.name, meant.text);
    }
    if (!accept(reader, "="))
        return expected(reader, "`=`");
    TRY(read_expression(reader));
    line.end = reader->model->term_count;

    symbol *name = &reader->model->symbols[index];
    formula *own = is_start ? &name->start : is_update ? &name->update : &name->value;
    if (is_written(*own))
        return MISTAKE_AT(reader, line.at, "`%s%s%s` is defined twice", is_start ? "start " : "", name->name,
                          is_update ? "'" : "");
    *own = line;
    if (is_written(name->value) && (is_written(name->start) || is_written(name->update)))
        return MISTAKE_AT(
            reader, name->value.at,
            "`%s` is a field, so write `start %s =` for its first value or `%s' =` for its next", name->name,
            name->name, name->name);
    return YOKE_OK;
}

yoke_status model_read_text(yoke_model *model, yoke_error *error) {
    parser reader = {model, model->text, .error = error};
    accept_word(&reader.next, "\xef\xbb\xbf");
    for (;;) {
        while (accept(&reader, "\n") || accept(&reader, ";"))
            continue;
        if (!*reader.next)
            return YOKE_OK;
        TRY(read_statement(&reader));
        place(&reader);
        if (*reader.next && *reader.next != '\n' && *reader.next != ';')
            return expected(&reader, "an operator or the end of the statement");
    }
}
