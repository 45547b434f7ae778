/* Which devices to check. A sick GPU can make CUDA fail or hang for any process that sees it, so where CUDA
 * gives no list, each GPU is tried alone. */
#include "cli/check/checkup.h"

#include <stdlib.h>
#include <string.h>

static void ask_cuda(checkup *run, int index, test_id test) {
    (void)index, (void)test;
    run->mode_code = survey_validate_checking_mode(run->base);
    run->listed.size = sizeof run->listed;
    yoke_devices_list(task_devices(&run->base->job).list, &run->listed, &run->list_error);
}

static void ask_nvml(checkup *run, int index, test_id test) {
    (void)index, (void)test;
    yoke_monitor *monitor = NULL;
    if (yoke_monitor_open(&monitor, NULL) == YOKE_OK)
        yoke_monitor_count(monitor, &run->counted_gpus, &run->lost_gpus, NULL);
    yoke_monitor_close(monitor);
}

static int count_entries(const char *list) {
    int count = *list != '\0';
    for (; *list; list++)
        count += *list == ',';
    return count;
}

static int make_list(checkup *run) {
    const char *devices = task_devices(&run->base->job).list;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    run->counted_gpus = visible ? count_entries(visible) : 0;
    worker_send(run, CREW, ask_cuda, 0, NULL, TEST_GPUS);
    /* CUDA leaves a GPU that has vanished out of "all", and says nothing. */
    if (!visible && (!devices || strstr(devices, "all")))
        worker_send(run, FIRST_WATCHER, ask_nvml, 0, NULL, TEST_GPUS);
    workers_await(run, CREW, 2);
    workers_end(run, CREW, 2);
    TRY(run->mode_code);
    const bool is_blinded = run->listed.why_no_gpu[0] && run->lost_gpus;
    if (run->listed.count > 0 && !is_blinded)
        return survey_set_list(run->base, &run->listed, &run->list_error);
    yoke_device_names assumed = {.size = sizeof assumed};
    yoke_error error = {0};
    yoke_devices_assume(devices, run->counted_gpus, &assumed, &error);
    return survey_set_list(run->base, &assumed, &error);
}

static void list_subjects(checkup *run) {
    const int count = run->base->list.count;
    run->subjects = allocate_shared(((size_t)count * (size_t)count + 2) * sizeof *run->subjects);
    subject *next = run->subjects;
    for (int p = 0; p < count; p++, next++) {
        *next = (subject){SUBJECT_DEVICE, p, p};
        snprintf(next->label, sizeof next->label, "%s", survey_label(run->base, p).text);
        run->devices[p].verdicts = next;
    }
    for (int from = 0; from < count; from++) {
        for (int to = 0; to < count; to++) {
            if (to == from)
                continue;
            *next = (subject){SUBJECT_PAIR, from, to};
            snprintf(next++->label, sizeof next->label, "%s to %s", survey_label(run->base, from).text,
                     survey_label(run->base, to).text);
        }
    }
    *(run->together = next++) = (subject){SUBJECT_TOGETHER, .label = "all together"};
    *(run->whole = next++) = (subject){SUBJECT_RUN, .label = "the server"};
    run->subject_count = (int)(next - run->subjects);
}

static void judge_list(checkup *run) {
    const char *fate = run->workers[CREW].fate;
    const char *why_no_gpu = run->base->list.why_no_gpu;
    if (run->lost_gpus) {
        char numbers[4 * MAX_DEVICES] = "";
        for (int gpu = 0, length = 0; gpu < MAX_DEVICES; gpu++)
            if (run->lost_gpus >> gpu & 1)
                length += snprintf(numbers + length, sizeof numbers - (size_t)length, "%s%d",
                                   length ? "," : "", gpu);
        verdict_set(run->whole, TEST_GPUS, FAILED,
                    "the driver has lost GPU %s of its %d, by nvidia-smi's numbers", numbers,
                    run->counted_gpus);
    }
    if (*fate)
        verdict_set(run->whole, TEST_GPUS, *why_no_gpu ? FAILED : WARNED, "CUDA did not list the GPUs: %s",
                    fate);
    if (*why_no_gpu)
        verdict_set(run->whole, TEST_GPUS, FAILED,
                    "no GPU was checked, as none is usable: %s; --devices cpu checks the CPU alone",
                    why_no_gpu);
}

/* A list that names no GPU that exists is a mistake, and not a finding. */
static int refuse_absent_gpus(checkup *run) {
    for (int p = 0; p < run->base->list.count; p++)
        if (patient_is_gpu(&run->devices[p]) || run->workers[FIRST_TESTER + p].fate[0])
            return EXIT_DONE;
    run->base->job.error = run->list_error;
    return task_call(&run->base->job, run->list_error.status, task_devices(&run->base->job).blamed);
}

int call_roll(checkup *run) {
    TRY(make_list(run));
    list_subjects(run);
    judge_list(run);
    for (int p = 0; p < run->base->list.count; p++)
        worker_send(run, FIRST_TESTER + p, describe_device, p, run->devices[p].verdicts, TEST_OPEN);
    /* Beside them, since CUDA takes a while to start. */
    worker_send(run, CREW, prepare_workloads, 0, NULL, TEST_FILL);
    workers_await(run, FIRST_TESTER, MAX_DEVICES);
    TRY(refuse_absent_gpus(run));
    workers_await(run, CREW, 1);
    workers_end(run, CREW, 1);
    const char *failure = run->task_error.status ? run->task_error.message : run->workers[CREW].fate;
    if (!*failure)
        return EXIT_DONE;
    print_error("the CPU could not make the results to compare with: %s", failure);
    return run->task_error.status == YOKE_WRONG_RESULT ? EXIT_WRONG : EXIT_FAILED;
}
