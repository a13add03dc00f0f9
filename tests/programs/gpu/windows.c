// Windows of bytes that are filled by vectors up to an image's border, and arrays that are staged
// although data decides what is read of them.
#include "../exact_data.h"

static int clamp(int value, int highest)
{
    return value < 0 ? 0 : value > highest ? highest : value;
}

static void blur_pixels(int height, int row_bytes, const uint8_t *in, uint8_t *out)
{
    int width = row_bytes / 3;
    for (int y = 0; y < height; y++) /* accelerated */
        for (int x = 0; x < width; x++)
            for (int c = 0; c < 3; c++) {
                int sum = 0;
                for (int d = -1; d <= 1; d++)
                    sum += in[3 * (clamp(y + d, height - 1) * width + clamp(x - d, width - 1)) + c];
                out[3 * (y * width + x) + c] = (uint8_t)(sum / 3);
            }
}

// Only data keeps its reads within the image, so the box that the guard first tries is too large.
static void spread(int height, int width, const uint8_t *inside, const int16_t *in, int16_t *out)
{
    for (int y = 0; y < height; y++) /* accelerated */
        for (int x = 0; x < width; x++) {
            int at = y * width + x;
            out[at] = inside[at] ? (in[at - width] + in[at + width] + in[at - 1] + in[at + 1]) / 4 : 0;
        }
}

static void common_lengths(int m, int n, const uint8_t *a, const uint8_t *b, int length[][n + 1])
{
    for (int i = 1; i <= m; i++) /* accelerated */
        for (int j = 1; j <= n; j++)
            if (a[i - 1] % 4 == b[j - 1] % 4)
                length[i][j] = length[i - 1][j - 1] + 1;
            else
                length[i][j] =
                    length[i - 1][j] > length[i][j - 1] ? length[i - 1][j] : length[i][j - 1];
}

int main(void)
{
    static const int SHAPES[][2] = {{9, 48}, {17, 420}, {18, 816}};
    for (int size = 0; size < COUNT(SHAPES); size++) {
        int height = SHAPES[size][0], width = SHAPES[size][1], count = height * width;
        uint8_t *out = bytes(count), *inside = bytes(count);
        blur_pixels(height, width, bytes(count), out);
        print_bytes("blurred", out, count);
        for (int at = 0; at < count; at++)
            inside[at] *= at > width && at < count - width && at % width % (width - 1) != 0;
        int16_t *spreads = shorts(count);
        spread(height, width, inside, shorts(count), spreads);
        print_shorts("spread", spreads, count);
    }
    int *length = ints(67 * 71);
    common_lengths(66, 70, bytes(66), bytes(70), (void *)length);
    print_ints("lengths", length, 67 * 71);
    return 0;
}
