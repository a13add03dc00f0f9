// Host code reads and writes single elements between the steps, and only those cross over.
// limit: bytes_to_device <= 9000
// limit: bytes_from_device <= 9000
// disable: residency
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int n;
    float *now, *next;
    double time;
} State;

static void inject(State *state, int at, float amount)
{
    state->now[at] += amount;
}

static void step(State *state)
{
    int n = state->n, last = state->n - 1;
    float *from = state->now, *to = state->next;
    assert(n > 2);
    for (int i = 1; i < last; i++) /* accelerated */
        to[i] = 0.25f * from[i - 1] + 0.5f * from[i] + 0.25f * from[i + 1];
    to[0] = to[1];
    to[last] = to[last - 1];
    state->now = to;
    state->next = from;
}

int main(void)
{
    State *state = malloc(sizeof *state);
    *state = (State){1000, calloc(1000, sizeof(float)), calloc(1000, sizeof(float)), 0};
    for (int t = 0; t < state->n / 50; t++) {
        inject(state, 3 * t, 1.0f);
        step(state);
        state->time += sqrt(t);
        if (t % 3 == 0)
            printf("%d %.5f %.5f\n", t, state->time, state->now[3 * t + 1]);
    }
    for (int i = 0; i < 70; i++)
        printf("%.5f\n", state->now[i]);
    free(state->now);
    free(state->next);
    free(state);
    return 0;
}
