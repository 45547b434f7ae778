/* Device lists, against a pretended server.
 * ctest: cpu=1 */
#include "harness.h"
#include "team/roster.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static int eight_gpus(char *reason, size_t size) {
    snprintf(reason, size, "unused");
    return 8;
}

static int one_gpu(char *reason, size_t size) {
    return eight_gpus(reason, size) / 8;
}

static int no_gpu(char *reason, size_t size) {
    snprintf(reason, size, "the driver is missing");
    return 0;
}

static int never_asked(char *reason, size_t size) {
    fail_test(__FILE__, __LINE__, "CUDA was started", "");
    return no_gpu(reason, size);
}

#define EXPECT_LIST(text, counter, ...)                                                                      \
    do {                                                                                                     \
        const int expected[] = {__VA_ARGS__};                                                                \
        EXPECT_OK(device_list_parse(&list, (text), (counter), &last_error));                                 \
        EXPECT(list.count == (int)COUNT_OF(expected) &&                                                      \
               memcmp(list.ordinals, expected, sizeof expected) == 0);                                       \
    } while (0)

TEST(every_form_is_understood) {
    device_list list;
    EXPECT_LIST("all", eight_gpus, 0, 1, 2, 3, 4, 5, 6, 7);
    EXPECT_LIST("0,2", eight_gpus, 0, 2);
    EXPECT_LIST("0-3", eight_gpus, 0, 1, 2, 3);
    EXPECT_LIST("7, 2-3 ,7", eight_gpus, 7, 2, 3, 7);
    EXPECT_LIST("0,0,0", eight_gpus, 0, 0, 0);
    EXPECT_LIST("0,cpu", eight_gpus, 0, CPU_ORDINAL);
    EXPECT_LIST("cpu,cpu", never_asked, CPU_ORDINAL, CPU_ORDINAL);
    EXPECT(list.fallback[0] == '\0');
}

TEST(only_all_falls_back_to_the_cpu) {
    device_list list;
    EXPECT_LIST("all", no_gpu, CPU_ORDINAL);
    EXPECT(strcmp(list.fallback, "the driver is missing") == 0);
    EXPECT_FAILURE(device_list_parse(&list, "0,cpu", no_gpu, &last_error), YOKE_DEVICE_FAILED,
                   "the driver is missing");
    EXPECT_FAILURE(device_list_parse(&list, "6-8", eight_gpus, &last_error), YOKE_BAD_ARGUMENT, "no GPU 8");
}

TEST(under_ctest_all_means_the_gpus_that_were_given) {
    device_list list;
    setenv("CTEST_RESOURCE_GROUP_COUNT", "3", 1);
    EXPECT_LIST("all", eight_gpus, 0, 1, 2, 3, 4, 5, 6, 7);
    setenv("CTEST_RESOURCE_GROUP_0_GPUS", "id:5,slots:2", 1);
    EXPECT_LIST("all", eight_gpus, 5);
    /* As when a wrapper has put the id into CUDA_VISIBLE_DEVICES. */
    EXPECT_LIST("all", one_gpu, 0);
    EXPECT_LIST("all", no_gpu, CPU_ORDINAL);
    EXPECT(list.fallback[0] != '\0');
    setenv("CTEST_RESOURCE_GROUP_2_GPUS", "id:1,slots:4;id:5,slots:1;id:3,slots:1", 1);
    setenv("CTEST_RESOURCE_GROUP_3_GPUS", "id:7,slots:1", 1);
    EXPECT_LIST("all", eight_gpus, 5, 1, 3);
    EXPECT(list.is_all_gpus);
    EXPECT_LIST("0,all,cpu", eight_gpus, 0, 5, 1, 3, CPU_ORDINAL);
    EXPECT_FAILURE(device_list_parse(&list, "all", one_gpu, &last_error), YOKE_BAD_ARGUMENT, "test GPU 5");
    setenv("CTEST_RESOURCE_GROUP_2_GPUS", "id:card0,slots:1", 1);
    EXPECT_FAILURE(device_list_parse(&list, "all", eight_gpus, &last_error), YOKE_BAD_ARGUMENT, "card0");
    EXPECT_LIST("2", eight_gpus, 2);
    unsetenv("CTEST_RESOURCE_GROUP_COUNT");
    EXPECT_LIST("all", eight_gpus, 0, 1, 2, 3, 4, 5, 6, 7);
}

enum { MOST_RANKS = 16 };

/* Each rank is a string of the GPUs that it sees, a letter for each, in capitals if it is near. `expected`
 * has what each rank takes when it deals for itself. */
static void expect_deal(const char *machine, const char *expected) {
    char taken[256] = "";
    size_t used = 0;
    for (int rank = 0, ranks = 1; rank < ranks; rank++) {
        gpu_view views[MOST_RANKS] = {0};
        ranks = 1;
        for (const char *letter = machine; *letter; letter++) {
            gpu_view *view = &views[ranks - 1];
            ranks += *letter == ' ';
            if (isalpha(*letter)) {
                view->ids[view->count] = (uint64_t)tolower(*letter);
                view->is_near[view->count++] = isupper(*letter);
            }
        }
        deal_gpus(views, ranks, rank);
        for (int i = 0; i < views[rank].count; i++)
            if (views[rank].is_taken[i])
                taken[used++] = (char)views[rank].ids[i];
        taken[used++] = rank + 1 < ranks ? ' ' : '\0';
    }
    describe("'%s' gives '%s'", machine, taken);
    EXPECT(strcmp(taken, expected) == 0);
}

TEST(ranks_that_see_the_same_gpus_share_them_out) {
    expect_deal("abcdefgh abcdefgh", "abcd efgh");
    expect_deal("abcdefgh ijkl abcdefgh abcdefgh -", "abg ijkl cdh ef ");
    expect_deal("ab ab ab ab ab", "a b a b a");
}

TEST(ranks_take_near_gpus_as_far_as_even_shares_allow) {
    expect_deal("ABCDefgh abcdEFGH ABCDefgh abcdEFGH", "ab ef cd gh");
    expect_deal("abCD ABcd", "cd ab");
    expect_deal("ABcd ABcd", "ab cd");
    expect_deal("ABcd ABcd ABcd abCD", "a b d c");
    expect_deal("aB Ab aB Ab", "b a b a");
}

TEST(a_gpu_is_taken_once_however_it_is_numbered) {
    expect_deal("abcd bcda cdab dabc", "a b c d");
    expect_deal("abcd cdab", "ab cd");
    expect_deal("ab bc cd", "a b cd");
    expect_deal("abc a", "bc a");
}

TEST(malformed_lists_are_refused) {
    const char *const texts[] = {"", ",", "0,", "gpu", "-1", "3-1", "0-", "0 1", "cpux", "1.5", "4294967296"};
    device_list list;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        EXPECT_FAILURE(device_list_parse(&list, texts[i], never_asked, &last_error), YOKE_BAD_ARGUMENT,
                       "such as 0,2");
    EXPECT_FAILURE(device_list_parse(&list, "0-64", eight_gpus, &last_error), YOKE_BAD_ARGUMENT,
                   "at most 64");
}
