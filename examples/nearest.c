// Labels each point with the nearest of some centres, by the sum of absolute differences. It is the
// subject of docs/tutorial.md, and has one line that keeps it slow. Usage: nearest [POINTS]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void label(int points, int centres, int depth, const float *point, const float *centre,
                  float *distance, int *nearest)
{
    for (int i = 0; i < points; i++)
        for (int j = 0; j < centres; j++) {
            float sum = 0;
            for (int k = 0; k < depth; k++) {
                sum += fabsf(point[i * depth + k] - centre[j * depth + k]);
                if (isnan(sum))
                    fprintf(stderr, "point %d is not a number\n", i);
            }
            distance[i * centres + j] = sum;
        }
    for (int i = 0; i < points; i++) { /* accelerated */
        int best = 0;
        for (int j = 1; j < centres; j++)
            if (distance[i * centres + j] < distance[i * centres + best])
                best = j;
        nearest[i] = best;
    }
}

static float *random_floats(int count)
{
    float *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = (float)(rand() % 256);
    return values;
}

int main(int argc, char **argv)
{
    int points = argc > 1 ? atoi(argv[1]) : 50, centres = points / 4 + 1, depth = 200;
    float *point = random_floats(points * depth), *centre = random_floats(centres * depth);
    float *distance = malloc(sizeof *distance * points * centres);
    int *nearest = malloc(points * sizeof *nearest);
    label(points, centres, depth, point, centre, distance, nearest);
    printf("the last point is nearest to centre %d\n", nearest[points - 1]);
    free(point);
    free(centre);
    free(distance);
    free(nearest);
    return 0;
}
