// The pieces that host code is made of: literals, the slots of a region's values, and functions
// that load the values that they read.
#include "emit/host.h"

#include "emit/cpu.h"
#include "ir/walk.h"

#include <stdarg.h>
#include <string.h>

static const Spelling HOST_SPELLINGS[] = {
    {"peek", "(*($T const *)heddle_peek(&peeks[$1], (const void *)($0), sizeof($T)))"},
    {"thread_limit", "(($T)limits->thread_limit)"},
    {"processor_count", "(($T)limits->processor_count)"},
    {"block_thread_limit", "(($T)limits->block_thread_limit)"},
    {"shared_byte_limit", "(($T)limits->shared_byte_limit)"},
    {"warp_width", "(($T)limits->warp_width)"},
    {"compute_capability", "(($T)limits->compute_capability)"},
    {"cpu_level", "(($T)limits->cpu_level)"},
    {"value_at", "(*($T const *)$0)"},
    {"prediction_table", "heddle_tables[$0]"},
    {"note", "heddle_note(&boxes[$0], $1, $2)"},
};

// The parameters and locals of generated functions.
static const char *const OWN_NAMES[] = {"values",  "layouts", "footprints", "limits",
                                        "variant", "setup",   "cost",       "launcher",
                                        "peeks",   "boxes",   "outcome"};

Dialect host_dialect(void)
{
    size_t count = 0;
    while (DIALECT_C.spellings[count].name != NULL)
        count++;
    Spelling *spellings = ARENA_ARRAY(Spelling, G_N_ELEMENTS(HOST_SPELLINGS) + count + 1);
    memcpy(spellings, HOST_SPELLINGS, sizeof HOST_SPELLINGS);
    memcpy(spellings + G_N_ELEMENTS(HOST_SPELLINGS), DIALECT_C.spellings, count * sizeof(Spelling));
    Dialect dialect = DIALECT_C;
    dialect.spellings = spellings;
    return dialect;
}

const char *host_literal(const char *bytes, size_t length, int width)
{
    GString *text = arena_string();
    g_string_append_c(text, '"');
    size_t line_start = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = bytes[i];
        if (byte == '\n')
            g_string_append(text, "\\n");
        else if (byte == '"' || byte == '\\' || (byte == '?' && i > 0 && bytes[i - 1] == '?'))
            g_string_append_printf(text, "\\%c", byte);
        else if (g_ascii_isprint(byte))
            g_string_append_c(text, (char)byte);
        else if (i + 1 < length && g_ascii_isdigit(bytes[i + 1]))
            g_string_append_printf(text, "\\%03o", byte);
        else
            g_string_append_printf(text, "\\%o", byte);
        bool ends_line = byte == '\n' || text->len - line_start >= (size_t)width;
        if (width > 0 && ends_line && i + 1 < length) {
            g_string_append(text, "\"\n    \"");
            line_start = text->len;
        }
    }
    return g_string_append_c(text, '"')->str;
}

const char *host_string(const char *text)
{
    const char *valid = arena_adopt(g_utf8_make_valid(text, -1), g_free);
    return host_literal(valid, strlen(valid), 0);
}

const char *host_places(const List *loops)
{
    GString *text = arena_string();
    GHashTable *seen = table_new_by_name();
    g_string_append(text, "(const char *const[]){");
    FOR_EACH (SourceLoop, loop, loops) {
        char *place = arena_printf("%s:%d", loop->location.file, loop->location.line);
        if (g_hash_table_add(seen, place))
            g_string_append_printf(text, "%s, ", host_string(place));
    }
    return g_string_append(text, "NULL}")->str;
}

uint64_t host_hash(const char *text)
{
    char *digest = arena_adopt(g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1), g_free);
    digest[16] = '\0';
    return g_ascii_strtoull(digest, NULL, 16);
}

int host_slot(HostRegion *region, const void *variable_or_cell)
{
    int box_slot = GPOINTER_TO_INT(g_hash_table_lookup(region->box_variables, variable_or_cell));
    if (box_slot > 0)
        return box_slot - 1;
    list_add_once(region->slots, variable_or_cell);
    return region->box_slots + list_find(region->slots, variable_or_cell);
}

const char *host_member(const Type *type)
{
    if (type->kind == TYPE_POINTER)
        return "pointer";
    if (type->kind == TYPE_BOOL)
        return "i32";
    const char *letter = type_is_float(type) ? "f" : type->is_signed ? "i" : "u";
    return arena_printf("%s%d", letter, (int)type->size * 8);
}

const char *host_slot_text(HostRegion *region, const void *variable_or_cell, const Type *type)
{
    return arena_printf("values[%d].%s", host_slot(region, variable_or_cell), host_member(type));
}

int host_array_index(const HostRegion *region, const Array *array)
{
    int index = list_find(region->arrays, array);
    if (index < 0)
        g_error("%s: no footprint lists the array %s", region->program->name, array->name);
    return index;
}

HostFunction *host_function_new(HostRegion *region)
{
    HostFunction *function = ARENA_NEW(HostFunction);
    function->region = region;
    function->body = arena_string();
    function->printer = printer_new(&region->file->dialect, function->body);
    function->loaded = list_new();
    function->declared = list_new();
    for (size_t i = 0; i < G_N_ELEMENTS(OWN_NAMES); i++)
        printer_name(function->printer, &OWN_NAMES[i], OWN_NAMES[i]);
    printer_indent(function->printer, 1);
    return function;
}

void host_function_load(HostFunction *function, Variable *variable)
{
    if (list_has(function->declared, variable))
        return;
    list_add_once(function->loaded, variable);
    list_add_once(function->region->launch_values, variable);
}

