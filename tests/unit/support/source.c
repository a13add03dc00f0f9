// Runs the host's preprocessor and then the front end, as the driver does.
#include "unit/support/source.h"

#include <glib/gstdio.h>

static Unit *unit_from_file(const char *path, const char *flags)
{
    char *output = NULL;
    char *command = arena_printf("cc -E -dD -dI %s %s", flags,
                                 (char *)arena_adopt(g_shell_quote(path), g_free));
    if (!g_spawn_command_line_sync(command, &output, NULL, NULL, NULL))
        g_error("cannot run %s", command);
    FrontRequest request = {.path = path,
                            .is_cxx = !g_str_has_suffix(path, ".c"),
                            .flags = list_new(),
                            .host = host_view_read(arena_adopt(output, g_free))};
    return front_read(&request);
}

Unit *unit_from_text(const char *text, const char *suffix, const char *flags)
{
    char *folder = arena_adopt(g_dir_make_tmp("heddle-test-XXXXXX", NULL), g_free);
    char *path = arena_printf("%s/test.%s", folder, suffix);
    if (!g_file_set_contents(path, text, -1, NULL))
        g_error("cannot write %s", path);
    Unit *unit = unit_from_file(path, flags);
    g_remove(path);
    g_rmdir(folder);
    return unit;
}
