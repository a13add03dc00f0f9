// Needs a lowered program; gives its HeddleRegion and its entry, the function that the glue calls.
#include "emit/host.h"

#include "emit/host_prediction.h"
#include "ir/walk.h"

static void add_arrays(HostRegion *region, const List *footprints)
{
    FOR_EACH (Footprint, footprint, footprints)
        list_add_once(region->arrays, footprint->array);
}

static void add_plan(HostRegion *region, const Plan *plan)
{
    if (plan == NULL)
        return;
    add_arrays(region, plan->footprints);
    FOR_EACH (Kernel, kernel, plan->kernels) {
        int slot = 0;
        FOR_EACH (Axis, axis, kernel_all_axes(kernel)) {
            g_hash_table_insert(region->box_variables, axis->box_lower, GINT_TO_POINTER(++slot));
            g_hash_table_insert(region->box_variables, axis->box_upper, GINT_TO_POINTER(++slot));
        }
        region->box_slots = MAX(region->box_slots, slot);
    }
}

static List *find_entry_values(const Region *region)
{
    List *values = list_new();
    FOR_EACH (Capture, capture, region->captures)
        list_add(values, capture->variable);
    FOR_EACH (Stmt, stmt, stmt_children(region->prologue))
        if (stmt->kind == STMT_DECLARE)
            list_add(values, stmt->declare.variable);
    return values;
}

static unsigned fixed_strides(const Array *array, RoutineTarget target)
{
    unsigned fixed = 0;
    for (int dimension = array->table_depth; dimension < array->rank; dimension++)
        if (!window_stride_is_passed(array, dimension, target))
            fixed |= 1U << dimension;
    return fixed;
}

static const char *array_entry(const HostRegion *region, const Array *array, List *families)
{
    const Program *program = region->program;
    const Type *element = array->element;
    const char *kind = type_is_float(element) ? "REAL" : element->is_signed ? "SIGNED" : "UNSIGNED";
    GString *text = arena_string();
    g_string_printf(text, "{%s, HEDDLE_%s, .size = %d, .rank = %d", host_string(array->name), kind,
                    (int)element->size, array->rank);
    if (array->family != NULL) {
        list_add_once(families, array->family);
        g_string_append_printf(text, ", .family = %d", list_find(families, array->family) + 1);
    }
    if (array->storage == STORAGE_TEMPORARY)
        g_string_append(text, ", .is_temporary = true");
    else if (array->variable != NULL)
        g_string_append(text, ", .is_cell = true");
    if (array->table_depth > 0)
        g_string_append_printf(text, ", .table_depth = %d", array->table_depth);
    for (int level = 0; level < array->table_depth; level++)
        g_string_append_printf(text, ", .tables[%d] = {%d, %d}", level, array->table_steps[level],
                               array->table_offsets[level]);
    if (list_has(program->approximate_arrays, array))
        g_string_append(text, ", .is_approximate = true");
    if (array->veto != OP_NONE)
        g_string_append_printf(text, ", .veto = %s", host_operator(array->veto));
    if (array->ordered != NULL)
        g_string_append_printf(text, ", .orders = %d",
                               list_find(region->arrays, array->ordered) + 1);
    if (array->is_read_ahead)
        g_string_append(text, ", .is_read_ahead = true");
    if (array->must_hold_numbers)
        g_string_append(text, ", .must_hold_numbers = true");
    if (array->is_dead_after)
        g_string_append(text, ", .is_dead_after = true");
    g_string_append_printf(text, ",\n         .cpu_fixed_strides = %#x, .gpu_fixed_strides = %#x}",
                           fixed_strides(array, ROUTINE_CPU), fixed_strides(array, ROUTINE_GPU));
    return text->str;
}

static bool is_cell(const Array *array)
{
    return array->variable != NULL && array->storage == STORAGE_USER;
}

