#include "io/text/numbers.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 400, EXACT_POWERS = 22, LARGEST_EXPONENT = 100000 };

#define EXACT_IN_DOUBLE ((uint64_t)1 << 53)
/* From here on, spreadsheets save 1.23457E+11 and lose the other digits. */
#define SPREADSHEET_ROUNDS_AT 100000000000ULL

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
    bool is_negative;
    bool is_plain;   /* no decimal mark and no exponent */
    bool is_inexact; /* there were more digits than fit */
} decimal;

/* Also takes the typographic minus. */
static bool take_sign(substring *text) {
    const bool is_long = substring_length(*text) >= 3 && memcmp(text->begin, "\xe2\x88\x92", 3) == 0;
    const bool is_short = !substring_is_empty(*text) && (*text->begin == '-' || *text->begin == '+');
    const bool is_negative = is_long || (is_short && *text->begin == '-');
    text->begin += is_long ? 3 : is_short;
    return is_negative;
}

/* Fortran writes D for E. */
static bool scan_exponent(substring text, decimal *number) {
    const char letter = (char)(*text.begin++ | 0x20);
    const bool is_negative = take_sign(&text);
    if ((letter != 'e' && letter != 'd') || substring_is_empty(text))
        return false;
    int exponent = 0;
    for (; text.begin < text.end && is_digit(*text.begin); text.begin++)
        exponent = exponent < LARGEST_EXPONENT ? exponent * 10 + (*text.begin - '0') : exponent;
    number->exponent += is_negative ? -exponent : exponent;
    return substring_is_empty(text);
}

static bool scan_decimal(substring text, decimal *number) {
    *number = (decimal){.is_negative = take_sign(&text)};
    if (substring_length(text) > LONGEST_NUMBER)
        return false;
    const char *const begin = text.begin;
    const char *mark = NULL;
    uint64_t digits = 0;
    for (; text.begin < text.end; text.begin++) {
        const char c = *text.begin;
        if (is_digit(c) && digits < UINT64_MAX / 10 - 1) {
            digits = digits * 10 + (uint64_t)(c - '0');
        } else if (is_digit(c)) {
            number->exponent++;
            number->is_inexact |= c != '0';
        } else if ((c == '.' || c == ',') && !mark) {
            mark = text.begin;
        } else {
            break;
        }
    }
    number->digits = digits;
    number->exponent -= mark ? (int)(text.begin - mark - 1) : 0;
    number->is_plain = !mark && substring_is_empty(text);
    return text.begin - begin > (mark != NULL) && (substring_is_empty(text) || scan_exponent(text, number));
}

bool substring_is_grouped(substring field, char mark) {
    take_sign(&field);
    const size_t length = substring_length(field);
    if (length < 5 || length % 4 == 0 || *field.begin == '0')
        return false;
    for (size_t i = 0; i < length; i++)
        if ((length - i) % 4 == 0 ? field.begin[i] != mark : !is_digit(field.begin[i]))
            return false;
    return true;
}

const char *parse_whole(substring field, char separator, uint64_t *number) {
    static const char not_whole[] = "not a whole number from 0 to 2^63 - 1";
    const bool may_be_european = separator == ';' || separator == '\t';
    if (substring_is_grouped(field, ',') || (may_be_european && substring_is_grouped(field, '.')))
        return "which may have a thousands separator; save ids as plain digits";
    decimal written;
    if (!scan_decimal(field, &written) || written.is_negative || written.is_inexact)
        return not_whole;
    uint64_t value = written.digits;
    for (int i = written.exponent; i < 0 && value > 0; i++, value /= 10)
        if (value % 10 != 0)
            return not_whole;
    for (int i = 0; i < written.exponent && i < 20; i++)
        value = multiply_capped(value, 10);
    if (value > INT64_MAX)
        return not_whole;
    if (!written.is_plain && value >= (written.exponent > 0 ? SPREADSHEET_ROUNDS_AT : EXACT_IN_DOUBLE))
        return "which has probably been rounded; save ids as plain digits";
    *number = value;
    return NULL;
}

/* `text` is a number without its sign. */
static double convert_slowly(substring text) {
    char plain[LONGEST_NUMBER + 1];
    size_t length = 0;
    for (const char *c = text.begin; c < text.end; c++) {
        if (*c == '\xe2') { /* a typographic minus */
            plain[length++] = '-';
            c += 2;
        } else {
            plain[length++] = (char)(*c == ',' ? '.' : (*c | 0x20) == 'd' ? 'e' : *c);
        }
    }
    plain[length] = '\0';
    /* The program that uses the library may have set a locale with a decimal comma. The C locale is
     * built in, so asking for it allocates nothing. */
    locale_t standard = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const double magnitude = strtod_l(plain, NULL, standard);
    freelocale(standard);
    return magnitude;
}

bool parse_real(substring field, double *number) {
    static const double powers[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    decimal written;
    const bool is_finite = scan_decimal(field, &written);
    take_sign(&field);
    if (!is_finite && !substring_is_any(field, "inf infinity nan"))
        return false;
    if (!number)
        return true;
    double magnitude = 0;
    if (!is_finite)
        magnitude = substring_is(field, "nan") ? NAN : INFINITY;
    else if (written.digits > EXACT_IN_DOUBLE || abs(written.exponent) > EXACT_POWERS)
        magnitude = convert_slowly(field);
    else if (written.exponent < 0) /* Both operands are exact, so the result is rounded once. */
        magnitude = (double)written.digits / powers[-written.exponent];
    else
        magnitude = (double)written.digits * powers[written.exponent];
    *number = written.is_negative ? -magnitude : magnitude;
    return true;
}

bool substring_looks_numeric(substring field) {
    decimal written;
    if (scan_decimal(field, &written))
        return true;
    take_sign(&field);
    int points = 0; /* three make an IP address */
    bool has_digit = false;
    for (const char *c = field.begin; c < field.end; c++) {
        points += *c == '.';
        has_digit |= is_digit(*c);
        /* The high bytes are those of the no-break spaces. */
        if (!is_digit(*c) && !strchr(".,;|' \t\xc2\xa0\xe2\x80\xaf", *c))
            return false;
    }
    return has_digit && points < 3;
}

bool substring_means_missing(substring field) {
    return substring_is_any(field, "na n/a nan null none inf \\N") || starts_with_cell_error(field.begin);
}

bool substring_means_total(substring field) {
    if (substring_length(field) < 3 || is_digit(*field.begin) || is_digit(field.end[-1]))
        return false;
    substring_take_suffix(&field, ":");
    return substring_is_any(field, "total totals subtotal sum") || substring_is(field, "grand total");
}

yoke_status lines_unusual_whole(line_reader *reader, const char *what, uint64_t *number) {
    const substring field = lines_field(reader);
    if (substring_is_empty(field))
        return LINE_FAIL(reader, "%s is missing", what);
    const char *problem = parse_whole(field, reader->separator, number);
    return problem ? LINE_FAIL(reader, "%s is '%.*s', %s", what, SUBSTRING_TEXT(field), problem) : YOKE_OK;
}

yoke_status lines_skip_real(line_reader *reader, const char *what) {
    const substring field = lines_field(reader);
    if (substring_is_empty(field))
        return LINE_FAIL(reader, "%s is missing", what);
    if (!parse_real(field, NULL))
        return LINE_FAIL(reader, "%s is '%.*s', not a number", what, SUBSTRING_TEXT(field));
    return YOKE_OK;
}
