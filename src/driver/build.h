// What `heddle cc` does to each source.
#ifndef HEDDLE_DRIVER_BUILD_H
#define HEDDLE_DRIVER_BUILD_H

#include "driver/job.h"

// Takes a Job, and gives the status. A source with nothing to accelerate is left unbuilt.
int build_source(void *item);
bool build_is_done(const Job *job);
const char *build_output(const Job *job);
// Keeps the host compiler from warning of pragmas that Heddle understands, if the source has any.
void build_silence_pragmas(const Job *job, List *command);

#endif
