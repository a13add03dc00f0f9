// C-style loops over standard containers, members of a class and small operators.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

struct Point {
    float x, y;
};

static Point operator+(const Point &a, const Point &b)
{
    return {a.x + b.x, a.y + b.y};
}

template <typename T> static T square(const T &value)
{
    return value * value;
}

class Grid
{
  public:
    Grid(int rows, int cols) : rows(rows), cols(cols), cells(rows * cols, 1.0f)
    {
    }

    float &at(int i, int j)
    {
        return cells[i * cols + j];
    }

    void fill()
    {
        for (int i = 0; i < rows; i++) /* accelerated */
            for (int j = 0; j < cols; j++)
                at(i, j) += std::sqrt(square<float>(i - j)) + std::abs(j - 3);
    }

    int rows, cols;
    std::vector<float> cells;
};

static float largest(const std::vector<float> &values)
{
    float best = -1;
    for (size_t i = 0; i < values.size(); i++) /* accelerated */
        best = std::max(best, values[i]);
    return best;
}

static void shift(std::vector<Point> &points, const std::array<float, 2> &by)
{
    for (size_t i = 0; i < points.size(); i++) /* accelerated */
        points[i] = points[i] + Point{by[0], by[1] * i};
}

static void relax(int steps, int n, float *now, float *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) /* accelerated */
            next[i] = now[i - 1] - now[i + 1];
        std::swap(now, next);
    }
}

int main()
{
    for (int n : {37, 1, 0}) {
        Grid grid(5, n), other(5, n);
        grid.fill();
        relax(3, 5 * n, grid.cells.data(), other.cells.data());
        std::printf("%.1f %.1f\n", largest(grid.cells), largest(other.cells));
        std::vector<Point> points(n, Point{1, 2});
        shift(points, {3, 4});
        for (const Point &point : points)
            std::printf("%.1f %.1f\n", point.x, point.y);
    }
    return 0;
}
