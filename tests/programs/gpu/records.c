// Sums over arrays of structs, which are loaded whole where they are aligned.
#include "../exact_data.h"

typedef struct {
    int x, y, z, mass;
} Body;

typedef struct {
    double re, im;
} Pair;

static void pull(int count, int others, const Body *bodies, Body *forces)
{
    for (int i = 0; i < count; i++) { /* accelerated */
        int x = 0, y = 0;
        for (int j = 0; j < others; j++) {
            int across = bodies[j].x - bodies[i].x, down = bodies[j].y - bodies[i].y;
            x += across * bodies[j].mass + abs(bodies[j].z - bodies[i].z);
            y += down * down;
        }
        forces[i].x = x;
        forces[i].y = y;
        forces[i].mass = x + y;
    }
}

static double energy(int count, const Pair *values)
{
    double sum = 0;
    for (int i = 0; i < count; i++) /* accelerated */
        sum += values[i].re * values[i].re + 3 * values[i].im;
    return sum;
}

int main(void)
{
    static const int COUNTS[][2] = {{33, 33}, {70, 20}, {40, 257}};
    for (int size = 0; size < COUNT(COUNTS); size++)
        for (int shift = 0; shift < 2; shift++) {
            int count = COUNTS[size][0], others = COUNTS[size][1];
            int *bodies = ints(4 * (count > others ? count : others) + 4), *forces = ints(4 * count);
            pull(count, others, (Body *)(bodies + shift), (Body *)forces);
            print_ints("forces", forces, 4 * count);
            double *values = doubles(2 * count * others + 2);
            printf("%.1f\n", energy(count * others, (Pair *)(values + shift)));
        }
    return 0;
}
