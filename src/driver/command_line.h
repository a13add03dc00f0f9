// Sorts a compiler's command line into Heddle's own options, the host's flags and the inputs.
#ifndef HEDDLE_DRIVER_COMMAND_LINE_H
#define HEDDLE_DRIVER_COMMAND_LINE_H

#include "support/options.h"

typedef enum {
    TASK_COMPILE,
    TASK_EMIT,
    TASK_EXPLAIN,
    TASK_OPTIMISE,
} Task;

// Where the host compiler stops.
typedef enum {
    STAGE_LINK,
    STAGE_OBJECT,
    STAGE_ASSEMBLY,
    STAGE_EARLY, // Before any code is made: -E, -M, -fsyntax-only, --version
} Stage;

// A set of these picks the arguments for one run of the host compiler.
typedef enum {
    ROLE_FLAG = 1 << 0,
    ROLE_MEANING = 1 << 1, // A flag that libclang needs as well, such as -I
    ROLE_DEPENDENCY = 1 << 2,
    ROLE_LINK = 1 << 3,
    ROLE_STAGE = 1 << 4,
    ROLE_OUTPUT = 1 << 5,
    ROLE_LANGUAGE = 1 << 6,
    ROLE_INPUT = 1 << 7,
    ROLES_TO_COMPILE = ROLE_FLAG | ROLE_MEANING,
    ROLES_ALL = (1 << 8) - 1,
} Role;

typedef enum {
    LANGUAGE_OTHER,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_CUDA,
} Language;

typedef struct {
    Role role;
    const char *word;
    const char *operand; // The next word, if it belongs to this one
    // Of an input:
    Language language;
    const char *forced_language; // The -x in force, or "none"
} Argument;

typedef struct {
    Task task;
    bool is_cxx_driver; // Called as heddle-c++
    List *words;        // With response files expanded
    List *arguments;    // All but Heddle's own
    List *inputs;
    List *nvcc_flags;            // Those that only nvcc knows
    const char *toolkit_headers; // The folder of NVIDIA's, if a command with a CUDA source names it
    Stage stage;
    const char *output;
    Options options;
    bool shows_remarks;
    const char *target;     // emit
    bool gives_json;        // explain
    const char *html;       // explain
    const char *statistics; // explain
    int device_count;       // explain; or 0
    List *values;           // explain: texts such as "n=4096"
} CommandLine;

// Ends the program with an error if one of Heddle's own options is wrong.
CommandLine *command_line_parse(Task task, bool is_cxx_driver, const List *words);
// The last of the host's flags that starts with `prefix`, or NULL.
const char *command_line_find(const CommandLine *line, const char *prefix);
// Adds the arguments that have one of these roles.
void command_line_add(const CommandLine *line, unsigned roles, List *command);
void argument_add(const Argument *argument, List *command);

#endif
