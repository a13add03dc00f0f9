// Replaces a costly function of a byte, or of a sum or difference of bytes, by a table of its
// values. A kernel of its own fills the table with the source's own expression, so no bit changes.
//
//     for (i = 0; i < n; i++)                     for (key = 0; key < 256; key++)
//         b[i] = powf(a[i] / 255.0f, g);    =>        table[key] = powf(key / 255.0f, g);
//                                                 for (i = 0; i < n; i++) b[i] = table[a[i]];
//
// The function may also depend on the counters of short loops, as a filter's weights do.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/distance.h"
#include "support/words.h"

enum {
    MOST_KEYS = 1024,
    MOST_ENTRIES = 1 << 16,
    MOST_WINDOW_LOOPS = 3,
    FEWEST_POINTS = 4 * MOST_KEYS,
    LARGEST_FORMULA = 200
};

typedef struct {
    const Planner *planner;
    Scope scope;
    const Kernel *kernel;
    List *fixed;       // Variable: the same all through the kernel
    List *assigned;    // What the kernel stores to
    List *definitions; // Stmt: the declarations whose values still hold
    List *windows;     // Stmt: the loops of constant length around the statement in hand
    List *fills;       // Piece
} Tabulation;

// An expression as a function of one key.
typedef struct {
    const Tabulation *tabulation;
    Expr *key; // In the kernel's terms
    Span range;
    Variable *argument;
    int nodes;
    bool has_failed;
} Formula;

static Expr *definition_of(const Tabulation *tabulation, const Expr *expr)
{
    FOR_EACH (const Stmt, declaration, expr->kind == EXPR_VARIABLE ? tabulation->definitions : NULL)
        if (declaration->declare.variable == expr->variable)
            return declaration->declare.value;
    return NULL;
}

static bool is_costly(Expr *expr)
{
    const char *instructions = "fabs floor ceil trunc rint sqrt fmin fmax fma copysign";
    FOR_EACH (const Expr, call, expr_find(expr, EXPR_MATH))
        if (!word_is_among(call->name, instructions) && call->operands[0]->kind != EXPR_REAL)
            return true;
    return false;
}

static bool holds_range(const Type *type, Span range)
{
    return type_is_float(type) ||
           (type->kind == TYPE_INTEGER && range.lowest >= type_lowest(type) &&
            range.highest <= type_highest(type));
}

// Whether it is a whole number within a small range, in whatever type.
static bool is_key(const Tabulation *tabulation, const Expr *expr, int depth, Span *range)
{
    const Expr *definition = definition_of(tabulation, expr);
    if (expr->type->kind == TYPE_INTEGER && expr->type->size == 1 &&
        (expr->kind == EXPR_LOAD || expr->kind == EXPR_VARIABLE)) {
        *range = (Span){type_lowest(expr->type), type_highest(expr->type)};
        return true;
    }
    if (depth == 0)
        return false;
    if (definition || expr->kind == EXPR_CAST)
        return is_key(tabulation, definition ? definition : expr->operands[0], depth - 1, range) &&
               holds_range(expr->type, *range);
    Span left, right;
    if (expr->kind != EXPR_BINARY || (expr->op != OP_ADD && expr->op != OP_SUBTRACT) ||
        !is_key(tabulation, expr->operands[0], depth - 1, &left) ||
        !is_key(tabulation, expr->operands[1], depth - 1, &right))
        return false;
    *range = expr->op == OP_ADD ? (Span){left.lowest + right.lowest, left.highest + right.highest}
                                : (Span){left.lowest - right.highest, left.highest - right.lowest};
    return range->highest - range->lowest < MOST_KEYS && holds_range(expr->type, *range);
}

static Expr *use_argument(Formula *formula, Expr *key, Span range)
{
    const Type *type = key->type;
    key = expr_without_casts(key);
    formula->has_failed |= formula->key && !expr_equal(formula->key, key);
    formula->key = key;
    formula->range = range;
    return expr_cast(type, expr_cast(type_int, expr_variable(formula->argument)));
}

// A look-up always loads its key, which the source may not do, as in `mask ? f(mask[i]) : 1`.
static bool loads_only_by_choice(Expr *expr)
{
    bool chooses = expr->kind == EXPR_SELECT || expr_is_operation(expr, OP_AND) ||
                   expr_is_operation(expr, OP_OR);
    return chooses && host_can_evaluate(expr->operands[0]) && !host_can_evaluate(expr);
}

