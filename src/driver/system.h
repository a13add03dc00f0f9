// Messages, files and child processes. Whatever fails here ends the program with a clear error.
#ifndef HEDDLE_DRIVER_SYSTEM_H
#define HEDDLE_DRIVER_SYSTEM_H

#include "support/arena.h"

#include <stdnoreturn.h>

noreturn void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

const char *path_join(const char *folder, const char *name);
const char *path_name(const char *path);
// With its final slash; empty if the path has none.
const char *path_folder(const char *path);
const char *path_without_suffix(const char *path);
const char *path_absolute(const char *path);
bool file_exists(const char *path);
bool files_are_same(const char *first, const char *second);
// Fails unless it is an ordinary file.
void file_require(const char *path);
// NULL if there is none.
const char *program_on_path(const char *name);
// NULL if it cannot be read.
char *file_read(const char *path, size_t *length);
// The text, or "" if there is none.
const char *file_text(const char *path);
// Makes the folders that lead to it.
void file_write(const char *path, const char *text, gssize length);
void file_copy(const char *from, const char *to);
// The names in a folder, sorted.
List *folder_list(const char *folder);

// A folder for this run, which is removed at exit and on an interrupt. HEDDLE_KEEP keeps it.
const char *work_folder(void);

// Adds words up to a NULL.
void command_add(List *command, ...) G_GNUC_NULL_TERMINATED;
// Quoted for a shell.
const char *command_text(const List *command);
// Starts a command, with its standard error going to the file `errors` unless that is NULL.
GPid command_start(const List *command, const char *errors);
// The exit status, or 128 plus the number of the signal that ended it.
int command_wait(GPid process);
int command_run(const List *command, const char *errors);
// Becomes the command.
noreturn void command_execute(const List *command);

// Calls `work` on each item, several at once in child processes. Gives the first non-zero result.
typedef int Work(void *item);
int work_in_parallel(const List *items, Work *work);

#endif
