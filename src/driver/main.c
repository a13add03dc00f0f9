// The `heddle` program, which is also `heddle-cc` and `heddle-c++`: picks a command and runs it.
#include "driver/commands.h"
#include "driver/installation.h"
#include "driver/spelling.h"
#include "driver/system.h"

#include <stdio.h>

static const char OVERVIEW[] =
    "Heddle runs the loops of C and C++ programs as tuned CPU, OpenCL and CUDA kernels.\n\n"
    "Usage: heddle COMMAND [ARGUMENTS]\n\n"
    "  cc        compile and link, in place of cc, c++ or nvcc (also heddle-cc and heddle-c++)\n"
    "  explain   say what is done to each loop and why\n"
    "  emit      write sources that build without Heddle\n"
    "  opt       optimise bare CUDA or OpenCL kernels, and write launchers for them\n"
    "  tune      time a program's candidate kernels and record the best\n"
    "  devices   list the devices found\n\n"
    "Example: heddle cc -O2 --remarks program.c -o program\n"
    "`heddle COMMAND --help` says more, and `heddle --version` gives the version.\n";

static const char COMPILE_OPTIONS[] =
    "  --remarks              say for each loop nest whether it is accelerated, or why not\n"
    "  --fp=reorder|strict    allow reordered sums and fused multiply-adds (default), or not\n"
    "  --gpu-arch=sm_90[,...] NVIDIA architectures to build for; by default the card's\n"
    "  --only-marked          touch only code that is marked with a pragma\n"
    "  --sizes=MAP            tile, block and grid sizes, in PPCG's notation\n"
    "  --explore              build in every candidate kernel, for `heddle tune`\n"
    "  --tuning=FILE          use what `heddle tune` recorded\n"
    "  --approximate=ARRAY    let stencils load every other row of it, and predict the rest\n"
    "  --mpi                  under mpirun, use the devices of all ranks\n"
    "  --dump-after=PASS      print the program after front, normal, plan, cpu, gpu or splice\n"
    "  --disable=NAME[,...]   turn off optimisations:\n";

typedef struct {
    const char *name;
    const char *help;
    bool compiles;
} Command;

static const Command COMMANDS[] = {
    {"cc",
     "Usage: heddle cc [OPTIONS] [COMPILER ARGUMENTS]\n\n"
     "Compiles and links like cc, with loop nests accelerated. Other arguments go to the host\n"
     "compiler, which HEDDLE_CC and HEDDLE_CXX name (by default cc and c++).\n\n"
     "Example: heddle cc -O2 program.c -lm -o program\n",
     true},
    {"explain",
     "Usage: heddle explain FILE [--json] [--html=OUT] [--stats=FILE] [OPTIONS] [COMPILER "
     "FLAGS]\n\n"
     "Says, loop by loop, what is done and why, or why not and what would help. --html writes a\n"
     "page, which also shows where the time went if --stats names a HEDDLE_STATS file.\n"
     "--devices=N shows how kernels split over N GPUs, for sizes such as --values=n=4096.\n\n"
     "Example: heddle explain -DN=1000 program.c\n",
     true},
    {"emit",
     "Usage: heddle emit --target=cpu|opencl|cuda FILE... -o FOLDER [OPTIONS] [COMPILER FLAGS]\n\n"
     "Writes readable sources, the runtime and a Makefile. The folder builds without Heddle.\n\n"
     "Example: heddle emit --target=cuda program.c -o exported && make -C exported\n",
     true},
    {"opt",
     "Usage: heddle opt [ARGUMENTS] FILE\n\n"
     "Reads naive CUDA or OpenCL kernels, and writes optimised ones with their launchers.\n\n"
     "  -outtype=cu|cl          the language to write (default cu)\n"
     "  -output=DIR, -temp=DIR  folders for the results (default output) and for each pass\n"
     "  -cuda=sm_90             the card to tune for\n"
     "  -merge0=X:Y             threads per block; -1 leaves one to Heddle\n"
     "  -merge1=X:Y             points per thread\n"
     "  -vectorization, -iterator, -raw, -partition, -prefetching\n"
     "                          passes to run; with none named, Heddle chooses\n\n"
     "Example: heddle opt -outtype=cl matmul.cu\n",
     false},
    {"tune",
     "Usage: heddle tune -o FILE -- PROGRAM [ARGUMENTS]\n\n"
     "Runs a program that was built with --explore, times its candidate kernels on the real data\n"
     "and records the best, for --tuning=FILE.\n\n"
     "Example: heddle tune -o program.tuning -- ./program input.dat\n",
     false},
    {"devices",
     "Usage: heddle devices\n\nLists the devices found, and why a back end is missing.\n\n"
     "Example: heddle devices\n",
     false},
};

