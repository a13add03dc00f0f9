// Prints a file's lowered programs: device code, host code, and the text put around each region.
#ifndef HEDDLE_EMIT_EMIT_H
#define HEDDLE_EMIT_EMIT_H

#include "ir/program.h"
#include "support/options.h"

// A CUDA binary or PTX text to embed.
typedef struct {
    int architecture; // 90 for sm_90
    bool is_ptx;
    GBytes *bytes;
} CudaImage;

// One source file's programs.
typedef struct {
    const char *path;
    const char *prefix; // Makes its external names unique among all files
    bool is_cxx;
    const Options *options;
    List *programs;
    bool has_cpu, has_opencl, has_cuda; // Which targets to include
    List *cuda_images;                  // Built from emit_cuda's text; empty without a toolkit
    const char *tuning;                 // Its entries of a tuning file, or NULL
} Module;

const char *emit_opencl(const Module *module);
const char *emit_cuda(const Module *module);
// A C file with the CPU routines, the embedded device code and each region's entry.
const char *emit_host(const Module *module);

// Text for the user's file, without line breaks and valid from C89 and C++98 on. The declarations
// go at its top, and the other two around the region's original text.
const char *emit_glue_declarations(const Module *module);
const char *emit_glue_before(const Module *module, const Program *program);
const char *emit_glue_after(const Module *module, const Program *program);
// These go around each of its kept statements.
const char *emit_glue_pause(void);
const char *emit_glue_resume(const Program *program);

#endif
