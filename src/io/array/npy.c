/* A .npy file is a magic string, a length, a Python dictionary, and the elements in any order and byte order.
 */
#include "io/array/npy.h"

#include "base/arithmetic.h"
#include "base/host.h"
#include "base/text.h"
#include "io/mapping.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
        if (array->axes == YOKE_MAX_RANK)
            return "it has more than 8 axes";
        if (!accept_number(&text, &array->shape[array->axes]))
            return "its header has no usable 'shape'";
        if (array->shape[array->axes++] == 0)
            return "it is empty";
        accept_word(&text, "L"); /* from Python 2 */
        accept_token(&text, ",");
    }
    return array->axes > 0 ? NULL : "it holds a scalar, not an array";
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
    TRY(npy_require_intact(array, file->name, error));
    return problem ? FAIL(error, YOKE_BAD_INPUT, "%s: %s", file->name, problem) : YOKE_OK;
}

uint64_t npy_row_length(const npy_array *array) {
    uint64_t length = 1;
    for (int axis = 1; axis < array->axes; axis++)
        length = multiply_capped(length, array->shape[axis]);
    return length;
}

uint64_t npy_promised_bytes(const npy_array *array) {
    return multiply_capped(multiply_capped(npy_row_length(array), array->shape[0]), array->width);
}

yoke_status npy_require_size(const npy_array *array, const input_file *file, uint64_t held,
                             yoke_error *error) {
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
        TRY(npy_require_size(array, file, array->held.size - array->header_bytes, error));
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
    TRY(npy_require_size(array, file, array->held.size - array->header_bytes, error));
    array->data = array->held.bytes + array->header_bytes;
    array->rows = (range){0, array->shape[0]};
    return YOKE_OK;
}

yoke_status npy_require_intact(const npy_array *array, const char *name, yoke_error *error) {
    return array->is_mapped ? mapping_require_intact(array->held.bytes, name, error) : YOKE_OK;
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

size_t npy_header(char header[NPY_HEADER_BYTES], yoke_dtype dtype, int axes, const uint64_t *shape) {
    const size_t start = MAGIC_BYTES + 4;
    size_t end = start;
    end += (size_t)snprintf(header + end, NPY_HEADER_BYTES - end,
                            "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (",
                            dtype_is_float(dtype) ? 'f' : 'i', dtype_size(dtype));
    for (int axis = 0; axis < axes; axis++)
        end += (size_t)snprintf(header + end, NPY_HEADER_BYTES - end, "%s%" PRIu64, axis ? ", " : "",
                                shape[axis]);
    end += (size_t)snprintf(header + end, NPY_HEADER_BYTES - end, "%s), }", axes == 1 ? "," : "");

    const size_t total = round_up(end + 1, 64);
    memset(header + end, ' ', total - end);
    header[total - 1] = '\n';
    memcpy(header, magic, MAGIC_BYTES);
    const unsigned char version_and_length[] = {1, 0, (unsigned char)(total - start),
                                                (unsigned char)((total - start) >> 8)};
    memcpy(header + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return total;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers and writers assume little-endian");

static bool fits_integer(const npy_array *array, yoke_dtype dtype) {
    return array->kind != 'f' && array->width + (array->kind == 'u') <= dtype_size(dtype);
}

yoke_status npy_choose_dtype(const npy_array *array, const char *name, bool needs_float, yoke_dtype *dtype,
                             yoke_error *error) {
    const bool fits_f32 = array->width <= (array->kind == 'f' ? 4 : 2);
    if (*dtype == YOKE_DEFAULT_DTYPE && (needs_float || !fits_integer(array, YOKE_I64)))
        *dtype = fits_f32 ? YOKE_F32 : YOKE_F64;
    else if (*dtype == YOKE_DEFAULT_DTYPE)
        *dtype = fits_integer(array, YOKE_I32) ? YOKE_I32 : YOKE_I64;
    if ((*dtype == YOKE_I32 || *dtype == YOKE_I64) && !fits_integer(array, *dtype))
        return FAIL(error, YOKE_BAD_ARGUMENT, "%s: its %c%zu elements do not fit in i%zu", name, array->kind,
                    array->width, 8 * dtype_size(*dtype));
    return YOKE_OK;
}

static uint64_t stored_position(const npy_array *array, uint64_t index) {
    if (!array->is_fortran)
        return index;
    uint64_t position = 0;
    for (int axis = array->axes - 1; axis >= 0; axis--) {
        position = position * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return position;
}

/* Sign-extended if the type is signed. */
static uint64_t stored_bits(const npy_array *array, uint64_t index) {
    const unsigned char *bytes =
        (const unsigned char *)array->data + stored_position(array, index) * array->width;
    const size_t top = array->is_big_endian ? 0 : array->width - 1;
    uint64_t bits = array->kind == 'i' && bytes[top] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < array->width; i++)
        bits = bits << 8 | bytes[array->is_big_endian ? i : top - i];
    return array->kind == 'b' ? bits != 0 : bits;
}

static double half_to_double(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const double fraction = (double)(bits & 1023);
    double magnitude = exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static double as_double(const npy_array *array, uint64_t bits) {
    if (array->kind != 'f')
        return array->kind == 'i' ? (double)(int64_t)bits : (double)bits;
    const union {
        uint64_t bits;
        float f32;
        double f64;
    } stored = {bits};
    if (array->width == 2)
        return half_to_double(bits);
    return array->width == 4 ? stored.f32 : stored.f64;
}

static void convert(const npy_array *array, range elements, yoke_dtype dtype, void *target, int threads) {
    const uint64_t count = range_length(elements);
    if (!array->is_big_endian && !array->is_fortran && array->width == dtype_size(dtype) &&
        array->kind == (dtype_is_float(dtype) ? 'f' : 'i')) {
        host_copy(target, array->data + elements.begin * array->width, count * array->width, threads);
        return;
    }
#pragma omp parallel num_threads(threads) if (count > 10000)
    {
        USE_STANDARD_ARITHMETIC;
#pragma omp for
        for (uint64_t i = 0; i < count; i++) {
            const uint64_t bits = stored_bits(array, elements.begin + i);
            if (dtype == YOKE_F32)
                ((float *)target)[i] = (float)as_double(array, bits);
            else if (dtype == YOKE_F64)
                ((double *)target)[i] = as_double(array, bits);
            else if (dtype == YOKE_I32)
                ((int32_t *)target)[i] = (int32_t)bits;
            else
                ((int64_t *)target)[i] = (int64_t)bits;
        }
    }
}

void npy_read(const npy_array *array, range elements, yoke_dtype dtype, void *target, int threads) {
    if (range_length(elements) == 0)
        return;
    npy_array own = *array;
    own.shape[0] = range_length(array->rows);
    const uint64_t before = array->rows.begin * npy_row_length(array);
    convert(&own, (range){elements.begin - before, elements.end - before}, dtype, target, threads);
}