static void print_layout(HostFunction *function, const Array *array)
{
    Printer *printer = function->printer;
    const char *layout = arena_printf("layouts[%d]", host_array_index(function->region, array));
    bool is_temporary = array->storage == STORAGE_TEMPORARY;
    if (is_cell(array))
        printer_line(printer, "%s.base = &values[%d];", layout, host_slot(function->region, array));
    else if (!is_temporary)
        printer_line(printer, "%s.base = (void *)(%s);", layout,
                     host_function_expr(function, array->base));
    for (int dimension = array->table_depth; dimension < array->rank; dimension++)
        if (!is_temporary || array_stride_is_fixed(array, dimension))
            printer_line(printer, "%s.strides[%d] = %s;", layout, dimension,
                         host_function_expr(function, array->strides[dimension]));
    if (array->ordered != NULL)
        printer_line(printer, "%s.swapped = (HeddleRange){%s, %s};", layout,
                     host_function_expr(function, array->swapped[0]),
                     host_function_expr(function, array->swapped[1]));
    if (array->declared_extent != NULL)
        printer_line(printer, "%s.declared_extent = %s;", layout,
                     host_function_expr(function, array->declared_extent));
}

static void print_describe(HostRegion *region)
{
    HostFunction *function = host_function_new(region);
    host_print_prediction_tables(function);
    FOR_EACH (Clause, clause, region->program->clauses) {
        printer_line(function->printer, "if (!(%s))",
                     host_function_expr(function, clause->condition));
        printer_line(function->printer, "    return %s;", host_string(clause->reason));
    }
    FOR_EACH (Array, array, region->arrays)
        print_layout(function, array);
    FOR_EACH (Footprint, footprint, region->program->footprints)
        host_function_footprint(function, footprint, OP_NONE);
    printer_line(function->printer, "return NULL;");
    host_function_finish(function,
                         "HEDDLE_COLD const char *%s_describe(HeddleValue *values,\n"
                         "    HeddleLayout *layouts, HeddleFootprint *footprints)",
                         region->name);
}

// note_read(a[i][j]) becomes note(box, 0, i) and note(box, 1, j). Each array that joins `noted` has
// two boxes: read and written.
static Stmt *note_subscripts(Stmt *stmt, void *noted)
{
    if (stmt->kind != STMT_EVALUATE || stmt->expr->kind != EXPR_INTRINSIC ||
        !g_str_has_prefix(stmt->expr->name, "note_"))
        return stmt;
    const Expr *load = stmt->expr->operands[0];
    list_add_once(noted, load->array);
    int box = 2 * list_find(noted, load->array) + expr_is_intrinsic(stmt->expr, "note_write");
    Stmt *notes = stmt_block(NULL);
    for (int dimension = 0; dimension < MAX(load->count, 1); dimension++) {
        Expr *subscript = load->count > 0 ? load->operands[dimension] : expr_index(0);
        Expr *operands[] = {expr_index(box), expr_index(dimension), subscript};
        stmt_append(notes, stmt_evaluate(expr_intrinsic("note", type_void, 3, operands)));
    }
    return notes;
}

static void declare_inspected_array(HostFunction *function, const Array *array)
{
    Printer *printer = function->printer;
    printer_line(printer, "const %s %s*%s = layouts[%d].base;",
                 printer_type(printer, array->element), array_table_stars(array),
                 printer_name(printer, array, array->name),
                 host_array_index(function->region, array));
    for (int dimension = array->table_depth; dimension < array->rank; dimension++)
        host_function_expr(function, array->strides[dimension]);
}

static void print_inspector(HostRegion *region)
{
    HostFunction *function = host_function_new(region);
    Printer *printer = function->printer;
    List *noted = list_new();
    Stmt *body = stmt_rewrite(region->program->inspector, note_subscripts, noted);
    FOR_EACH (Array, array, stmt_uses(body).arrays_read)
        declare_inspected_array(function, array);
    printer_line(printer, "HeddleBox boxes[%d];", MAX(2 * list_count(noted), 1));
    for (int box = 0; box < 2 * list_count(noted); box++)
        printer_line(printer, "boxes[%d] = heddle_untouched_box();", box);
    host_function_stmt(function, body);
    for (int i = 0; i < list_count(noted); i++)
        printer_line(
            printer,
            "footprints[%d] = (HeddleFootprint){.read = boxes[%d], .written = boxes[%d]%s};",
            host_array_index(region, list_at(noted, i)), 2 * i, 2 * i + 1,
            region->program->inspects_loosely ? ", .is_uncertain = true" : "");
    host_function_finish(function,
                         "static void %s_inspect(const HeddleValue *values,\n"
                         "    const HeddleLayout *layouts, HeddleFootprint *footprints)",
                         region->name);
}

