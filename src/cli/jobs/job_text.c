#include "cli/jobs/job_text.h"

#include "cli/common/options.h"
#include "cli/jobs/heap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LINES = 1000000, MOST_MIB = 256, PIECE = 1 << 16 };

static size_t count_of(char letter, const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, letter)); text++)
        count++;
    return count;
}

static int read_stream(job_text *text, FILE *file, const char *name) {
    size_t feeds = 0;
    size_t returns = 0;
    for (size_t size = 0, capacity = 0; !feof(file);) {
        if (size + PIECE >= capacity) {
            capacity = 2 * size + PIECE + 1;
            text->bytes = must(realloc(text->bytes, capacity));
        }
        char *piece = text->bytes + size;
        const size_t got = fread(piece, 1, PIECE, file);
        if (ferror(file))
            return usage_error("%s: cannot be read: %s", name, strerror(errno));
        piece[got] = '\0';
        if (strlen(piece) < got)
            return usage_error("%s: it is compressed, UTF-16 or not text; save it as UTF-8", name);
        size += got;
        feeds += count_of('\n', piece);
        returns += count_of('\r', piece);
        /* Lines that end in CR alone would otherwise pass for one, perhaps a comment. */
        text->line_end = feeds ? "\n" : "\r";
        text->line_count = (feeds ? feeds : returns) + (size > 0 && text->bytes[size - 1] != *text->line_end);
        if (text->line_count > MOST_LINES)
            return usage_error("%s: it has more than the limit of %d lines; split the job", name, MOST_LINES);
        if (size > (size_t)MOST_MIB << 20)
            return usage_error("%s: it is longer than the limit of %d MiB; split the job", name, MOST_MIB);
    }
    return EXIT_DONE;
}

int job_text_read(job_text *text, const char *path, const char *name) {
    *text = (job_text){0};
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return usage_error("%s: cannot be read: %s", name, strerror(errno));
    const int code = read_stream(text, file, name);
    if (file != stdin)
        fclose(file);
    return code;
}
