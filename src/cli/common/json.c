#include "cli/common/json.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/heap.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void json_word(const char *name, const char *word) {
    print_json(",\"%s\":\"%s\"", name, word);
}

void json_count(const char *name, uint64_t count) {
    print_json(",\"%s\":%" PRIu64, name, count);
}

void json_counts(const char *name, const uint64_t counts[], size_t length) {
    print_json(",\"%s\":[", name);
    for (size_t i = 0; i < length; i++)
        print_json("%s%" PRIu64, i ? "," : "", counts[i]);
    print_json("]");
}

void json_real(const char *name, double number) {
    if (isfinite(number))
        print_json(",\"%s\":%.9g", name, number);
    else
        print_json(",\"%s\":null", name);
}

void json_flag(const char *name, bool flag) {
    print_json(",\"%s\":%s", name, flag ? "true" : "false");
}

int json_plain_length(const char *text) {
    int plain = 0;
    for (int length = 0; (unsigned char)text[plain] >= ' ' && !strchr("\"\\", text[plain]) &&
                         (length = utf8_length(text + plain)) > 0;)
        plain += length;
    return plain;
}

void json_string(const char *text) {
    print_json("\"");
    while (*text) {
        const int plain = json_plain_length(text);
        const unsigned byte = (unsigned char)*text;
        if (plain > 0)
            print_json("%.*s", plain, text);
        else if (byte == '"' || byte == '\\')
            print_json("\\%c", *text);
        else
            print_json("\\u%04x", byte < 0x80 ? byte : 0xdc00 + byte);
        text += plain > 0 ? plain : 1;
    }
    print_json("\"");
}

void json_text(const char *name, const char *text) {
    print_json(",\"%s\":%s", name, text ? "" : "null");
    if (text)
        json_string(text);
}

/* ---- Reading ---- */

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
    return utf8_put(to, point);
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
