#include <stdio.h>

void scale(int count, int factor, int *values);

int main(void)
{
    static int values[1000];
    scale(1000, 3, values);
    printf("%d\n", values[999]);
    return 0;
}
