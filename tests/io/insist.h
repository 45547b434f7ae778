/* A check for code that also runs in a fuzzer, which has no harness and looks for an abort. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define INSIST(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void broken(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}
