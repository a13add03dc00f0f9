void scale(int count, int factor, int *values)
{
    for (int i = 0; i < count; i++)
        values[i] = factor * i;
}
