/* The header of a .npy file (a magic string, a length, and a Python dictionary), and the data's place. */
#include "base/host.h"
#include "base/text.h"
#include "io/array/npy.h"
#include "io/mapping.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char magic[] = "\x93NUMPY";

enum {
    MAGIC_BYTES = sizeof magic - 1,
    LONGEST_DICTIONARY = 16384,
    LONGEST_HEADER = 1 << 20,
    SURELY_HELD = 64 << 20
};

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

static const char *parse_header(npy_array *array) {
    const unsigned char *bytes = (const unsigned char *)array->held.bytes;
    if (array->held.size < MAGIC_BYTES + 6)
        return "it ends within its header";
    if (bytes[MAGIC_BYTES] < 1 || bytes[MAGIC_BYTES] > 3)
        return "its format version is not 1, 2 or 3";
    const size_t start = MAGIC_BYTES + (bytes[MAGIC_BYTES] == 1 ? 4 : 6);
    size_t length = 0;
    for (size_t i = start; i-- > MAGIC_BYTES + 2;)
        length = length << 8 | bytes[i];
    if (start + length > LONGEST_HEADER)
        return "its header is longer than 1 MiB";
    if (length > array->held.size - start)
        return "it ends within its header";
    array->header_bytes = start + length;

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

/* Memory is taken as the bytes arrive, by doubling, whatever `size` is. */
static yoke_status read_up_to(npy_array *array, input_file *file, uint64_t size, yoke_error *error) {
    byte_buffer *held = &array->held;
    while (!array->has_ended && held->size < size) {
        const size_t wanted = min_u64(size - held->size, held->size + HEAD_BYTES);
        TRY(buffer_reserve(held, wanted, error));
        size_t got = 0;
        TRY(input_read(file, held->bytes + held->size, wanted, &got, error));
        held->size += got;
        array->has_ended = got < wanted;
    }
    return YOKE_OK;
}

yoke_status npy_open(npy_array *array, input_file *file, yoke_error *error) {
    *array = (npy_array){0};
    if (!npy_is_recognised(file))
        return FAIL(error, YOKE_BAD_INPUT, "%s: it is not a .npy file", file->name);
    char *mapped = file->plain_size ? mapping_open(file->descriptor, (range){0, file->plain_size}) : NULL;
    array->has_ended = array->is_mapped = mapped != NULL;
    if (array->is_mapped)
        array->held = (byte_buffer){mapped, file->plain_size, file->plain_size};
    TRY(read_up_to(array, file, LONGEST_HEADER, error));
    const char *problem = parse_header(array);
    TRY(npy_check_intact(array, file->name, error));
    return problem ? FAIL(error, YOKE_BAD_INPUT, "%s: %s", file->name, problem) : YOKE_OK;
}

uint64_t npy_row_length(const npy_array *array) {
    uint64_t length = 1;
    for (int axis = 1; axis < array->rank; axis++)
        length = multiply_capped(length, array->shape[axis]);
    return length;
}

uint64_t npy_promised_bytes(const npy_array *array) {
    return multiply_capped(multiply_capped(npy_row_length(array), array->shape[0]), array->width);
}

yoke_status npy_check_size(const npy_array *array, const input_file *file, uint64_t held, yoke_error *error) {
    if (npy_promised_bytes(array) == held)
        return YOKE_OK;
    return FAIL(error, YOKE_BAD_INPUT,
                "%s: its header promises %" PRIu64 " bytes of data, but it holds %s%" PRIu64, file->name,
                npy_promised_bytes(array), array->has_ended ? "" : "at least ", held);
}

bool npy_can_hold(uint64_t bytes) {
    return bytes <= SURELY_HELD || bytes <= host_free_memory();
}

yoke_status npy_refuse_stream(npy_array *array, input_file *file, yoke_error *error) {
    TRY(read_up_to(array, file, SURELY_HELD, error));
    if (array->has_ended)
        TRY(npy_check_size(array, file, array->held.size - array->header_bytes, error));
    return FAIL(error, YOKE_BAD_INPUT,
                "%s: its header promises %s of data, more than memory can hold; an array this large must "
                "be an uncompressed file",
                file->name, bytes_as_text(npy_promised_bytes(array)).text);
}

yoke_status npy_load(npy_array *array, input_file *file, yoke_error *error) {
    const uint64_t wanted = add_capped(npy_promised_bytes(array), array->header_bytes + 1);
    if (!array->has_ended && !npy_can_hold(wanted))
        return npy_refuse_stream(array, file, error);
    TRY(read_up_to(array, file, wanted, error));
    TRY(npy_check_size(array, file, array->held.size - array->header_bytes, error));
    array->data = array->held.bytes + array->header_bytes;
    array->rows = (range){0, array->shape[0]};
    return YOKE_OK;
}

yoke_status npy_check_intact(const npy_array *array, const char *name, yoke_error *error) {
    return array->is_mapped ? mapping_check(array->held.bytes, name, error) : YOKE_OK;
}

void npy_release(npy_array *array) {
    if (array->is_mapped)
        mapping_close(array->held.bytes);
    else
        free(array->held.bytes);
    array->data = NULL;
    array->held = (byte_buffer){0};
    array->is_mapped = false;
}

void npy_free(npy_array *array) {
    npy_release(array);
    *array = (npy_array){0};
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
    const unsigned char version_and_length[] = {1, 0, (unsigned char)(total - start),
                                                (unsigned char)((total - start) >> 8)};
    memcpy(header + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return total;
}
