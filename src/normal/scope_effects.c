// Needs source statements; gives the memory that they and their callees read and write.
#include "normal/scope_effects.h"

#include "ir/walk.h"
#include "support/words.h"

#include <string.h>

enum {
    MOST_CALLEE_ACCESSES = 16
};

// How far a library function reaches from its pointers, unless an argument gives the bytes.
enum {
    ONE_OBJECT = -1,
    ANY_LENGTH = -2
};

// Library functions that neither keep a pointer nor wait for another thread. A letter says what is
// done through each argument: nothing (-), a read (r) or a write (w). The last letter repeats.
typedef struct {
    const char *names;
    const char *arguments;
    int size_argument;
} KnownCall;

static const KnownCall PURE_CALL = {"", "-", ANY_LENGTH};

static const KnownCall KNOWN_CALLS[] = {
    {"putchar fputc putc fflush clock omp_get_wtime MPI_Wtime rand random drand48 abs labs llabs "
     "isprint isspace isdigit isalpha toupper tolower __ctype_b_loc expect assume unreachable "
     "abort "
     "__assert_fail",
     "-", ANY_LENGTH},
    {"printf puts strlen strcmp strncmp atoi atof", "r", ANY_LENGTH},
    {"fprintf", "-r", ANY_LENGTH},
    {"fputs fwrite", "r-", ANY_LENGTH},
    {"sprintf snprintf strcpy", "wr", ANY_LENGTH},
    {"sscanf", "rrw", ANY_LENGTH},
    {"memcpy memmove", "wr-", 2},
    {"memset", "w-", 2},
    {"memcmp", "rr-", 2},
    {"time clock_gettime gettimeofday std::swap", "w", ONE_OBJECT},
};

typedef struct {
    EffectCache *cache;
    Effects *effects;
} Walk;

static void add_value(Walk *walk, Expr *expr, bool is_certain);

Effects *effects_new(void)
{
    Effects *effects = ARENA_NEW(Effects);
    effects->accesses = list_new();
    effects->region_calls = list_new();
    effects->changed = table_new();
    return effects;
}

static void add_unknown(Walk *walk, const char *what)
{
    if (!walk->effects->unknown)
        walk->effects->unknown = what;
}

// The variable that holds an object, or the array that an address lies in; NULL if none is named.
static Variable *holder_of(const Expr *expr, bool is_address)
{
    if (!is_address && expr->kind == EXPR_VARIABLE)
        return expr->variable;
    if (!is_address && (expr->kind == EXPR_MEMBER || expr->kind == EXPR_DEREFERENCE))
        return holder_of(expr->operands[0], expr->kind == EXPR_DEREFERENCE);
    if (!is_address || expr->type->kind != TYPE_POINTER)
        return NULL;
    if (expr->kind == EXPR_ADDRESS || expr->kind == EXPR_CAST || expr->kind == EXPR_BINARY)
        return holder_of(expr->operands[0],
                         expr->kind != EXPR_ADDRESS && expr->operands[0]->type->kind != TYPE_ARRAY);
    return NULL;
}

Variable *address_holder(const Expr *address)
{
    return holder_of(address, true);
}

static bool is_never_resident(const Variable *variable)
{
    DeclarationKind kind = variable->declaration->kind;
    bool is_aggregate = variable->type->kind == TYPE_ARRAY || variable->type->kind == TYPE_RECORD;
    return kind == DECLARED_LOCAL || kind == DECLARED_PARAMETER || !is_aggregate ||
           variable->declaration->constant_value;
}

static void touch_range(Walk *walk, HostAccess access)
{
    Variable *holder = access.address ? holder_of(access.address, true) : NULL;
    if (holder && access.writes)
        g_hash_table_add(walk->effects->changed, holder);
    if (!holder || !is_never_resident(holder))
        list_add(walk->effects->accesses, arena_copy(&access, sizeof access));
}

static void touch(Walk *walk, Expr *address, Expr *bytes, bool writes, bool is_certain)
{
    touch_range(
        walk, (HostAccess){
                  .address = address, .bytes = bytes, .writes = writes, .is_certain = is_certain});
}

// What it takes to find an object, without touching it.
static void add_place(Walk *walk, Expr *object, bool is_certain)
{
    if (object->kind == EXPR_MEMBER)
        add_place(walk, object->operands[0], is_certain);
    else if (object->kind == EXPR_DEREFERENCE)
        add_value(walk, object->operands[0], is_certain);
    else if (object->kind != EXPR_VARIABLE)
        add_value(walk, object, is_certain);
}

