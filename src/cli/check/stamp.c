#include "cli/check/stamp.h"

#include <time.h>
#include <unistd.h>

const stamp *report_stamp(void) {
    static stamp made;
    if (!made.date[0]) {
        gethostname(made.host, sizeof made.host - 1);
        const time_t now = time(NULL);
        strftime(made.date, sizeof made.date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    }
    return &made;
}
