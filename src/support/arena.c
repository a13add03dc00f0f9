// Memory that lives until the compiler exits; see arena.h.
#include "support/arena.h"

#include <stdalign.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 20
};

typedef struct {
    void *object;
    GDestroyNotify destroy;
} Adopted;

static struct {
    char *next;
    size_t room;
    GArray *adopted;
} arena;

__attribute__((destructor)) static void arena_release(void)
{
    if (!arena.adopted)
        return;
    for (guint index = 0; index < arena.adopted->len; index++) {
        Adopted entry = g_array_index(arena.adopted, Adopted, index);
        entry.destroy(entry.object);
    }
    g_array_unref(arena.adopted);
}

void *arena_adopt(void *object, GDestroyNotify destroy)
{
    if (!arena.adopted)
        arena.adopted = g_array_new(false, false, sizeof(Adopted));
    Adopted entry = {object, destroy};
    if (object)
        g_array_append_val(arena.adopted, entry);
    return object;
}

void *arena_allocate(size_t size)
{
    size_t alignment = alignof(max_align_t);
    size = (MAX(size, 1) + alignment - 1) / alignment * alignment;
    if (size > arena.room) {
        arena.room = MAX(size, (size_t)CHUNK_BYTES);
        arena.next = arena_adopt(g_malloc0(arena.room), g_free);
    }
    void *memory = arena.next;
    arena.next += size;
    arena.room -= size;
    return memory;
}

void *arena_copy(const void *memory, size_t size)
{
    void *copy = arena_allocate(size);
    return size ? memcpy(copy, memory, size) : copy;
}

char *arena_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_adopt(text, g_free);
}

static void string_destroy(void *string)
{
    g_string_free(string, true);
}

GString *arena_string(void)
{
    return arena_adopt(g_string_new(""), string_destroy);
}

GHashTable *table_new(void)
{
    return arena_adopt(g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
}

GHashTable *table_new_by_name(void)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    return arena_adopt(table, (GDestroyNotify)g_hash_table_unref);
}

List *list_new(void)
{
    return arena_adopt(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

List *list_of(const void *item)
{
    List *list = list_new();
    list_add(list, item);
    return list;
}

List *list_copy(const List *list)
{
    List *copy = list_new();
    list_add_all(copy, list);
    return copy;
}

int list_count(const List *list)
{
    return list ? (int)list->len : 0;
}

void *list_at(const List *list, int index)
{
    g_assert(index >= 0 && index < list_count(list));
    return list->pdata[index];
}

void *list_last(const List *list)
{
    return list_at(list, list_count(list) - 1);
}

void list_add(List *list, const void *item)
{
    g_ptr_array_add(list, (void *)item);
}

void list_add_once(List *list, const void *item)
{
    if (!list_has(list, item))
        list_add(list, item);
}

void list_add_all(List *list, const List *items)
{
    for (int index = 0; index < list_count(items); index++)
        list_add(list, items->pdata[index]);
}

int list_find(const List *list, const void *item)
{
    for (int index = 0; index < list_count(list); index++)
        if (list->pdata[index] == item)
            return index;
    return -1;
}

bool list_has(const List *list, const void *item)
{
    return list_find(list, item) >= 0;
}

bool list_has_text(const List *list, const char *text)
{
    return list && g_ptr_array_find_with_equal_func((List *)list, text, g_str_equal, NULL);
}

void *list_cursor_next(ListCursor *cursor)
{
    return cursor->next < list_count(cursor->list) ? cursor->list->pdata[cursor->next++] : NULL;
}