static void add_object(Walk *walk, Expr *object, bool writes, bool is_certain)
{
    add_place(walk, object, is_certain);
    Variable *holder = holder_of(object, false);
    if (holder && writes)
        g_hash_table_add(walk->effects->changed, holder);
    walk->effects->stores_addresses |= writes && !holder && !type_is_float(object->type);
    if (object->type->kind == TYPE_OTHER)
        add_unknown(walk, "a volatile, atomic or unusual value");
    else if (object->type->kind != TYPE_ARRAY)
        touch(walk, expr_new(EXPR_ADDRESS, type_pointer(object->type), 1, &object),
              object->type->size > 0 ? expr_index(object->type->size) : NULL, writes, is_certain);
}

static const KnownCall *find_known_call(const Function *function)
{
    if (!function->is_from_system)
        return NULL;
    for (size_t index = 0; index < G_N_ELEMENTS(KNOWN_CALLS); index++)
        if (word_is_among(function->name, KNOWN_CALLS[index].names))
            return &KNOWN_CALLS[index];
    return NULL;
}

// Such as sqrt and isnan: library functions of numbers, of which at least one is a float.
static bool is_mathematical(const Expr *call)
{
    bool takes_float = false;
    for (int index = 0; index < call->count; index++) {
        const Type *type = call->operands[index]->type;
        if (!type_is_arithmetic(type))
            return false;
        takes_float |= type_is_float(type);
    }
    return call->function->is_from_system && takes_float && call->type != type_void;
}

static void add_known_call(Walk *walk, Expr *call, const KnownCall *known, bool is_certain)
{
    for (int index = 0; index < call->count; index++) {
        Expr *argument = call->operands[index];
        Expr *bare = expr_without_casts(argument);
        char use = known->arguments[MIN(index, (int)strlen(known->arguments) - 1)];
        if (use == '-' || argument->type->kind != TYPE_POINTER || bare->kind == EXPR_OPAQUE ||
            bare->kind == EXPR_INTEGER)
            continue;
        const Type *element = argument->type->element;
        if (known->size_argument == ONE_OBJECT && element->kind == TYPE_RECORD &&
            g_str_has_prefix(call->function->name, "std::"))
            add_unknown(walk, "a swap of objects");
        Expr *bytes = known->size_argument >= 0 && known->size_argument < call->count
                          ? call->operands[known->size_argument]
                      : known->size_argument == ONE_OBJECT && element->size > 0
                          ? expr_index(element->size)
                          : NULL;
        walk->effects->stores_addresses |= use == 'w';
        touch(walk, argument, bytes, use == 'w', is_certain);
    }
}

static const Effects *function_effects(EffectCache *cache, const Function *function)
{
    static const Effects RECURSIVE = {.unknown = "a recursive call"};
    const Effects *known = g_hash_table_lookup(cache->effects_by_function, function);
    if (known)
        return known;
    g_hash_table_insert(cache->effects_by_function, (void *)function, (void *)&RECURSIVE);
    Effects *effects = effects_new();
    effects_add_stmt(cache, effects, function->body, true);
    if (list_count(effects->accesses) > MOST_CALLEE_ACCESSES) {
        HostAccess anywhere = {0};
        FOR_EACH (const HostAccess, access, effects->accesses)
            anywhere.writes |= access->writes;
        effects->accesses = list_of(arena_copy(&anywhere, sizeof anywhere));
    }
    g_hash_table_insert(cache->effects_by_function, (void *)function, effects);
    return effects;
}

static Expr *put_argument(Expr *expr, void *arguments)
{
    Expr *argument =
        expr->kind == EXPR_VARIABLE ? g_hash_table_lookup(arguments, expr->variable) : NULL;
    if (argument || !expr->count)
        return argument ? argument : expr;
    Expr *copy = arena_copy(expr, sizeof *expr);
    copy->operands = ARENA_ARRAY(Expr *, expr->count);
    for (int index = 0; index < expr->count; index++)
        copy->operands[index] = put_argument(expr->operands[index], arguments);
    return copy;
}

