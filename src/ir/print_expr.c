// Prints expressions, with the parentheses that C needs and those that readers expect.
#include "ir/printer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/source.h"
#include "ir/walk.h"

enum {
    PRECEDENCE_CALLED = 0,
    PRECEDENCE_ASSIGN = 2,
    PRECEDENCE_SELECT = 3,
    PRECEDENCE_SUM = 12,
    PRECEDENCE_UNARY = 14,
    PRECEDENCE_PRIMARY = 15,
};

static const struct {
    const char *spelling;
    int precedence;
} OPERATORS[] = {
    [OP_NONE] = {"", PRECEDENCE_CALLED},
#define OPERATOR(name, spelling, precedence) [name] = {spelling, precedence},
#include "ir/operators.def"
#undef OPERATOR
};

// Printed text, and how tightly it binds.
typedef struct {
    const char *text;
    int precedence;
} Printed;

static Printed print(Printer *printer, const Expr *expr);

const char *operator_spelling(Operator op)
{
    return OPERATORS[op].spelling;
}

static Printed primary(const char *text)
{
    return (Printed){text, PRECEDENCE_PRIMARY};
}

static const char *at_least(Printed printed, int precedence)
{
    return printed.precedence < precedence ? arena_printf("(%s)", printed.text) : printed.text;
}

static const char *operand_text(Printer *printer, const Expr *expr, int precedence)
{
    return at_least(print(printer, expr), precedence);
}

static Printed print_cast_text(Printer *printer, const Type *type, Printed operand)
{
    const char *text = at_least(operand, PRECEDENCE_UNARY);
    return (Printed){arena_printf("(%s)%s", printer_type(printer, type), text), PRECEDENCE_UNARY};
}

static Printed print_integer(Printer *printer, const Expr *expr, bool is_converted)
{
    const Type *type = expr->type;
    int64_t value = expr->integer;
    bool is_bare = (is_converted || printer->dialect == &DIALECT_PLAIN) && value > INT32_MIN &&
                   value <= INT32_MAX && (type->is_signed || value >= 0);
    const char *size = !is_bare && type->size == 8 ? "L" : "";
    Printed printed = {NULL, value < 0 && type->is_signed ? PRECEDENCE_UNARY : PRECEDENCE_PRIMARY};
    if (type->is_signed && type->size >= 4 && value == type_lowest(type))
        printed = primary(arena_printf("(%" PRId64 "%s - 1)", value + 1, size));
    else if (type->is_signed || type->size < 4 || is_bare)
        printed.text = arena_printf("%" PRId64 "%s", value, size);
    else
        printed.text = arena_printf("%" PRIu64 "U%s", (uint64_t)value, size);
    bool has_literals = type->kind == TYPE_BOOL || (type->kind == TYPE_INTEGER && type->size >= 4);
    return is_bare || has_literals ? printed : print_cast_text(printer, type, printed);
}

// The fewest digits that read back as the same value.
static const char *shortest_digits(double value, bool is_single)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int count = 6; count <= 17; count++) {
        g_ascii_formatd(digits, sizeof digits, arena_printf("%%.%dg", count), value);
        if (is_single ? strtof(digits, NULL) == (float)value
                      : g_ascii_strtod(digits, NULL) == value)
            break;
    }
    return arena_printf("%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", is_single ? "f" : "");
}

// Every dialect's prelude defines INFINITY and NAN.
static Printed print_real(Printer *printer, const Expr *expr)
{
    double value = expr->real;
    Printed printed = {NULL, signbit(value) ? PRECEDENCE_UNARY : PRECEDENCE_PRIMARY};
    if (isfinite(value)) {
        printed.text = shortest_digits(value, expr->type == type_float);
        return printed;
    }
    printed.text =
        arena_printf("%s%s", signbit(value) ? "-" : "", isnan(value) ? "NAN" : "INFINITY");
    return expr->type == type_float ? printed : print_cast_text(printer, expr->type, printed);
}

static Printed print_converted(Printer *printer, const Expr *expr)
{
    bool is_constant = expr->kind == EXPR_INTEGER && type_is_integral(expr->type);
    return is_constant ? print_integer(printer, expr, true) : print(printer, expr);
}

static const char *argument_list(Printer *printer, int count, Expr *const *operands)
{
    GString *text = arena_string();
    for (int index = 0; index < count; index++)
        g_string_append_printf(text, "%s%s", index ? ", " : "",
                               operand_text(printer, operands[index], PRECEDENCE_ASSIGN));
    return text->str;
}

static Printed print_call(Printer *printer, const char *name, const Expr *expr)
{
    return primary(
        arena_printf("%s(%s)", name, argument_list(printer, expr->count, expr->operands)));
}

Expr *printer_address(const Expr *load)
{
    Expr *element = expr_load(load->array, load->operands);
    return expr_new(EXPR_ADDRESS, type_pointer(element->type), 1, &element);
}

