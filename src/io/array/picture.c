#include "io/array/picture.h"

#include "base/arithmetic.h"
#include "base/host.h"
#include "base/output_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef YOKE_HAS_PNG
#include <png.h>
#endif

enum { LONGEST_SIDE = 2048, BAND_HEIGHT = 32 };
enum { SHADES = 255, NON_FINITE_SHADE = SHADES, PALETTE_SIZE = SHADES + 1 };

yoke_status picture_validate(const yoke_picture_options *options, const yoke_array_spec *spec,
                             yoke_error *error) {
    if (!(options->low <= options->high && isfinite(options->low) && isfinite(options->high)))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the colours' range is two finite numbers, the lower first");
    if (options->axis && (options->axis < 'x' || options->axis > 'z'))
        return FAIL(error, YOKE_BAD_ARGUMENT, "a slice is across x, y or z");
    if (options->axis && spec->rank != 3)
        return FAIL(error, YOKE_BAD_ARGUMENT, "only a 3-D array has slices, and this one is %d-D",
                    spec->rank);
    if (options->axis && options->slice >= spec->shape['z' - options->axis])
        return FAIL(error, YOKE_BAD_ARGUMENT, "the slices across %c go from 0 to %" PRIu64, options->axis,
                    spec->shape['z' - options->axis] - 1);
    return YOKE_OK;
}

yoke_status picture_open(picture *canvas, const yoke_array_spec *spec, const yoke_picture_options *options,
                         yoke_error *error) {
    TRY(picture_validate(options, spec, error));
    uint64_t sides[3] = {1, 1, 1};
    memcpy(sides + 3 - spec->rank, spec->shape, (size_t)spec->rank * sizeof *sides);
    const int across = options->axis ? 'z' - options->axis : 0;
    const uint64_t rows = sides[across == 0];
    const uint64_t columns = sides[across == 2 ? 1 : 2];
    const uint64_t run = across == 0 ? rows * columns : across == 1 ? columns : 1;
    const uint64_t first = (options->axis ? options->slice : sides[0] / 2) * run;
    const uint64_t period = run * sides[across];
    const uint64_t scale = divide_up(max_u64(rows, columns), LONGEST_SIDE);
    *canvas = (picture){.dtype = spec->dtype,
                        .shown = {first, first + (rows * columns / run - 1) * period + run},
                        .run = run,
                        .period = period,
                        .rows = rows,
                        .columns = columns,
                        .scale = scale,
                        .width = (uint32_t)divide_up(columns, scale),
                        .height = (uint32_t)divide_up(rows, scale),
                        .is_band = spec->rank == 1,
                        .low = options->low,
                        .high = options->high};
    const size_t pixels = (size_t)canvas->width * canvas->height;
    canvas->means = calloc(pixels, sizeof *canvas->means);
    return canvas->means ? YOKE_OK : FAIL_HOST_MEMORY(error, pixels * sizeof *canvas->means);
}

void picture_add(picture *canvas, const void *cells, uint64_t count) {
    USE_STANDARD_ARITHMETIC;
    const uint64_t scale = canvas->scale;
    for (uint64_t i = 0; i < count;) {
        const uint64_t within = canvas->added % canvas->period;
        if (within >= canvas->run) {
            const uint64_t gap = min_u64(canvas->period - within, count - i);
            i += gap;
            canvas->added += gap;
            continue;
        }
        const uint64_t drawn = canvas->added / canvas->period * canvas->run + within;
        const uint64_t y = drawn / canvas->columns;
        const uint64_t x = drawn % canvas->columns;
        const uint64_t height = min_u64(scale, canvas->rows - y / scale * scale);
        const uint64_t width = min_u64(scale, canvas->columns - x / scale * scale);
        const uint64_t run = min_u64(min_u64(width - x % scale, canvas->run - within), count - i);
        const double share = 1 / (double)(width * height);
        double *mean = &canvas->means[y / scale * canvas->width + x / scale];
        for (const uint64_t end = i + run; i < end; i++)
            *mean +=
                share * (canvas->dtype == YOKE_F32 ? ((const float *)cells)[i] : ((const double *)cells)[i]);
        canvas->added += run;
    }
}

#ifdef YOKE_HAS_PNG
static uint8_t encode_srgb(double linear) {
    linear = fmin(fmax(linear, 0), 1);
    return (uint8_t)lround(255 *
                           (linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* Violet through teal to yellow, in even steps of lightness and hue in the Oklab colour space. */
static void picture_palette(uint8_t colours[PALETTE_SIZE][3]) {
    for (int shade = 0; shade < SHADES; shade++) {
        const double along = (double)shade / (SHADES - 1);
        const double lightness = 0.27 + 0.66 * along;
        const double chroma = 0.095 + 0.07 * along * along * along;
        const double hue = (305 - 200 * along) * M_PI / 180;
        const double a = chroma * cos(hue);
        const double b = chroma * sin(hue);
        const double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
        const double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
        const double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
        colours[shade][0] = encode_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s);
        colours[shade][1] = encode_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s);
        colours[shade][2] = encode_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s);
    }
    memcpy(colours[NON_FINITE_SHADE], (const uint8_t[]){255, 0, 0}, 3);
}

static yoke_status png_save(const uint8_t *shades, uint32_t width, uint32_t height, const char *path,
                            yoke_error *error) {
    uint8_t colours[PALETTE_SIZE][3];
    picture_palette(colours);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = PALETTE_SIZE};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = NULL;
    TRY(host_allocate(&bytes, size, 1, "the picture", error));
    const yoke_status status =
        png_image_write_to_memory(&image, bytes, &size, 0, shades, 0, colours)
            ? output_save(path, NULL, 0, bytes, size, error)
            : FAIL(error, YOKE_SYSTEM_FAILED, "%s: libpng failed: %s", path, image.message);
    free(bytes);
    return status;
}
#else
static yoke_status png_save(const uint8_t *shades, uint32_t width, uint32_t height, const char *path,
                            yoke_error *error) {
    (void)shades, (void)width, (void)height;
    return FAIL(error, YOKE_BAD_ARGUMENT, "%s: this yoke was built without libpng (package libpng-dev)",
                path);
}
#endif

yoke_status picture_write(const picture *canvas, const char *path, yoke_error *error) {
    const size_t pixels = (size_t)canvas->width * canvas->height;
    const bool has_range = canvas->low < canvas->high;
    double least = has_range ? canvas->low : INFINITY;
    double greatest = has_range ? canvas->high : -INFINITY;
    for (size_t i = 0; i < pixels && !has_range; i++) {
        if (isfinite(canvas->means[i])) {
            least = fmin(least, canvas->means[i]);
            greatest = fmax(greatest, canvas->means[i]);
        }
    }
    const uint32_t height = canvas->is_band ? BAND_HEIGHT : canvas->height;
    uint8_t *shades = NULL;
    TRY(host_allocate(&shades, height, canvas->width, "the picture", error));
    /* Halved, since the spread of two finite numbers can overflow. */
    const double spread = greatest / 2 - least / 2;
    for (size_t i = 0; i < (size_t)height * canvas->width; i++) {
        const double mean = canvas->means[canvas->is_band ? i % canvas->width : i];
        const double along = spread > 0 ? (mean / 2 - least / 2) / spread : 0;
        shades[i] =
            isfinite(mean) ? (uint8_t)lround(fmin(fmax(along, 0), 1) * (SHADES - 1)) : NON_FINITE_SHADE;
    }
    const yoke_status status = png_save(shades, canvas->width, height, path, error);
    free(shades);
    return status;
}

void picture_close(picture *canvas) {
    free(canvas->means);
}