static void add_callee(Walk *walk, Expr *call, const Effects *callee, bool is_certain)
{
    GHashTable *arguments = table_new();
    for (int index = 0; index < MIN(call->count, list_count(call->function->parameters)); index++) {
        Variable *parameter = list_at(call->function->parameters, index);
        if (!g_hash_table_contains(callee->changed, parameter))
            g_hash_table_insert(arguments, parameter, call->operands[index]);
    }
    FOR_EACH (const HostAccess, access, callee->accesses) {
        HostAccess moved = *access;
        Expr **parts[] = {&moved.address, &moved.bytes, &moved.last_address, &moved.lower,
                          &moved.upper};
        for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
            *parts[part] = *parts[part] ? put_argument(*parts[part], arguments) : NULL;
        moved.is_certain &= is_certain;
        touch_range(walk, moved);
    }
}

static void add_call(Walk *walk, Expr *call, bool is_certain)
{
    Effects *effects = walk->effects;
    int earlier_accesses = list_count(effects->accesses);
    for (int index = 0; index < call->count; index++)
        add_value(walk, call->operands[index], is_certain);
    const KnownCall *known = is_mathematical(call) ? &PURE_CALL : find_known_call(call->function);
    if (known) {
        add_known_call(walk, call, known, is_certain);
        return;
    }
    if (!call->function->body || call->function->constructs || call->function->closure) {
        add_unknown(walk, arena_printf("the call of '%s'", call->function->name));
        return;
    }
    const Effects *callee = function_effects(walk->cache, call->function);
    effects->stores_addresses |= callee->stores_addresses;
    GHashTableIter changed;
    if (callee->changed)
        g_hash_table_iter_init(&changed, callee->changed);
    for (Variable *variable;
         callee->changed && g_hash_table_iter_next(&changed, (void **)&variable, NULL);)
        if (variable->declaration->kind == DECLARED_GLOBAL)
            g_hash_table_add(effects->changed, variable);
    if (callee->enters_region) {
        if (!list_count(effects->region_calls))
            effects->accesses_before_call = list_count(effects->accesses) - earlier_accesses;
        list_add(effects->region_calls, call);
        effects->enters_region = true;
    } else if (callee->unknown) {
        add_unknown(walk, callee->unknown);
    } else {
        add_callee(walk, call, callee, is_certain);
    }
}

static void add_value(Walk *walk, Expr *expr, bool is_certain)
{
    if (expr_is_object(expr)) {
        add_object(walk, expr, false, is_certain);
    } else if (expr->kind == EXPR_ASSIGN) {
        add_value(walk, expr->operands[1], is_certain);
        add_object(walk, expr->operands[0], true, is_certain);
    } else if (expr->kind == EXPR_ADDRESS) {
        add_place(walk, expr->operands[0], is_certain);
        if (holder_of(expr, true))
            g_hash_table_add(walk->effects->changed, holder_of(expr, true));
    } else if (expr->kind == EXPR_CALL) {
        add_call(walk, expr, is_certain);
    } else {
        if (expr->kind == EXPR_OPAQUE && !g_str_equal(expr->name, "a string"))
            add_unknown(walk, expr->name);
        bool chooses = expr->kind == EXPR_SELECT ||
                       (expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR));
        for (int index = 0; index < expr->count; index++)
            add_value(walk, expr->operands[index], is_certain && !(chooses && index > 0));
    }
}

void effects_add_expr(EffectCache *cache, Effects *effects, Expr *expr, bool is_certain)
{
    if (expr)
        add_value(&(Walk){cache, effects}, expr, is_certain);
}

static bool is_straight(const Stmt *stmt)
{
    return stmt->kind == STMT_DECLARE || stmt->kind == STMT_EVALUATE;
}

// for (counter = lower; counter < upper; counter++)
typedef struct {
    Variable *counter;
    Expr *lower, *upper;
} Count;

static bool is_counter(Expr *expr, const Variable *counter)
{
    return expr->kind == EXPR_VARIABLE && expr->variable == counter;
}

static bool read_count(const Stmt *loop, Count *count)
{
    const Stmt *start = loop->repeat.start;
    const Expr *test = loop->repeat.condition, *next = loop->repeat.next;
    if (!start || !test || !next || test->kind != EXPR_BINARY || test->op != OP_LESS ||
        next->kind != EXPR_ASSIGN || next->assign.op != OP_ADD ||
        !expr_is_integer(next->operands[1], 1))
        return false;
    const Expr *first = start->kind == STMT_EVALUATE ? start->expr : NULL;
    if (start->kind == STMT_DECLARE && start->declare.value)
        *count = (Count){start->declare.variable, start->declare.value, test->operands[1]};
    else if (first && first->kind == EXPR_ASSIGN && first->assign.op == OP_NONE &&
             first->operands[0]->kind == EXPR_VARIABLE)
        *count = (Count){first->operands[0]->variable, first->operands[1], test->operands[1]};
    else
        return false;
    const Type *type = count->counter->type;
    return type->kind == TYPE_INTEGER && type->size >= 4 &&
           is_counter(test->operands[0], count->counter) &&
           is_counter(next->operands[0], count->counter);
}

