/* yoke devices */
#include "base/output_file.h"
#include "cli/check/stamp.h"
#include "cli/check/survey.h"
#include "cli/common/json.h"

#include <stdio.h>
#include <string.h>

typedef enum route { ROUTE_UNKNOWN, ROUTE_STAGED, ROUTE_CORRUPT, ROUTE_DIRECT } route;

typedef struct inventory {
    survey base;
    yoke_device_info facts[MAX_DEVICES];
    yoke_error errors[MAX_DEVICES];
    route routes[MAX_DEVICES][MAX_DEVICES]; /* [from][to] */
    bool has_failed;
} inventory;

static bool is_known(const inventory *found, int position) {
    return found->errors[position].status == YOKE_OK;
}

typedef struct lane {
    inventory *found;
    int position;
    bool has_thread;
    pthread_t thread;
} lane;

static void *describe_device(void *context) {
    inventory *found = ((lane *)context)->found;
    const int position = ((lane *)context)->position;
    yoke_error *error = &found->errors[position];
    yoke_team *team = NULL;
    found->facts[position].size = sizeof *found->facts;
    if (survey_open(&found->base, &position, 1, &team, error) == YOKE_OK)
        yoke_team_device(team, 0, &found->facts[position], error);
    yoke_team_close(team, is_known(found, position) ? error : NULL);
    return NULL;
}

/* Side by side, since each context takes a while to start. */
static void describe_devices(inventory *found) {
    lane lanes[MAX_DEVICES];
    const int count = found->base.list.count;
    for (int p = 0; p < count; p++) {
        lanes[p] = (lane){found, p};
        lanes[p].has_thread =
            p > 0 && pthread_create(&lanes[p].thread, NULL, describe_device, &lanes[p]) == 0;
    }
    for (int p = 0; p < count; p++) {
        if (lanes[p].has_thread)
            pthread_join(lanes[p].thread, NULL);
        else
            describe_device(&lanes[p]);
    }
}

static void describe_pair(inventory *found, const int ends[2]) {
    yoke_team *team = NULL;
    yoke_error error;
    yoke_status status = survey_open(&found->base, ends, 2, &team, &error);
    for (int from = 0; from < 2 && status == YOKE_OK; from++) {
        yoke_link_info link = {.size = sizeof link};
        status = yoke_team_link(team, from, 1 - from, &link, &error);
        found->routes[ends[from]][ends[1 - from]] = link.is_direct    ? ROUTE_DIRECT
                                                    : link.is_offered ? ROUTE_CORRUPT
                                                                      : ROUTE_STAGED;
    }
    if (yoke_team_close(team, status == YOKE_OK ? &error : NULL) == YOKE_OK && status == YOKE_OK)
        return;
    found->has_failed = true;
    print_error("%s and %s: %s", survey_label(&found->base, ends[0]).text,
                survey_label(&found->base, ends[1]).text, survey_cause(&error));
}

static void take_stock(inventory *found) {
    describe_devices(found);
    for (int p = 0; p < found->base.list.count; p++) {
        if (!is_known(found, p)) {
            found->has_failed = true;
            print_error("%s: %s", survey_label(&found->base, p).text, survey_cause(&found->errors[p]));
            continue;
        }
        for (int q = 0; q < p; q++)
            if (is_known(found, q))
                describe_pair(found, (const int[]){q, p});
    }
}

static void print_pair_json(const inventory *found, int from, int to) {
    const route way = found->routes[from][to];
    print_json("{\"from\":%d,\"to\":%d", from, to);
    if (way == ROUTE_UNKNOWN) {
        print_json(",\"offered\":null,\"works\":null}");
        return;
    }
    json_flag("offered", way != ROUTE_STAGED);
    json_flag("works", way == ROUTE_DIRECT);
    print_json("}");
}

static void print_as_json(const inventory *found) {
    const int count = found->base.list.count;
    survey_json_begin(&found->base);
    print_json(",\"partitions\":[");
    for (int p = 0; p < count; p++) {
        print_json("%s{\"device\":\"%s\"", p ? "," : "", found->base.list.names[p]);
        json_text("error", is_known(found, p) ? NULL : survey_cause(&found->errors[p]));
        if (is_known(found, p))
            survey_json_facts(&found->facts[p]);
        print_json("}");
    }
    print_json("],\"pairs\":[");
    for (int from = 0, printed = 0; from < count; from++) {
        for (int to = 0; to < count; to++) {
            if (to == from)
                continue;
            print_json("%s", printed++ ? "," : "");
            print_pair_json(found, from, to);
        }
    }
    print_json("]}\n");
}

static void print_device(const inventory *found, int position) {
    const yoke_device_info *facts = &found->facts[position];
    print_summary("%s: ", survey_label(&found->base, position).text);
    if (!is_known(found, position)) {
        print_summary("cannot be used: %s\n", survey_cause(&found->errors[position]));
        return;
    }
    print_summary("%s\n  memory        %.1f GiB, %.1f GiB free\n", facts->name,
                  (double)facts->memory / 0x1p30, (double)facts->free_memory / 0x1p30);
    if (!facts->architecture)
        return;
    print_summary("  architecture  sm_%d\n  UUID          %s\n  PCI address   %s\n", facts->architecture,
                  facts->uuid, facts->pci_address);
    if (facts->numa_node >= 0)
        print_summary("  NUMA node     %d\n", facts->numa_node);
    else
        print_summary("  NUMA node     unknown\n");
}

