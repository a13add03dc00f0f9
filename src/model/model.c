// A model's life, its symbols and its scopes.
#include "model/affine.h"

#include <isl/options.h>
#include <signal.h>
#include <sys/time.h>

// Operations on large numbers can each be slow, so a phase also has a limit of processor time.
enum {
    PHASE_SECONDS = 8
};

static isl_ctx *volatile timed_context;

static void abort_phase(int signal)
{
    (void)signal;
    if (timed_context)
        isl_ctx_abort(timed_context); // NOLINT(bugprone-signal-handler): it only sets a flag.
}

static void set_time_limit(isl_ctx *context)
{
    timed_context = context;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = abort_phase, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = context ? PHASE_SECONDS : 0},
              NULL);
}

Scope model_open(const Region *region, const Options *options)
{
    Model *model = ARENA_NEW(Model);
    *model = (Model){.context = isl_ctx_alloc(),
                     .options = options,
                     .variable_symbols = table_new(),
                     .expr_symbols = list_new(),
                     .kept_ids = list_new(),
                     .kept_sets = list_new(),
                     .coinciding = list_new(),
                     .prologue = region->prologue};
    isl_options_set_on_error(model->context, ISL_ON_ERROR_CONTINUE);
    isl_options_set_ast_build_detect_min_max(model->context, 1);
    Scope scope = {model, model_keep(model, model_universe(model))};
    FOR_EACH (Expr, fact, region->facts)
        scope = scope_assume(scope, fact);
    FOR_EACH (const Clause, clause, region->clauses)
        scope = scope_assume(scope, clause->condition);
    return scope;
}

void model_close(Model *model)
{
    set_time_limit(NULL);
    FOR_EACH (isl_set, set, model->kept_sets)
        isl_set_free(set);
    FOR_EACH (isl_id, id, model->kept_ids)
        isl_id_free(id);
    isl_ctx_free(model->context);
}

void model_set_budget(Model *model, unsigned long operations)
{
    set_time_limit(model->context);
    isl_ctx_resume(model->context);
    isl_ctx_reset_error(model->context);
    isl_ctx_reset_operations(model->context);
    isl_ctx_set_max_operations(model->context, operations);
}

bool model_is_over_budget(const Model *model)
{
    return isl_ctx_last_error(model->context) != isl_error_none;
}

void model_let_coincide(Model *model, const ArrayPair *pair)
{
    list_add(model->coinciding, pair);
}

bool model_may_coincide(const Model *model, const void *first, const void *second)
{
    FOR_EACH (const ArrayPair, pair, model->coinciding)
        if ((pair->first == first && pair->second == second) ||
            (pair->first == second && pair->second == first))
            return true;
    return first == second;
}

isl_set *model_keep(Model *model, isl_set *set)
{
    if (set)
        list_add(model->kept_sets, set);
    return set;
}

isl_set *model_universe(const Model *model)
{
    return isl_set_universe(isl_space_params_alloc(model->context, 0));
}

// Symbols outlive the phase that made them, so they are made outside its budget.
static isl_id *keep_new_id(Model *model, const char *name, Symbol *symbol)
{
    unsigned long budget = isl_ctx_get_max_operations(model->context);
    isl_ctx_set_max_operations(model->context, 0);
    bool is_late = isl_ctx_aborted(model->context);
    isl_ctx_resume(model->context);
    isl_id *id = isl_id_alloc(model->context, name, symbol);
    if (is_late)
        isl_ctx_abort(model->context);
    isl_ctx_set_max_operations(model->context, budget);
    list_add(model->kept_ids, id);
    return id;
}

static Symbol *symbol_new(Model *model, const char *name, Expr *value)
{
    Symbol *symbol = ARENA_NEW(Symbol);
    symbol->value = value;
    symbol->id = keep_new_id(model, name, symbol);
    if (value)
        symbol->primed = keep_new_id(model, arena_printf("%s'", name), symbol);
    return symbol;
}

Symbol *symbol_of(Model *model, Expr *value)
{
    Expr *widened = expr_cast(type_index, value);
    if (widened->kind == EXPR_CAST && widened->operands[0]->kind == EXPR_VARIABLE)
        value = widened->operands[0];
    if (value->kind == EXPR_VARIABLE) {
        Symbol *symbol = g_hash_table_lookup(model->variable_symbols, value->variable);
        if (!symbol) {
            symbol = symbol_new(model, value->variable->name, widened);
            g_hash_table_insert(model->variable_symbols, value->variable, symbol);
        }
        return symbol;
    }
    FOR_EACH (Symbol, symbol, model->expr_symbols)
        if (expr_equal(symbol->value, widened))
            return symbol;
    list_add(model->expr_symbols, symbol_new(model, "value", widened));
    return list_last(model->expr_symbols);
}

