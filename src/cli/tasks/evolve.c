/* yoke evolve */
#include "base/side_rules.h"
#include "cli/common/heap.h"
#include "cli/common/json.h"
#include "cli/common/launch.h"
#include "cli/tasks/evolve_job.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* ---- The arguments ---- */

static const char *lasting_part(const char *text, size_t length) {
    char *part = formatted("%.*s", (int)length, text);
    const char *kept = lasting_text(part);
    free(part);
    return kept;
}

/* The name in NAME=..., or NULL. */
static const char *name_assigned_in(const char *word) {
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_')
        length++;
    return length > 0 && word[length] == '=' ? lasting_part(word, length) : NULL;
}

static int add_given(evolve_job *job, const char *name, const char *value) {
    if (!*value)
        return usage_error("%s= needs a number or a file's name", name);
    const char *end = value;
    double number = 0;
    const bool is_number = accept_decimal(&end, &number) && !*end;
    if (is_number ? job->number_count == MOST_GIVEN : job->array_count == MOST_SAVED)
        return usage_error("a model takes at most %d numbers and %d files", MOST_GIVEN, MOST_SAVED);
    if (is_number) {
        job->number_names[job->number_count] = name;
        job->numbers[job->number_count++] = number;
    } else {
        job->array_names[job->array_count] = name;
        job->array_paths[job->array_count++] = value;
    }
    return EXIT_DONE;
}

static int add_points(evolve_job *job, const option *given, bool are_sources) {
    const char *field = name_assigned_in(given->value);
    const char *cells = field ? given->value + strlen(field) + 1 : "";
    const char *comma = are_sources ? strchr(cells, ',') : cells + strlen(cells);
    if (!comma || comma == cells || (are_sources && !comma[1]))
        return option_refuse(given);
    size_t *count = are_sources ? &job->source_count : &job->receiver_count;
    if (*count == MOST_POINT_SETS)
        return usage_error("%s is given more than %d times; one table can hold many points", given->name,
                           MOST_POINT_SETS);
    (are_sources ? job->sources : job->receivers)[(*count)++] =
        (point_files){lasting_part(cells, (size_t)(comma - cells)),
                      are_sources ? comma + 1 : NULL,
                      {sizeof(yoke_points), field}};
    return EXIT_DONE;
}

/* Takes what may come many times, and leaves the other arguments in `rest`. */
static int take_repeated(evolve_job *job, const command *self, char **arguments, const option *own,
                         char **rest) {
    option tried[OPTIONS + 1];
    memcpy(tried, own, sizeof tried);
    task *trial = &job->run.base;
    TRY(task_parse(trial, self, (char *[]){NULL}, tried));
    for (bool options_ended = false; *arguments; arguments++) {
        char **first = arguments;
        const char *name = name_assigned_in(*first);
        options_ended |= strcmp(*first, "--") == 0;
        if (!options_ended && (*first)[0] == '-' && (*first)[1])
            TRY(option_take(&arguments, tried, trial->common));
        option *points = tried[INJECT].value ? &tried[INJECT] : tried[RECORD].value ? &tried[RECORD] : NULL;
        TRY(name     ? add_given(job, name, *first + strlen(name) + 1)
            : points ? add_points(job, points, points == &tried[INJECT])
                     : EXIT_DONE);
        tried[INJECT].value = tried[RECORD].value = NULL;
        for (; !name && !points && first <= arguments; first++)
            *rest++ = *first;
    }
    *rest = NULL;
    return EXIT_DONE;
}

