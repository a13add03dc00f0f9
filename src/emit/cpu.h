// Prints CPU routines, as C with the vector extensions of GCC and Clang.
#ifndef HEDDLE_EMIT_CPU_H
#define HEDDLE_EMIT_CPU_H

#include "emit/emit.h"
#include "ir/print.h"

extern const Dialect DIALECT_C;

// The prelude that text in DIALECT_C needs, and each CPU routine of the module once, as
// `static int NAME(parameters)`, which gives the number of threads that ran it.
const char *emit_cpu_routines(const Module *module);

#endif