Symbol *symbol_of_counter(Model *model, Variable *counter)
{
    return symbol_of(model, expr_variable(counter));
}

Symbol *symbol_new_unknown(Model *model)
{
    return symbol_new(model, "unknown", NULL);
}

isl_pw_aff *affine_give_symbol(const Model *model, const Symbol *symbol)
{
    return isl_pw_aff_param_on_domain_id(model_universe(model), isl_id_copy(symbol->id));
}

isl_pw_aff *affine_give_constant(const Model *model, int64_t value)
{
    return isl_pw_aff_val_on_domain(model_universe(model),
                                    isl_val_int_from_si(model->context, value));
}

isl_set *set_forget_unknowns(isl_set *set, bool *is_exact)
{
    for (int position = isl_set_dim(set, isl_dim_param) - 1; position >= 0 && set; position--) {
        isl_id *id = isl_set_get_dim_id(set, isl_dim_param, (unsigned)position);
        const Symbol *symbol = isl_id_get_user(id);
        isl_id_free(id);
        if (symbol->value)
            continue;
        if (is_exact && isl_set_involves_dims(set, isl_dim_param, (unsigned)position, 1))
            *is_exact = false;
        set = isl_set_project_out(set, isl_dim_param, (unsigned)position, 1);
    }
    return set;
}

isl_set *set_forget_counters(Model *model, isl_set *set, const List *counters)
{
    FOR_EACH (Variable, counter, counters)
        set = isl_set_project_out_param_id(set, isl_id_copy(symbol_of_counter(model, counter)->id));
    return set;
}

isl_set *set_lift_counters(Model *model, isl_set *set, const List *counters)
{
    if (isl_set_is_params(set) == isl_bool_true)
        set = isl_set_from_params(set);
    for (int index = list_count(counters) - 1; index >= 0; index--) {
        const Symbol *symbol = symbol_of_counter(model, list_at(counters, index));
        int position = isl_set_find_dim_by_id(set, isl_dim_param, symbol->id);
        if (position < 0)
            set = isl_set_insert_dims(set, isl_dim_set, 0, 1);
        else
            set = isl_set_move_dims(set, isl_dim_set, 0, isl_dim_param, (unsigned)position, 1);
    }
    return set;
}

isl_set *set_lower_counters(Model *model, isl_set *set, const List *counters)
{
    set = isl_set_reset_tuple_id(set);
    FOR_EACH (Variable, counter, counters) {
        set = isl_set_set_dim_id(set, isl_dim_set, 0,
                                 isl_id_copy(symbol_of_counter(model, counter)->id));
        set = isl_set_move_dims(set, isl_dim_param, 0, isl_dim_set, 0, 1);
    }
    return isl_set_params(set);
}

// A scope stays convex: every later question pays for each of its pieces.
static Scope scope_narrow(Scope scope, isl_set *constraint)
{
    constraint = isl_set_coalesce(set_forget_unknowns(constraint, NULL));
    if (isl_set_n_basic_set(constraint) != 1)
        constraint = isl_set_from_basic_set(isl_set_simple_hull(constraint));
    isl_set *holds = isl_set_intersect(isl_set_copy(scope.holds), constraint);
    return (Scope){scope.model, model_keep(scope.model, holds)};
}

Scope scope_enter_loop(Scope scope, const Loop *loop)
{
    Reader reader = reader_open(scope.model, NULL);
    isl_set *iterations = reader_give_iterations(&reader, loop);
    reader_close(&reader);
    return scope_narrow(scope, iterations);
}

static Truth give_fixed_truth(Model *model, Expr *condition)
{
    Reader reader = reader_open(model, NULL);
    Truth truth = reader_give_truth(&reader, condition);
    reader_close(&reader);
    return truth;
}

Scope scope_assume(Scope scope, Expr *condition)
{
    Truth truth = give_fixed_truth(scope.model, condition);
    isl_set_free(truth.when_false);
    return scope_narrow(scope, truth.when_true);
}

bool scope_implies(Scope scope, Expr *condition)
{
    Truth truth = give_fixed_truth(scope.model, condition);
    isl_set_free(truth.when_true);
    isl_set *failing = isl_set_intersect(truth.when_false, isl_set_copy(scope.holds));
    bool is_implied = isl_set_is_empty(failing) == isl_bool_true;
    isl_set_free(failing);
    return is_implied;
}
