// A solver class keeps its vectors on the device from step to step, until an exception ends the loop.
// limit: bytes_to_device <= 8200
#include <cstdio>
#include <utility>
#include <vector>

class Solver {
  public:
    explicit Solver(int size) : n(size), values(size), spare(size), now(values.data()), next(spare.data())
    {
    }

    void run()
    {
        for (int t = 0;; t++) {
            step(t);
            std::swap(now, next);
            if (t == 15)
                throw t;
        }
    }

    float at(int i) const
    {
        return now[i];
    }

  private:
    void step(int t)
    {
        for (int i = 1; i < n - 1; i++) /* accelerated */
            next[i] = 0.4f * (now[i - 1] + now[i + 1]) + 0.01f * (i % 7 + t);
    }

    int n;
    std::vector<float> values, spare;
    float *now, *next;
};

int main()
{
    Solver solver(1000);
    try {
        solver.run();
    } catch (int steps) {
        std::printf("%d %.5f %.5f\n", steps, solver.at(1), solver.at(500));
    }
}
