// A routine's parameters, in the one order that its printer and the host code both follow.
#ifndef HEDDLE_EMIT_SIGNATURE_H
#define HEDDLE_EMIT_SIGNATURE_H

#include "ir/routine.h"

typedef enum {
    ROUTINE_CPU,
    ROUTINE_GPU,
} RoutineTarget;

// In C and CUDA each parameter is one argument. In OpenCL a window or the scratch is two: a buffer,
// and a signed 64-bit offset in bytes to be added to it.
typedef enum {
    PARAMETER_WINDOW,  // A pointer to element [0][0]... of `window`, or to its row pointers
    PARAMETER_STRIDE,  // `variable` is the window's stride along `dimension`, in elements
    PARAMETER_VALUE,   // `variable` is `value`. On a GPU it is never a bool or a pointer
    PARAMETER_SCRATCH, // A char pointer to the variant's scratch memory
} ParameterKind;

typedef struct {
    ParameterKind kind;
    Variable *variable;
    Expr *value;   // As the host evaluates it
    Array *array;  // The region's array
    Array *window; // What the body calls it; `may_coincide` forbids restrict
    int dimension;
    bool is_written;
} Parameter;

typedef struct {
    List *parameters;
    // Arrays that the printer declares first, each as a pointer `base` bytes into the scratch.
    List *scratch_arrays;
    // The routine's body over the windows. On the CPU the last parameter is always `thread_limit`,
    // an int, and the body reads it in place of the intrinsic.
    Stmt *body;
} Signature;

Signature routine_signature(const Routine *routine, RoutineTarget target);
// Whether a window's stride is passed to the routine, and not part of its text.
bool window_stride_is_passed(const Array *array, int dimension, RoutineTarget target);

#endif
