// Which assignments of scalars can reach which uses, in a tree whose variables have no scopes yet.
#ifndef HEDDLE_NORMAL_REACHING_H
#define HEDDLE_NORMAL_REACHING_H

#include "normal/draft.h"

// A statement that sets a variable, or a place where paths with different ones meet.
typedef struct Definition {
    Variable *variable;
    Stmt *stmt;    // NULL where paths meet
    List *sources; // Definition: of those paths
    bool is_marked;
    struct Definition *leader; // For the caller
} Definition;

typedef struct Site {
    Stmt *stmt;
    struct Site *parent;
    int depth;
    Definition *made;
    List *used;  // Definition: one for each variable that the statement itself reads
    List *joins; // Of a loop: Definition, for each variable that it sets, at its head
    bool is_marked;
} Site;

typedef struct {
    GHashTable *by_statement;
    List *sites; // In the order of the text
} Reaching;

Reaching reaching_find(Stmt *tree);
Site *reaching_site(const Reaching *reaching, const Stmt *stmt);

// What a statement does first to a variable, on any path and on all paths.
typedef enum {
    EFFECT_NONE,
    EFFECT_READS,
    EFFECT_REPLACES,
} Effect;

Effect stmt_first_effect(Stmt *stmt, const Variable *variable);

// The statements that `roots` need, as a new tree. From dead_code.c.
Stmt *stmt_slice(Stmt *tree, const List *roots);

#endif
