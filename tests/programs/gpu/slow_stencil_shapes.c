// Windows in one and three dimensions, over channels, at half resolution, and across the stores.
#include "../exact_data.h"

static void backwards(int n, const float *in, float *out)
{
    for (int i = 0; i < n; i++) /* accelerated */
        out[i] = in[n - i + 1] + 2 * in[n - i] + 3 * in[n - i - 1];
}

static void volume(int n, const float in[n][n][n + 20], float out[n][n][n + 20])
{
    for (int z = 1; z < n - 1; z++) /* accelerated */
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n + 19; x++)
                out[z][y][x] = in[z - 1][y][x] + 2 * in[z + 1][y][x] + 3 * in[z][y - 1][x] +
                               4 * in[z][y + 1][x] + 5 * in[z][y][x - 1] + 6 * in[z][y][x + 1];
}

static void halve(int w, int h, const uint8_t in[2 * h + 1][2 * w + 1][3], uint8_t out[h][w][3])
{
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++)
            for (int c = 0; c < 3; c++) {
                int sum = 0;
                for (int dy = 0; dy < 3; dy++)
                    for (int dx = 0; dx < 3; dx++)
                        sum += in[2 * y + dy][2 * x + dx][c];
                out[y][x][c] = sum / 9;
            }
}

static void filter(int w, int h, int radius, const float *mask, const float in[h][w],
                   float out[h][w])
{
    for (int y = 0; y < h; y++) /* accelerated */
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int v = y - radius; v <= y + radius; v++)
                for (int d = -radius; d <= radius; d++)
                    if (v >= 0 && v < h && x + d >= 0 && x + d < w)
                        sum += mask[d + radius] * in[v][x + d];
            out[y][x] = sum;
        }
}

static void transpose(int m, int n, const float in[m][n], float out[n][m])
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            out[j][i] += in[i][j];
}

int main(void)
{
    float *line = floats(2100), *cube = floats(19 * 19 * 39), *turned = floats(67 * 130);
    backwards(2100, floats(2102), line);
    print_floats("backwards", line, 2100);
    volume(19, floats(19 * 19 * 39), (void *)cube);
    print_floats("volume", cube, 19 * 19 * 39);
    uint8_t *small = bytes(70 * 19 * 3);
    halve(70, 19, bytes(141 * 39 * 3), (void *)small);
    print_bytes("halve", small, 70 * 19 * 3);
    transpose(67, 130, floats(67 * 130), (void *)turned);
    print_floats("transpose", turned, 67 * 130);
    float *mask = floats(19), *filtered = floats(150 * 83);
    filter(150, 83, 1, mask, floats(150 * 83), (void *)filtered);
    print_floats("small filter", filtered, 150 * 83);
    filter(20, 9, 9, mask, floats(20 * 9), (void *)filtered);
    print_floats("large filter", filtered, 20 * 9);
    return 0;
}
