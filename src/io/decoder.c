#include "io/decoder.h"

#include "base/sizes.h"
#include "io/text/utf8.h"

#include <stdlib.h>
#include <string.h>
#ifdef YOKE_HAS_ZLIB
#include <zlib.h>
#endif
#ifdef YOKE_HAS_ZSTD
#include <zstd.h>
#endif

enum { CODED_BYTES = 1 << 17, DECODED_BYTES = 1 << 18, LARGEST_ZSTD_WINDOW_LOG = 30 };

typedef struct decoder {
    input_file inner;
    encoding kind;
    /* Decodes some of `unread` into `decoded`, and returns what is wrong or NULL. */
    const char *(*step)(struct decoder *self);
    bool inner_has_ended;
    bool may_end;  /* at a point where complete data can */
    range unread;  /* of `coded` */
    range untaken; /* of `decoded` */
#ifdef YOKE_HAS_ZLIB
    z_stream gzip;
#endif
#ifdef YOKE_HAS_ZSTD
    ZSTD_DCtx *zstd;
#endif
    unsigned char coded[CODED_BYTES];
    char decoded[DECODED_BYTES];
} decoder;

static const char *const encoding_names[] = {"", "gzip", "zstd", "UTF-16", "UTF-16"};

encoding encoding_of(const input_file *file) {
    const char *head = file->head;
    if (input_starts_with(file, "\x1f\x8b", 2))
        return GZIP;
    /* pzstd begins with a skippable frame. */
    if (input_starts_with(file, "\x28\xb5\x2f\xfd", 4) || input_starts_with(file, "\x50\x2a\x4d\x18", 4))
        return ZSTD;
    /* Without a byte-order mark, UTF-16 shows in the zero halves of its first two characters. */
    const bool has_two = file->head_size >= 4;
    if (input_starts_with(file, "\xff\xfe", 2) || (has_two && head[0] && !head[1] && head[2] && !head[3]))
        return UTF16_LITTLE;
    if (input_starts_with(file, "\xfe\xff", 2) || (has_two && !head[0] && head[1] && !head[2] && head[3]))
        return UTF16_BIG;
    return ENCODING_NONE;
}

#ifdef YOKE_HAS_ZLIB
static const char *step_gzip(decoder *self) {
    /* Another member may follow one that has ended, and so may zeros that fill a block. */
    while (self->may_end && range_length(self->unread) > 0 && self->coded[self->unread.begin] == 0)
        self->unread.begin++;
    if (self->may_end && range_length(self->unread) == 0)
        return NULL;
    z_stream *stream = &self->gzip;
    if (self->may_end)
        inflateReset(stream);
    stream->next_in = self->coded + self->unread.begin;
    stream->avail_in = (uInt)range_length(self->unread);
    stream->next_out = (Bytef *)self->decoded;
    stream->avail_out = DECODED_BYTES;
    const int result = inflate(stream, Z_NO_FLUSH);
    self->unread.begin = self->unread.end - stream->avail_in;
    self->untaken.end = DECODED_BYTES - stream->avail_out;
    self->may_end = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return NULL;
    return stream->msg ? stream->msg : zError(result);
}
#endif

#ifdef YOKE_HAS_ZSTD
static const char *step_zstd(decoder *self) {
    if (self->may_end && range_length(self->unread) == 0)
        return NULL;
    ZSTD_inBuffer from = {self->coded, self->unread.end, self->unread.begin};
    ZSTD_outBuffer to = {self->decoded, DECODED_BYTES, 0};
    const size_t result = ZSTD_decompressStream(self->zstd, &to, &from);
    self->unread.begin = from.pos;
    self->untaken.end = to.pos;
    self->may_end = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}
#endif

static uint32_t utf16_unit(const decoder *self, uint64_t at) {
    const bool is_big = self->kind == UTF16_BIG;
    return (uint32_t)self->coded[at + !is_big] << 8 | self->coded[at + is_big];
}