static const char *find_pattern(const Dialect *dialect, const char *name)
{
    for (const Spelling *spelling = dialect->spellings; spelling && spelling->name; spelling++)
        if (strcmp(spelling->name, name) == 0)
            return spelling->pattern;
    return NULL;
}

// An operand needs no parentheses where it is a whole argument or subscript.
static const char *pattern_operand(Printer *printer, const Expr *operand, char before, char after)
{
    bool is_whole = before && strchr("([,", before) && after && strchr(")],", after);
    if (is_whole || (before == '=' && !after))
        return operand_text(printer, operand, PRECEDENCE_ASSIGN);
    bool is_cast = before == ')' && (!after || after == ' ');
    return operand_text(printer, operand, is_cast ? PRECEDENCE_UNARY : PRECEDENCE_PRIMARY);
}

static char last_visible(const GString *text)
{
    for (size_t length = text->len; length > 0; length--)
        if (text->str[length - 1] != ' ')
            return text->str[length - 1];
    return '\0';
}

const char *printer_spell(Printer *printer, const char *name, const Type *type,
                          const char *operation, int count, Expr *const *operands)
{
    const char *pattern = find_pattern(printer->dialect, name);
    if (!pattern)
        return arena_printf("heddle_%s(%s)", name, argument_list(printer, count, operands));
    GString *text = arena_string();
    for (const char *next = pattern; *next; next++) {
        if (*next != '$') {
            g_string_append_c(text, *next);
        } else if (*++next == 'T' || *next == 'E') {
            g_string_append(text, printer_type(printer, *next == 'T' ? type : type_lane(type)));
        } else if (*next == 'N') {
            g_string_append_printf(text, "%d", type->kind == TYPE_VECTOR ? (int)type->count : 1);
        } else if (*next == 'O') {
            g_string_append(text, operation);
        } else {
            bool wants_address = *next == '&';
            next += wants_address;
            g_assert(*next - '0' < count);
            const Expr *operand = operands[*next - '0'];
            operand = wants_address ? printer_address(operand) : operand;
            g_string_append(text, pattern_operand(printer, operand, last_visible(text), next[1]));
        }
    }
    return text->str;
}

// A pattern is a call, a name, a prefix operation, or stands in its own parentheses.
static Printed print_spelled(Printer *printer, const char *name, const Type *type, int count,
                             Expr *const *operands)
{
    const char *text = printer_spell(printer, name, type, "", count, operands);
    return (Printed){text, g_ascii_isalpha(*text) || *text == '_' ? PRECEDENCE_PRIMARY
                                                                  : PRECEDENCE_UNARY};
}

// C computes on small integers in int, so the result is cut back to its type.
static Printed keep_narrow(Printer *printer, const Expr *expr, Printed printed)
{
    bool is_narrow = expr->type->kind == TYPE_INTEGER && expr->type->size < type_int->size;
    return is_narrow ? print_cast_text(printer, expr->type, printed) : printed;
}

static Printed print_unary(Printer *printer, const Expr *expr)
{
    const char *operand = operand_text(printer, expr->operands[0], PRECEDENCE_UNARY);
    if (*operand == '-')
        operand = arena_printf("(%s)", operand);
    const char *text = arena_printf("%s%s", OPERATORS[expr->op].spelling, operand);
    return keep_narrow(printer, expr, (Printed){text, PRECEDENCE_UNARY});
}

// Few remember how shifts, bitwise operators and && within || bind, so their operands get
// parentheses that C does not need.
static int clear_precedence(const Expr *expr, const Expr *operand)
{
    bool is_same = operand->kind == EXPR_BINARY && operand->op == expr->op;
    bool is_bitwise = expr->op >= OP_BIT_AND && expr->op <= OP_BIT_OR;
    bool is_shift = expr->op == OP_SHIFT_LEFT || expr->op == OP_SHIFT_RIGHT;
    if (is_shift || (is_bitwise && !is_same))
        return PRECEDENCE_UNARY;
    if (operator_is_comparison(expr->op))
        return PRECEDENCE_SUM;
    if (expr->op == OP_OR && !is_same)
        return OPERATORS[OP_AND].precedence + 1;
    return OPERATORS[expr->op].precedence;
}

// An intrinsic may be spelled in another type than its own, as get_group_id is.
static bool is_widened(const Expr *expr)
{
    return expr->kind == EXPR_CAST && expr->type == type_index &&
           (expr->operands[0]->type == type_int || expr->operands[0]->type == type_unsigned) &&
           list_count(expr_find(expr->operands[0], EXPR_INTRINSIC)) == 0;
}

