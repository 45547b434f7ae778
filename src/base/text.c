#include "base/text.h"

int utf8_length(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint32_t first = (unsigned char)*text;
    const int length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    uint32_t code = first & 0xffU >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

bool utf8_is_valid(const char *text) {
    for (int length = 1; *text && length > 0; text += length)
        length = (unsigned char)*text < 0x80 ? 1 : utf8_length(text);
    return !*text;
}

char *utf8_put(char *target, uint32_t code) {
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *target++ = (char)(leads[following] | code >> 6 * following);
    while (following-- > 0)
        *target++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return target;
}

char *decimal_put(char *target, int64_t number) {
    char digits[20];
    int count = 0;
    for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; rest > 0 || count == 0;
         rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    if (number < 0)
        *target++ = '-';
    while (count > 0)
        *target++ = digits[--count];
    return target;
}

char *csv_put(char *target, const char *text, bool guards_formulas) {
    const bool needs_quotes = strpbrk(text, ",;\"\r\n") != NULL;
    if (needs_quotes)
        *target++ = '"';
    if (guards_formulas && csv_is_formula(text))
        *target++ = '\'';
    for (; *text; text++) {
        if (*text == '"')
            *target++ = '"';
        *target++ = *text;
    }
    if (needs_quotes)
        *target++ = '"';
    return target;
}

const char *csv_closing_quote(const char *text, const char *end) {
    while (text < end && (*text != '"' || (text + 1 < end && text[1] == '"')))
        text += *text == '"' ? 2 : 1;
    return text;
}

char *csv_unquote(char *target, const char *text, const char *end) {
    while (text < end) {
        const char c = *text;
        text += c == '"' ? 2 : 1;
        *target++ = c;
    }
    return target;
}
