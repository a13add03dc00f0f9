// The commands of `heddle`. Each gives the status to exit with.
#ifndef HEDDLE_DRIVER_COMMANDS_H
#define HEDDLE_DRIVER_COMMANDS_H

#include "driver/job.h"

int run_cc(const CommandLine *line);
int run_emit(const CommandLine *line);
int run_explain(const CommandLine *line);
int run_opt(const List *words);
int run_tune(const List *words);

// For commands that only analyse: checks each source with the host compiler, translates it and
// prints its notes. Gives the jobs, or ends the program.
List *translate_sources(const CommandLine *line);

#endif
