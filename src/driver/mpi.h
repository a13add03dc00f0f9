// --mpi: builds the runtime's MPI back end against the system's MPI.
#ifndef HEDDLE_DRIVER_MPI_H
#define HEDDLE_DRIVER_MPI_H

#include "support/arena.h"

// Adds the back end's objects and MPI's libraries to a command that links a program.
void mpi_add_to_link(List *command);

#endif