static const Command *find_command(const char *name)
{
    GString *names = arena_string();
    for (size_t index = 0; index < G_N_ELEMENTS(COMMANDS); index++) {
        if (g_str_equal(COMMANDS[index].name, name))
            return &COMMANDS[index];
        g_string_append_printf(names, "%s ", COMMANDS[index].name);
    }
    const char *near = suggestion(name, names->str);
    fail("unknown command '%s'%s", name, *near ? near : "; `heddle --help` lists the commands");
}

static int print_help(const Command *command)
{
    fputs(command->help, stdout);
    if (!command->compiles)
        return 0;
    printf("\nOptions:\n%s", COMPILE_OPTIONS);
    for (const Optimisation *entry = OPTIMISATIONS; entry->name; entry++)
        printf("      %-18s %s\n", entry->name, entry->summary);
    return 0;
}

static bool asks_for_help(const List *words)
{
    FOR_EACH (const char, word, words) {
        if (g_str_equal(word, "--"))
            break;
        if (g_str_equal(word, "--help"))
            return true;
    }
    return false;
}

// Lets the host compiler and libclang find heddle.h and heddle/image.h wherever Heddle is.
static void offer_headers(void)
{
    static const char *const VARIABLES[] = {"C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};
    for (size_t index = 0; index < G_N_ELEMENTS(VARIABLES); index++) {
        const char *own = g_getenv(VARIABLES[index]), *folder = installed_headers();
        g_setenv(VARIABLES[index], own && *own ? arena_printf("%s:%s", own, folder) : folder, true);
    }
}

static int run_command(const Command *command, bool is_cxx_driver, const List *words)
{
    if (asks_for_help(words))
        return print_help(command);
    offer_headers();
    if (g_str_equal(command->name, "cc"))
        return run_cc(command_line_parse(TASK_COMPILE, is_cxx_driver, words));
    if (g_str_equal(command->name, "explain"))
        return run_explain(command_line_parse(TASK_EXPLAIN, false, words));
    if (g_str_equal(command->name, "emit"))
        return run_emit(command_line_parse(TASK_EMIT, false, words));
    if (g_str_equal(command->name, "opt"))
        return run_opt(words);
    if (g_str_equal(command->name, "tune"))
        return run_tune(words);
    if (list_count(words))
        fail("devices takes no arguments");
    command_execute(list_of(installed_program("heddle-devices")));
}

int main(int count, char **arguments)
{
    const char *program = path_name(arguments[0]);
    bool is_cxx_driver = g_str_has_suffix(program, "++");
    bool is_compiler = is_cxx_driver || g_str_has_suffix(program, "cc");
    List *words = list_new();
    for (int index = is_compiler ? 1 : 2; index < count; index++)
        list_add(words, arguments[index]);
    if (is_compiler)
        return run_command(find_command("cc"), is_cxx_driver, words);
    if (count < 2) {
        fputs(OVERVIEW, stderr);
        return 1;
    }
    const char *name = arguments[1];
    if (g_str_equal(name, "--version"))
        return puts("heddle " HEDDLE_VERSION) < 0;
    if (g_str_equal(name, "help") && count > 2)
        return print_help(find_command(arguments[2]));
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help"))
        return fputs(OVERVIEW, stdout) < 0;
    is_cxx_driver = g_str_equal(name, "c++");
    return run_command(find_command(is_cxx_driver ? "cc" : name), is_cxx_driver, words);
}
