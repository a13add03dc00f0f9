// Range-based loops, iterators, lambdas and classes with constructors.
// flags: -fopenmp
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

struct Vector {
    float x = 0, y = 1;

    Vector() = default;
    Vector(float x, float y) : x(x), y(y)
    {
    }

    Vector operator*(float gain) const
    {
        return Vector(x * gain, y * gain);
    }

    Vector &operator+=(const Vector &other)
    {
        x += other.x;
        y += other.y;
        return *this;
    }
};

static void attract(const std::vector<Vector> &places, std::vector<Vector> &speeds)
{
    for (size_t i = 0; i < places.size(); i++) { /* accelerated */
        Vector pull;
        for (const Vector &other : places)
            pull += other * (places[i].x - 1);
        speeds[i] += pull;
    }
}

static double total(std::vector<std::vector<int>> &rows, std::array<short, 40> &weights)
{
    for (auto &row : rows) /* accelerated */
        for (auto &cell : row)
            cell += 2;
    double sum = 0;
    for (double weight : weights) /* accelerated */
        sum += weight;
    return sum;
}

static void negate(std::vector<float> &values)
{
    for (auto at = values.begin(); at != values.end(); ++at) /* accelerated */
        *at = -*at;
}

template <class Body> static void for_each_index(int n, Body body)
{
    for (int i = 0; i < n; i++) /* accelerated */
        body(i);
}

static void transpose(int n, int m, const float *in, float *out)
{
    auto place = [=](int i, int j) { return i * m + j; };
    float gain = 2;
    auto scaled = [&](auto value) { return gain * value; };
    gain += 1;
    for (int i = 0; i < n; i++) /* accelerated */
        for (int j = 0; j < m; j++)
            out[j * n + i] = scaled(in[place(i, j)]);
    std::fflush(stdout);
    for_each_index(n * m, [=](int i) { out[i] += i; });
}

// Each lambda must see the value that it took, and not a later one or a namesake.
static void stale(int n, float *a)
{
    int shift = 1;
    auto shifted = [shift](int i) { return i + shift; };
    auto counted = [n]() mutable { return n++; };
    auto widened = [wide = 2 * n](int i) { return i + wide; };
    const int limit = n / 2;
    auto limited = [limit](int i) { return i % limit; };
    shift = 5;
    for (int i = 0; i < n; i++)
        a[i] += shifted(i);
    for (int i = 0; i < n; i++)
        a[i] += counted();
    for (int i = 0; i < n; i++)
        a[i] += widened(i);
    for (int limit = 0; limit < 2; limit++) {
        std::fflush(stdout);
        for (int i = 0; i < 40; i++)
            a[i] += limited(i + limit);
    }
}

struct Scaler {
    long gain;

    void apply(int n, float *a) const
    {
        auto scale = [this](float value) { return value * gain; };
        auto sweep = [&] {
#pragma omp parallel for
            for (int i = 0; i < n; i++) /* accelerated */
                a[i] = scale(a[i]);
        };
        sweep();
    }
};

// Only the destructor reads what the loop stores.
struct Log {
    int entries[64];

    ~Log()
    {
        std::printf("%d\n", entries[63]);
    }
};

static void logged()
{
    Log log;
    for (int i = 0; i < 64; i++) /* accelerated */
        log.entries[i] = 3 * i;
}

int main()
{
    for (int n : {37, 8}) {
        std::vector<Vector> places(n, Vector(3, 2)), speeds(n);
        attract(places, speeds);
        std::printf("%.1f %.1f\n", speeds[0].x, speeds[n - 1].y);
        std::vector<std::vector<int>> rows(n, std::vector<int>(11, 4));
        std::array<short, 40> weights = {1, 2, 3};
        std::printf("%.1f\n", total(rows, weights));
        std::printf("%d\n", rows[n - 1][10]);
        std::vector<float> in(5 * n, 1), out(5 * n);
        negate(in);
        transpose(n, 5, in.data(), out.data());
        stale(5 * n, out.data());
        Scaler{3}.apply(5 * n, out.data());
        for (float value : out)
            std::printf("%.1f\n", value);
    }
    logged();
    return 0;
}
