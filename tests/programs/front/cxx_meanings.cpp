// Corners of C++ whose meaning the front end must carry into a region.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int N = 100;

namespace gains
{
float loud = 3;
}

struct First {
    int first = 1;
};

struct Second {
    int second = 2;
    virtual int twice(int x) const
    {
        return 2 * x;
    }
};

struct Both : First, Second {
    int twice(int x) const override
    {
        return 3 * x;
    }
    void fill(int *out) const
    {
        for (int i = 0; i < N; i++)
            out[i] = first * i + second;
    }
};

struct Child : First {
    long more = 5;
    void fill(int *out) const
    {
        for (int i = 0; i < N; i++) /* accelerated */
            out[i] = first * i + more;
    }
};

struct Shifted : First {
    virtual void fill(int *out) const
    {
        for (int i = 0; i < N; i++)
            out[i] = 9 * first * i;
    }
};

struct Counted {
    static int ended;
    ~Counted()
    {
        ended++;
    }
};
int Counted::ended;

struct Grid {
    std::vector<int> cells = std::vector<int>(N);
    int &operator()(int y, int x)
    {
        return cells[10 * y + x];
    }
};

template <typename T, int Power> static T raised(T x, T bias = 1)
{
    T result = bias;
    for (int i = 0; i < Power; i++)
        result *= x;
    return result;
}

static int bumped(const int &copy, int &original)
{
    original += 5;
    return copy;
}

static int out[N];

static void show()
{
    unsigned hash = Counted::ended;
    for (int value : out)
        hash = hash * 31 + value;
    std::printf("%u\n", hash);
}

static void call_virtually(const Second &object)
{
    for (int i = 0; i < N; i++)
        out[i] = object.twice(i);
}

static int offset;

static int offset_by(int x)
{
    [[maybe_unused]] static bool is_ready = (offset = 5) > 0;
    return x + offset;
}

static std::array<int, 2> marked(int i)
{
    out[i] += 2;
    return {1, 2};
}

// Declarations that do work, though no statement names what they declare.
static int declare_with_effects(int n)
{
    for (int i = 0; i < n; i++)
        out[i] = offset_by(i);
    show();
    for (int i = 0; i < n; i++) {
        [[maybe_unused]] auto [first, second] = marked(i);
        out[i] *= 3;
    }
    show();
    int total = 0;
    for (int i = 0; i < n; i++) /* accelerated */
        total += out[i]++;
    static int first_total = total;
    return first_total;
}

int main()
{
    std::printf("%d\n", declare_with_effects(N));
    std::vector<float> in(N, 2.0f);
    std::array<int, N> fixed{};
    for (size_t i = 0; i < in.size(); ++i) /* accelerated */
        out[i] = std::min<int>(i, 40) + raised<int, 2>(i) +
                 int(std::sqrt(8 * in[i]) * gains::loud) + fixed[i];
    show();
    Grid grid;
    for (int y = 0; y < 10; y++) /* accelerated */
        for (int x = 0; x < 10; x++)
            grid(y, x) = std::clamp(x - y, -2, 3);
    std::copy(grid.cells.begin(), grid.cells.end(), out);
    show();
    Child().fill(out);
    show();
    Shifted().fill(out);
    show();
    Both both;
    both.fill(out);
    show();
    call_virtually(both);
    show();
    for (int i = 0; i < N; i++) {
        Counted counted[2];
        out[i] = i;
    }
    show();
    for (int i = 0; i < N; i++) { /* accelerated */
        int x = i;
        out[i] = bumped(+x, x);
        out[i] += 3 * bumped(int(x), x);
        out[i] += 7 * bumped(x, x);
        out[i] += 11 * bumped(x + 1, x);
        out[i] += 13 * bumped(static_cast<const int &>(x), x);
    }
    show();
    for (int i = 0; i < N; i++) {
        const int &least = std::min(out[i], N);
        out[i] -= 1000;
        out[i] += least;
    }
    show();
    for (int i = 0; i < N; i++)
        if (int rest = i % 3; rest)
            out[i] = rest;
    show();
}
