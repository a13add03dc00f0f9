// Everything in a time loop that the compiler cannot see through must find the data on the host.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 300
};

static float history[N];
static jmp_buf escape;

static void advance(int n, float *a, float by)
{
    for (int i = 0; i < n; i++) /* accelerated */
        a[i] = a[i] * 0.5f + by * i;
}

static float total(int n, const float *a)
{
    float sum = 0;
    for (int i = 0; i < n; i++) /* accelerated */
        sum += a[i];
    return sum;
}

static int compare(const void *left, const void *right)
{
    return (*(const float *)left < *(const float *)right) -
           (*(const float *)left > *(const float *)right);
}

static float peek(const float *a)
{
    return a[7];
}

static float (*volatile through_pointer)(const float *) = peek;

static void use_the_stack(float by)
{
    float scratch[N];
    memset(scratch, 0, sizeof scratch);
    advance(N, scratch, by);
    printf("%.3f\n", scratch[N - 1]);
}

static void library_calls(float *a)
{
    for (int t = 0; t < 6; t++) {
        advance(N, a, t);
        if (t == 1)
            qsort(a, N, sizeof *a, compare);
        if (t == 2)
            memcpy(history, a + 5, 20 * sizeof *a);
        advance(N, history, 1);
        float seen = t == 3 ? through_pointer(a) : 0, again = history[t];
        printf("%.3f %.3f\n", seen, again);
        advance(N, a, 1);
        a[t] = total(N, a) / N;
        use_the_stack(t);
    }
}

static void fresh_memory(void)
{
    for (int t = 0; t < 4; t++) {
        float *a = calloc(N, sizeof *a);
        advance(N, a, t);
        printf("%.3f\n", total(N, a));
        free(a);
    }
}

static float early_exits(float *a, int how)
{
    int t = 0;
    while (a[9] < 1e9f) {
        advance(N, a, ++t);
        if (t == 3 && how == 0)
            return a[11];
        if (t == 3 && how == 1)
            goto out;
        if (t == 3 && how == 2)
            longjmp(escape, 1);
        if (t == 3)
            a[9] = 2e9f;
    }
out:
    return a[12];
}

static void moving_index(float *a)
{
    int at = 0;
    for (int t = 0; t < 4; t++) {
        advance(N, a, 2);
        a[at++] = -1, a[at++] = -2;
        for (float *p = a; p < a + 3; p++)
            printf("%.3f\n", *p);
    }
}

static void copied_pointers(float *a)
{
    float **from = malloc(N * sizeof *from), **to = calloc(N, sizeof *to);
    for (int i = 0; i < N; i++)
        from[i] = a;
    for (int t = 0; t < 3; t++) {
        from[5] = a + t;
        for (int i = 0; i < N; i++)
            memcpy(to + i, from + i, sizeof *to);
        advance(N, a, 1);
        printf("%d\n", (int)(to[5] - a));
    }
    free(from);
    free(to);
}

int main(void)
{
    static float *a;
    a = calloc(N, sizeof *a);
    library_calls(a);
    fresh_memory();
    moving_index(a);
    copied_pointers(a);
    printf("%.3f\n", early_exits(a, 0));
    printf("%.3f\n", early_exits(a, 1));
    if (!setjmp(escape))
        early_exits(a, 2);
    printf("%.3f\n", a[20]);
    advance(N, a, 1);
    printf("%.3f\n", a[20]);
    printf("%.3f\n", early_exits(a, 3));
    return 0;
}
