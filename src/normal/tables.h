// Tables of rows, as in float **grid or cells[i]->x.
#ifndef HEDDLE_NORMAL_TABLES_H
#define HEDDLE_NORMAL_TABLES_H

#include "normal/draft.h"

// The pointers that lead to a row; see Array.
typedef struct {
    int depth;
    int steps[MAX_TABLE_DEPTH], offsets[MAX_TABLE_DEPTH];
} Tables;

// The bytes that some fields (Landmark) add up to.
Expr *fields_offset(const List *fields, bool as_landmarks);
// The subscript by which a pointer is loaded from a table with this step, or NULL.
Expr *table_subscript(const Draft *draft, Expr *offset, int64_t step);
// Adds the tables from which `pointer` is loaded, and gives the base of the first.
Expr *follow_tables(Draft *draft, Expr *pointer, Tables *tables);

#endif
