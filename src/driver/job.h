// One source file on its way through Heddle.
//
// The analysis runs in a program of its own, heddle-translate. So a file without loops never loads
// libclang, and a crash or a hang there costs only the acceleration. They meet in a folder.
#ifndef HEDDLE_DRIVER_JOB_H
#define HEDDLE_DRIVER_JOB_H

#include "driver/command_line.h"
#include "driver/host_compiler.h"
#include "front/host_view.h"

// The files in a job's folder.
#define JOB_WORDS "words"               // The command line, each word ended by a NUL
#define JOB_PREPROCESSED "preprocessed" // The host's view of the source
#define JOB_SPLICED "spliced"           // The source with its glue; missing if it has no region
#define JOB_KERNELS "kernels.c"
#define JOB_OPENCL "kernels.cl"
#define JOB_CUDA "kernels.cu"
#define JOB_EXPANDED "expanded"   // A CUDA source after the host's preprocessor
#define JOB_FOREIGN "foreign"     // A place and, on a second line, what there only nvcc can compile
#define JOB_TWO_SIDED "two-sided" // Exists if __CUDA_ARCH__ changes a CUDA source
#define JOB_INVALID "invalid"     // The errors to give if nvcc cannot compile it either
#define JOB_OPTIMISED "optimised" // A folder with what `heddle opt` gives
#define JOB_STEPS "steps"         // And one with its kernels after each pass
#define JOB_NOTES "notes"         // Messages for the user
#define JOB_REPORT "report"       // What `heddle explain` gives
#define JOB_PAGE "page.html"
#define JOB_SUSPECT "suspect" // The region that is being worked on, as one line
#define JOB_REFUSED "refused" // Such lines, for the regions at which earlier tries crashed

// heddle-translate's status when the notes hold an error of the user's.
enum {
    STATUS_USER_ERROR = 3
};

typedef struct {
    const CommandLine *line;
    const Argument *source;
    const char *folder;
    const HostView *host; // Set by job_preprocess
} Job;

Job *job_new(const CommandLine *line, const Argument *source);
const char *job_file(const Job *job, const char *name);
bool job_is_cxx(const Job *job);
// The host compiler with the user's flags for compiling this source, but without the source.
List *job_compiler(const Job *job);
// Gives false if the host's preprocessor refuses the file.
bool job_preprocess(Job *job);
// Why nothing may be accelerated with these flags, or NULL.
const char *job_obstacle(const Job *job);
// Gives 0, with JOB_SPLICED there or not, or the status to exit with.
int job_translate(const Job *job);
// Reports a fault of Heddle's own, whose messages are in the file `details`. Gives 0 if the build
// is to go on without acceleration, or else the status to exit with.
int job_give_up(const Job *job, const char *what, const char *details);
void job_print_notes(const Job *job);
// The flags for compiling JOB_KERNELS, apart from where the runtime's header is.
List *job_kernel_flags(const Job *job);

#endif
