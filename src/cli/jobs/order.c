/* Which lines wait for which, and which search the same graph. */
#include "cli/common/heap.h"
#include "cli/common/json.h"
#include "cli/jobs/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* No word holds a newline, so one can set them apart. */
static char *graph_name(const graph_origin *origin, const char *source, uint32_t version) {
    const yoke_graph_options *how = &origin->reading;
    return formatted("%s\n%u %" PRIu64 " %d %d %d %d\n%s\n%s\n%s\n%s\n%s", source, version,
                     origin->generator ? how->seed : 0, how->direction, how->header, how->names,
                     how->raw_names, or_empty(origin->generator), or_empty(how->format),
                     or_empty(how->columns), or_empty(how->separator), or_empty(how->vertices));
}

bool order_shares_graph(const job_line *line, const task_needs *needs) {
    task_needs own;
    line_needs(line, &own);
    char *ours = graph_name(&own.graph, or_empty(own.graph.path), 0);
    char *theirs = graph_name(&needs->graph, or_empty(needs->graph.path), 0);
    const bool is_same = strcmp(ours, theirs) == 0;
    free(ours);
    free(theirs);
    return is_same;
}

static void find_graph(job_plan *plan, job_line *line) {
    task_needs needs;
    if (!line->has_graph || line_needs(line, &needs) != EXIT_DONE)
        return;
    const job_file *file = NULL;
    uint32_t version = 0; /* the last line to write the graph's file or its vertices' */
    for (const file_access *access = line->accesses; access; access = access->next) {
        const bool is_graph = needs.graph.path && access->path == needs.graph.path;
        const bool is_list = access->file->is_implied ||
                             (needs.graph.reading.vertices && access->path == needs.graph.reading.vertices);
        const job_line *writer = access->file->is_stream ? NULL : access->file->writer;
        file = is_graph ? access->file : file;
        if ((is_graph || is_list) && writer && writer->number > version)
            version = writer->number;
    }
    char *name = graph_name(&needs.graph, file ? file->name : "", version);
    line->graph = named_add(&plan->graphs, name, sizeof *line->graph);
    free(name);
    line->graph->file = file;
    if (line->graph->users++ == 0)
        pthread_mutex_init(&line->graph->lock, NULL);
}

static void wait_for(job_line *line, job_line *earlier) {
    if (!earlier || earlier == line || (earlier->later && earlier->later->later == line))
        return;
    dependency *link = allocate(1, sizeof *link);
    *link = (dependency){earlier, line, line->earlier, earlier->later};
    line->earlier = earlier->later = link;
    line->waits_for++;
}

static void take_over(job_file *file, job_line *line) {
    wait_for(line, file->writer);
    for (; file->readers; file->readers = file->readers->next_reader)
        wait_for(line, file->readers->line);
    file->writer = line;
}

static void join_readers(file_access *access) {
    job_file *file = access->file;
    wait_for(access->line, file->writer);
    access->next_reader = file->readers;
    file->readers = access;
}

static void order_read(file_access *access) {
    job_file *file = access->file;
    job_line *line = access->line;
    file->first_reader = file->first_reader ? file->first_reader : line->number;
    /* Reading a stream changes it, unless an earlier line has the graph from it already. */
    const bool is_used_up =
        file->is_stream && !(line->graph && line->graph->file == file && line->graph->users > 1);
    /* Those that write within a folder are among its readers, and one that reads it all must follow them. */
    if (is_used_up || file->holds_written)
        take_over(file, line);
    else
        join_readers(access);
}

static void order_write(file_access *access) {
    job_file *file = access->file;
    if (access->kind == ACCESS_WRITE)
        file_note_write(file, access->line->number);
    file->may_be_made |= !file->first_reader;
    file->is_rewritten |= file->first_reader && !file->is_stream;
    file->has_original = file->is_rewritten && !file->is_made;
    take_over(file, access->line);
}

void order_lines(job_plan *plan) {
    for (job_line *line = plan->lines; line < plan->lines + plan->count; line++) {
        find_graph(plan, line);
        for (file_access *access = line->accesses; access; access = access->next)
            if (access->kind == ACCESS_READ)
                order_read(access);
        for (file_access *access = line->accesses; access; access = access->next)
            if (access->kind != ACCESS_READ)
                order_write(access);
        for (const file_access *access = line->accesses; access; access = access->next)
            for (job_file *folder = access->file->folder; folder; folder = folder->folder)
                join_readers(line_add_access(line, folder, NULL, ACCESS_WITHIN));
    }
}

static int by_value(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void print_line(const job_line *line, uint32_t wave, const uint64_t after[], size_t count,
                       bool as_json) {
    char *text = words_join(line->words);
    if (as_json) {
        print_json("{\"line\":%u,\"schema\":1", line->number);
        json_word("task", line->command->name);
        json_text("command", text);
        json_flag("runs", wave > 0);
        json_count("wave", wave);
        json_counts("after", after, count);
        print_json("}\n");
    } else {
        if (wave > 0)
            print_summary("%6u %5u  %s", line->number, wave, text);
        else
            print_summary("%6u %5s  %s", line->number, "done", text);
        for (size_t i = 0; i < count; i++)
            print_summary("%s%" PRIu64, i ? ", " : "  # after ", after[i]);
        print_summary("\n");
    }
    free(text);
}

void order_print(const job_plan *plan, bool as_json) {
    uint32_t *waves = allocate(plan->count, sizeof *waves);
    uint64_t *after = allocate(plan->count, sizeof *after);
    if (!as_json)
        print_summary("%6s %5s  %s\n", "line", "wave", "task");
    for (size_t i = 0; i < plan->count; i++) {
        const job_line *line = &plan->lines[i];
        size_t count = 0;
        uint32_t latest = 0;
        for (const dependency *link = line->earlier; link; link = link->next_earlier) {
            const uint32_t wave = waves[link->earlier - plan->lines];
            latest = wave > latest ? wave : latest;
            after[count++] = link->earlier->number;
        }
        qsort(after, count, sizeof *after, by_value);
        waves[i] = line->status == LINE_DONE_BEFORE ? 0 : latest + 1;
        print_line(line, waves[i], after, count, as_json);
    }
    free(waves);
    free(after);
}