static void print_inspection_steps(HostRegion *region)
{
    HostFunction *function = host_function_new(region);
    printer_line(function->printer, "return %s;",
                 host_function_expr(function, region->program->inspection_steps));
    host_function_finish(function,
                         "HEDDLE_COLD double %s_inspection_steps(const HeddleValue *values)",
                         region->name);
}

// Gives each peek the index of its HeddlePeek as a second operand.
static Expr *number_peek(Expr *expr, void *context)
{
    int *count = context;
    if (!expr_is_intrinsic(expr, "peek"))
        return expr;
    Expr *operands[] = {expr->operands[0], expr_index((*count)++)};
    return expr_intrinsic("peek", expr->type, 2, operands);
}

static void print_tables(HostRegion *region, const char *cpu, const char *ranks, const char *gpu,
                         int peek_count)
{
    const Program *program = region->program;
    GString *output = region->file->output;
    const char *name = region->name;
    g_string_append_printf(
        output,
        "static double %s_small = HEDDLE_SMALL_ITERATIONS;\n\n"
        "static const HeddleRegion %s = {\n"
        "    .module = &heddle_module, .name = \"%s\", .function = %s, .line = %d,\n"
        "    .loops = %s,\n"
        "    .value_count = %d, .array_count = %d, .peek_count = %d,\n"
        "    .arrays = (const HeddleArray[]){\n",
        name, name, program->name, host_string(program->region->function),
        program->region->location.line, host_places(program->region->loops),
        region->box_slots + list_count(region->slots), list_count(region->arrays), peek_count);
    List *families = list_new();
    FOR_EACH (Array, array, region->arrays)
        g_string_append_printf(output, "        %s,\n", array_entry(region, array, families));
    g_string_append(output, "    },\n");
    if (list_count(program->coinciding) > 0) {
        g_string_append_printf(output,
                               "    .coinciding_count = %d, .coinciding = (const int[][2]){",
                               list_count(program->coinciding));
        FOR_EACH (ArrayPair, pair, program->coinciding)
            g_string_append_printf(output, "{%d, %d}, ", host_array_index(region, pair->first),
                                   host_array_index(region, pair->second));
        g_string_append(output, "},\n");
    }
    g_string_append(output, host_prediction_fields(region));
    if (program->inspector != NULL)
        g_string_append_printf(
            output, "    .inspect = %s_inspect, .inspection_steps = %s_inspection_steps,\n", name,
            name);
    g_string_append_printf(output,
                           "    .describe = %s_describe, .cpu = %s, .ranks = %s, .gpu = %s,\n"
                           "    .small_iterations = &%s_small};\n\n",
                           name, cpu, ranks, gpu, name);
}

static const char *variable_name(Printer *printer, const Variable *variable)
{
    return printer_name(printer, variable, variable->name);
}

// Declares the captures as locals, and gives the entry's parameters. A written capture is passed by
// address, and known to the printer by its Capture.
static const char *print_captures(Printer *printer, const List *captures)
{
    GString *parameters = arena_string();
    FOR_EACH (Capture, capture, captures) {
        const Variable *variable = capture->variable;
        const char *passed_type = host_passed_type(variable->type);
        const char *type = printer_type(printer, variable->type);
        const char *name = variable_name(printer, variable);
        const char *passed = printer_name(printer, capture, arena_printf("%s_passed", name));
        const char *star = capture->is_written ? "*" : "";
        g_string_append_printf(parameters, "%s%s %s%s", parameters->len > 0 ? ",\n    " : "",
                               passed_type, star, passed);
        printer_line(printer, "%s%s%s = (%s)%s%s;", type, g_str_has_suffix(type, "*") ? "" : " ",
                     name, type, star, passed);
    }
    return parameters->len > 0 ? parameters->str : "void";
}

