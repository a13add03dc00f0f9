// Built twice, as two plug-ins with a region each.
void NAME(int n, float *x)
{
    for (int i = 0; i < n; i++)
        x[i] = 2 * x[i] + 1;
}
