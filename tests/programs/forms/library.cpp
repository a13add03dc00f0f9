// What everyday C++ takes from its library.
#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <numeric>
#include <vector>

using Complex = std::complex<double>;

static void gate(std::vector<Complex> &state, Complex by)
{
    for (size_t i = 0; i < state.size(); i++) /* accelerated */
        state.at(i) = state[i] * by + std::conj(by) * std::norm(state[i]);
}

struct Pair {
    float x, y;
    Pair &halve() { return *this = Pair{x / 2, y / 2}; }
};

static void scores(int n, int m, const float *a, Pair *out)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        const float *row = a + i * m;
        out[i] = Pair{std::inner_product(row, row + m, a, 0.0f), std::accumulate(row, row + m, 0.0f)}
                     .halve();
    }
}

static void smooth_rows(int n, int m, float *a)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        std::vector<float> row(m + 1), twos(m, 2.0f);
        for (int j = 0; j < m; j++)
            row[j + 1] = a[i * m + j] * twos[j];
        for (size_t j = 0; j < twos.size(); j++)
            a[i * m + j] = row[j] + row[m - j];
    }
}

static void spread(int n, float *a)
{
    for (int i = 0; i < n; i++) { /* accelerated */
        std::array<float, 4> near{a[i], 9, a[i] / 2};
        double weights[2][2] = {0};
        weights[i % 2][1] = near[2];
        a[i] = std::max({near[0], near[1], 1.0f}) - std::min({near[3], near[0], 5.0f}) + weights[1][1];
    }
}

static void grow_rows(int n, int m, float *a)
{
    for (int i = 0; i < n; i++) { /* original */
        std::vector<float> row(m);
        row.push_back(a[i]);
        a[i] += row.back() + row.size();
    }
}

// The library's own classes must not trouble the rest of the file.
static void sort_rows(int n, int m, float *a)
{
    for (int i = 0; i < n; i++)
        std::sort(a + i * m, a + i * m + m);
}

int main()
{
    enum { N = 67, M = 9 };
    std::vector<Complex> state(N, {1, -2});
    state[3] = 0.5;
    gate(state, {0.25, 2});
    printf("%f %f\n", state[3].real(), state[N - 1].imag());
    std::vector<float> a(N * M);
    std::vector<Pair> out(N);
    for (int i = 0; i < N * M; i++)
        a[i] = i * i % 23;
    scores(N, M, a.data(), out.data());
    smooth_rows(N, M, a.data());
    spread(N, a.data());
    grow_rows(N, M, a.data());
    sort_rows(N, M, a.data());
    for (int i = 0; i < N; i++)
        printf("%f %f %f\n", out[i].x, out[i].y, a[i]);
}