// An operand, without a cast to the index type where the other operand makes C convert it anyway.
static const Expr *plainest_operand(const Printer *printer, const Expr *expr, int side)
{
    const Expr *operand = expr->operands[side], *other = expr->operands[1 - side];
    bool converts = expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_MULTIPLY ||
                    operator_is_comparison(expr->op);
    bool is_other_wide = other->kind == EXPR_VARIABLE || expr_is_operation(other, OP_ADD) ||
                         expr_is_operation(other, OP_MULTIPLY) ||
                         (side == 1 && other->kind == EXPR_CAST);
    bool is_implied = printer->dialect != &DIALECT_PLAIN && converts && is_widened(operand) &&
                      other->type == type_index && is_other_wide;
    return is_implied ? operand->operands[0] : operand;
}

static const char *binary_operand(Printer *printer, const Expr *expr, int side)
{
    const Expr *operand = plainest_operand(printer, expr, side), *other = expr->operands[1 - side];
    bool is_shifted = side == 0 && (expr->op == OP_SHIFT_LEFT || expr->op == OP_SHIFT_RIGHT);
    bool is_converted = !is_shifted && other->kind != EXPR_INTEGER && other->type == operand->type;
    Printed printed = is_converted ? print_converted(printer, operand) : print(printer, operand);
    if (side == 0 && expr->op == OP_MULTIPLY && expr->type == type_integer(2, false))
        printed = print_cast_text(printer, type_unsigned, printed); // In int it could overflow.
    int precedence = MAX(clear_precedence(expr, operand), OPERATORS[expr->op].precedence + side);
    return at_least(printed, precedence);
}

static Printed print_binary(Printer *printer, const Expr *expr)
{
    const char *spelling = OPERATORS[expr->op].spelling;
    if (OPERATORS[expr->op].precedence == PRECEDENCE_CALLED) {
        const char *name = spelling + strlen("heddle_");
        if (printer->dialect == &DIALECT_PLAIN)
            return print_call(printer, name, expr);
        return print_spelled(printer, name, expr->type, 2, expr->operands);
    }
    const char *left = binary_operand(printer, expr, 0), *right = binary_operand(printer, expr, 1);
    Printed printed = {arena_printf("%s %s %s", left, spelling, right),
                       OPERATORS[expr->op].precedence};
    return keep_narrow(printer, expr, printed);
}

static Printed print_select(Printer *printer, const Expr *expr)
{
    if (expr->operands[0]->type->kind == TYPE_VECTOR)
        return print_spelled(printer, "vector_select", expr->type, 3, expr->operands);
    const char *condition = operand_text(printer, expr->operands[0], PRECEDENCE_SELECT + 1);
    const char *if_true = operand_text(printer, expr->operands[1], PRECEDENCE_SELECT + 1);
    const char *if_false = operand_text(printer, expr->operands[2], PRECEDENCE_SELECT);
    return (Printed){arena_printf("%s ? %s : %s", condition, if_true, if_false), PRECEDENCE_SELECT};
}

static Printed print_cast(Printer *printer, const Expr *expr)
{
    const Expr *operand = expr->operands[0];
    if (expr->type->kind == TYPE_VECTOR) {
        const char *name = operand->type->kind == TYPE_VECTOR ? "vector_cast" : "vector_fill";
        return print_spelled(printer, name, expr->type, 1, expr->operands);
    }
    if (printer->keeps_names && type_is_integral(expr->type) && type_is_integral(operand->type))
        return print(printer, operand);
    if (expr->type == type_bool) {
        const char *text = operand_text(printer, operand, PRECEDENCE_SUM);
        return (Printed){arena_printf("%s != 0", text), OPERATORS[OP_NOT_EQUAL].precedence};
    }
    return print_cast_text(printer, expr->type, print(printer, operand));
}

static Printed print_math(Printer *printer, const Expr *expr)
{
    if (find_pattern(printer->dialect, expr->name))
        return print_spelled(printer, expr->name, expr->type, expr->count, expr->operands);
    const Type *type = expr->count > 0 ? expr->operands[0]->type : expr->type;
    bool has_suffix = printer->dialect->suffixes_float_math && type == type_float;
    return print_call(printer, arena_printf("%s%s", expr->name, has_suffix ? "f" : ""), expr);
}

// The element's distance from the base, over the subscripts from `first` on.
static Expr *flat_subscript(const Expr *load, int first)
{
    Expr *sum = NULL;
    for (int dimension = first; dimension < load->count; dimension++) {
        Expr *subscript = load->operands[dimension], *stride = load->array->strides[dimension];
        Expr *term = subscript;
        if (!expr_is_integer(stride, 1))
            term = expr_multiply(expr_cast(stride->type, subscript), stride);
        if (sum && sum->type != term->type)
            sum = expr_add(expr_cast(type_index, sum), expr_cast(type_index, term));
        else
            sum = sum ? expr_add(sum, term) : term;
    }
    return sum ? sum : expr_index(0);
}

