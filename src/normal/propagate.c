// Needs lowered statements; gives counted loops, and accesses whose offsets are polynomials of
// counters and the entry's values. No pointer variable is left.
//
//     row = a + i * n; at = j + 1; x = *(row + at);     x = *(a, 4 * i * n + 4 * j + 4);
#include "normal/symbolic.h"

// Larger expressions are not copied to where their variable is used.
enum {
    MAX_VALUE_SIZE = 32,
    MAX_INDEX_SIZE = 300,
    MAX_NEEDS = 32,
    MAX_RUNS = 4
};

const Binding *symbolic_binding(Symbolic *symbolic, Variable *variable)
{
    static const Binding UNKNOWN;
    const Binding *binding = g_hash_table_lookup(symbolic->bindings, variable);
    return binding ? binding : &UNKNOWN;
}

Variable *symbolic_storage(Symbolic *symbolic, Variable *variable)
{
    if (variable->type->kind != TYPE_POINTER)
        return variable;
    if (!g_hash_table_contains(symbolic->offsets, variable))
        g_hash_table_insert(symbolic->offsets, variable, variable_new(variable->name, type_index));
    return g_hash_table_lookup(symbolic->offsets, variable);
}

static Expr *unit_of(const Variable *pointer)
{
    const Type *element = pointer->type->element;
    while (element->kind == TYPE_ARRAY)
        element = element->element;
    return expr_index(MAX(element->size, 1));
}

// What is left of a binding whose value is no longer known.
static Binding *bare_binding(Symbolic *symbolic, Variable *variable, Expr *base)
{
    Binding *binding = ARENA_NEW(Binding);
    if (variable->type->kind == TYPE_POINTER) {
        Expr *offset = expr_variable(symbolic_storage(symbolic, variable));
        binding->whole = (Whole){
            .index = expr_multiply(unit_of(variable), offset), .base = base, .is_exact = true};
    }
    return binding;
}

static Binding *without_mention(Symbolic *symbolic, Variable *variable, Binding *binding,
                                const Variable *changed)
{
    Expr *base = expr_mentions(binding->whole.base, changed) ? NULL : binding->whole.base;
    bool keeps_whole = base == binding->whole.base && !expr_mentions(binding->whole.index, changed);
    bool keeps_value = !expr_mentions(binding->value, changed);
    if (keeps_whole && keeps_value)
        return binding;
    Binding *rest = bare_binding(symbolic, variable, base);
    if (keeps_whole)
        rest->whole = binding->whole;
    rest->value = keeps_value ? binding->value : NULL;
    return rest;
}

void symbolic_forget(Symbolic *symbolic, Variable *variable)
{
    const Variable *storage = symbolic_storage(symbolic, variable);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, symbolic->bindings);
    if (g_hash_table_contains(symbolic->mentioned, storage))
        for (void *other, *binding; g_hash_table_iter_next(&iterator, &other, &binding);)
            g_hash_table_iter_replace(&iterator,
                                      without_mention(symbolic, other, binding, storage));
    Expr *base = symbolic_binding(symbolic, variable)->whole.base;
    if (base)
        g_hash_table_insert(symbolic->bindings, variable, bare_binding(symbolic, variable, base));
    else
        g_hash_table_remove(symbolic->bindings, variable);
}

static void remember(Symbolic *symbolic, Variable *variable, Binding binding)
{
    Whole whole = binding.whole;
    if (whole.base && symbolic_grade(symbolic, whole.base) == GRADE_UNSTABLE)
        whole.base = binding.whole.base = NULL;
    if (whole.index &&
        (expr_size_exceeds(whole.index, MAX_INDEX_SIZE) || list_count(whole.needs) > MAX_NEEDS ||
         symbolic_grade(symbolic, whole.index) == GRADE_UNSTABLE))
        binding.whole = bare_binding(symbolic, variable, whole.base)->whole;
    Expr *value = binding.value;
    if (value && value->kind != EXPR_VARIABLE &&
        (expr_size_exceeds(value, MAX_VALUE_SIZE) ||
         symbolic_grade(symbolic, value) >
             (type_is_float(value->type) ? GRADE_FIXED : GRADE_COUNTED)))
        binding.value = NULL;
    expr_visit(binding.whole.base, expr_note_variable, symbolic->mentioned);
    expr_visit(binding.whole.index, expr_note_variable, symbolic->mentioned);
    expr_visit(binding.value, expr_note_variable, symbolic->mentioned);
    if (binding.whole.index || binding.value)
        g_hash_table_insert(symbolic->bindings, variable, arena_copy(&binding, sizeof binding));
    else
        g_hash_table_remove(symbolic->bindings, variable);
}