static Expr *as_formula(Expr *expr, void *context)
{
    enum {
        DEEPEST_KEY = 8
    };
    Formula *formula = context;
    const Tabulation *tabulation = formula->tabulation;
    Span range;
    // The table also holds entries that the source never needs, so none may trap.
    formula->has_failed |= ++formula->nodes > LARGEST_FORMULA || expr_without_traps(expr) != expr;
    formula->has_failed |= !formula->key && loads_only_by_choice(expr);
    if (formula->has_failed || (expr->kind == EXPR_VARIABLE &&
                                (list_has(tabulation->fixed, expr->variable) ||
                                 list_has(band_counters(tabulation->windows), expr->variable))))
        return expr;
    if (is_key(tabulation, expr, DEEPEST_KEY, &range))
        return use_argument(formula, expr, range);
    if (definition_of(tabulation, expr))
        return as_formula(definition_of(tabulation, expr), formula);
    formula->has_failed |=
        expr->kind == EXPR_VARIABLE || expr->kind == EXPR_LOAD || expr->kind == EXPR_INTRINSIC;
    return expr_map(expr, as_formula, formula);
}

// How a value changes when the argument changes sign.
typedef enum {
    PARITY_NONE,
    PARITY_EVEN,
    PARITY_ODD
} Parity;

static Parity parity_of(Expr *expr, const Variable *argument)
{
    if (expr->kind == EXPR_VARIABLE && expr->variable == argument)
        return PARITY_ODD;
    int odd = 0;
    for (int index = 0; index < expr->count; index++) {
        Parity operand = parity_of(expr->operands[index], argument);
        if (operand == PARITY_NONE)
            return PARITY_NONE;
        odd += operand == PARITY_ODD;
    }
    if (odd == 0 || (expr->kind == EXPR_MATH && g_str_equal(expr->name, "fabs")))
        return PARITY_EVEN;
    // Integers are left out once they are narrow, since those may wrap.
    if (!type_is_float(expr->type) && expr->type != type_int)
        return PARITY_NONE;
    Operator op = expr->kind == EXPR_BINARY || expr->kind == EXPR_UNARY ? expr->op : OP_NONE;
    if (op == OP_MAXIMUM && expr->type == type_int &&
        expr_equal(expr_unary(OP_NEGATE, expr->operands[0]), expr->operands[1]))
        return PARITY_EVEN;
    bool keeps_signs =
        expr->kind == EXPR_CAST || op == OP_NEGATE || op == OP_MULTIPLY || op == OP_DIVIDE;
    return !keeps_signs ? PARITY_NONE : odd == 1 ? PARITY_ODD : PARITY_EVEN;
}

// A function that ignores its key's sign needs half the table.
static void drop_sign(Formula *formula, Expr *value)
{
    Span range = formula->range;
    if (range.lowest >= 0 || parity_of(value, formula->argument) != PARITY_EVEN)
        return;
    Expr *key = expr_cast(type_promoted(formula->key->type), formula->key);
    formula->key = type_is_float(key->type) ? expr_math("fabs", key->type, 1, &key)
                                            : expr_maximum(key, expr_unary(OP_NEGATE, key));
    formula->range = (Span){0, MAX(-range.lowest, range.highest)};
}

// Adds the kernel that fills a table, and gives the look-up; or NULL.
static Expr *look_up(Tabulation *tabulation, Formula *formula, Expr *value)
{
    drop_sign(formula, value);
    Span range = formula->range;
    int64_t entries = range.highest - range.lowest + 1;
    List *loops = list_of(
        stmt_for(formula->argument, expr_index(range.lowest), expr_index(range.highest + 1), NULL));
    Expr *place = expr_offset(expr_variable(formula->argument), -range.lowest);
    FOR_EACH (Stmt, window, tabulation->windows) {
        const Loop *loop = &window->loop;
        if (!expr_mentions(value, loop->counter))
            continue;
        g_ptr_array_insert(loops, 0, stmt_for(loop->counter, loop->lower, loop->upper, NULL));
        place = expr_add(
            place, expr_scale(expr_subtract(expr_variable(loop->counter), loop->lower), entries));
        entries *= CLAMP(loop->upper->integer - loop->lower->integer, 1, MOST_ENTRIES);
        if (entries > MOST_ENTRIES || list_count(loops) > 1 + MOST_WINDOW_LOOPS)
            return NULL;
    }
    // Processors gather nothing smaller than an int.
    Array *table = array_new_temporary("table", type_promoted(value->type), 1);
    table->declared_extent = expr_index(entries);
    table->table_row = (int)(range.highest - range.lowest + 1);
    Expr *entry = expr_simplify(expr_load(table, &place));
    Stmt *fill = band_around(loops, stmt_assign(entry, expr_cast(table->element, value)));
    Piece *piece = piece_from_nest(tabulation->planner, tabulation->scope, stmt_clone(fill));
    if (!piece)
        return NULL;
    piece->kernel->location = tabulation->kernel->location;
    kernel_note(piece->kernel, "tabulate", tabulation->kernel->location,
                arena_printf("a costly function of bytes is looked up in a table of %d entries",
                             (int)entries));
    list_add(tabulation->fills, piece);
    Expr *column =
        expr_cast(type_index, expr_offset(expr_cast(type_int, formula->key), -range.lowest));
    entry = expr_replace(entry, formula->argument, expr_offset(column, range.lowest));
    return expr_cast(value->type, expr_simplify(entry));
}

