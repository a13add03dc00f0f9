// Usage: tool FILE writes a test picture; tool FILE OTHER prints how far two pictures differ at
// most.
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 131,
    HEIGHT = 77,
    BYTES = 3 * WIDTH * HEIGHT
};

static void read_picture(const char *path, unsigned char *pixels)
{
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&image, path) || image.width != WIDTH ||
        image.height != HEIGHT)
        exit(EXIT_FAILURE);
    image.format = PNG_FORMAT_RGB;
    png_image_finish_read(&image, NULL, pixels, 0, NULL);
}

int main(int count, char **arguments)
{
    static unsigned char first[BYTES], second[BYTES];
    if (count == 2) {
        for (int i = 0; i < BYTES; i++) {
            int x = i / 3 % WIDTH, y = i / 3 / WIDTH;
            first[i] = (x / 20 + y / 15) % 2 * 130 + x / 2 + i % 3 * 10 + i * 7919 % 31;
        }
        png_image image = {.version = PNG_IMAGE_VERSION, WIDTH, HEIGHT, PNG_FORMAT_RGB};
        return !png_image_write_to_file(&image, arguments[1], 0, first, 0, NULL);
    }
    read_picture(arguments[1], first);
    read_picture(arguments[2], second);
    int largest = 0;
    for (int i = 0; i < BYTES; i++)
        if (abs(first[i] - second[i]) > largest)
            largest = abs(first[i] - second[i]);
    printf("%d\n", largest);
    return 0;
}
