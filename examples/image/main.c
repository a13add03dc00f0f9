// Runs one filter on a PNG file:
//
//     heddle cc -O2 main.c gaussian.c -lpng -lm -o gaussian && ./gaussian in.png out.png
#include "filter.h"

#include <png.h>
#include <stdio.h>

// The filters index with int.
enum {
    MOST_PIXELS = 1 << 28
};

static int report(const char *path, const char *problem)
{
    fprintf(stderr, "%s: %s\n", path, problem);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return report(argv[0], "give the PNG file to read and the one to write");
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&image, argv[1]))
        return report(argv[1], image.message);
    size_t pixels = (size_t)image.width * image.height;
    uint8_t *in = pixels <= MOST_PIXELS ? calloc(2 * pixels, CHANNELS) : NULL;
    if (!in)
        return report(argv[1], "the image is too large");
    uint8_t *out = in + pixels * CHANNELS;

    int status = EXIT_SUCCESS;
    image.format = CHANNELS == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
    if (png_image_finish_read(&image, NULL, in, 0, NULL)) {
        filter((int)image.width, (int)image.height, in, out);
        if (!png_image_write_to_file(&image, argv[2], 0, out, 0, NULL))
            status = report(argv[2], image.message);
    } else {
        status = report(argv[1], image.message);
    }
    free(in);
    return status;
}
