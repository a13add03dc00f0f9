// heddle-devices, which is `heddle devices`. It is a program of its own because it links libgomp,
// which under OMP_PROC_BIND would pin `heddle` and every compiler that it starts to one core.
#include "heddle_runtime.h"

#include <stdio.h>

int main(void)
{
    heddle_print_devices(stdout);
    return 0;
}
