#include "sources.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int id_list_reserve(id_list *list, size_t capacity) {
    int64_t *grown = reallocarray(list->ids, capacity, sizeof *grown);
    if (!grown) {
        fprintf(stderr, "yoke: out of host memory for %zu sources\n", capacity);
        return EXIT_FAILED;
    }
    list->ids = grown;
    list->capacity = capacity;
    return EXIT_DONE;
}

/* Stops at the first word that is no id, and leaves `*text` there. */
static int append_ids(id_list *list, const char **text, const char *separators) {
    for (;;) {
        *text += strspn(*text, separators);
        char *end = NULL;
        errno = 0;
        const int64_t id = strtoll(*text, &end, 10);
        if (**text < '0' || **text > '9' || errno != 0 || !strchr(separators, *end))
            return EXIT_DONE;
        if (list->count == list->capacity)
            CHECK(id_list_reserve(list, 2 * list->capacity + 16));
        list->ids[list->count++] = id;
        *text = end;
    }
}

int id_list_parse(id_list *list, const option *given) {
    const char *text = given->value;
    CHECK(append_ids(list, &text, ", "));
    return *text || list->count == 0 ? option_refuse(given) : EXIT_DONE;
}

int id_list_read(id_list *list, const option *given) {
    FILE *file = strcmp(given->value, "-") == 0 ? stdin : fopen(given->value, "re");
    if (!file)
        return usage_error("%s: %s: cannot be read: %s", given->name, given->value, strerror(errno));
    int code = EXIT_DONE;
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    for (size_t number = 1; code == EXIT_DONE && (length = getline(&line, &capacity, file)) > 0; number++) {
        const char *text = line + (number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        code = append_ids(list, &text, ",; \t\r\n");
        if (code == EXIT_DONE && text != line + length && *text != '#')
            code = usage_error("%s:%zu: '%.*s' is not a vertex id", given->value, number,
                               (int)strcspn(text, ",; \t\r\n"), text);
    }
    if (code == EXIT_DONE && (ferror(file) || list->count == 0))
        code = usage_error("%s: %s: %s", given->name, given->value,
                           ferror(file) ? strerror(errno) : "it lists no vertex");
    free(line);
    if (file != stdin)
        fclose(file);
    return code;
}
