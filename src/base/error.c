#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(yoke_error *error, yoke_status status, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
