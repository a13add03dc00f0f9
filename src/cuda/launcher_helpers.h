// The text that goes before the launchers of `heddle opt`: one language's, and then the common
// part.
#ifndef HEDDLE_CUDA_LAUNCHER_HELPERS_H
#define HEDDLE_CUDA_LAUNCHER_HELPERS_H

extern const char CUDA_LAUNCHER_HELPERS[], OPENCL_LAUNCHER_HELPERS[], COMMON_LAUNCHER_HELPERS[];

#endif
