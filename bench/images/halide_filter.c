// Gives a compiled Halide pipeline the interface of the examples. ORDER names its dimensions.
#include <HalideRuntime.h>

#include <string.h>

int pipeline(halide_buffer_t *in, halide_buffer_t *out);

void filter(int width, int height, const uint8_t *in, uint8_t *out)
{
    int rank = (int)strlen(ORDER), channels = rank == 3 ? 3 : 1;
    halide_dimension_t shape[3];
    for (int index = 0; index < rank; index++) {
        char name = ORDER[index];
        shape[index] = name == 'x'   ? (halide_dimension_t){0, width, channels, 0}
                       : name == 'y' ? (halide_dimension_t){0, height, width * channels, 0}
                                     : (halide_dimension_t){0, channels, 1, 0};
    }
    halide_buffer_t source = {
        .host = (uint8_t *)in, .type = {halide_type_uint, 8, 1}, .dimensions = rank, .dim = shape};
    halide_buffer_t result = source;
    result.host = out;
    pipeline(&source, &result); // Halide aborts on an error.
}