static bool is_linear(Expr *expr, const Variable *counter)
{
    if (!expr_mentions(expr, counter) || expr->kind == EXPR_VARIABLE)
        return true;
    if (expr->kind == EXPR_ADDRESS ||
        (expr->kind == EXPR_CAST && expr->operands[0]->type->kind == TYPE_ARRAY)) {
        Expr *object = expr->operands[0];
        while (object->kind == EXPR_MEMBER)
            object = object->operands[0];
        return object->kind == EXPR_DEREFERENCE && is_linear(object->operands[0], counter);
    }
    if (expr->kind == EXPR_CAST)
        return is_linear(expr->operands[0], counter);
    if (expr->kind != EXPR_BINARY)
        return false;
    Expr *left = expr->operands[0], *right = expr->operands[1];
    bool is_scaled =
        expr->op == OP_MULTIPLY && expr_mentions(left, counter) != expr_mentions(right, counter);
    return (is_scaled || expr->op == OP_ADD || expr->op == OP_SUBTRACT) &&
           is_linear(left, counter) && is_linear(right, counter);
}

static Expr *with_counter(Expr *expr, Variable *counter, Expr *value)
{
    GHashTable *values = table_new();
    g_hash_table_insert(values, counter, value);
    return put_argument(expr, values);
}

// Adds the body of a counted loop, with each address that is linear in the counter as a stretch.
static void add_counted_body(Walk *walk, Stmt *body, Count count, bool is_certain)
{
    Effects *effects = walk->effects;
    int first = list_count(effects->accesses);
    g_hash_table_remove(effects->changed, count.counter);
    effects_add_stmt(walk->cache, effects, body, is_certain);
    bool is_steady =
        g_hash_table_add(effects->changed, count.counter) && !effects->stores_addresses;
    Expr *last = expr_raw_binary(OP_SUBTRACT, count.upper->type, count.upper,
                                 expr_number(count.upper->type, 1));
    for (int index = first; index < list_count(effects->accesses); index++) {
        HostAccess *access = list_at(effects->accesses, index);
        if (!is_steady || !access->address || access->last_address ||
            !is_linear(access->address, count.counter)) {
            access->is_certain = false;
            continue;
        }
        access->last_address = with_counter(access->address, count.counter, last);
        access->address = with_counter(access->address, count.counter, count.lower);
        access->lower = count.lower;
        access->upper = count.upper;
    }
}

void effects_add_stmt(EffectCache *cache, Effects *effects, Stmt *stmt, bool is_certain)
{
    Walk walk = {cache, effects};
    effects->enters_region |= g_hash_table_contains(cache->region_statements, stmt);
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->kind == PRAGMA_FOREIGN)
            add_unknown(&walk, arena_printf("#pragma %s", pragma->text));
    if (stmt->source->doubt)
        add_unknown(&walk, "code that is in doubt");
    if (stmt->kind == STMT_OPAQUE && !stmt->opaque.is_inert)
        add_unknown(&walk, stmt->opaque.what);
    if (stmt->kind == STMT_DECLARE)
        g_hash_table_add(effects->changed, stmt->declare.variable);
    Count count;
    if (stmt->kind == STMT_SOURCE_LOOP && read_count(stmt, &count)) {
        effects_add_stmt(cache, effects, stmt->repeat.start, is_certain);
        add_value(&walk, stmt->repeat.condition, is_certain);
        add_counted_body(&walk, stmt->repeat.body, count, is_certain);
        return;
    }
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        add_value(&walk, expr, is_certain && stmt->kind != STMT_SOURCE_LOOP);
    is_certain = is_certain && stmt->kind == STMT_BLOCK;
    FOR_EACH (Stmt, part, stmt_parts(stmt)) {
        effects_add_stmt(cache, effects, part, is_certain);
        is_certain = is_certain && is_straight(part);
    }
}
