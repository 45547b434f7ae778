/* libFuzzer's way into the parser of models. examples/models serves as a corpus. */
#include "model_properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    check_model_text(text);
    free(text);
    return 0;
}
