/* The one use of libpng, which a build may lack. */
#include "io/array/picture.h"

#ifdef YOKE_HAS_PNG

#include "base/host.h"
#include "base/output_file.h"

#include <png.h>
#include <stdlib.h>

yoke_status png_save(const uint8_t *shades, uint32_t width, uint32_t height, const char *path,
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

yoke_status png_save(const uint8_t *shades, uint32_t width, uint32_t height, const char *path,
                     yoke_error *error) {
    (void)shades, (void)width, (void)height;
    return FAIL(error, YOKE_BAD_ARGUMENT, "%s: this yoke was built without libpng (package libpng-dev)",
                path);
}

#endif