static void print_versions(const inventory *found) {
    for (int p = 0; p < found->base.list.count; p++) {
        const yoke_device_info *facts = &found->facts[p];
        if (!is_known(found, p) || !facts->architecture)
            continue;
        print_summary("driver %s, for CUDA %s; runtime %s\n",
                      facts->driver_version[0] ? facts->driver_version : "of unknown version",
                      facts->driver_cuda_version, facts->runtime_version);
        return;
    }
}

static void print_routes(const inventory *found) {
    static const char *const words[] = {"?", "no", "CORRUPT", "works"};
    const yoke_device_names *list = &found->base.list;
    print_summary("\npeer access, from the row's device to the column's:\n%5s", "");
    for (int to = 0; to < list->count; to++)
        print_summary(" %7s", list->names[to]);
    for (int from = 0; from < list->count; from++) {
        print_summary("\n%5s", list->names[from]);
        for (int to = 0; to < list->count; to++)
            print_summary(" %7s", from == to ? "-" : words[found->routes[from][to]]);
    }
    print_summary(
        "\nworks: offered, and it carried a pattern; CORRUPT: offered, but it did not; no: not offered.\n"
        "Where it does not work, tasks copy through the host.\n");
}

static void print_for_people(const inventory *found) {
    print_summary("host %s, %s\n", report_stamp()->host, report_stamp()->date);
    if (found->base.list.why_no_gpu[0])
        print_summary("no usable GPU: %s\n", found->base.list.why_no_gpu);
    for (int p = 0; p < found->base.list.count; p++)
        print_device(found, p);
    print_versions(found);
    if (found->base.list.count > 1)
        print_routes(found);
}

/* A device has a slot for each time that it is listed and opens. */
static void write_resources(FILE *file, const inventory *found) {
    const yoke_device_names *list = &found->base.list;
    fputs("{\n  \"version\": {\"major\": 1, \"minor\": 0},\n  \"local\": [{\"gpus\": [", file);
    for (int p = 0, written = 0; p < list->count; p++) {
        int slots = 0;
        bool is_first = true;
        for (int q = 0; q < list->count; q++) {
            const bool is_same = strcmp(list->names[p], list->names[q]) == 0;
            slots += is_same && is_known(found, q);
            is_first &= !is_same || q >= p;
        }
        const bool is_fallback = list->why_no_gpu[0] && strcmp(list->names[p], "cpu") == 0;
        if (is_first && slots > 0 && !is_fallback)
            fprintf(file, "%s\n    {\"id\": \"%s\", \"slots\": %d}", written++ ? "," : "", list->names[p],
                    slots);
    }
    fputs("\n  ]}]\n}\n", file);
}

static int save_resources(inventory *found, const option *file) {
    if (found->base.list.why_no_gpu[0])
        survey_notice(&found->base,
                      "--ctest: the file lists no GPU, so CTest will run no test that needs one");
    output_file output;
    yoke_error error;
    yoke_status status = output_open(&output, file->value, OUTPUT_TEXT, &error);
    if (status == YOKE_OK)
        write_resources(output.text, found);
    status = status ? status : output_commit(&output, &error);
    output_close(&output);
    return explain_write(file, status, &error);
}

static int run(const command *self, char **arguments) {
    option own[2] = {{"--ctest", "FILE", "a file name",
                      "also write CTest's resource specification; list a GPU twice for two slots"}};
    inventory found = {0};
    TRY(survey_parse(&found.base, self, arguments, own));
    if (found.base.job.wants_help)
        return EXIT_DONE;
    if (own->value)
        TRY(protect_standard_streams(own));
    TRY(require_room(own, 1));
    yoke_device_names list = {.size = sizeof list};
    yoke_error error = {0};
    yoke_devices_list(task_devices(&found.base.job).list, &list, &error);
    TRY(survey_set_list(&found.base, &list, &error));
    TRY(survey_validate_checking_mode(&found.base));
    take_stock(&found);
    const int saved = own->value ? save_resources(&found, own) : EXIT_DONE;
    if (task_has(&found.base.job, JSON))
        print_as_json(&found);
    else
        print_for_people(&found);
    return found.has_failed ? EXIT_FAILED : saved;
}

const command devices_command = {
    .name = "devices",
    .summary = "List the GPUs, and whether each pair can copy directly.",
    .usage = "  yoke devices [--devices LIST] [--json] [--ctest FILE]\n",
    .examples = "  yoke devices\n"
                "  yoke devices --json\n"
                "  yoke devices --ctest gpus.json\n"
                "  yoke devices --devices all,cpu\n",
    .run = run,
    .lacks = SURVEY_LACKS,
};
