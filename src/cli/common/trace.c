/* The format knows processes and their threads. Here a partition is a process, its lanes are the threads,
 * and the program's own rows are one more process. */
#include "cli/common/trace.h"

#include "base/output_file.h"
#include "cli/common/console.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/task.h"

#include <yoke/trace.h>

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* ---- Keeping a timeline from replacing another of the task's files ---- */

#define TRACE_OPENING "{\"traceEvents\":["

typedef struct trace_output {
    option given;
    output_file file;
    struct stat older; /* what had the name before; zero if nothing */
} trace_output;

static bool holds_other_data(const char *path, const struct stat *facts) {
    if (!S_ISREG(facts->st_mode) || facts->st_size == 0)
        return false;
    char start[sizeof TRACE_OPENING] = "";
    FILE *older = fopen(path, "re");
    const bool is_timeline = older && fgets(start, sizeof start, older) && strcmp(start, TRACE_OPENING) == 0;
    if (older)
        fclose(older);
    return !is_timeline;
}

/* `yoke bfs --trace graph.mtx` is easily typed, and no input of yoke's is JSON. */
static int refuse_other_files(const option *given, const struct stat *older) {
    const char *suffix = path_suffix(given->value);
    for (const char *const *result = (const char *const[]){".npy", ".csv", ".png", NULL}; *result; result++)
        if (strcasecmp(suffix, *result) == 0)
            return usage_error("%s writes JSON, so its file cannot be %s", given->name, given->value);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat standard;
        if (fstat(descriptor, &standard) == 0 && !S_ISCHR(standard.st_mode) && is_same_file(&standard, older))
            return usage_error("%s: %s is in use as stdin, stdout or stderr", given->name, given->value);
    }
    if (strcasecmp(suffix, ".json") != 0 && holds_other_data(given->value, older))
        return usage_error("%s would replace %s, which is not a timeline; name a new file, or one in .json",
                           given->name, given->value);
    return EXIT_DONE;
}

static int trace_output_open(trace_output *output, const option *given) {
    if (!*given->value)
        return option_refuse(given);
    TRY(require_room(given, 1));
    *output = (trace_output){.given = *given};
    stat(given->value, &output->older);
    TRY(refuse_other_files(given, &output->older));
    yoke_error error;
    const yoke_status status = output_open(&output->file, given->value, OUTPUT_TEXT, &error);
    if (status != YOKE_OK)
        output_close(&output->file);
    return explain_write(given, status, &error);
}

/* As it is when -o names the same file. */
static bool was_written_meanwhile(const trace_output *output) {
    struct stat now;
    return !output->file.is_stream && stat(output->file.target, &now) == 0 &&
           (!is_same_file(&now, &output->older) || now.st_size != output->older.st_size) &&
           holds_other_data(output->file.target, &now);
}

static int trace_output_finish(trace_output *output) {
    const option *given = &output->given;
    yoke_error error;
    if (output_finish(&output->file, &error) == YOKE_OK && was_written_meanwhile(output))
        return usage_error("%s: something else was written to %s, so the timeline is in %s", given->name,
                           given->value, output->file.draft);
    const yoke_status status = output_commit(&output->file, &error);
    output_close(&output->file);
    return explain_write(given, status, &error);
}

/* ---- Events ---- */

/* Viewers take ids for the system's own, so no two processes or threads share one. */
enum { PROGRAM_ID = 1, FIRST_GROUP_ID = 10000, IDS_PER_GROUP = 10 };

static const char *const lane_names[] = {
    [YOKE_LANE_HOST] = "host thread", [YOKE_LANE_MAIN] = "main stream", [YOKE_LANE_BORDER] = "border stream"};

typedef struct attached_team {
    struct attached_team *next;
    trace_file *trace;
} attached_team;

/* The rows of one partition on one device. A later team takes them over once theirs has closed, so that a
 * thousand jobs do not make a thousand groups. */
