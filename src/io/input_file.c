#include "io/input_file.h"

#include "base/cores.h"
#include "base/sizes.h"
#include "io/archive.h"
#include "io/foreign.h"
#include <stdarg.h>
#include <stdio.h>

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef YOKE_HAS_ZLIB
#include <zlib.h>
#endif
#ifdef YOKE_HAS_ZSTD
#include <zstd.h>
#endif

enum { CODED_BYTES = 1 << 17, DECODED_BYTES = 1 << 18, LARGEST_ZSTD_WINDOW_LOG = 30, LONGEST_UTF16 = 4 };
enum { MAX_DECODERS = 3, SHARE_BYTES = 1 << 19 };

typedef enum encoding { ENCODING_NONE, GZIP, ZSTD, UTF16_LITTLE, UTF16_BIG } encoding;

/* A layer between a file's bytes and its content. */
typedef struct decoder {
    input_file inner;
    encoding kind;
    /* Decodes some of `unread` into `decoded`, and returns what is wrong or NULL. */
    const char *(*decode)(struct decoder *self);
    bool inner_has_ended;
    bool may_end;  /* at a point where complete data can */
    range unread;  /* of `coded` */
    range untaken; /* of `decoded` */
    iconv_t utf16;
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

static encoding encoding_of(const input_file *file) {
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
static const char *decode_gzip(decoder *self) {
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
static const char *decode_zstd(decoder *self) {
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

static const char *decode_utf16(decoder *self) {
    char *from = (char *)self->coded + self->unread.begin;
    char *to = self->decoded;
    size_t left = range_length(self->unread);
    size_t room = DECODED_BYTES;
    const bool is_bad = iconv(self->utf16, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;
    self->unread.begin = self->unread.end - left;
    self->untaken.end = DECODED_BYTES - room;
    self->may_end = left == 0;
    return is_bad ? "half of a surrogate pair" : NULL;
}

static yoke_status top_up(decoder *self, yoke_error *error) {
    const size_t kept = range_length(self->unread);
    if (self->inner_has_ended || kept >= LONGEST_UTF16)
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
        const char *problem = self->decode(self);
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

yoke_status converter_open(iconv_t *converter, const char *from, yoke_error *error) {
    *converter = iconv_open("UTF-8", from);
    if ((intptr_t)*converter == -1)
        return FAIL(error, YOKE_SYSTEM_FAILED, "iconv cannot convert from %s: %s", from, strerror(errno));
    return YOKE_OK;
}

static yoke_status start(decoder *self, yoke_error *error) {
    bool has_memory = true;
    if (self->kind == UTF16_LITTLE || self->kind == UTF16_BIG) {
        TRY(converter_open(&self->utf16, self->kind == UTF16_BIG ? "UTF-16BE" : "UTF-16LE", error));
        self->decode = decode_utf16;
    }
#ifdef YOKE_HAS_ZLIB
    if (self->kind == GZIP) {
        self->decode = decode_gzip;
        has_memory = inflateInit2(&self->gzip, 16 + MAX_WBITS) == Z_OK;
    }
#endif
#ifdef YOKE_HAS_ZSTD
    if (self->kind == ZSTD) {
        self->decode = decode_zstd;
        self->zstd = ZSTD_createDCtx();
        has_memory = self->zstd != NULL;
        if (has_memory)
            ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW_LOG);
    }
#endif
    if (!self->decode)
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: it is compressed with %s, and this yoke was built without %s; pipe it in through %s",
                    self->inner.name, encoding_names[self->kind],
                    self->kind == GZIP ? "zlib1g-dev" : "libzstd-dev",
                    self->kind == GZIP ? "zcat" : "zstdcat");
    return has_memory ? YOKE_OK : FAIL_HOST_MEMORY(error, DECODED_BYTES);
}

/* Turns `file` into its decoded content, with the head still to be read. */
static yoke_status decoder_wrap(input_file *file, encoding kind, yoke_error *error) {
    decoder *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_HOST_MEMORY(error, sizeof *self);
    self->inner = *file;
    self->kind = kind;
    *file = (input_file){.name = self->inner.name, .read = read_decoded, .decoder = self, .descriptor = -1};
    return start(self, error);
}

/* Returns the next one in. */
static decoder *decoder_close(decoder *self, input_file *file) {
    if (self->decode == decode_utf16)
        iconv_close(self->utf16);
#ifdef YOKE_HAS_ZLIB
    if (self->kind == GZIP)
        inflateEnd(&self->gzip);
#endif
#ifdef YOKE_HAS_ZSTD
    ZSTD_freeDCtx(self->zstd);
#endif
    decoder *next = self->inner.decoder;
    *file = self->inner;
    free(self);
    return next;
}

static yoke_status unreadable(const input_file *file, int cause, yoke_error *error) {
    return FAIL(error, YOKE_BAD_INPUT, "%s: cannot be read: %s", file->name, strerror(cause));
}

static yoke_status read_stream(input_file *file, char *target, size_t wanted, size_t *got,
                               yoke_error *error) {
    while (*got < wanted) {
        const ssize_t count = read(file->descriptor, target + *got, wanted - *got);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return unreadable(file, errno, error);
        *got += count > 0 ? (size_t)count : 0;
    }
    return YOKE_OK;
}

/* Returns 0 or an errno. */
static int read_range(const input_file *file, uint64_t offset, char *target, range bytes) {
    while (bytes.begin < bytes.end) {
        const ssize_t count =
            pread(file->descriptor, target + bytes.begin, range_length(bytes), (off_t)(offset + bytes.begin));
        if (count == 0)
            return ENODATA; /* it shrank while we read */
        if (count < 0 && errno != EINTR)
            return errno;
        bytes.begin += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

/* Copying on every core into a reused buffer costs less than a mapping's page faults, which also
 * contend with CUDA's start-up for the address space. */
yoke_status input_read_at(const input_file *file, range bytes, char *target, yoke_error *error) {
    const uint64_t count = range_length(bytes);
    const uint64_t shares = divide_up(count, SHARE_BYTES);
    int cause = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : cause) if (shares > 1)
    for (uint64_t i = 0; i < shares; i++) {
        const int own = read_range(file, bytes.begin, target, range_share(count, shares, i));
        cause = own > cause ? own : cause;
    }
    return cause != 0 ? unreadable(file, cause, error) : YOKE_OK;
}

static yoke_status read_regular(input_file *file, char *target, size_t wanted, size_t *got,
                                yoke_error *error) {
    const uint64_t count = min_u64(wanted, file->plain_size - file->offset);
    TRY(input_read_at(file, (range){file->offset, file->offset + count}, target, error));
    file->offset += count;
    *got = count;
    return YOKE_OK;
}

static yoke_status recognise(input_file *file, yoke_error *error) {
    for (int layers = 0;; layers++) {
        file->head_size = 0;
        TRY(file->read(file, file->head, HEAD_BYTES, &file->head_size, error));
        TRY(foreign_refuse_binary(file, error));
        if (input_is_archive(file)) {
            TRY(archive_open(file, error));
            if (file->member)
                continue;
        }
        const encoding found = encoding_of(file);
        if (found == ENCODING_NONE)
            return YOKE_OK;
        if (layers >= MAX_DECODERS)
            return FAIL(error, YOKE_BAD_INPUT, "%s: it is compressed more than twice", file->name);
        TRY(decoder_wrap(file, found, error));
    }
}

void notes_add(note_list *notes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (notes->count < MAX_NOTES)
        vsnprintf(notes->texts[notes->count++], NOTE_BYTES, format, arguments);
    va_end(arguments);
}

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

yoke_status input_open(input_file *file, const char *path, yoke_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *file = (input_file){.name = input_name(path), .is_stdin = is_stdin, .read = read_stream};
    TRY(cores_check_threads(error));
    file->descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return unreadable(file, errno, error);
    struct stat facts;
    if (fstat(file->descriptor, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0 &&
        lseek(file->descriptor, 0, SEEK_CUR) == 0) {
        file->plain_size = (uint64_t)facts.st_size;
        file->read = read_regular;
    }
    const yoke_status status = recognise(file, error);
    if (status != YOKE_OK)
        input_close(file);
    return status;
}

yoke_status input_read(input_file *file, char *target, size_t wanted, size_t *got, yoke_error *error) {
    const size_t early = min_u64(wanted, file->head_size - file->head_taken);
    memcpy(target, file->head + file->head_taken, early);
    file->head_taken += early;
    size_t late = 0;
    /* A short head was the end, and a terminal would wait for a second one. */
    const yoke_status status = file->head_size < HEAD_BYTES
                                   ? YOKE_OK
                                   : file->read(file, target + early, wanted - early, &late, error);
    *got = early + late;
    return status;
}

void input_seek(input_file *file, uint64_t offset) {
    file->head_taken = min_u64(offset, file->head_size);
    file->offset = max_u64(offset, file->head_size);
}

void input_close(input_file *file) {
    for (decoder *layer = file->decoder; layer;)
        layer = decoder_close(layer, file);
    archive_close(file);
    if (!file->is_stdin && file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

bool input_starts_with(const input_file *file, const char *magic, size_t size) {
    return file->head_size >= size && memcmp(file->head, magic, size) == 0;
}

bool path_ends_with(const char *path, const char *suffix) {
    const size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}
