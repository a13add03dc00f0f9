// Lets the host compiler take a spliced copy for the user's own file.
#ifndef HEDDLE_DRIVER_SOURCE_COPY_H
#define HEDDLE_DRIVER_SOURCE_COPY_H

#include "driver/job.h"

// Writes the copy, and adds it to `command` with the flags that keep every path and name true.
void source_copy_add(const Job *job, List *command);

#endif