typedef struct row_group {
    struct row_group *next;
    const attached_team *user; /* NULL since `free_since` */
    double free_since;
    char device[16];
    int partition, id;
    unsigned named_lanes;
} row_group;

struct trace_file {
    pthread_mutex_t lock;
    trace_output output;
    attached_team *teams;
    row_group *groups;
    int named_rows;
};

__attribute__((format(printf, 2, 3))) static void put(trace_file *trace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (trace->output.file.cause == 0 && vfprintf(trace->output.file.text, format, arguments) < 0)
        trace->output.file.cause = errno;
    va_end(arguments);
}

/* A job's name is the user's text, in any encoding. Stray bytes are read as Latin-1. */
static void put_escaped(trace_file *trace, const char *name) {
    for (const char *text = name; *text;) {
        const int run = json_plain_length(text);
        if (run > 0)
            put(trace, "%.*s", run, text);
        else
            put(trace, "\\u%04x", (unsigned char)*text);
        text += run > 0 ? run : 1;
    }
}

/* `kind` is "process" or "thread". */
static void put_heading(trace_file *trace, const char *kind, int process, int thread, const char *name,
                        int place) {
    put(trace, ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"%s\"}}",
        kind, process, thread, name);
    put(trace,
        ",\n{\"ph\":\"M\",\"name\":\"%s_sort_index\",\"pid\":%d,\"tid\":%d,\"args\":{\"sort_index\":%d}}",
        kind, process, thread, place);
}

/* Leaves the name's string open. Times are microseconds; rounding both ends alike keeps nested spans nested.
 */
static void put_event(trace_file *trace, int process, int thread, const char *name, double begin,
                      double end) {
    const long long start = llround(1e9 * begin);
    const long long length = llround(1e9 * fmax(begin, end)) - start;
    put(trace, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%lld.%03lld,\"dur\":%lld.%03lld,\"name\":\"",
        process, thread, start / 1000, start % 1000, length / 1000, length % 1000);
    put_escaped(trace, name);
}

static void put_details(trace_file *trace, const yoke_span *span) {
    put(trace, "\",\"args\":{");
    const char *comma = span->bytes > 0 ? "," : "";
    if (span->bytes > 0)
        put(trace, "\"bytes\":%" PRIu64, span->bytes);
    if (span->source >= 0)
        put(trace, "%s\"from_partition\":%d", comma, span->source);
    else if (span->steps > 0)
        put(trace, "%s\"steps\":%d", comma, span->steps);
    else if (span->level >= 0)
        put(trace, "%s\"level\":%" PRId64, comma, span->level);
    put(trace, "}}");
}

/* GPUs come by their number and then the CPU. `twins` groups have the same device and partition already. */
static row_group *add_group(trace_file *trace, const yoke_span *span, int twins) {
    row_group *group = malloc(sizeof *group);
    if (!group) {
        trace->output.file.cause = ENOMEM;
        return NULL;
    }
    *group = (row_group){.next = trace->groups,
                         .partition = span->partition,
                         .id = trace->groups ? trace->groups->id + IDS_PER_GROUP : FIRST_GROUP_ID};
    snprintf(group->device, sizeof group->device, "%s", span->device);
    trace->groups = group;

    const bool is_cpu = strcmp(span->device, "cpu") == 0;
    char name[80];
    const int length = snprintf(name, sizeof name, "%s%s, partition %d", is_cpu ? "CPU" : "GPU ",
                                is_cpu ? "" : group->device, span->partition);
    if (twins > 0)
        snprintf(name + length, sizeof name - (size_t)length, " (team %d)", twins + 1);
    const int device_place = is_cpu ? 1000 : 1 + (int)strtol(span->device, NULL, 10);
    put_heading(trace, "process", group->id, group->id, name,
                1000000 * device_place + 1000 * twins + span->partition);
    return group;
}

