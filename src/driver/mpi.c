// MPI libraries differ in their binary interfaces, so the back end is compiled for each program, by
// the mpicc on the path or that of HEDDLE_MPICC. Open MPI's and MPICH's both answer -show.
#include "driver/mpi.h"

#include "driver/installation.h"
#include "driver/system.h"

// The words of the command that mpicc would run, after the compiler's name.
static char **wrapper_flags(const char *wrapper)
{
    char *question[] = {(char *)wrapper, "-show", NULL}, *answer = NULL, **words = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, question, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &answer, NULL, &status,
                      NULL) ||
        status != 0 || !g_shell_parse_argv(arena_adopt(answer, g_free), NULL, &words, NULL))
        fail("--mpi needs an MPI compiler, and '%s -show' failed; install one (libopenmpi-dev on "
             "Debian) or set HEDDLE_MPICC",
             wrapper);
    return (char **)arena_adopt(words, (GDestroyNotify)g_strfreev) + 1;
}

void mpi_add_to_link(List *command)
{
    const char *wrapper = g_getenv("HEDDLE_MPICC") ? g_getenv("HEDDLE_MPICC") : "mpicc";
    char **flags = wrapper_flags(wrapper);
    const char *folder = path_join(installed_runtime_sources(), "mpi");
    FOR_EACH (const char, name, folder_list(folder)) {
        if (!g_str_has_suffix(name, ".c"))
            continue;
        const char *object = path_join(work_folder(), arena_printf("mpi_%s.o", name));
        List *compile = list_of(wrapper);
        command_add(compile, "-O2", "-fPIC", "-fvisibility=hidden", "-c", path_join(folder, name),
                    "-o", object, NULL);
        if (command_run(compile, NULL) != 0)
            fail("%s cannot build Heddle's MPI back end", wrapper);
        command_add(command, "-Xlinker", object, NULL);
    }
    for (; *flags != NULL; flags++)
        list_add(command, *flags);
}
