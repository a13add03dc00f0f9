// The paths here mirror the install rules in src/CMakeLists.txt.
#include "driver/installation.h"

#include "driver/system.h"

static const char *find_part(const char *built, const char *installed)
{
    const char *folder = path_folder(path_absolute("/proc/self/exe"));
    const char *prefix =
        path_join(folder, g_str_has_suffix(folder, "/libexec/heddle/") ? "../.." : "..");
    const char *candidates[] = {path_join(folder, built), path_join(prefix, installed)};
    for (size_t index = 0; index < G_N_ELEMENTS(candidates); index++)
        if (file_exists(candidates[index]))
            return path_absolute(candidates[index]);
    fail("a part of Heddle is missing: neither %s nor %s exists", candidates[0], candidates[1]);
}

const char *installed_program(const char *name)
{
    return find_part(name, path_join("libexec/heddle", name));
}

const char *installed_runtime_library(void)
{
    return find_part("runtime/libheddle_runtime.a", "lib/libheddle_runtime.a");
}

const char *installed_headers(void)
{
    return find_part("headers", "share/heddle/headers");
}

const char *installed_runtime_sources(void)
{
    return find_part("runtime-sources", "share/heddle/runtime");
}