static row_group *find_group(const attached_team *team, const yoke_span *span) {
    row_group *vacant = NULL;
    int twins = 0;
    for (row_group *group = team->trace->groups; group; group = group->next) {
        if (group->partition != span->partition || strcmp(group->device, span->device) != 0)
            continue;
        if (group->user == team)
            return group;
        if (!group->user && group->free_since < span->begin)
            vacant = group;
        twins++;
    }
    return vacant ? vacant : add_group(team->trace, span, twins);
}

static void put_span(trace_file *trace, row_group *group, const yoke_span *span) {
    const int thread = group->id + 1 + (int)span->lane;
    if (!(group->named_lanes >> span->lane & 1))
        put_heading(trace, "thread", group->id, thread, lane_names[span->lane], thread);
    group->named_lanes |= 1U << span->lane;
    put_event(trace, group->id, thread, span->name, span->begin, span->end);
    put_details(trace, span);
}

static void receive(void *context, const yoke_span *span) {
    const attached_team *team = context;
    if ((size_t)span->lane >= sizeof lane_names / sizeof *lane_names)
        return;
    pthread_mutex_lock(&team->trace->lock);
    row_group *group = find_group(team, span);
    if (group) {
        put_span(team->trace, group, span);
        group->user = span->is_last ? NULL : team;
        group->free_since = span->end;
    }
    pthread_mutex_unlock(&team->trace->lock);
}

int trace_open(trace_file **trace, const option *given) {
    *trace = NULL;
    if (!given->value)
        return EXIT_DONE;
    trace_file *made = calloc(1, sizeof *made);
    if (!made) {
        print_error("%s: out of host memory", given->name);
        return EXIT_FAILED;
    }
    const int code = trace_output_open(&made->output, given);
    if (code != EXIT_DONE) {
        free(made);
        return code;
    }
    pthread_mutex_init(&made->lock, NULL);
    put(made,
        TRACE_OPENING "\n{\"ph\":\"M\",\"name\":\"process_labels\",\"pid\":%d,\"tid\":%d,"
                      "\"args\":{\"labels\":\"%s\"}}",
        PROGRAM_ID, PROGRAM_ID, yoke_version());
    put_heading(made, "process", PROGRAM_ID, PROGRAM_ID, "yoke", 0);
    *trace = made;
    return EXIT_DONE;
}

void trace_attach(trace_file *trace, yoke_team_options *options) {
    if (!trace)
        return;
    attached_team *team = malloc(sizeof *team);
    pthread_mutex_lock(&trace->lock);
    if (team) {
        *team = (attached_team){trace->teams, trace};
        trace->teams = team;
        options->trace = receive;
        options->trace_context = team;
    } else {
        trace->output.file.cause = ENOMEM;
    }
    pthread_mutex_unlock(&trace->lock);
}

void trace_span(trace_file *trace, int row, const char *name, double started, double ended) {
    if (!trace)
        return;
    pthread_mutex_lock(&trace->lock);
    for (; trace->named_rows <= row; trace->named_rows++) {
        char heading[32] = "command";
        if (trace->named_rows > 0)
            snprintf(heading, sizeof heading, "tasks %d", trace->named_rows);
        put_heading(trace, "thread", PROGRAM_ID, PROGRAM_ID + 1 + trace->named_rows, heading,
                    trace->named_rows);
    }
    put_event(trace, PROGRAM_ID, PROGRAM_ID + 1 + row, name, started, ended);
    put(trace, "\"}");
    pthread_mutex_unlock(&trace->lock);
}

int trace_close(trace_file *trace, int code) {
    if (!trace)
        return code;
    put(trace, "\n]}\n");
    const int written = trace_output_finish(&trace->output);
    for (attached_team *next = NULL; trace->teams; trace->teams = next) {
        next = trace->teams->next;
        free(trace->teams);
    }
    for (row_group *next = NULL; trace->groups; trace->groups = next) {
        next = trace->groups->next;
        free(trace->groups);
    }
    pthread_mutex_destroy(&trace->lock);
    free(trace);
    return code != EXIT_DONE ? code : written;
}
