// Questions about a whole program.
#include "ir/program.h"

List *program_cpu_kernels(const Program *program)
{
    List *kernels = list_copy(program->cpu->kernels);
    if (program->ranks != NULL)
        list_add_all(kernels, program->ranks->kernels);
    return kernels;
}