static int require_field(const evolve_job *job, const char *option_name, const char *name, int count) {
    const int field = evolve_find_field(job, name);
    if (field >= 0 && field < count)
        return EXIT_DONE;
    char list[512] = "";
    for (int i = 0; i < count; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", job->field_names[i]);
    return usage_error("%s: the model has no %sfield `%s`, only %s", option_name,
                       count < job->field_count ? "updated " : "", name, list);
}

static int choose_saved(evolve_job *job) {
    stepping_job *run = &job->run;
    const char *list = run->own[SAVE].value;
    const int usual = path_is_vti(run->base.common[OUTPUT].value) ? job->field_count : job->updated_count;
    if (list && !task_has(&run->base, OUTPUT) && !run->own[PNG].value)
        return usage_error("--save chooses the fields for -o or --png, and neither is given");
    bool is_saved[MOST_SAVED] = {0};
    for (const char *next = list; next; next = strchr(next, ',') ? strchr(next, ',') + 1 : NULL) {
        const char *name = lasting_part(next, strcspn(next, ","));
        TRY(require_field(job, "--save", name, job->field_count));
        is_saved[evolve_find_field(job, name)] = true;
    }
    for (int field = 0; field < job->field_count; field++)
        if (list ? is_saved[field] : field < usual) {
            run->saved[run->saved_count] = &job->fields[field];
            run->names[run->saved_count++] = job->field_names[field];
        }
    return EXIT_DONE;
}

static int name_records(evolve_job *job) {
    const char *output = job->run.base.common[OUTPUT].value;
    if (job->receiver_count > 0 && (!output || job->run.options.steps == 0))
        return usage_error("--record needs -o, whose name the records take, and a step at least");
    for (point_files *files = job->receivers; files < job->receivers + job->receiver_count; files++) {
        TRY(require_field(job, "--record", files->points.field, job->updated_count));
        for (const point_files *earlier = job->receivers; earlier < files; earlier++)
            if (strcmp(earlier->points.field, files->points.field) == 0)
                return usage_error("--record is given twice for %s; put its points in one table",
                                   files->points.field);
        char *name =
            formatted("%.*s.%s.record.npy", (int)(path_suffix(output) - output), output, files->points.field);
        files->series = lasting_text(name);
        free(name);
    }
    return EXIT_DONE;
}

/* Touches no device, and no file but the model's, since the outputs are named after its fields. */
static int parse(evolve_job *job) {
    stepping_job *run = &job->run;
    if (!run->base.input == !run->own[TEXT].value)
        return usage_error("evolve needs either a model's file or -e TEXT");
    TRY(stepping_parse(run));
    run->base.may_update_input = false;
    TRY(evolve_read_model(job));
    if (job->array_count == 0 && !run->own[SHAPE].value)
        return usage_error("evolve needs a field from a file, as in u=start.npy, or --shape: %s",
                           run->own[SHAPE].takes);
    const char *output = run->base.common[OUTPUT].value;
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        const option *file = stepping_output(run, kind);
        if (file->value && !(file->value == output && path_is_vti(output)) &&
            (path_kind_of(file->value) != PATH_FILE || strcmp(file->value, "-") == 0))
            return usage_error("%s gives each field a file named after it, so it takes a plain file's name",
                               file->name);
    }
    for (size_t i = 0; i < job->source_count; i++)
        TRY(require_field(job, "--inject", job->sources[i].points.field, job->updated_count));
    TRY(name_records(job));
    return choose_saved(job);
}

static void declare(evolve_job *job) {
    const task *base = &job->run.base;
    for (size_t i = 0; i < job->array_count; i++)
        task_declare(base, (file_use){job->array_paths[i], USE_READ, .option = job->array_names[i]});
    for (size_t i = 0; i < job->source_count; i++) {
        task_declare(base, (file_use){job->sources[i].cells, USE_READ, .option = "--inject"});
        task_declare(base, (file_use){job->sources[i].series, USE_READ, .option = "--inject"});
    }
    for (size_t i = 0; i < job->receiver_count; i++) {
        task_declare(base, (file_use){job->receivers[i].cells, USE_READ, .option = "--record"});
        task_declare(base, (file_use){job->receivers[i].series, USE_WRITE, .option = "--record"});
    }
    stepping_declare_outputs(&job->run);
}

/* ---- The run ---- */

static int validate_snapshots(const evolve_job *job) {
    const task_needs *needs = job->run.base.needs;
    TRY(snapshots_validate(&job->run, NULL, false));
    for (const file_use *use = needs->files; use < needs->files + needs->file_count; use++)
        if (use->kind == USE_READ)
            TRY(snapshots_validate(&job->run, use->path,
                                   use->option && evolve_find_field(job, use->option) >= 0));
    return EXIT_DONE;
}

/* A run goes on from its snapshots only if they hold all that it has done. Its coefficients still start from
 * the line's own inputs. */
static int start(evolve_job *job) {
    stepping_job *run = &job->run;
    const yoke_start_options options = {sizeof options, run->seed, run->first_step};
    TRY(task_call(&run->base, yoke_model_start(job->model, job->fields, &options, &run->base.error), NULL));
    const int last = job->updated_count - 1;
    const bool saves_state = run->saved_count == last + 1 && run->saved[last] == &job->fields[last];
    return saves_state && job->receiver_count == 0 ? snapshots_resume(run, job->updated_count) : EXIT_DONE;
}

