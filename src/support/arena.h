// Memory that lives until the compiler exits: nodes, strings, lists and tables.
#ifndef HEDDLE_SUPPORT_ARENA_H
#define HEDDLE_SUPPORT_ARENA_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zeroed memory.
void *arena_allocate(size_t size);
void *arena_copy(const void *memory, size_t size);
#define ARENA_NEW(Type) ((Type *)arena_allocate(sizeof(Type)))
#define ARENA_ARRAY(Type, count) ((Type *)arena_allocate(sizeof(Type) * (size_t)(count)))

// Hands the arena something that GLib allocated, and returns it.
void *arena_adopt(void *object, GDestroyNotify destroy);
char *arena_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
GString *arena_string(void);

// A table keyed by pointer, and one keyed by text.
GHashTable *table_new(void);
GHashTable *table_new_by_name(void);

// A list of pointers. NULL counts as an empty list wherever one is only read.
typedef GPtrArray List;

List *list_new(void);
List *list_of(const void *item);
List *list_copy(const List *list);
int list_count(const List *list);
void *list_at(const List *list, int index);
void *list_last(const List *list);
void list_add(List *list, const void *item);
void list_add_once(List *list, const void *item);
void list_add_all(List *list, const List *items);
// The item's place, or -1.
int list_find(const List *list, const void *item);
bool list_has(const List *list, const void *item);
// For a list of strings.
bool list_has_text(const List *list, const char *text);

// Visits each item of a list that holds no NULL. The list is evaluated once, and may grow
// meanwhile. NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH(Type, item, items)                                                                \
    for (ListCursor item##_cursor = {(items), 0, false}; !item##_cursor.is_done;                   \
         item##_cursor.is_done = true)                                                             \
        for (Type * item; (item = list_cursor_next(&item##_cursor)) != NULL;)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    const List *list;
    int next;
    bool is_done;
} ListCursor;

void *list_cursor_next(ListCursor *cursor);

#endif
