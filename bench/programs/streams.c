// Passes over long vectors. ARRAYS counts those that are read, and those written once more.
// case: axpy -DKERNEL=axpy -DARRAYS=3
// case: dot -DKERNEL=dot -DARRAYS=2
// case: argmax -DKERNEL=argmax -DARRAYS=1
// case: transpose -DKERNEL=transpose -DARRAYS=3
// case: transpose-4096 -DKERNEL=transpose -DARRAYS=3 -DSIDE=4096 -DSINGLE
#include "bench.h"

#ifndef SIDE
#define SIDE 3500
#endif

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
    int side = bench_size(SIDE);
    real *x = bench_reals(side * side), *y = bench_reals(side * side);
    bench_moves(1.0 * ARRAYS * side * side * sizeof(real));
    while (bench_repeat())
        KERNEL(side, x, y);
    return 0;
}