void symbolic_bind(Symbolic *symbolic, Variable *variable, Binding binding)
{
    if (!expr_equal(symbolic_binding(symbolic, variable)->whole.base, binding.whole.base))
        list_add_once(symbolic->rebased, variable);
    symbolic_forget(symbolic, variable);
    remember(symbolic, variable,
             *without_mention(symbolic, variable, &binding, symbolic_storage(symbolic, variable)));
}

// The stored offset is read only where a loop moves a pointer in some irregular way. It cannot say
// which field it leads to.
static Expr *stored_offset(Symbolic *symbolic, const Variable *pointer, Whole whole)
{
    Expr *bytes = draft_without_landmarks(symbolic->draft, whole.index);
    Expr *offset = index_exact_quotient(bytes, unit_of(pointer));
    if (!offset || list_count(draft_fields(symbolic->draft, whole.index)) > 0)
        return expr_lost(type_index);
    symbolic_require(symbolic, whole.needs);
    return offset;
}

static Expr *in_bits(Expr *index, const Type *type)
{
    if (!expr_is_sum_or_product(index))
        return expr_cast(type, index);
    Expr *left = in_bits(index->operands[0], type);
    return index->count == 1 ? expr_unary(index->op, left)
                             : expr_binary(index->op, left, in_bits(index->operands[1], type));
}

// A uint64_t that runs on by itself, as a generator's state does, may wrap where an index must not.
static Expr *whole_value(const Symbolic *symbolic, const Type *type, Whole whole)
{
    Expr *index = draft_without_landmarks(symbolic->draft, whole.index);
    bool may_wrap = type == type_integer(8, false) && !whole.is_exact;
    return may_wrap ? in_bits(index, type) : expr_cast(type, index);
}

void symbolic_assign(Symbolic *symbolic, Variable *variable, Whole whole, Expr *value)
{
    if (variable->type->kind == TYPE_POINTER) {
        Expr *offset = stored_offset(symbolic, variable, whole);
        stmt_append(symbolic->block, stmt_set(symbolic_storage(symbolic, variable), offset));
    } else {
        if (!value)
            value = whole_value(symbolic, variable->type, whole);
        stmt_append(symbolic->block, stmt_set(variable, value));
    }
    symbolic_bind(symbolic, variable, (Binding){whole, value});
}

static void run_assignment(Symbolic *symbolic, Variable *variable, Expr *source)
{
    const Type *type = variable->type;
    Whole whole = {0};
    if (type->kind == TYPE_POINTER || type->kind == TYPE_INTEGER)
        whole = symbolic_whole(symbolic, source);
    Expr *value = type->kind == TYPE_POINTER ? NULL : symbolic_value(symbolic, source);
    if (value && value->count > 0 && draft_is_invariant(symbolic->draft, value) &&
        (type_is_float(type) || expr_size_exceeds(value, MAX_VALUE_SIZE)))
        value = draft_define(symbolic->draft, variable->name, value);
    symbolic_assign(symbolic, variable, whole, value);
}

GHashTable *bindings_copy(GHashTable *bindings)
{
    GHashTable *copy = table_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, bindings);
    for (void *variable, *binding; g_hash_table_iter_next(&iterator, &variable, &binding);)
        g_hash_table_insert(copy, variable, binding);
    return copy;
}

static Binding merged(Symbolic *symbolic, Variable *variable, Expr *condition, const Binding *first,
                      const Binding *second)
{
    bool is_clear = symbolic_grade(symbolic, condition) <= GRADE_COUNTED;
    bool shares_base = expr_equal(first->whole.base, second->whole.base);
    Binding binding = *bare_binding(symbolic, variable, shares_base ? first->whole.base : NULL);
    if (first->whole.index && second->whole.index &&
        (is_clear || (shares_base && index_equal(first->whole.index, second->whole.index))))
        binding.whole = whole_choice(symbolic, condition, first->whole, second->whole);
    if (expr_equal(first->value, second->value))
        binding.value = first->value;
    else if (first->value && second->value && is_clear)
        binding.value = expr_select(condition, first->value, second->value);
    return binding;
}