static int take_steps(evolve_job *job) {
    stepping_job *run = &job->run;
    const yoke_points *sources[MOST_POINT_SETS];
    const yoke_points *receivers[MOST_POINT_SETS];
    for (int i = 0; i < MOST_POINT_SETS; i++) {
        sources[i] = &job->sources[i].points;
        receivers[i] = &job->receivers[i].points;
    }
    const yoke_stencil_options *asked = &run->options;
    const yoke_evolve_options options = {sizeof options,
                                         asked->steps,
                                         asked->first_step,
                                         asked->fuse,
                                         asked->verify,
                                         asked->has_tolerance,
                                         asked->stops_at_non_finite,
                                         asked->tolerance,
                                         .sources = sources,
                                         receivers,
                                         job->source_count,
                                         job->receiver_count,
                                         asked->snapshot_every,
                                         asked->snapshot_path,
                                         asked->snapshot_picture_path,
                                         asked->picture,
                                         run->names,
                                         (size_t)run->saved_count,
                                         asked->before_snapshot,
                                         asked->context};
    return task_call_verified(
        &run->base, yoke_evolve(job->model, job->fields, &options, &run->result, &run->base.error), NULL);
}

static void report(evolve_job *job) {
    task *base = &job->run.base;
    if (task_wants_json(base)) {
        stepping_json(&job->run);
        print_json(",\"fields\":[");
        for (int field = 0; field < job->updated_count; field++)
            print_json("%s\"%s\"", field ? "," : "", job->field_names[field]);
        print_json("]");
        task_json_end(base);
    }
    if (task_has(base, JSON))
        return;
    print_summary("evolve:");
    for (int field = 0; field < job->updated_count; field++)
        print_summary("%s %s", field ? "," : "", job->field_names[field]);
    print_summary(" on ");
    stepping_print_summary(&job->run);
}

static int run_job(evolve_job *job) {
    task *base = &job->run.base;
    TRY(parse(job));
    declare(job);
    if (task_is_planning(base))
        return EXIT_DONE;
    TRY(validate_snapshots(job));
    TRY(task_open_team(base));
    const double started = host_seconds();
    TRY(evolve_make_fields(job));
    TRY(stepping_require_room(&job->run));
    TRY(evolve_read_points(job));
    TRY(start(job));
    base->load += host_seconds() - started;
    TRY(take_steps(job));
    TRY(stepping_save(&job->run));
    TRY(evolve_save_records(job));
    report(job);
    return stepping_judge(&job->run);
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[OPTIONS + 1] = {
        [TEXT] = {"-e", "TEXT", "a model, such as \"u' = u + 0.1*laplace(u)\"",
                  "the model itself, instead of its file"},
        [INJECT] = {"--inject", "FIELD=CELLS,SERIES", "a field and two tables, as in u=cells.txt,series.npy",
                    "after step t, add SERIES[t, p] to the cell in row p of CELLS"},
        [RECORD] = {"--record", "FIELD=CELLS", "a field and a table, as in u=cells.txt",
                    "note those cells after each step, for out.FIELD.record.npy"},
        [SAVE] = {"--save", "FIELD[,FIELD]", "the names of fields",
                  "the fields to write (default: the updated ones; in .vti, all)"}};
    stepping_describe_options(own);
    size_t count = 0;
    while (arguments[count])
        count++;
    char **rest = allocate(count + 1, sizeof *rest);
    evolve_job *job = allocate(1, sizeof *job);
    job->run.own = own;
    const bool wants_help = asks_for_help(arguments);
    int code = wants_help ? EXIT_DONE : take_repeated(job, self, arguments, own, rest);
    code = code ? code : task_parse_hosted(&job->run.base, self, wants_help ? arguments : rest, own, host);
    if (code == EXIT_DONE) {
        code = wants_help ? EXIT_DONE : run_job(job);
        evolve_release(job);
        code = task_end(&job->run.base, code);
    }
    free((void *)rest);
    free(job);
    return code;
}

const command evolve_command = {
    .name = "evolve",
    .summary = "Step the fields of a model, written as a few equations.",
    .usage = "  yoke evolve (MODEL | -e TEXT) [NAME=NUMBER | NAME=FILE]... --steps N [--shape S]\n"
             "              [--inject FIELD=CELLS,SERIES] [--record FIELD=CELLS] [--save FIELD[,FIELD]]\n"
             "              [--dtype TYPE] [--first-step K] [--tol T] [--strict] [--every K] [--fuse K]\n"
             "              [-o out.npy|out.vti] [--png out.png [--range LOW,HIGH] [--slice AXIS=INDEX]]\n",
    .examples = "  yoke evolve -e \"u' = u + a*laplace(u); boundary: reflect\" u=field.npy a=0.2 --steps 100 "
                "-o later.npy\n"
                "  yoke evolve -e \"start u = random(); u' = max(u[0,-1], u[-1,0])\" --shape 64x64 --steps 9 "
                "--verify\n",
    .run = task_run_alone,
    .run_hosted = run,
};
