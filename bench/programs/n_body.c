// Gravity between all pairs, with the bodies in separate arrays and in an array of structs.
// case: n-body-arrays -DSINGLE
// case: n-body-structs -DSINGLE -DSTRUCTS
#include "bench.h"

#include <math.h>

#ifdef STRUCTS
typedef struct {
    real x, y, z, mass;
} Body;
#define FIELD(array, i, field, place) ((Body *)(array))[i].field
#else
#define FIELD(array, i, field, place) (array)[(place)*n + (i)]
#endif
#define X(array, i) FIELD(array, i, x, 0)
#define Y(array, i) FIELD(array, i, y, 1)
#define Z(array, i) FIELD(array, i, z, 2)
#define MASS(array, i) FIELD(array, i, mass, 3)

void attract(int n, real *bodies, real *forces)
{
    for (int i = 0; i < n; i++) {
        real x = 0, y = 0, z = 0;
        for (int j = 0; j < n; j++) {
            real dx = X(bodies, j) - X(bodies, i), dy = Y(bodies, j) - Y(bodies, i),
                 dz = Z(bodies, j) - Z(bodies, i);
            real square = dx * dx + dy * dy + dz * dz + 0.01f;
            real pull = MASS(bodies, j) / (square * sqrtf(square));
            x += pull * dx;
            y += pull * dy;
            z += pull * dz;
        }
        X(forces, i) = x;
        Y(forces, i) = y;
        Z(forces, i) = z;
    }
}

int main(void)
{
    int n = bench_setting("BODIES", 6000);
    real *bodies = bench_reals(4 * n), *forces = bench_reals(4 * n);
    while (bench_repeat())
        attract(n, bodies, forces);
    return 0;
}
