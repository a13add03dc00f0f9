// Short host loops and a stored result touch only their own stretches, so the big array stays.
// limit: bytes_to_device <= 9000
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int n, probes;
    float *field, *readings;
    float residual;
} Model;

static float relax(int n, float *a)
{
    float sum = 0;
    for (int i = 0; i < n; i++) { /* accelerated */
        a[i] = 0.5f * a[i] + 0.001f * i;
        sum += a[i];
    }
    return sum / n;
}

static void measure(Model *model, int t)
{
    for (int k = 0; k < model->probes; k++)
        printf("%d %.4f %.4f\n", t, model->field[40 - 2 * k], model->readings[k]);
}

int main(void)
{
    int n = 2000;
    float *field = calloc(n, sizeof *field), *history = calloc(12, sizeof *history);
    Model *model = malloc(sizeof *model), *idle = calloc(1, sizeof *idle);
    *model = (Model){n, 3, field, history, 0};
    for (int t = 0; t < 12; t++) {
        model->readings[t] = relax(n, field);
        field[38] = relax(n, field);
        model->residual = relax(model->n, model->field);
        for (int k = 0; k < 4; k++)
            field[36 + k] += t;
        measure(model, t);
        measure(idle, t);
    }
    printf("%.4f %.4f %.4f\n", model->residual, history[11], field[38]);
    free(field);
    free(history);
    free(model);
    free(idle);
    return 0;
}
