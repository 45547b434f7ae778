#include "cli/tasks/sources.h"

#include "base/text.h"
#include "cli/common/launch.h"

#include <yoke/graphs.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 28 };

static const option source_options[SOURCE_OPTIONS] = {
    [EACH_SOURCE] = {"--each-source", "FILE", "a file of vertex ids or names",
                     "one search for each vertex in the file"},
    [RANDOM_SOURCES] = {"--random-sources", "N", "a whole number, 1 or more",
                        "one search for each of N random vertices that have an edge"},
    [REVERSE] = {"--reverse", NULL, NULL, "follow edges backwards"},
};

void sources_start(source_list *list, graph_input *input, option options[SOURCE_OPTIONS]) {
    memcpy(options, source_options, sizeof source_options);
    *list = (source_list){.input = input, .own = options};
}

int sources_parse(source_list *list) {
    const option *own = list->own;
    const task *base = list->input->base;
    TRY(options_exclude(&own[EACH_SOURCE], 2));
    TRY(launch_require_plain_file(&own[EACH_SOURCE]));
    TRY(graph_input_parse(list->input));
    TRY(option_number(&own[RANDOM_SOURCES], 1, INT32_MAX, &list->random_count));
    const char *file = own[EACH_SOURCE].value;
    if (base->input && file && strcmp(base->input, "-") == 0 && strcmp(file, "-") == 0)
        return usage_error("the graph and --each-source cannot both come from stdin");
    task_declare(base, (file_use){file, USE_READ});
    return EXIT_DONE;
}

static int out_of_memory(void) {
    print_error("out of host memory for the sources");
    return EXIT_FAILED;
}

static int sources_reserve(source_list *list, size_t capacity) {
    return GROW(list->ids, list->capacity, capacity) ? EXIT_DONE : out_of_memory();
}

static int refuse_file(const source_list *list, const char *problem) {
    return usage_error("%s: %s: %s", list->given->name, list->given->value, problem);
}

static int read_text(source_list *list, FILE *file) {
    for (size_t size = 0, capacity = BUFSIZ; capacity <= LARGEST_FILE; capacity *= 2) {
        char *grown = realloc(list->text, capacity + 1);
        if (!grown)
            return out_of_memory();
        list->text = grown;
        size += fread(grown + size, 1, capacity - size, file);
        grown[size] = '\0';
        if (ferror(file))
            return refuse_file(list, strerror(errno));
        if (strlen(grown) < size)
            return refuse_file(list, "it is compressed, UTF-16 or not text; save it as UTF-8");
        if (size < capacity)
            return EXIT_DONE;
    }
    return refuse_file(list, "it is larger than the limit of 256 MiB");
}

int sources_take(source_list *list, const option *listed) {
    list->is_file = list->own[EACH_SOURCE].value != NULL;
    const option *given = list->is_file ? &list->own[EACH_SOURCE] : listed;
    if (!given || !given->value)
        return EXIT_DONE;
    list->given = given;
    if (!list->is_file) {
        list->text = strdup(given->value);
        return list->text ? EXIT_DONE : out_of_memory();
    }
    FILE *file = strcmp(given->value, "-") == 0 ? stdin : fopen(given->value, "re");
    if (!file)
        return usage_error("%s: %s: cannot be read: %s", given->name, given->value, strerror(errno));
    const int code = read_text(list, file);
    if (file != stdin)
        fclose(file);
    return code;
}

static char *trim(char *text) {
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && (end[-1] == ' ' || end[-1] == '\t');)
        *--end = '\0';
    return text;
}

/* Cuts the next word from `*text`, in place, undoing a CSV's quotes. */
static char *take_word(char **text, const char *line_end, const char *separators) {
    char *word = *text + strspn(*text, " \t");
    char *from = word;
    char *to = word;
    if (*from == '"') {
        from += csv_closing_quote(word + 1, line_end) - word;
        to = csv_unquote(word, word + 1, from);
        from += *from == '"';
    }
    while (*from && !strchr(separators, *from))
        *to++ = *from++;
    *text = from + (*from != '\0');
    *to = '\0';
    return trim(word);
}

static int append(source_list *list, int64_t id) {
    TRY(sources_reserve(list, list->count + 1));
    list->ids[list->count++] = id;
    return EXIT_DONE;
}

static int find_line(source_list *list, const yoke_graph *graph, bool has_names, char *line, size_t number) {
    int64_t id = 0;
    /* A name may have a comma in it, or begin like a comment. */
    if (has_names && yoke_graph_find(graph, line, &id, NULL) == YOKE_OK)
        return append(list, id);
    for (const char *end = strchr(line, '\0'); *line;) {
        const char *word = take_word(&line, end, has_names ? ",\t" : ",; \t");
        yoke_error error;
        if (!*word)
            continue;
        if (yoke_graph_find(graph, word, &id, &error) == YOKE_OK)
            TRY(append(list, id));
        else if (list->is_file && *word == '#')
            break;
        else if (list->is_file)
            return usage_error("%s:%zu: %s", list->given->value, number, error.message);
        else
            return usage_error("%s: %s", list->given->name, error.message);
    }
    return EXIT_DONE;
}

static int find_all(source_list *list, const yoke_graph *graph, bool has_names) {
    char *line = list->text + (strncmp(list->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (size_t number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        TRY(find_line(list, graph, has_names, trim(line), number));
        line = next;
    }
    if (list->count > 0)
        return EXIT_DONE;
    return list->is_file ? refuse_file(list, "it lists no vertex") : option_refuse(list->given);
}

static int draw(source_list *list) {
    const graph_input *input = list->input;
    if (list->random_count > input->info.vertices)
        return usage_error("--random-sources: the graph has only %" PRIu64 " vertices", input->info.vertices);
    TRY(sources_reserve(list, list->random_count));
    list->count = list->random_count;
    return task_call(
        input->base,
        yoke_graph_sample(list->graph, input->reading.seed, list->ids, list->count, &input->base->error),
        "--random-sources");
}

int sources_choose(source_list *list) {
    const graph_input *input = list->input;
    task *base = input->base;
    list->graph = input->graph;
    if (list->own[REVERSE].value) {
        TRY(task_call(base, yoke_graph_reverse(input->graph, &list->graph, &base->error), "--reverse"));
        if (!input->info.directed && !task_has(base, QUIET))
            print_notice("--reverse changes nothing, since the graph is undirected; --directed changes that");
    }
    if (list->given)
        return find_all(list, list->graph, input->info.has_names);
    return list->random_count ? draw(list) : EXIT_DONE;
}

void sources_free(source_list *list) {
    free(list->text);
    free(list->ids);
}
