// Paths and whole files; see system.h.
#include "driver/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *path_join(const char *folder, const char *name)
{
    return arena_adopt(g_build_filename(folder, name, NULL), g_free);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(const char *path)
{
    return arena_printf("%.*s", (int)(path_name(path) - path), path);
}

const char *path_without_suffix(const char *path)
{
    const char *dot = strrchr(path_name(path), '.');
    return dot ? arena_printf("%.*s", (int)(dot - path), path) : path;
}

const char *path_absolute(const char *path)
{
    char *real = realpath(*path ? path : ".", NULL);
    return real ? arena_adopt(real, free)
                : arena_adopt(g_canonicalize_filename(path, NULL), g_free);
}

bool file_exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool files_are_same(const char *first, const char *second)
{
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

void file_require(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        fail("cannot read %s: there is no such file", path);
}

const char *program_on_path(const char *name)
{
    return arena_adopt(g_find_program_in_path(name), g_free);
}

char *file_read(const char *path, size_t *length)
{
    char *text = NULL;
    g_file_get_contents(path, &text, length, NULL);
    return arena_adopt(text, g_free);
}

const char *file_text(const char *path)
{
    const char *text = file_read(path, NULL);
    return text ? text : "";
}

void file_write(const char *path, const char *text, gssize length)
{
    size_t size = length < 0 ? strlen(text) : (size_t)length;
    g_mkdir_with_parents(path_folder(path), 0777);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(text, 1, size, file) != size || fclose(file) != 0)
        fail("cannot write %s: %s", path, g_strerror(errno));
}

void file_copy(const char *from, const char *to)
{
    size_t length;
    const char *text = file_read(from, &length);
    if (!text)
        fail("cannot read %s", from);
    file_write(to, text, (gssize)length);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

List *folder_list(const char *folder)
{
    List *names = list_new();
    GDir *listing = arena_adopt(g_dir_open(folder, 0, NULL), (GDestroyNotify)g_dir_close);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        list_add(names, arena_printf("%s", name));
    g_ptr_array_sort(names, compare_names);
    return names;
}