// The bindings are now those of the second arm.
static void merge_bindings(Symbolic *symbolic, Expr *condition, GHashTable *first_arm)
{
    GHashTable *second_arm = symbolic->bindings;
    symbolic->bindings = table_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, first_arm);
    for (void *variable, *first; g_hash_table_iter_next(&iterator, &variable, &first);) {
        const Binding *second = g_hash_table_lookup(second_arm, variable);
        if (first == second)
            g_hash_table_insert(symbolic->bindings, variable, first);
        else if (second)
            remember(symbolic, variable, merged(symbolic, variable, condition, first, second));
    }
    g_hash_table_remove_all(first_arm);
    g_hash_table_remove_all(second_arm);
}

static Stmt *run_arm(Symbolic *symbolic, Expr *condition, Stmt *arm)
{
    Stmt *outer = symbolic->block, *block = symbolic->block = stmt_block(NULL);
    const Path *path = symbolic_enter(symbolic, condition, false);
    if (arm)
        symbolic_run(symbolic, arm);
    symbolic->path = path;
    symbolic->block = outer;
    return block;
}

static void run_branch(Symbolic *symbolic, const Stmt *stmt)
{
    Expr *condition = symbolic_value(symbolic, stmt->branch.condition);
    if (condition->kind == EXPR_INTEGER) {
        Stmt *taken = condition->integer ? stmt->branch.then : stmt->branch.otherwise;
        if (taken)
            symbolic_run(symbolic, taken);
        return;
    }
    GHashTable *before = bindings_copy(symbolic->bindings);
    Stmt *then = run_arm(symbolic, condition, stmt->branch.then);
    GHashTable *first_arm = symbolic->bindings;
    symbolic->bindings = before;
    Stmt *otherwise = run_arm(symbolic, expr_not(condition), stmt->branch.otherwise);
    merge_bindings(symbolic, condition, first_arm);
    stmt_append(symbolic->block,
                stmt_if(condition, then, stmt_is_empty(otherwise) ? NULL : otherwise));
}

static Expr *pointer_value(Symbolic *symbolic, const Type *type, Expr *base, Expr *offset)
{
    const Object *object = base ? draft_object(symbolic->draft, base) : NULL;
    if (base && base->kind == EXPR_SELECT)
        return expr_select(base->operands[0],
                           pointer_value(symbolic, type, base->operands[1], offset),
                           pointer_value(symbolic, type, base->operands[2], offset));
    if (!base || (object && object->is_local))
        return expr_lost(type);
    return pointer_at(type, base, offset);
}

static void run_result(Symbolic *symbolic, Expr *capture, Expr *source)
{
    Expr *value;
    if (capture->type->kind == TYPE_POINTER) {
        Whole whole = symbolic_whole(symbolic, source);
        symbolic_require(symbolic, whole.needs);
        value = pointer_value(symbolic, capture->type, whole.base,
                              draft_without_landmarks(symbolic->draft, whole.index));
    } else {
        value = symbolic_value(symbolic, source);
    }
    if (!expr_equal(value, capture))
        stmt_append(symbolic->block, stmt_marker("result", 2, (Expr *[]){capture, value}));
}

// A promise that holds only on some path, or of a value that changes, is of no use to the guard.
static void run_promise(Symbolic *symbolic, Expr *promise)
{
    Draft *draft = symbolic->draft;
    if (symbolic->path || symbolic->is_trial)
        return;
    if (expr_is_intrinsic(promise, "assume")) {
        FOR_EACH (Expr, fact, expr_conjuncts(symbolic_value(symbolic, promise->operands[0])))
            if (draft_is_invariant(draft, fact) && fact->kind != EXPR_INTEGER)
                list_add(draft->region->facts, fact);
        return;
    }
    Whole pointer = symbolic_whole(symbolic, promise->operands[0]);
    Whole bytes = symbolic_whole(symbolic, promise->operands[1]);
    Expr *end = draft_without_landmarks(draft, index_sum(pointer.index, bytes.index));
    if (!pointer.base || pointer.base->kind != EXPR_VARIABLE ||
        !expr_is_integer(pointer.index, 0) || !draft_is_invariant(draft, end))
        return;
    symbolic_require(symbolic, bytes.needs);
    g_hash_table_insert(draft->extents, pointer.base->variable, end);
}

