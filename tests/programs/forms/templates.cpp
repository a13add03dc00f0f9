// Loops in templates and in functions that can hold no region, and arrays from new.
#include <complex>
#include <cstdio>
#include <vector>

template <typename T, int STEP> static T damp(int n, T *values, T gain)
{
    T sum = 0;
    for (int i = 0; i < n; i++) /* accelerated */
        sum += values[i] = values[i] * gain + T(STEP);
    return sum;
}

template <> long damp<long, 2>(int n, long *values, long)
{
    return n ? values[0] : 0;
}

template <class T> struct Matrix {
    int rows, cols;
    T *cells;

    void fill()
    {
        for (int i = 0; i < rows; i++) /* accelerated */
            for (int j = 0; j < cols; j++)
                cells[i * cols + j] = T(i - j) / 2;
    }

    T trace() const;
};

template <class U> U Matrix<U>::trace() const
{
    U sum = 0;
    for (int i = 0; i < rows * cols; i++) /* accelerated */
        sum += cells[i] * cells[i];
    return sum;
}

struct Doubling {
    float operator()(float x) const
    {
        return 2 * x;
    }
};

template <class Operation> static void apply(int n, float *values, const Operation &operation)
{
    for (int i = 0; i < n; i++) /* accelerated */
        values[i] = operation(values[i]);
}

static float relax(int steps, int n)
{
    float *now = new float[n + 2](), *next = new float[n + 2]{};
    now[n / 2] = 64;
    for (int t = 0; t < steps; t++) { /* accelerated */
        for (int i = 1; i <= n; i++)
            next[i] = (now[i - 1] + now[i + 1]) / 2;
        float *old = now;
        now = next;
        next = old;
    }
    float middle = now[n / 2];
    delete[] now;
    delete[] next;
    return middle;
}

static void multiply(const std::vector<std::vector<double>> &a, std::vector<std::vector<double>> &c)
{
    for (size_t i = 0; i < a.size(); i++) /* accelerated */
        for (size_t j = 0; j < a.size(); j++)
            for (size_t k = 0; k < a[0].size(); k++)
                c[i][j] += a[i][k] * a[j][k];
}

static void number(std::vector<std::vector<double>> &rows)
{
    for (size_t i = 0; i < rows.size(); i++) /* accelerated */
        for (size_t j = 0; j < rows[i].size(); j++)
            rows[i][j] = (i + 2 * j) % 5;
}

int main()
{
    for (int n : {37, 1, 0}) {
        std::vector<float> floats(5 * n, 3);
        std::vector<int> ints(5 * n, 3);
        std::vector<long> longs(n, 5);
        std::vector<std::complex<double>> pairs(n, {1, 2});
        Matrix<float> reals = {5, n, floats.data()};
        Matrix<int> wholes = {n, 5, ints.data()};
        reals.fill();
        wholes.fill();
        Doubling doubling;
        apply(n, floats.data(), doubling);
        std::printf("%.2f %d\n", reals.trace(), wholes.trace());
        std::printf("%.2f\n", damp<float, 1>(n, floats.data(), 0.5f));
        std::printf("%.2f\n", damp<float, -2>(n, floats.data(), 2));
        std::printf("%d\n", damp<int, 1>(n, ints.data(), 3));
        std::printf("%ld\n", damp<long, 2>(n, longs.data(), 3));
        std::printf("%.2f\n", damp<std::complex<double>, 1>(n, pairs.data(), {0, 1}).real());
        std::printf("%.2f\n", relax(4, n));

        std::vector<std::vector<double>> a(n, std::vector<double>(9));
        std::vector<std::vector<double>> c(n, std::vector<double>(n));
        number(a);
        multiply(a, c);
        for (int i = 0; i < n; i++)
            std::printf("%.1f\n", c[i][n - 1 - i]);
    }
    return 0;
}
