// Nests over planes: borders, transposes, and recurrences along rows and down columns.
// targets: cpu
#include "../exact_data.h"

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

static int mirror(int place, int size)
{
    return place < 0 ? -place - 1 : place >= size ? 2 * size - 1 - place : place;
}

static void blur(int m, int n, int radius, const float *in, float *out)
{
    for (int y = 0; y < m; y++) /* accelerated */
        for (int x = 0; x < n; x++) {
            float sum = x > 0 && x < n - 1 ? in[y * n + x - 1] - in[y * n + x + 1] : 7;
            for (int dx = -radius; dx <= radius; dx++)
                sum += in[y * n + clamp(x + dx, 0, n - 1)];
            out[y * n + x] = sum;
        }
}

static void blur_colours(int m, int n, const uint8_t *in, uint8_t *out)
{
    for (int y = 0; y < m; y++) /* accelerated */
        for (int x = 0; x < n; x++)
            for (int c = 0; c < 3; c++) {
                int sum = 0;
                for (int dy = -1; dy <= 1; dy++)
                    for (int dx = -1; dx <= 1; dx++)
                        sum += in[3 * (mirror(y + dy, m) * n + mirror(x + dx, n)) + c];
                out[3 * (y * n + x) + c] = (sum + 4) / 9;
            }
}

static void transpose(int m, int n, const float *in, float *out)
{
    for (int i = 0; i < m; i++) /* accelerated */
        for (int j = 0; j < n; j++)
            out[j * m + i] += in[i * n + j];
}

static void along_rows(int m, int n, double in[m][n], double out[m][n])
{
    for (int i = 0; i < m; i++) { /* accelerated */
        double last = 0;
        for (int j = 1; j < n; j++) {
            out[i][j] = in[i][j] - out[i][j - 1] + last;
            last = in[i][j - 1];
        }
        for (int j = n - 3; j >= 0; j--)
            out[i][j] += in[i][j] > 0 ? out[i][j + 1] * 0 + 1 : 2;
        for (int j = n - 3; j >= 0; j--)
            out[i][j] = out[i][j] - out[i][j + 2];
    }
}

static void down_columns(int m, int n, int in[m][n], int out[m][n])
{
    for (int j = 0; j < n; j++) { /* accelerated */
        int last = j, earlier = 0;
        for (int i = 0; i < m; i++) {
            out[i][j] = (in[i][j] + last - earlier) % 1000;
            earlier = last;
            last = out[i][j];
        }
        for (int i = 1; i < m; i++)
            out[i][j] += out[i - 1][j];
    }
}

static void volume(int m, int n, double in[4][m][n], double out[4][m][n])
{
    for (int z = 1; z < 3; z++) /* accelerated */
        for (int y = 1; y < m - 1; y++)
            for (int x = 1; x < n - 1; x++)
                out[z][y][x] = in[z - 1][y][x] + in[z + 1][y][x] + in[z][y - 1][x] +
                               in[z][y + 1][x] - in[z][y][x - 1] * in[z][y][x + 1];
}

int main(void)
{
    static const int SIZES[][2] = {{0, 4},   {1, 1},  {3, 2},    {8, 17},    {16, 64},
                                   {17, 67}, {33, 5}, {50, 131}, {260, 270}, {30, 1100}};
    for (int size = 0; size < COUNT(SIZES); size++) {
        int m = SIZES[size][0], n = SIZES[size][1];
        void *out = floats(m * n);
        blur(m, n, size % 4, floats(m * n), out);
        print_floats("blur", out, m * n);
        transpose(m, n, floats(m * n), out);
        print_floats("transpose", out, m * n);
        out = bytes(3 * m * n);
        blur_colours(m, n, bytes(3 * m * n), out);
        print_bytes("colours", out, 3 * m * n);
        out = doubles(m * n);
        along_rows(m, n, doubles(m * n), out);
        print_doubles("along rows", out, m * n);
        out = ints(m * n);
        down_columns(m, n, ints(m * n), out);
        print_ints("down columns", out, m * n);
        out = doubles(4 * m * n);
        volume(m, n, doubles(4 * m * n), out);
        print_doubles("volume", out, 4 * m * n);
    }
    return 0;
}
