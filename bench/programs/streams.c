// Passes over long vectors. ARRAYS counts those that are read, and those written once more.
// case: axpy KERNEL=axpy ARRAYS=3
// case: dot KERNEL=dot ARRAYS=2
// case: argmax KERNEL=argmax ARRAYS=1
// case: transpose KERNEL=transpose ARRAYS=3
// case: transpose@4096 KERNEL=transpose ARRAYS=3 SIDE=4096
// case: transpose-single KERNEL=transpose ARRAYS=3 SIDE=5000 -DSINGLE
// case: transpose-single@4096 KERNEL=transpose ARRAYS=3 SIDE=4096 -DSINGLE
#include "bench.h"

void axpy(int side, const real *x, real *y)
{
    for (int i = 0; i < side * side; i++)
        y[i] += 1.5 * x[i];
}

void dot(int side, const real *x, real *y)
{
    real sum = 0;
    for (int i = 0; i < side * side; i++)
        sum += x[i] * y[i];
    y[0] = sum;
}

void argmax(int side, const real *x, real *y)
{
    real best = x[0];
    int place = 0;
    for (int i = 1; i < side * side; i++)
        if (x[i] > best) {
            best = x[i];
            place = i;
        }
    y[place] = 2;
}

void transpose(int side, const real *x, real *y)
{
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++)
            y[j * side + i] = x[i * side + j];
}

int main(void)
{
    int side = bench_setting("SIDE", 3500);
    real *x = bench_reals(side * side), *y = bench_reals(side * side);
    bench_moves(1.0 * bench_setting("ARRAYS", 1) * side * side * sizeof(real));
    BENCH_KERNEL(axpy, side, x, y);
    BENCH_KERNEL(dot, side, x, y);
    BENCH_KERNEL(argmax, side, x, y);
    BENCH_KERNEL(transpose, side, x, y);
    return 0;
}