static const char *step_utf16(decoder *self) {
    _Static_assert(DECODED_BYTES >= 2 * CODED_BYTES, "whatever is unread must fit when decoded");
    char *end = self->decoded;
    while (range_length(self->unread) >= 2) {
        uint32_t code = utf16_unit(self, self->unread.begin);
        if (code >= 0xd800 && code < 0xe000) {
            if (range_length(self->unread) < 4)
                break;
            const uint32_t low = utf16_unit(self, self->unread.begin += 2);
            if (code >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
                return "half of a surrogate pair";
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        }
        self->unread.begin += 2;
        end = utf8_put(end, code);
    }
    self->untaken.end = (uint64_t)(end - self->decoded);
    self->may_end = range_length(self->unread) == 0;
    return NULL;
}

static yoke_status top_up(decoder *self, yoke_error *error) {
    const size_t kept = range_length(self->unread);
    if (self->inner_has_ended || kept >= LONGEST_UTF8)
        return YOKE_OK;
    memmove(self->coded, self->coded + self->unread.begin, kept);
    size_t got = 0;
    TRY(input_read(&self->inner, (char *)self->coded + kept, CODED_BYTES - kept, &got, error));
    self->unread = (range){0, kept + got};
    self->inner_has_ended = kept + got < CODED_BYTES;
    return YOKE_OK;
}

/* Leaves nothing untaken only at the end. */
static yoke_status decode_more(decoder *self, yoke_error *error) {
    const char *name = self->inner.name;
    self->untaken = (range){0, 0};
    for (bool has_moved = true; self->untaken.end == 0 && (has_moved || !self->inner_has_ended);) {
        TRY(top_up(self, error));
        const uint64_t before = self->unread.begin;
        const char *problem = self->step(self);
        if (problem)
            return FAIL(error, YOKE_BAD_INPUT, "%s: its %s data cannot be decoded: %s", name,
                        encoding_names[self->kind], problem);
        has_moved = self->unread.begin != before;
    }
    if (self->untaken.end == 0 && !self->may_end)
        return FAIL(error, YOKE_BAD_INPUT, "%s: its %s data ends early; the file is truncated", name,
                    encoding_names[self->kind]);
    return YOKE_OK;
}

static yoke_status read_decoded(input_file *file, char *target, size_t wanted, size_t *got,
                                yoke_error *error) {
    decoder *self = file->decoder;
    while (*got < wanted) {
        if (range_length(self->untaken) == 0)
            TRY(decode_more(self, error));
        const size_t count = min_u64(wanted - *got, range_length(self->untaken));
        if (count == 0)
            break;
        memcpy(target + *got, self->decoded + self->untaken.begin, count);
        self->untaken.begin += count;
        *got += count;
    }
    return YOKE_OK;
}

static yoke_status start(decoder *self, yoke_error *error) {
    bool has_memory = true;
    if (self->kind == UTF16_LITTLE || self->kind == UTF16_BIG)
        self->step = step_utf16;
#ifdef YOKE_HAS_ZLIB
    if (self->kind == GZIP) {
        self->step = step_gzip;
        has_memory = inflateInit2(&self->gzip, 16 + MAX_WBITS) == Z_OK;
    }
#endif
#ifdef YOKE_HAS_ZSTD
    if (self->kind == ZSTD) {
        self->step = step_zstd;
        self->zstd = ZSTD_createDCtx();
        has_memory = self->zstd != NULL;
        if (has_memory)
            ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW_LOG);
    }
#endif
    if (!self->step)
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: it is compressed with %s, and this yoke was built without %s; pipe it in through %s",
                    self->inner.name, encoding_names[self->kind],
                    self->kind == GZIP ? "zlib1g-dev" : "libzstd-dev",
                    self->kind == GZIP ? "zcat" : "zstdcat");
    return has_memory ? YOKE_OK : FAIL_HOST_MEMORY(error, DECODED_BYTES);
}

yoke_status decoder_wrap(input_file *file, encoding kind, yoke_error *error) {
    decoder *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_HOST_MEMORY(error, sizeof *self);
    self->inner = *file;
    self->kind = kind;
    *file = (input_file){.name = self->inner.name, .read = read_decoded, .decoder = self, .descriptor = -1};
    return start(self, error);
}

void decoder_unwrap(input_file *file) {
    decoder *self = file->decoder;
#ifdef YOKE_HAS_ZLIB
    if (self->kind == GZIP)
        inflateEnd(&self->gzip);
#endif
#ifdef YOKE_HAS_ZSTD
    ZSTD_freeDCtx(self->zstd);
#endif
    *file = self->inner;
    free(self);
}