static void leave_unless(Symbolic *symbolic, Expr *condition, int line)
{
    Draft *draft = symbolic->draft;
    const char *advice = "test the data before the nest, or define NDEBUG if it is an assertion";
    const char *reason = arena_printf("its data decides whether line %d stops the program", line);
    Stmt *exit = draft_exit(draft, advice, reason);
    if (!exit) {
        draft->refusal->location = (Location){draft->region->location.file, line, G_MAXINT};
        draft_refuse(draft, advice, "%s", reason);
    }

    stmt_splice(symbolic->block, stmt_if(expr_not(condition), stmt_block(list_of(exit)), NULL));
}

static void run_check(Symbolic *symbolic, Expr *condition, int line)
{
    const char *reason = arena_printf("the test on line %d may stop the program", line);
    FOR_EACH (Expr, part,
              symbolic->is_trial ? NULL : expr_conjuncts(symbolic_value(symbolic, condition))) {
        // With assert(0), the branch that leads here decides.
        const Expr *decider =
            part->kind == EXPR_INTEGER && symbolic->path ? symbolic->path->condition : part;
        if (!decider || symbolic_grade(symbolic, decider) > GRADE_COUNTED) {
            leave_unless(symbolic, part, line);
            continue;
        }
        Expr *margin = comparison_margin(part);
        Need need = {margin ? expr_bool(true) : expr_not(part),
                     margin ? margin : expr_index(-1),
                     {1, INT64_MAX},
                     reason};
        symbolic_require(symbolic, list_of(&need));
    }
}

static void run_row_swap(Symbolic *symbolic, const Expr *swap)
{
    Expr *elements[2];
    for (int side = 0; side < 2; side++)
        elements[side] = symbolic_value(symbolic, swap->operands[side]);
    stmt_append(symbolic->block, stmt_marker("swap_rows", 2, elements));
}

static void run_declaration(Symbolic *symbolic, Variable *variable)
{
    stmt_append(symbolic->block, stmt_declare(symbolic_storage(symbolic, variable), NULL));
    symbolic_bind(symbolic, variable, (Binding){0});
}

void symbolic_run(Symbolic *symbolic, Stmt *stmt)
{
    symbolic->statement_path = symbolic->path;
    if (stmt->kind == STMT_BLOCK)
        FOR_EACH (Stmt, child, stmt->children)
            symbolic_run(symbolic, child);
    else if (stmt->kind == STMT_DECLARE)
        run_declaration(symbolic, stmt->declare.variable);
    else if (stmt->kind == STMT_ASSIGN && stmt_variable_set(stmt))
        run_assignment(symbolic, stmt_variable_set(stmt), stmt->assign.value);
    else if (stmt->kind == STMT_ASSIGN)
        symbolic_store(symbolic, stmt->assign.target, stmt->assign.value);
    else if (stmt->kind == STMT_IF)
        run_branch(symbolic, stmt);
    else if (stmt->kind == STMT_WHILE)
        symbolic_run_loop(symbolic, stmt);
    else if (stmt_is_marker(stmt, "result"))
        run_result(symbolic, stmt->expr->operands[0], stmt->expr->operands[1]);
    else if (stmt_is_marker(stmt, "swap_rows"))
        run_row_swap(symbolic, stmt->expr);
    else if (stmt_is_marker(stmt, "check"))
        run_check(symbolic, stmt->expr->operands[0], (int)stmt->expr->operands[1]->integer);
    else if (stmt_is_marker(stmt, "assume") || stmt_is_marker(stmt, "extent"))
        run_promise(symbolic, stmt->expr);
    else
        stmt_append(symbolic->block, stmt_copy(stmt));
    symbolic->statement_path = symbolic->path;
}

// Which loads are stable is known only once the stores have been seen, so the first run trusts them
// all, and is made again if that was wrong.
void propagate(Draft *draft)
{
    Symbolic symbolic = {.draft = draft,
                         .offsets = table_new(),
                         .stores = list_new(),
                         .row_tables = list_new(),
                         .peeked = list_new()};
    for (int run = 0; run < MAX_RUNS; run++) {
        symbolic.bindings = table_new();
        symbolic.mentioned = table_new();
        symbolic.counters = table_new();
        symbolic.block = stmt_block(NULL);
        symbolic.stable_loads = list_new();
        symbolic.rebased = list_new();
        draft->peeks = list_new();
        draft->extents = table_new();
        draft->region->facts = list_new();
        symbolic_run(&symbolic, draft->body);
        if (!symbolic_was_misled(&symbolic)) {
            draft->body = symbolic.block;
            return;
        }
    }
    draft_refuse(draft, NULL, "it changes values that its own addresses depend on");
}
