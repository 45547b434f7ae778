#include "cli/common/heap.h"

#include "cli/common/options.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *must(void *memory) {
    if (memory)
        return memory;
    console_redirect(NULL);
    print_error("out of host memory for the job");
    _Exit(EXIT_FAILED);
}

void *allocate(size_t count, size_t size) {
    return must(calloc(count ? count : 1, size));
}

char *formatted(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void *named_find(void *const *set, const char *name) {
    void **node = (void **)tfind((const void *)&name, set, by_name);
    return node ? *node : NULL;
}

void *named_add(void **set, const char *name, size_t size) {
    char *entry = named_find(set, name);
    if (entry)
        return entry;
    const size_t bytes = strlen(name) + 1;
    entry = allocate(1, size + bytes);
    *(const char **)entry = memcpy(entry + size, name, bytes);
    return *(void **)must(tsearch(entry, set, by_name));
}
