#include "cli/common/progress.h"

#include "cli/common/console.h"

#include <string.h>
#include <time.h>

enum { BAR_WIDTH = 20 };

static const double terminal_interval = 0.2;
static const double log_interval = 5;

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void schedule(progress *meter, double now) {
    meter->next_report = now + (meter->is_terminal ? terminal_interval : log_interval);
}

void progress_start(progress *meter) {
    *meter = (progress){.is_terminal = console_is_terminal()};
    schedule(meter, clock_seconds());
}

void progress_clear(progress *meter) {
    if (meter->is_drawn)
        print_progress("\r\033[K");
    meter->is_drawn = false;
}

void progress_notice(void *meter, const char *message) {
    progress_clear(meter);
    print_notice("%s", message);
}

static void print_rate(double rate, double remaining) {
    const double left = remaining / rate;
    const char *prefix = " kMGT";
    for (; rate >= 1000 && prefix[1]; prefix++)
        rate /= 1000;
    print_progress("  %.3g%.*s/s  %.0f %s left", rate, *prefix != ' ', prefix, left < 120 ? left : left / 60,
                   left < 120 ? "s" : "min");
}

int progress_update(void *context, const char *stage, uint64_t done, uint64_t total) {
    const console *elsewhere = console_redirected();
    if (elsewhere)
        return elsewhere->progress ? elsewhere->progress(elsewhere->context, stage, done, total) : 0;
    progress *meter = context;
    const double now = clock_seconds();
    if (!meter->stage || strcmp(stage, meter->stage) != 0 || done < meter->last_done) {
        meter->stage = stage;
        meter->stage_started = now;
        meter->first_done = done;
    }
    meter->last_done = done;
    if (now < meter->next_report || done == meter->first_done || done >= total)
        return 0;
    schedule(meter, now);

    const double fraction = (double)done / (double)total;
    const int filled = (int)(fraction * BAR_WIDTH);
    if (meter->is_terminal)
        print_progress("\r%s [%.*s%*s]", stage, filled, "####################", BAR_WIDTH - filled, "");
    else
        print_progress("yoke: %s", stage);
    print_progress(" %d%%", (int)(100 * fraction));
    print_rate((double)(done - meter->first_done) / (now - meter->stage_started), (double)(total - done));
    print_progress("%s", meter->is_terminal ? "\033[K" : "\n");
    meter->is_drawn = meter->is_terminal;
    return 0;
}
