/* The header of a .npy file: a magic string, a length, and a Python dictionary. */
#include "core/text.h"
#include "io/npy.h"

#include <inttypes.h>
#include <stdio.h>

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_DICTIONARY = 16384 };

bool npy_is_recognised(const input_file *file) {
    return input_starts_with(file, magic, MAGIC_BYTES);
}

static bool accept_token(const char **text, const char *token) {
    *text += strspn(*text, " \t\n");
    return accept_word(text, token);
}

static bool accept_quote(const char **text) {
    return accept_token(text, "'") || accept_token(text, "\"");
}

/* The text after `'key':`, or "". */
static const char *value_of(const char *dictionary, const char *key) {
    const char *text = strstr(dictionary, key);
    if (!text)
        return "";
    text += strlen(key);
    return accept_quote(&text) && accept_token(&text, ":") ? text : "";
}

/* The parsers return what is wrong, or NULL. */
static const char *parse_type(npy_array *array, const char *text) {
    if (accept_token(&text, "["))
        return "it holds records (a structured dtype); save one field as a plain array";
    if (!accept_quote(&text) || !*text || !strchr("<>|=", *text))
        return "its header has no usable 'descr'";
    array->is_big_endian = *text++ == '>';
    array->kind = *text;
    if (array->kind == 'c')
        return "it holds complex numbers; save the real and imaginary parts apart";
    if (array->kind == 'O')
        return "it holds Python objects, not numbers";
    if (!array->kind || !strchr("fiub", array->kind))
        return "it holds text, dates or raw bytes, not numbers";
    text++;
    uint64_t width = 0;
    accept_number(&text, &width);
    array->width = width;
    const bool is_usual = width == 2 || width == 4 || width == 8 || (width == 1 && array->kind != 'f');
    return is_usual && accept_quote(&text) ? NULL : "its numbers are not 1, 2, 4 or 8 bytes wide";
}

static const char *parse_shape(npy_array *array, const char *text) {
    if (!accept_token(&text, "("))
        return "its header has no usable 'shape'";
    while (!accept_token(&text, ")")) {
        if (array->rank == YOKE_MAX_RANK)
            return "it has more than 8 axes";
        if (!accept_number(&text, &array->shape[array->rank]))
            return "its header has no usable 'shape'";
        if (array->shape[array->rank++] == 0)
            return "it is empty";
        accept_word(&text, "L"); /* from Python 2 */
        accept_token(&text, ",");
    }
    return array->rank > 0 ? NULL : "it holds a scalar, not an array";
}

static const char *parse_header(npy_array *array, const input_file *file) {
    if (input_starts_with(file, "PK", 2))
        return "it is a .npz or zip archive; unpack it and give one of its .npy files";
    if (!npy_is_recognised(file))
        return "it is not a .npy file";
    const unsigned char *bytes = (const unsigned char *)file->bytes;
    if (file->size < MAGIC_BYTES + 6)
        return "it ends within its header";
    if (bytes[MAGIC_BYTES] < 1 || bytes[MAGIC_BYTES] > 3)
        return "its format version is not 1, 2 or 3";
    const size_t start = MAGIC_BYTES + (bytes[MAGIC_BYTES] == 1 ? 4 : 6);
    size_t length = 0;
    for (size_t i = start; i-- > MAGIC_BYTES + 2;)
        length = length << 8 | bytes[i];
    if (length > file->size - start)
        return "it ends within its header";
    array->data = file->bytes + start + length;

    char dictionary[LONGEST_DICTIONARY + 1] = "";
    memcpy(dictionary, bytes + start, min_u64(length, LONGEST_DICTIONARY));
    const char *problem = parse_type(array, value_of(dictionary, "descr"));
    if (problem)
        return problem;
    const char *order = value_of(dictionary, "fortran_order");
    array->is_fortran = accept_token(&order, "True");
    if (!array->is_fortran && !accept_token(&order, "False"))
        return "its header has no usable 'fortran_order'";
    return parse_shape(array, value_of(dictionary, "shape"));
}

yoke_status npy_parse(npy_array *array, const input_file *file, yoke_error *error) {
    *array = (npy_array){0};
    const char *problem = parse_header(array, file);
    if (problem)
        return FAIL(error, YOKE_BAD_INPUT, "%s: %s", file->name, problem);
    uint64_t promised = array->width;
    for (int axis = 0; axis < array->rank; axis++)
        promised = multiply_capped(promised, array->shape[axis]);
    const uint64_t held = (uint64_t)(file->bytes + file->size - array->data);
    if (promised != held)
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: its header promises %" PRIu64 " bytes of data, but it holds %" PRIu64, file->name,
                    promised, held);
    return YOKE_OK;
}

size_t npy_header(char header[NPY_HEADER_BYTES], yoke_dtype dtype, int rank, const uint64_t *shape) {
    const size_t start = MAGIC_BYTES + 4;
    size_t end = start;
    end += (size_t)snprintf(header + end, NPY_HEADER_BYTES - end,
                            "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (",
                            dtype_is_float(dtype) ? 'f' : 'i', dtype_size(dtype));
    for (int axis = 0; axis < rank; axis++)
        end += (size_t)snprintf(header + end, NPY_HEADER_BYTES - end, "%s%" PRIu64, axis ? ", " : "",
                                shape[axis]);
    end += (size_t)snprintf(header + end, NPY_HEADER_BYTES - end, "%s), }", rank == 1 ? "," : "");

    const size_t total = round_up(end + 1, 64);
    memset(header + end, ' ', total - end);
    header[total - 1] = '\n';
    memcpy(header, magic, MAGIC_BYTES);
    const unsigned char version_and_length[] = {1, 0, (total - start) % 256, (total - start) / 256 % 256};
    memcpy(header + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return total;
}
