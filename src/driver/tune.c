// `heddle tune`: runs a program with HEDDLE_TUNE set. The program's runtime does the timing.
#define _GNU_SOURCE
#include "driver/commands.h"

#include "driver/system.h"

#include <sys/stat.h>
#include <unistd.h>

// The runtime replaces the file, so any change shows in its identity or its time.
static const char *file_version(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return "";
    return arena_printf("%lu %ld.%ld", (unsigned long)status.st_ino, (long)status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec);
}

int run_tune(const List *words)
{
    const char *output = NULL;
    List *command = list_new();
    ListCursor rest = {words, 0, false};
    for (const char *word; (word = list_cursor_next(&rest)) && !g_str_equal(word, "--");) {
        if (word[0] != '-') {
            list_add(command, word);
            break;
        }
        if (!g_str_has_prefix(word, "-o"))
            fail("unknown option '%s'; usage: heddle tune -o FILE -- PROGRAM ARGUMENTS", word);
        output = word[2] ? word + 2 : list_cursor_next(&rest);
    }
    for (const char *word; (word = list_cursor_next(&rest));)
        list_add(command, word);
    if (!output || !list_count(command))
        fail("usage: heddle tune -o FILE -- PROGRAM ARGUMENTS");
    const char *path = path_absolute(output);
    if (access(path_folder(path), W_OK) != 0 || g_file_test(path, G_FILE_TEST_IS_DIR))
        fail("cannot write the tuning file %s", output);
    const char *before = file_version(path);
    g_setenv("HEDDLE_TUNE", path, true);
    int status = command_run(command, NULL);
    if (status == 0 && g_str_equal(before, file_version(path)))
        fail("%s recorded nothing; build it with `heddle cc --explore`, and give it enough work "
             "to leave its original loops",
             (const char *)list_at(command, 0));
    return status;
}
