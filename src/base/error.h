/* Statuses and their messages. */
#pragma once

#include <yoke/yoke.h>

#ifdef __cplusplus
#define EXTERN_C extern "C"
#else
#define EXTERN_C extern
#endif

/* Does nothing if `error` is NULL. */
EXTERN_C __attribute__((format(printf, 3, 4))) void error_set(yoke_error *error, yoke_status status,
                                                              const char *format, ...);

#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (yoke_status)(status))

#define FAIL_HOST_MEMORY(error, bytes)                                                                       \
    FAIL((error), YOKE_OUT_OF_MEMORY, "out of host memory: %zu bytes could not be allocated", (size_t)(bytes))

/* In the command, TRY passes on exit codes, of which 0 is success too. */
#ifdef __cplusplus
#define TRIED_TYPE const yoke_status
#else
#define TRIED_TYPE __extension__ const __auto_type
#endif

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        TRIED_TYPE tried_ = (call);                                                                          \
        if (tried_ != 0)                                                                                     \
            return tried_;                                                                                   \
    } while (0)

/* For the public functions: `error` is the caller's. */
#define REQUIRE(pointer, error)                                                                              \
    do {                                                                                                     \
        if (!(pointer))                                                                                      \
            return FAIL((error), YOKE_BAD_ARGUMENT, "%s: %s is NULL", __func__, #pointer);                   \
    } while (0)
