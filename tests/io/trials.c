#include "trials.h"

#include "base/hash.h"
#include "io/graph/reader.h"

#include <stdarg.h>

byte_buffer content;

void on_ranks(rank_body *body, void *context) {
    if (world())
        body(world(), context);
    else
        run_on_threads((int)draw(2, 5), body, context);
}

void put_bytes(const void *bytes, size_t size) {
    EXPECT_OK(buffer_append(&content, bytes, size, &last_error));
}

void put(const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    put_bytes(text, (size_t)vsnprintf(text, sizeof text, format, arguments));
    va_end(arguments);
}

int try_content(rank_body *agree, trial given, size_t window_bytes, const char *words) {
    for (int is_stream = 0; is_stream < 2; is_stream++) {
        const int descriptor = make_file(given.path, content.bytes, content.size, is_stream);
        given.sizes.window_bytes = draw(window_bytes, 2 * window_bytes);
        given.sizes.piece_bytes = draw(1, 900);
        on_ranks(agree, &given);
        close(descriptor);
        EXPECT_OK(ranks_broadcast(world(), 0, &given.outcome, sizeof given.outcome, &last_error));
        last_error = given.outcome;
        EXPECT_FAILURE(last_error.status, words ? YOKE_BAD_INPUT : YOKE_OK, words);
    }
    uint64_t notes = (uint64_t)given.notes;
    EXPECT_OK(ranks_combine(world(), COMBINE_MAX, &notes, 1, &last_error));
    return (int)notes;
}

void put_edges(const char *prefix, uint64_t stride, const char *line_end, range numbers) {
    for (uint64_t i = numbers.begin; i < numbers.end; i++)
        put("%s%" PRIu64 " %" PRIu64 "%s", prefix, stride * (random_at(1, i) % VERTICES + 1),
            stride * (random_at(2, i) % VERTICES + 1), line_end);
}

void put_npy(const char *type, bool is_fortran, const char *shape, uint64_t count) {
    content.size = 0;
    put_bytes("\x93NUMPY\1\0\x76", 10);
    put("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type, is_fortran ? "True" : "False", shape);
    put("%*s\n", 127 - (int)content.size, "");
    for (uint64_t i = 0; i < count; i++)
        put_bytes(&(uint32_t){(uint32_t)(random_at(3, i) % 100000)}, 4);
}

void expect_reading(yoke_ranks *ranks, void *context) {
    const expectation *expected = context;
    edge_list list;
    yoke_error error = {0};
    yoke_status status =
        graph_read(&list, &(note_list){0}, expected->path, &(yoke_graph_options){.ranks = ranks},
                   (text_sizes){.window_bytes = 4000}, &error);
    status = status ? status : ranks_combine(ranks, COMBINE_SUM, &list.count, 1, &error);
    status = ranks_conclude(ranks, status, &error);
    if (expected->words ? !status || !strstr(error.message, expected->words) : status || list.count != EDGES)
        fail_test(__FILE__, __LINE__, expected->path, error.message);
    edge_list_free(&list);
}
