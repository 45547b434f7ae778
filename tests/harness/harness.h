/* A test program is a list of TEST functions, run as `program DEVICE [NAME]`. DEVICE is "cpu" or a
 * GPU's number, and the same tests run on either. With YOKE_TEST_SHARD=I/N it runs the Ith of every N. */
#pragma once

#include <yoke/yoke.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const char *test_device;
extern yoke_error last_error;

/* Which of a TEST_CASES' cases is running, from 0. */
extern int case_number;

void register_test(const char *name, void (*body)(void), int cases);
/* Describes the case in hand, for the message if it fails. */
__attribute__((format(printf, 1, 2))) void describe(const char *format, ...);
__attribute__((noreturn)) void fail_test(const char *file, int line, const char *what, const char *detail);
/* Ends the program, which CTest then lists as skipped. */
__attribute__((noreturn)) void skip_tests(const char *reason);
void note_skip(const char *reason);
void expect_status(const char *file, int line, const char *call, yoke_status status, yoke_status expected,
                   const char *words);

bool on_gpu(void);
/* From `least` to `most`, in a sequence that restarts with each test. Each case has its own. */
uint64_t draw(uint64_t least, uint64_t most);
/* Zeroed, and freed when the test ends. */
void *scratch(size_t count, size_t item_bytes);

/* `partitions` times the device under test. The text lasts until the next call. */
const char *repeated_device(int partitions);
/* Options whose notices go to `notices`. */
yoke_team_options team_options(const char *devices, const char *check);
extern char notices[4096];
/* A team in checking mode also gets the settings in YOKE_TEST_CHECK. */
yoke_team *open_with(yoke_team_options options);
yoke_team *open_team(int partitions, const char *check);
/* A random team in checking mode: 1 to 5 partitions, sometimes staged, and beside a GPU some CPUs. */
yoke_team *open_any_team(void);
/* Expects no failure and, in checking mode, no leak. */
void close_team(yoke_team *team);

yoke_array *make_array(yoke_team *team, yoke_dtype dtype, int rank, const uint64_t *shape);

#ifdef __cplusplus
}
#endif

/* Runs the body once for each `case_number`. The cases are dealt out to the shards. */
#define TEST_CASES(name, cases)                                                                              \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void register_##name(void) {                                         \
        register_test(#name, name, cases);                                                                   \
    }                                                                                                        \
    static void name(void)

#define TEST(name) TEST_CASES(name, 1)

/* Leaves a test that cannot run here, and says so. */
#define SKIP_IF(condition, reason)                                                                           \
    if (condition) {                                                                                         \
        note_skip(reason);                                                                                   \
        return;                                                                                              \
    }

#define EXPECT(condition) ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, #condition, ""))
/* The call reports to &last_error. */
#define EXPECT_OK(call) expect_status(__FILE__, __LINE__, #call, (call), YOKE_OK, "")
#define EXPECT_FAILURE(call, status, words)                                                                  \
    expect_status(__FILE__, __LINE__, #call, (call), (status), (words))