static void print_values(HostRegion *region, Printer *printer)
{
    printer_line(printer, "HeddleValue values[%d] = {{0}};",
                 region->box_slots + list_count(region->slots));
    FOR_EACH (Variable, variable, region->entry_values)
        if (list_has(region->slots, variable))
            printer_line(printer, "%s = %s;", host_slot_text(region, variable, variable->type),
                         variable_name(printer, variable));
    FOR_EACH (Array, array, region->arrays)
        if (is_cell(array))
            printer_line(printer, "%s = %s;", host_slot_text(region, array, array->variable->type),
                         variable_name(printer, array->variable));
}

static void print_results(HostRegion *region, Printer *printer)
{
    const Region *source = region->program->region;
    printer_line(printer, "if (outcome != HEDDLE_DONE && outcome != HEDDLE_RUN_AND_CHECK)");
    printer_line(printer, "    return outcome;");
    FOR_EACH (Array, array, region->arrays)
        if (is_cell(array))
            printer_line(printer, "%s = %s;", variable_name(printer, array->variable),
                         host_slot_text(region, array, array->variable->type));
    if (source->epilogue != NULL)
        printer_stmt(printer, source->epilogue);
    FOR_EACH (Capture, capture, source->captures)
        if (capture->is_written)
            printer_line(printer, "*%s = %s;", printer_name(printer, capture, ""),
                         variable_name(printer, capture->variable));
}

static void print_entry(HostRegion *region, Stmt *prologue, int peek_count)
{
    const Program *program = region->program;
    HostFunction *function = host_function_new(region);
    Printer *printer = function->printer;
    const char *parameters = print_captures(printer, program->region->captures);
    if (peek_count > 0)
        printer_line(printer, "HeddlePeek peeks[%d] = {{0}};", peek_count);
    FOR_EACH (Stmt, stmt, stmt_children(prologue))
        printer_stmt(printer, stmt);
    Variable *iterations = variable_new("iterations", type_double);
    printer_stmt(printer, stmt_declare(iterations, program->iterations));
    printer_line(printer, "if (heddle_is_small(%s, &%s_small))", variable_name(printer, iterations),
                 region->name);
    printer_line(printer, "    return HEDDLE_RUN_ORIGINAL;");
    print_values(region, printer);
    printer_line(printer, "HeddleOutcome outcome = heddle_run(&%s, values, %s, %s);", region->name,
                 peek_count > 0 ? "peeks" : "NULL", variable_name(printer, iterations));
    print_results(region, printer);
    printer_line(printer, "return outcome;");
    host_function_finish(function, "HEDDLE_ENTRY int %s(%s)",
                         host_entry_name(region->file->module, program), parameters);
}

void host_print_region(HostFile *file, const Program *program)
{
    const Module *module = file->module;
    const Plan *cpu = module->has_cpu ? program->cpu : NULL;
    const Plan *ranks = module->has_cpu ? program->ranks : NULL;
    const Plan *gpu = module->has_opencl || module->has_cuda ? program->gpu : NULL;
    HostRegion region = {
        .file = file,
        .program = program,
        .name = arena_printf("heddle_%s", program->name),
        .arrays = list_new(),
        .box_slots = 2,
        .slots = list_new(),
        .box_variables = table_new(),
        .entry_values = find_entry_values(program->region),
        .launch_values = list_new(),
    };
    add_arrays(&region, program->footprints);
    add_plan(&region, cpu);
    add_plan(&region, ranks);
    add_plan(&region, gpu);

    g_string_append_printf(file->output, "// The region at line %d\n\n",
                           program->region->location.line);
    print_describe(&region);
    if (program->inspector != NULL) {
        print_inspector(&region);
        print_inspection_steps(&region);
    }
    const char *cpu_plan = cpu != NULL ? host_print_plan(&region, cpu, ROUTINE_CPU) : "NULL";
    const char *ranks_plan =
        ranks != NULL ? host_print_plan(&region, ranks, ROUTINE_CPU) : cpu_plan;
    const char *gpu_plan = gpu != NULL ? host_print_plan(&region, gpu, ROUTINE_GPU) : "NULL";
    int peek_count = 0;
    Stmt *prologue = stmt_rewrite_exprs(program->region->prologue, number_peek, &peek_count);
    print_tables(&region, cpu_plan, ranks_plan, gpu_plan, peek_count);
    print_entry(&region, prologue, peek_count);
}