static Printed print_load(Printer *printer, const Expr *load)
{
    const Array *array = load->array;
    if (load->type != array->element && load->type->kind == TYPE_VECTOR)
        return print_spelled(printer, "vector_load", load->type, 1,
                             (Expr *[]){printer_address(load)});
    GString *text = g_string_append(arena_string(), printer_name(printer, array, array->name));
    bool is_plain = printer->dialect == &DIALECT_PLAIN;
    bool is_local = array->storage == STORAGE_PRIVATE || array->storage == STORAGE_SHARED;
    int bracketed = is_plain || is_local ? load->count : array->table_depth;
    for (int dimension = 0; dimension < bracketed; dimension++) {
        Expr *subscript = load->operands[dimension];
        if (!is_plain && !is_local)
            subscript = expr_offset(expr_scale(subscript, array->table_steps[dimension]),
                                    array->table_offsets[dimension]);
        g_string_append_printf(text, "[%s]", printer_converted_expr(printer, subscript));
    }
    if (!is_plain && (!is_local || load->count == 0))
        g_string_append_printf(text, "[%s]",
                               printer_converted_expr(printer, flat_subscript(load, bracketed)));
    return primary(text->str);
}

static Printed print_prefixed(Printer *printer, const char *prefix, const Expr *expr)
{
    const char *operand = operand_text(printer, expr->operands[0], PRECEDENCE_UNARY);
    return (Printed){arena_printf("%s%s", prefix, operand), PRECEDENCE_UNARY};
}

static Printed print_dereference(Printer *printer, const Expr *expr)
{
    const Expr *address = expr->operands[0];
    if (address->kind != EXPR_BINARY || address->op != OP_ADD)
        return print_prefixed(printer, "*", expr);
    const char *pointer = operand_text(printer, address->operands[0], PRECEDENCE_PRIMARY);
    return primary(arena_printf("%s[%s]", pointer, print(printer, address->operands[1]).text));
}

static Printed print_member(Printer *printer, const Expr *expr)
{
    const Expr *record = expr->operands[0];
    bool is_arrow = record->kind == EXPR_DEREFERENCE && record->operands[0]->kind != EXPR_BINARY;
    const char *text =
        operand_text(printer, is_arrow ? record->operands[0] : record, PRECEDENCE_PRIMARY);
    return primary(arena_printf("%s%s%s", text, is_arrow ? "->" : ".", expr->member.name));
}

static Printed print_assign(Printer *printer, const Expr *expr)
{
    const char *target = operand_text(printer, expr->operands[0], PRECEDENCE_UNARY);
    const char *spelling = OPERATORS[expr->assign.op].spelling;
    if (expr->assign.yields_old_value)
        return primary(arena_printf("%s%s%s", target, spelling, spelling));
    const char *value = operand_text(printer, expr->operands[1], PRECEDENCE_ASSIGN);
    return (Printed){arena_printf("%s %s= %s", target, spelling, value), PRECEDENCE_ASSIGN};
}

static Printed print(Printer *printer, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_INTEGER:
        return print_integer(printer, expr, false);
    case EXPR_REAL:
        return print_real(printer, expr);
    case EXPR_VARIABLE:
        return primary(printer_name(printer, expr->variable, expr->variable->name));
    case EXPR_UNARY:
        return print_unary(printer, expr);
    case EXPR_BINARY:
        return print_binary(printer, expr);
    case EXPR_SELECT:
        return print_select(printer, expr);
    case EXPR_CAST:
        return print_cast(printer, expr);
    case EXPR_MATH:
        return print_math(printer, expr);
    case EXPR_LOAD:
        return print_load(printer, expr);
    case EXPR_INTRINSIC:
        return print_spelled(printer, expr->name, expr->type, expr->count, expr->operands);
    case EXPR_ASSIGN:
        return print_assign(printer, expr);
    case EXPR_ADDRESS:
        return print_prefixed(printer, "&", expr);
    case EXPR_DEREFERENCE:
        return print_dereference(printer, expr);
    case EXPR_MEMBER:
        return print_member(printer, expr);
    case EXPR_CALL:
        return print_call(printer, expr->function ? expr->function->name : "call", expr);
    case EXPR_SEQUENCE:
        return print_call(printer, "", expr);
    case EXPR_LIST:
        return primary(arena_printf("{%s}", argument_list(printer, expr->count, expr->operands)));
    case EXPR_OPAQUE:
        return print_call(printer, arena_printf("<%s>", expr->name), expr);
    }
    g_assert_not_reached();
}

const char *printer_expr(Printer *printer, const Expr *expr)
{
    return print(printer, expr).text;
}

const char *printer_converted_expr(Printer *printer, const Expr *expr)
{
    return print_converted(printer, expr).text;
}
