// A nest that declares a volatile variable is left alone.
// targets: cpu
#include <stdio.h>

int main(void)
{
    static int cells[1000];
    for (int i = 0; i < 1000; i++) /* original */
        for (volatile int turn = 0; turn < 3; turn++)
            cells[i] += i;
    printf("%d\n", cells[999]);
    return 0;
}
