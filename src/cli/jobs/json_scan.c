#include "cli/jobs/json_scan.h"

#include "cli/jobs/heap.h"

#include <stdlib.h>
#include <string.h>

static const char *past_blanks(const char *text) {
    return text + strspn(text, " \t\r\n");
}

static const char *past_string(const char *text) {
    for (text++; *text != '"'; text += *text == '\\' && text[1] ? 2 : 1)
        if (!*text)
            return NULL;
    return text + 1;
}

const char *scan_past(const char *value) {
    if (!value || !*value)
        return NULL;
    if (!strchr("\"{[", *value))
        return value + strcspn(value, ",]}");
    size_t depth = 0;
    do {
        depth += *value == '{' || *value == '[';
        depth -= *value == '}' || *value == ']';
        value = *value == '"' ? past_string(value) : *value ? value + 1 : NULL;
    } while (value && depth > 0);
    return value ? past_blanks(value) : NULL;
}

const char *scan_next(const char *element) {
    const char *end = scan_past(element);
    return end && *end == ',' ? past_blanks(end + 1) : NULL;
}

const char *scan_first(const char *array) {
    const char *first = array && *array == '[' ? past_blanks(array + 1) : NULL;
    return first && *first != ']' ? first : NULL;
}

const char *scan_member(const char *object, const char *name) {
    const size_t length = strlen(name);
    for (const char *key = object && *object == '{' ? past_blanks(object + 1) : NULL; key && *key == '"';) {
        const char *colon = scan_past(key);
        if (!colon || *colon != ':')
            return NULL;
        const char *value = past_blanks(colon + 1);
        if (strncmp(key + 1, name, length) == 0 && key[length + 1] == '"')
            return value;
        key = scan_next(value);
    }
    return NULL;
}

/* The number in the \uXXXX at `text`, or 0. */
static unsigned escaped_unit(const char *text) {
    char digits[5] = "";
    if (strncmp(text, "\\u", 2) == 0 && strspn(text + 2, "0123456789abcdefABCDEF") >= 4)
        memcpy(digits, text + 2, 4);
    return (unsigned)strtoul(digits, NULL, 16);
}

static char *put_code_point(char *to, unsigned point) {
    /* json_string writes a byte that is not UTF-8 as a lone surrogate. */
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        *to++ = (char)(point & 0xff);
        return to;
    }
    int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *to++ = (char)((0xff80U >> more & 0xff) | point >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return to;
}

char *scan_string(const char *value) {
    static const char letters[] = "bfnrt";
    const char *end = value && *value == '"' ? past_string(value) : NULL;
    if (!end)
        return NULL;
    char *text = allocate((size_t)(end - value), 1);
    char *to = text;
    for (value++; value < end - 1;) {
        const unsigned unit = escaped_unit(value);
        const bool is_pair = unit >> 10 == 0xd800 >> 10 && escaped_unit(value + 6) >> 10 == 0xdc00 >> 10;
        if (unit != 0) {
            to = put_code_point(
                to, is_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (escaped_unit(value + 6) & 0x3ff)) : unit);
            value += is_pair ? 12 : 6;
        } else if (*value == '\\') {
            const char *letter = strchr(letters, value[1]);
            *to++ = *(letter ? &"\b\f\n\r\t"[letter - letters] : value + 1);
            value += 2;
        } else {
            *to++ = *value++;
        }
    }
    return text;
}

uint64_t scan_number(const char *value) {
    if (!value)
        return 0;
    return *value == '"' ? strtoull(value + 1, NULL, 16) : strtoull(value, NULL, 10);
}
