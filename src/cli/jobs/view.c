#include "cli/jobs/view.h"

#include "cli/common/heap.h"
#include "cli/common/launch.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDEST = 240, WIDEST_DEVICES = 24, MOST_TABLE_ROWS = 30, LOG_SECONDS = 5 };

static struct winsize terminal_size(void) {
    struct winsize size = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 2 || size.ws_row < 3)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    return size;
}

/* A row that wrapped could not be erased, so it is cut to the terminal's width, between two characters. */
PRINTF_LIKE static void print_row(const char *format, ...) {
    char row[WIDEST + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row, sizeof row, format, arguments);
    va_end(arguments);
    const size_t columns = terminal_size().ws_col;
    size_t length = strnlen(row, (columns < WIDEST ? columns : WIDEST) - 1);
    while (length > 0 && (row[length] & 0xc0) == 0x80)
        length--;
    for (char *tab = row; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    /* As a summary, so that the control characters of a line are masked. */
    const console *before = console_redirected();
    const console terminal = {.summary = stderr};
    console_redirect(&terminal);
    print_summary("%.*s", (int)length, row);
    console_redirect(before);
    print_progress("\033[K\n");
}

static int devices_width(const job_view *view) {
    size_t width = strlen("devices");
    for (int g = 0; view->groups && g < view->groups->count; g++) {
        const size_t own = strnlen(view->groups->groups[g].devices, WIDEST_DEVICES);
        width = own > width ? own : width;
    }
    return (int)width;
}

static void print_activity(const job_view *view, int index, double now) {
    const activity *doing = &view->activities[index];
    const char *devices = view->groups->groups[index].devices;
    const int width = devices_width(view);
    if (!doing->line) {
        print_row("  %-*.*s  idle", width, width, devices);
        return;
    }
    char stage[64] = "";
    if (doing->stage)
        snprintf(stage, sizeof stage, "%s %d%%", doing->stage, (int)(100 * doing->fraction));
    char *words = words_join(doing->line->words);
    print_row("  %-*.*s  line %-5u %6.1f s  %-18s %s", width, width, devices, doing->line->number,
              now - doing->started, stage, words);
    free(words);
}

static void end_line(job_view *view, process_stream stream) {
    if (view->is_mid_line[stream])
        fputc('\n', stream == PROCESS_STDOUT ? stdout : stderr);
    view->is_mid_line[stream] = false;
}

static void erase_rows(job_view *view) {
    if (view->rows_drawn > 0)
        print_progress("\r\033[%dA\033[J", view->rows_drawn);
    view->rows_drawn = 0;
}

/* Clears the way for words of our own. */
static void erase(job_view *view) {
    erase_rows(view);
    end_line(view, PROCESS_STDERR);
}

static void draw(job_view *view) {
    if (!view->is_live || !view->groups || view->is_mid_line[PROCESS_STDERR])
        return;
    const double now = host_seconds();
    const int room = terminal_size().ws_row - 2;
    const int rows = view->groups->count < room ? view->groups->count : room;
    if (view->rows_drawn > 0)
        print_progress("\r\033[%dA", view->rows_drawn);
    print_row("%zu of %zu tasks ended, %.0f s", view->ended, view->plan->count, now - view->started);
    for (int g = 0; g < rows; g++)
        print_activity(view, g, now);
    view->rows_drawn = rows + 1;
}

/* The caller may be in the middle of a task, whose words go elsewhere. */
static const console *enter(job_view *view) {
    const console *before = console_redirected();
    console_redirect(NULL);
    pthread_mutex_lock(&view->lock);
    return before;
}

static void leave(job_view *view, const console *before) {
    pthread_mutex_unlock(&view->lock);
    console_redirect(before);
}

void view_open(job_view *view, const job_plan *plan, bool is_quiet, bool has_records) {
    const double now = host_seconds();
    *view = (job_view){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .plan = plan,
                       .is_quiet = is_quiet,
                       .is_live = !is_quiet && console_is_terminal(),
                       .has_records = has_records,
                       .is_joined = path_is_open_as("/proc/self/fd/1", STDERR_FILENO),
                       .started = now,
                       .next_report = now + LOG_SECONDS};
}

void view_show_groups(job_view *view, const group_set *groups) {
    view->groups = groups;
    view->activities = allocate((size_t)groups->count, sizeof *view->activities);
}

void view_begin(job_view *view, int index, const job_line *line) {
    pthread_mutex_lock(&view->lock);
    view->activities[index] = (activity){.line = line, .started = host_seconds()};
    pthread_mutex_unlock(&view->lock);
}

void view_progress(job_view *view, int index, const char *stage, double fraction) {
    pthread_mutex_lock(&view->lock);
    view->activities[index].stage = stage;
    view->activities[index].fraction = fraction;
    pthread_mutex_unlock(&view->lock);
}

static void put_output(job_view *view, const job_line *line, process_stream stream, const char *bytes,
                       size_t count) {
    erase_rows(view);
    if (view->speaker != line && !view->is_quiet) {
        end_line(view, PROCESS_STDERR);
        char *words = words_join(line->words);
        print_notice("line %u: %s", line->number, words);
        free(words);
    }
    view->speaker = line;
    const bool is_stdout = stream == PROCESS_STDOUT && !view->has_records;
    view->is_mid_line[is_stdout && !view->is_joined ? PROCESS_STDOUT : PROCESS_STDERR] =
        bytes[count - 1] != '\n';
    if (!is_stdout) {
        fwrite(bytes, 1, count, stderr);
    } else if (view->code == EXIT_DONE) {
        fwrite(bytes, 1, count, stdout);
        view->code = flush_output(EXIT_DONE);
    }
}

void view_output(job_view *view, const job_line *line, process_stream stream, const char *bytes,
                 size_t count) {
    const console *before = enter(view);
    put_output(view, line, stream, bytes, count);
    leave(view, before);
}

void view_replay(job_view *view, const job_line *line, FILE *held[2]) {
    const console *before = enter(view);
    for (process_stream stream = PROCESS_STDOUT; stream <= PROCESS_STDERR; stream++) {
        if (!held[stream])
            continue;
        rewind(held[stream]);
        char piece[1 << 16];
        for (size_t count = 0; (count = fread(piece, 1, sizeof piece, held[stream])) > 0;)
            put_output(view, line, stream, piece, count);
        if (ferror(held[stream])) {
            print_error("%s:%u: its output cannot be read back", view->plan->name, line->number);
            view->code = EXIT_FAILED;
        }
        fclose(held[stream]);
    }
    if (view->is_live)
        end_line(view, PROCESS_STDERR);
    view->speaker = NULL;
    leave(view, before);
}

void view_end(job_view *view, const char *text, bool is_json) {
    const console *before = enter(view);
    view->ended++;
    if (text && *text && view->code == EXIT_DONE) {
        erase(view);
        end_line(view, PROCESS_STDOUT);
        if (is_json)
            print_json("%s", text);
        else
            print_summary("%s", text);
        view->code = flush_output(EXIT_DONE);
        draw(view);
    }
    leave(view, before);
}

void view_error(job_view *view, const job_line *line, const char *message) {
    const console *before = enter(view);
    erase(view);
    if (line)
        print_error("%s:%u: %s", view->plan->name, line->number, message);
    else
        print_error("%s", message);
    draw(view);
    leave(view, before);
}

void view_notice(job_view *view, const job_line *line, const char *message) {
    if (!view->is_quiet && !(line && line->is_quiet))
        view_error(view, line, message);
}

void view_tick(job_view *view) {
    const console *before = enter(view);
    draw(view);
    if (!view->is_quiet && !view->is_live && !view->speaker && host_seconds() >= view->next_report) {
        erase(view);
        print_notice("%zu of %zu tasks ended", view->ended, view->plan->count);
        view->next_report = host_seconds() + LOG_SECONDS;
    }
    leave(view, before);
}

static void print_table_row(const job_view *view, const job_line *line) {
    static const char *const statuses[] = {"", "ok", "FAILED", "skipped", "done before"};
    const bool has_run = line->status == LINE_OK || line->status == LINE_FAILED;
    task_needs needs;
    line_needs(line, &needs);
    const char *devices = !has_run        ? ""
                          : needs.devices ? needs.devices
                                          : view->groups->groups[line->group].devices;
    char time[32] = "";
    if (has_run)
        snprintf(time, sizeof time, line->seconds < 0.9995 ? "%.3g ms" : "%.2f s",
                 line->seconds * (line->seconds < 0.9995 ? 1000 : 1));
    char *words = words_join(line->words);
    const int width = devices_width(view);
    print_row("%6u  %-11s  %-*.*s  %9s  %s", line->number, statuses[line->status], width, width, devices,
              time, words);
    free(words);
}

/* Failures first, and then the slowest. */
static int by_interest(const void *left, const void *right) {
    const job_line *a = *(const job_line *const *)left;
    const job_line *b = *(const job_line *const *)right;
    if ((a->status == LINE_FAILED) != (b->status == LINE_FAILED))
        return a->status == LINE_FAILED ? -1 : 1;
    if (a->status != LINE_FAILED && a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return a < b ? -1 : a > b;
}

static void print_table(const job_view *view) {
    const job_plan *plan = view->plan;
    const job_line **lines = (const job_line **)allocate(plan->count, sizeof(job_line *));
    for (size_t i = 0; i < plan->count; i++)
        lines[i] = &plan->lines[i];
    if (plan->count > MOST_TABLE_ROWS)
        qsort((void *)lines, plan->count, sizeof(job_line *), by_interest);
    print_progress("\n");
    print_row("%6s  %-11s  %-*s  %9s  %s", "line", "status", devices_width(view), "devices", "time", "task");
    for (size_t i = 0; i < plan->count && i < MOST_TABLE_ROWS; i++)
        print_table_row(view, lines[i]);
    if (plan->count > MOST_TABLE_ROWS)
        print_row("%6s  and %zu more; failures come first, then the slowest", "",
                  plan->count - MOST_TABLE_ROWS);
    free((void *)lines);
}

static void print_totals(const job_view *view) {
    size_t counts[LINE_DONE_BEFORE + 1] = {0};
    char first_failure[48] = "";
    for (const job_line *line = view->plan->lines; line < view->plan->lines + view->plan->count; line++)
        if (counts[line->status]++ == 0 && line->status == LINE_FAILED)
            snprintf(first_failure, sizeof first_failure, "; the first failure is line %u", line->number);
    char before[48] = "";
    if (counts[LINE_DONE_BEFORE] > 0)
        snprintf(before, sizeof before, ", %zu done before", counts[LINE_DONE_BEFORE]);
    print_notice("%zu ok, %zu failed, %zu skipped%s, in %.2f s%s", counts[LINE_OK], counts[LINE_FAILED],
                 counts[LINE_SKIPPED], before, host_seconds() - view->started, first_failure);
}

void view_close(job_view *view, bool has_run) {
    const console *before = enter(view);
    if (!view->is_quiet)
        erase(view);
    if (has_run && view->is_live && view->plan->count > 0)
        print_table(view);
    if (has_run && !view->is_quiet)
        print_totals(view);
    leave(view, before);
    free(view->activities);
}
