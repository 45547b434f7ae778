#include "io/text/utf8.h"

char *utf8_put(char *target, uint32_t code) {
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *target++ = (char)(leads[following] | code >> 6 * following);
    while (following-- > 0)
        *target++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return target;
}

bool utf8_is_valid(const char *text, size_t size) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t i = 0; i < size;) {
        uint32_t code = bytes[i++];
        if (code < 0x80)
            continue;
        const size_t following = (size_t)(code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
        if (following == 0 || following > size - i || code >= 0xf8)
            return false;
        code &= 0x3fU >> following;
        for (const size_t end = i + following; i < end; i++) {
            if (bytes[i] >> 6 != 2)
                return false;
            code = code << 6 | (bytes[i] & 0x3fU);
        }
        if (code < least[following] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
}

char *utf8_from_windows_1252(char *target, const char *text, size_t size) {
    /* Bytes 0x80 to 0x9f. The others are their own code points. */
    static const uint16_t codes[32] = {0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021,
                                       0x2c6,  0x2030, 0x160,  0x2039, 0x152,  0x8d,   0x17d,  0x8f,
                                       0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                       0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)text[i];
        target = utf8_put(target, byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte);
    }
    return target;
}
