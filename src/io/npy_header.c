/* The header of a .npy file (a magic string, a length, and a Python dictionary), and the data's place. */
#include "core/host.h"
#include "core/text.h"
#include "io/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, LONGEST_DICTIONARY = 16384, LONGEST_HEADER = 1 << 20 };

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

static const char *parse_header(npy_array *array, size_t *header_bytes) {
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
    *header_bytes = start + length;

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
static yoke_status read_up_to(npy_array *array, input_file *file, uint64_t size, bool *has_ended,
                              yoke_error *error) {
    byte_buffer *held = &array->held;
    while (!*has_ended && held->size < size) {
        const size_t wanted = min_u64(size - held->size, held->size + HEAD_BYTES);
        TRY(buffer_reserve(held, wanted, error));
        size_t got = 0;
        TRY(input_read(file, held->bytes + held->size, wanted, &got, error));
        held->size += got;
        *has_ended = got < wanted;
    }
    return YOKE_OK;
}

yoke_status npy_load(npy_array *array, input_file *file, yoke_error *error) {
    *array = (npy_array){0};
    if (!npy_is_recognised(file))
        return FAIL(error, YOKE_BAD_INPUT, "%s: it is not a .npy file", file->name);
    void *mapped = file->plain_size
                       ? mmap(NULL, file->plain_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0)
                       : MAP_FAILED;
    bool has_ended = array->is_mapped = mapped != MAP_FAILED;
    if (array->is_mapped)
        array->held = (byte_buffer){mapped, file->plain_size, file->plain_size};
    TRY(read_up_to(array, file, LONGEST_HEADER, &has_ended, error));
    size_t header_bytes = 0;
    const char *problem = parse_header(array, &header_bytes);
    if (problem)
        return FAIL(error, YOKE_BAD_INPUT, "%s: %s", file->name, problem);
    uint64_t promised = array->width;
    for (int axis = 0; axis < array->rank; axis++)
        promised = multiply_capped(promised, array->shape[axis]);
    /* A stream is not followed for ever on the strength of a promise that could never be kept. */
    const uint64_t wanted = add_capped(promised, header_bytes + 1);
    const bool can_hold = has_ended || wanted < 64 * MIB || wanted <= host_free_memory();
    TRY(read_up_to(array, file, can_hold ? wanted : 64 * MIB, &has_ended, error));
    if (!can_hold && !has_ended)
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: its header promises %s of data, more than memory can hold; an array this large must "
                    "be an uncompressed file",
                    file->name, bytes_as_text(promised).text);
    const uint64_t held = array->held.size - header_bytes;
    if (promised != held)
        return FAIL(error, YOKE_BAD_INPUT,
                    "%s: its header promises %" PRIu64 " bytes of data, but it holds %s%" PRIu64, file->name,
                    promised, has_ended ? "" : "at least ", held);
    array->data = array->held.bytes + header_bytes;
    return YOKE_OK;
}

void npy_free(npy_array *array) {
    if (array->is_mapped)
        munmap(array->held.bytes, array->held.size);
    else
        free(array->held.bytes);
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
