// Visiting, searching and rebuilding trees. Every function here accepts a NULL tree.
#ifndef HEDDLE_IR_WALK_H
#define HEDDLE_IR_WALK_H

#include "ir/stmt.h"

// A visitor sees a node before its children, and returns whether to go on into them.
typedef bool ExprVisitor(Expr *expr, void *context);
typedef bool StmtVisitor(Stmt *stmt, void *context);
void expr_visit(Expr *expr, ExprVisitor *visit, void *context);
void stmt_visit(Stmt *stmt, StmtVisitor *visit, void *context);
// Every expression under a statement, the targets of assignments too.
void stmt_visit_exprs(Stmt *stmt, ExprVisitor *visit, void *context);

// The statements and the expressions that a statement holds directly, in the order that they run.
List *stmt_parts(const Stmt *stmt);
List *stmt_own_exprs(const Stmt *stmt);

// A rewriter returns the node's replacement, or the node itself.
typedef Expr *ExprRewriter(Expr *expr, void *context);
typedef Stmt *StmtRewriter(Stmt *stmt, void *context);
// One level: a copy of the node whose direct parts went through the rewriter.
Expr *expr_map(Expr *expr, ExprRewriter *rewrite, void *context);
Stmt *stmt_map_parts(const Stmt *stmt, StmtRewriter *rewrite, void *context);
Stmt *stmt_map_exprs(const Stmt *stmt, ExprRewriter *rewrite, void *context);
// Whole trees, children first. A statement rewriter is handed a copy that it may change, and may
// return NULL to drop it.
Expr *expr_rewrite(Expr *expr, ExprRewriter *rewrite, void *context);
Stmt *stmt_rewrite(Stmt *stmt, StmtRewriter *rewrite, void *context);
Stmt *stmt_rewrite_exprs(Stmt *stmt, ExprRewriter *rewrite, void *context);

// `replacements` maps a Variable to an Expr, or an Array to an Array of the same rank.
Expr *expr_substitute(Expr *expr, GHashTable *replacements);
Stmt *stmt_substitute(Stmt *stmt, GHashTable *replacements);
Expr *expr_replace(Expr *expr, Variable *variable, Expr *value);
Stmt *stmt_replace(Stmt *stmt, Variable *variable, Expr *value);
// Replaces every expression that equals `from`.
Expr *expr_replace_expr(Expr *expr, Expr *from, Expr *to);
Stmt *stmt_replace_expr(Stmt *stmt, Expr *from, Expr *to);
// Turns each update that has an `on_win` into plain assignments.
Stmt *stmt_spell_out_winners(Stmt *stmt);
// A deep copy, with new variables and arrays for those that it declares.
Stmt *stmt_clone(Stmt *stmt);

// Nodes of one kind, outermost first.
List *expr_find(Expr *expr, ExprKind kind);
List *stmt_find(Stmt *stmt, StmtKind kind);
List *stmt_find_exprs(Stmt *stmt, ExprKind kind);
// The loads that it makes whichever way its conditions go.
List *expr_sure_loads(Expr *expr);
// What the assignments and then the updates under a statement store to.
List *stmt_targets(Stmt *stmt);
bool stmt_has_loops(Stmt *stmt);
// Each SourceLoop that it took work from, and only the outermost of those.
List *stmt_source_loops(Stmt *stmt);
List *stmt_source_nests(Stmt *stmt);
// The number of its nodes, which are counted only until there are more than `limit`.
int expr_size(const Expr *expr, int limit);
bool expr_size_exceeds(Expr *expr, int limit);
// A visitor that adds each Variable to a GHashTable.
ExprVisitor expr_note_variable;
bool expr_mentions(Expr *expr, const Variable *variable);
bool expr_mentions_any(Expr *expr, const List *variables);
bool stmt_mentions(Stmt *stmt, const Variable *variable);

// What a tree touches from outside itself, each listed once in order of appearance. The target of
// an update is both read and written. Variables in strides and bases are not counted.
typedef struct {
    List *variables_read, *variables_written;
    List *arrays_read, *arrays_written;
} Uses;

Uses stmt_uses(Stmt *stmt);
// Every Variable and Array that a tree stores to, those that it declares too.
List *stmt_assigned(Stmt *stmt);
// The variables that a tree declares, loop counters too.
List *declared_variables(Stmt *stmt);
Uses expr_uses(Expr *expr);

#endif