static Expr *tabulate_expr(Expr *expr, void *context)
{
    Tabulation *tabulation = context;
    if (!is_costly(expr))
        return expr;
    Formula formula = {.tabulation = tabulation, .argument = variable_new("key", type_index)};
    Expr *value = as_formula(expr, &formula);
    bool suits = !formula.has_failed && formula.key && is_costly(value) && value->type != type_bool;
    Expr *entry = suits ? look_up(tabulation, &formula, value) : NULL;
    return entry ? entry : expr_map(expr, tabulate_expr, tabulation);
}

static void forget_overwritten(Tabulation *tabulation, Stmt *stmt)
{
    const List *written = stmt_uses(stmt).arrays_written;
    List *kept = list_new();
    FOR_EACH (const Stmt, declaration, tabulation->definitions)
        if (!arrays_may_meet(written, expr_uses(declaration->declare.value).arrays_read))
            list_add(kept, declaration);
    tabulation->definitions = kept;
}

static Stmt *tabulate_stmt(Stmt *stmt, void *context)
{
    Tabulation *tabulation = context;
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE)
        forget_overwritten(tabulation, stmt);
    stmt = stmt_map_exprs(stmt, tabulate_expr, tabulation);
    bool is_window = stmt->kind == STMT_FOR && stmt->loop.lower->kind == EXPR_INTEGER &&
                     stmt->loop.upper->kind == EXPR_INTEGER && !stmt->loop.is_sequential;
    if (is_window)
        list_add(tabulation->windows, stmt);
    Stmt *result = stmt_map_parts(stmt, tabulate_stmt, tabulation);
    if (is_window)
        g_ptr_array_remove(tabulation->windows, stmt);
    if (stmt_target(stmt))
        forget_overwritten(tabulation, stmt);
    if (stmt->kind == STMT_DECLARE && stmt->declare.value &&
        !list_has(tabulation->assigned, stmt->declare.variable) &&
        !expr_mentions_any(stmt->declare.value, tabulation->assigned))
        list_add(tabulation->definitions, stmt);
    return result;
}

static bool may_gain(const Piece *piece)
{
    if (!piece->kernel || (!piece_is_map(piece) && piece->kernel->shape != SHAPE_PIPELINE))
        return false;
    int64_t points = piece_is_map(piece) ? band_constant_size(piece->band) : -1;
    return (points < 0 || points >= FEWEST_POINTS) &&
           list_count(stmt_find_exprs(piece->kernel->body, EXPR_MATH)) > 0;
}

List *tabulate_functions(const Planner *planner, Scope scope, List *pieces)
{
    if (planner->is_gpu || !planner_allows(planner, "tabulate"))
        return pieces;
    List *result = list_new();
    FOR_EACH (Piece, piece, pieces) {
        if (may_gain(piece)) {
            Kernel *kernel = piece->kernel;
            Tabulation tabulation = {.planner = planner,
                                     .scope = scope,
                                     .kernel = kernel,
                                     .fixed = stmt_uses(kernel_as_loops(kernel)).variables_read,
                                     .assigned = stmt_assigned(kernel->body),
                                     .definitions = list_new(),
                                     .windows = list_new(),
                                     .fills = result};
            kernel->body = tabulate_stmt(kernel->body, &tabulation);
        }
        list_add(result, piece);
    }
    return result;
}
