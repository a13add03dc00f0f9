// Finds Heddle's other parts from the running executable, in a build folder or installed.
#ifndef HEDDLE_DRIVER_INSTALLATION_H
#define HEDDLE_DRIVER_INSTALLATION_H

const char *installed_program(const char *name);
const char *installed_runtime_library(void);
// The folder with the runtime's sources and headers.
const char *installed_runtime_sources(void);
// Holds only the headers that are meant for users.
const char *installed_headers(void);

#endif
