#include "cli/common/json.h"

#include "cli/common/console.h"

#include <inttypes.h>
#include <math.h>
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

/* The bytes of the UTF-8 character at `text`, or 0 if there is none. */
static int character_length(const char *text) {
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned first = (unsigned char)*text;
    const int length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    unsigned point = first & 0xffU >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    return point < least[length] || point > 0x10ffff || point >> 11 == 0xd800 >> 11 ? 0 : length;
}

int json_plain_length(const char *text) {
    int plain = 0;
    for (int length = 0; (unsigned char)text[plain] >= ' ' && !strchr("\"\\", text[plain]) &&
                         (length = character_length(text + plain)) > 0;)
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
