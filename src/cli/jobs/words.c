#include "cli/jobs/words.h"

#include "cli/common/heap.h"

#include <string.h>

#define BLANKS " \t\r\f\v"

static const char continued[] = "it ends in a backslash, but a task is one line";

/* Copies one word from `*from` to `*to`, which never overtakes it. */
static const char *unquote(char **from, char **to) {
    char quote = '\0';
    for (; **from && (quote || !strchr(BLANKS, **from)); ++*from) {
        const char letter = **from;
        const char next = (*from)[1];
        if (letter == quote)
            quote = '\0';
        else if (!quote && (letter == '"' || letter == '\''))
            quote = letter;
        else if (letter == '\\' && !quote && (!next || next == '\r'))
            return continued;
        else if (letter == '\\' && (!quote || (quote == '"' && next && strchr("\"\\$`", next))))
            *(*to)++ = *++*from;
        else
            *(*to)++ = letter;
    }
    return quote ? "a quote is not closed" : NULL;
}

const char *words_split(char *line, word_list *words) {
    *words = (word_list){line, 0};
    char *to = line;
    for (char *from = line + strspn(line, BLANKS); *from && *from != '#'; words->count++) {
        const char *problem = unquote(&from, &to);
        if (problem)
            return problem;
        from += strspn(from, BLANKS);
        *to++ = '\0';
    }
    return NULL;
}

const char *words_keep_whole(char *line, word_list *words) {
    line += strspn(line, BLANKS);
    *words = (word_list){line, *line && *line != '#', true};
    char *end = line;
    for (char *at = line; *at && words->count; at++) {
        const bool is_escape = *at == '\\';
        if (is_escape && (!at[1] || strcmp(at + 1, "\r") == 0))
            return continued;
        at += is_escape;
        end = is_escape || !strchr(BLANKS, *at) ? at + 1 : end;
    }
    *end = '\0';
    return NULL;
}

char **words_vector(word_list words) {
    char **vector = (char **)allocate(words.count + 1, sizeof *vector);
    for (size_t i = 0; i < words.count; i++)
        vector[i] = i ? strchr(vector[i - 1], '\0') + 1 : words.first;
    return vector;
}

char *words_join(word_list words) {
    if (words.is_verbatim)
        return must(strdup(words.first));
    char *text = NULL;
    size_t size = 0;
    FILE *stream = must(open_memstream(&text, &size));
    const char *word = words.first;
    for (size_t i = 0; i < words.count; i++, word++) {
        const char *quote = !*word || *word == '#' || strpbrk(word, BLANKS "'\"\\") ? "'" : "";
        fprintf(stream, "%s%s", i ? " " : "", quote);
        for (; *word; word++)
            if (*word == '\'')
                fputs("'\\''", stream);
            else
                fputc(*word, stream);
        fputs(quote, stream);
    }
    fclose(stream);
    return must(text);
}
