#include "cli/bench/provenance.h"
#include "cli/bench/report.h"
#include "cli/common/json.h"
#include "cli/tasks/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void json_identity(const measurement *result) {
    print_json("{\"benchmark\":\"%s\"", result->benchmark);
    json_word("name", result->name);
    print_json(",\"devices\":[");
    for (int p = 0; p < result->partitions; p++)
        print_json("%s\"%s\"", p ? "," : "", result->devices[p]);
    print_json("]");
    char sharing[64];
    describe_sharing(result, sharing);
    json_text("sharing", *sharing ? sharing : NULL);
    json_text("scaling", result->scaling == STRONG ? "strong" : result->scaling == WEAK ? "weak" : NULL);
    json_word("work", result->work);
}

static void json_rates(const measurement *result) {
    json_count("amount", (uint64_t)result->amount);
    json_word("unit", result->unit);
    print_json(",\"samples\":[");
    for (int i = 0; i < result->repeats; i++) {
        const double rate = measurement_rate(result, i);
        print_json("%s", i ? "," : "");
        if (isfinite(rate))
            print_json("%.6g", rate);
        else
            print_json("null");
    }
    print_json("]");
    json_real("median", result->median);
    json_real("spread", result->spread);
    if (result->scaling != NO_SCALING) {
        json_real("speedup", result->speedup);
        json_real("efficiency", result->speedup / result->partitions);
    }
    if (result->limit_name && isfinite(result->limit))
        print_json(",\"limit\":{\"name\":\"%s\",\"rate\":%.6g}", result->limit_name, result->limit);
    else
        print_json(",\"limit\":null");
}

static void json_details(const measurement *result) {
    if (strcmp(result->name, "peer") == 0)
        json_flag("staged", result->is_staged);
    if (result->spec.rank > 0)
        json_spec(&result->spec);
    if (result->steps > 0) {
        json_count("steps", result->steps);
        json_count("steps_per_pass", result->steps_per_pass);
    }
    if (result->source_count > 0) {
        json_word("graph", result->graph);
        json_counts("sources", result->sources, (size_t)result->source_count);
        json_count("levels", result->levels);
        json_count("bytes_exchanged", result->bytes_exchanged);
        json_count("meetings", result->meetings);
    }
}

void report_json(const suite *job) {
    task_json_begin(job->base);
    provenance_json(job->base, job->request->arguments);
    json_flag("quick", job->request->is_quick);
    json_count("seed", job->request->seed);
    print_json(",\"results\":[");
    for (size_t i = 0; i < job->result_count; i++) {
        const measurement *result = &job->results[i];
        print_json("%s", i ? "," : "");
        json_identity(result);
        json_rates(result);
        json_details(result);
        json_flag("verified", !result->is_wrong);
        json_word("checked", result->checked);
        if (result->has_checksum)
            print_json(",\"checksum\":\"%016" PRIx64 "\"", result->checksum);
        print_json("}");
    }
    print_json("]");
    task_json_end(job->base);
}
