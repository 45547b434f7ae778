/* The layers that can lie between a file's bytes and its content. */
#pragma once

#include "io/input_file.h"

typedef enum encoding { ENCODING_NONE, GZIP, ZSTD, UTF16_LITTLE, UTF16_BIG } encoding;

encoding encoding_of(const input_file *file);
/* Turns `file` into its decoded content, with the head still to be read. */
yoke_status decoder_wrap(input_file *file, encoding kind, yoke_error *error);
/* Frees the outermost decoder. */
void decoder_unwrap(input_file *file);
