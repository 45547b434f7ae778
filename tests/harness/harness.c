#include "harness.h"

#include "base/hash.h"
#include "base/host.h"

#include <yoke/server.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TESTS = 64, MOST_SCRATCH = 1 << 16, EXIT_SKIPPED = 77 };

const char *test_device = "cpu";
yoke_error last_error;
char notices[4096];
int case_number;

typedef struct test {
    const char *name;
    void (*body)(void);
    int cases;
} test;

static test tests[MOST_TESTS];
static bool was_skipped;
static int test_count;
static char description[512], team_description[512];
static uint64_t draws;
static void *scratches[MOST_SCRATCH];
static int scratch_count;

void register_test(const char *name, void (*body)(void), int cases) {
    EXPECT(test_count < MOST_TESTS);
    tests[test_count++] = (test){name, body, cases};
}

void describe(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void fail_test(const char *file, int line, const char *what, const char *detail) {
    printf("FAILED\n%s:%d: %s\n  %s\n  case: %s\n  team: %s\n", file, line, what, detail, description,
           team_description);
    fflush(stdout);
    _Exit(1);
}

void note_skip(const char *reason) {
    printf("skipped: %s\n", reason);
    was_skipped = true;
}

void skip_tests(const char *reason) {
    note_skip(reason);
    fflush(stdout);
    _Exit(EXIT_SKIPPED);
}

void expect_status(const char *file, int line, const char *call, yoke_status status, yoke_status expected,
                   const char *words) {
    if (status == expected &&
        (status == YOKE_OK || (last_error.status == status && strstr(last_error.message, words))))
        return;
    char detail[1400];
    snprintf(detail, sizeof detail, "expected status %d '%s', got %d '%s'", expected, words, status,
             status ? last_error.message : "");
    fail_test(file, line, call, detail);
}

bool on_gpu(void) {
    return strcmp(test_device, "cpu") != 0;
}

uint64_t draw(uint64_t least, uint64_t most) {
    return least + random_at(1, draws++) % (most - least + 1);
}

void *scratch(size_t count, size_t item_bytes) {
    void *memory = calloc(count + 1, item_bytes);
    EXPECT(memory && scratch_count < MOST_SCRATCH);
    return scratches[scratch_count++] = memory;
}

static const char *device_text(int partitions, bool mixes_in_cpus) {
    static char text[8 * MAX_PARTITIONS];
    char *end = text;
    for (int p = 0; p < partitions; p++)
        end = stpcpy(stpcpy(end, p ? "," : ""), mixes_in_cpus && draw(0, 1) ? "cpu" : test_device);
    return text;
}

const char *repeated_device(int partitions) {
    return device_text(partitions, false);
}

static void keep_notice(void *unused, const char *message) {
    (void)unused;
    const size_t used = strlen(notices);
    snprintf(notices + used, sizeof notices - used, "%s\n", message);
}

yoke_team_options team_options(const char *devices, const char *check) {
    notices[0] = '\0';
    return (yoke_team_options){sizeof(yoke_team_options), devices, check, .notice = keep_notice};
}

yoke_team *open_with(yoke_team_options options) {
    char check[256];
    if (options.check && getenv("YOKE_TEST_CHECK")) {
        snprintf(check, sizeof check, "%s,%s", options.check, getenv("YOKE_TEST_CHECK"));
        options.check = check;
    }
    snprintf(team_description, sizeof team_description, "%s, check %s%s", options.devices,
             options.check ? options.check : "off", options.force_staging ? ", staged" : "");
    yoke_team *team = NULL;
    EXPECT_OK(yoke_team_open(&options, &team, &last_error));
    return team;
}

yoke_team *open_team(int partitions, const char *check) {
    return open_with(team_options(repeated_device(partitions), check));
}

yoke_team *open_any_team(void) {
    char check[32];
    snprintf(check, sizeof check, "seed=%" PRIu64, draw(0, 1000000));
    const int partitions = (int)draw(1, 5);
    yoke_team_options options = team_options(device_text(partitions, draw(0, 3) == 0), check);
    const uint64_t route = draw(0, 3);
    options.force_staging = route == 0;
    options.force_host_route = route == 1;
    return open_with(options);
}

void close_team(yoke_team *team) {
    EXPECT_OK(yoke_team_close(team, &last_error));
}

yoke_array *make_array(yoke_team *team, yoke_dtype dtype, int rank, const uint64_t *shape) {
    yoke_array_spec spec = {.size = sizeof spec, .dtype = dtype, .rank = rank};
    memcpy(spec.shape, shape, (size_t)rank * sizeof *shape);
    yoke_array *array = NULL;
    EXPECT_OK(yoke_array_create(team, &spec, &array, &last_error));
    return array;
}

/* Deals the cases of all tests out to the shards in turn. */
static bool is_own_turn(void) {
    static long turn;
    const char *shard = getenv("YOKE_TEST_SHARD");
    if (!shard)
        return true;
    char *slash = NULL;
    const long own = strtol(shard, &slash, 10);
    const long shards = *slash == '/' ? strtol(slash + 1, NULL, 10) : 0;
    EXPECT(1 <= own && own <= shards);
    return turn++ % shards + 1 == own;
}

/* Returns false if the case was skipped. */
static bool run_case(const test *chosen) {
    if (chosen->cases > 1)
        printf("%s, case %d ... ", chosen->name, case_number);
    else
        printf("%s ... ", chosen->name);
    fflush(stdout);
    draws = (uint64_t)case_number << 32;
    description[0] = team_description[0] = '\0';
    was_skipped = false;
    const double started = host_seconds();
    chosen->body();
    while (scratch_count > 0)
        free(scratches[--scratch_count]);
    if (!was_skipped)
        printf("ok (%.1f s)\n", host_seconds() - started);
    return !was_skipped;
}

int main(int count, char **arguments) {
    test_device = count > 1 ? arguments[1] : test_device;
    yoke_device_names all = {.size = sizeof all};
    if (on_gpu() && yoke_devices_list("all", &all, NULL) == YOKE_OK && all.why_no_gpu[0])
        skip_tests(all.why_no_gpu);
    int started = 0;
    int passed = 0;
    for (int i = 0; i < test_count; i++) {
        if (count > 2 && !strstr(tests[i].name, arguments[2]))
            continue;
        for (case_number = 0; case_number < tests[i].cases; case_number++) {
            if (is_own_turn()) {
                started++;
                passed += run_case(&tests[i]);
            }
        }
    }
    printf("%d passed, %d skipped\n", passed, started - passed);
    if (started == 0)
        return EXIT_FAILURE;
    return passed > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}