// is_aligned(a[i][j], 16) becomes is_aligned(the index of a, 16, i, j, 0), and the other
// intrinsics on an element likewise.
static Expr *number_array(Expr *expr, void *region)
{
    if (expr_is_intrinsic(expr, "has_field")) {
        Expr *arrays[] = {expr_index(host_array_index(region, expr->operands[0]->array)),
                          expr_index(host_array_index(region, expr->operands[1]->array)),
                          expr->operands[2]};
        return expr_intrinsic(expr->name, expr->type, 3, arrays);
    }
    if (!expr_is_intrinsic(expr, "is_aligned") && !expr_is_intrinsic(expr, "is_on_host") &&
        !expr_is_intrinsic(expr, "host_element") && !expr_is_intrinsic(expr, "held_bound") &&
        !expr_is_intrinsic(expr, "written_bound"))
        return expr;
    const Expr *load = expr->operands[0];
    Expr *operands[MAX_RANK + 3] = {expr_index(host_array_index(region, load->array))};
    memcpy(operands + 1, expr->operands + 1, (expr->count - 1) * sizeof *operands);
    memcpy(operands + expr->count, load->operands, load->count * sizeof *operands);
    operands[expr->count + load->count] = expr_index(0);
    if (!expr_is_intrinsic(expr, "host_element"))
        return expr_intrinsic(expr->name, expr->type, expr->count + load->count + 1, operands);
    Expr *address = expr_intrinsic("host_address", type_index, load->count + 2, operands);
    return expr_intrinsic("value_at", expr->type, 1, &address);
}

const char *host_function_expr(HostFunction *function, Expr *expr)
{
    expr = expr_rewrite(expr, number_array, function->region);
    FOR_EACH (Variable, variable, expr_uses(expr).variables_read)
        host_function_load(function, variable);
    return printer_expr(function->printer, expr);
}

void host_function_stmt(HostFunction *function, Stmt *stmt)
{
    stmt = stmt_rewrite_exprs(stmt, number_array, function->region);
    FOR_EACH (Variable, variable, stmt_uses(stmt).variables_read)
        host_function_load(function, variable);
    FOR_EACH (Stmt, child, stmt_children(stmt)) {
        if (child->kind == STMT_DECLARE)
            list_add(function->declared, child->declare.variable);
        printer_stmt(function->printer, child);
    }
}

const char *host_operator(Operator op)
{
    static const char *const NAMES[] = {
        [OP_ADD] = "HEDDLE_ADD",         [OP_MULTIPLY] = "HEDDLE_MULTIPLY",
        [OP_MINIMUM] = "HEDDLE_MINIMUM", [OP_MAXIMUM] = "HEDDLE_MAXIMUM",
        [OP_BIT_AND] = "HEDDLE_BIT_AND", [OP_BIT_OR] = "HEDDLE_BIT_OR",
        [OP_BIT_XOR] = "HEDDLE_BIT_XOR",
    };
    return NAMES[op];
}

// `target` is such as "footprints[2].read".
static void print_box(HostFunction *function, const char *target, const Footprint *footprint,
                      const Box *box)
{
    Printer *printer = function->printer;
    if (box == NULL)
        return;
    bool is_conditional = box->is_touched != NULL && !expr_is_integer(box->is_touched, 1);
    if (is_conditional) {
        printer_line(printer, "if (%s)", host_function_expr(function, box->is_touched));
        printer_indent(printer, 1);
    }
    GString *ranges = arena_string();
    for (int d = 0; d < footprint->array->rank && !footprint->is_unbounded; d++)
        g_string_append_printf(ranges, "%s{%s, %s}", d > 0 ? ", " : "",
                               host_function_expr(function, box->lower[d]),
                               host_function_expr(function, box->upper[d]));
    printer_line(printer, "%s = (HeddleBox){true, {%s}};", target,
                 ranges->len > 0 ? ranges->str : "{0, 0}");
    if (is_conditional)
        printer_indent(printer, -1);
}

void host_function_footprint(HostFunction *function, const Footprint *footprint, Operator folds)
{
    Printer *printer = function->printer;
    int index = host_array_index(function->region, footprint->array);
    const char *target = arena_printf("footprints[%d]", index);
    print_box(function, arena_printf("%s.read", target), footprint, footprint->read);
    print_box(function, arena_printf("%s.written", target), footprint, footprint->written);
    Expr *fills = footprint->written != NULL ? footprint->fills_written : NULL;
    if (fills != NULL && !expr_is_integer(fills, 0) && !footprint->is_unbounded)
        printer_line(printer, "%s.fills_written = %s;", target,
                     host_function_expr(function, fills));
    if (footprint->is_uncertain)
        printer_line(printer, "%s.is_uncertain = true;", target);
    if (footprint->is_unbounded)
        printer_line(printer, "%s.is_unbounded = true;", target);
    if (folds != OP_NONE)
        printer_line(printer, "%s.folds = %s;", target, host_operator(folds));
}

void host_function_finish(HostFunction *function, const char *format, ...)
{
    HostRegion *region = function->region;
    GString *output = region->file->output;
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(output, format, arguments);
    va_end(arguments);
    g_string_append(output, "\n{\n");
    FOR_EACH (Variable, variable, function->loaded) {
        const char *type = printer_type(function->printer, variable->type);
        g_string_append_printf(output, "    %s%s%s = %s;\n", type,
                               g_str_has_suffix(type, "*") ? "" : " ",
                               printer_name(function->printer, variable, variable->name),
                               host_slot_text(region, variable, variable->type));
    }
    g_string_append_printf(output, "%s}\n\n", function->body->str);
}
