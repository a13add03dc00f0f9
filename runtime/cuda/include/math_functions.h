// Heddle declares all that it serves of CUDA in one header.
#include "cuda_runtime.h"
