// The host's C and C++ compilers, and their response files.
#ifndef HEDDLE_DRIVER_HOST_COMPILER_H
#define HEDDLE_DRIVER_HOST_COMPILER_H

#include "support/arena.h"

// The words that start the host's C or C++ compiler.
List *host_compiler(bool is_cxx);
// Moves the arguments of a very long command of the host compiler into a response file.
List *host_command_shortened(List *command);
// Runs a command of the host compiler, however long, as command_run does.
int host_run(List *command, const char *errors);
// Each word @FILE gives way to the words in that file, if it can be read.
List *response_files_expanded(const List *words);

#endif
