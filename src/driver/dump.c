// Prints regions, plans and routines, for --dump-after.
#include "driver/translation.h"

#include "ir/print.h"

#include <stdio.h>

static void print_part(Printer *printer, const char *title, const Stmt *stmt)
{
    if (!stmt || stmt_is_empty(stmt))
        return;
    printer_line(printer, "%s {", title);
    printer_indent(printer, 1);
    printer_stmt(printer, stmt);
    printer_indent(printer, -1);
    printer_line(printer, "}");
}

static void print_clauses(Printer *printer, const List *clauses)
{
    FOR_EACH (const Clause, clause, clauses)
        printer_line(printer, "guard %s; // or else: %s", printer_expr(printer, clause->condition),
                     clause->reason);
}

void dump_region(const Region *region)
{
    GString *text = arena_string();
    Printer *printer = printer_new(&DIALECT_PLAIN, text);
    printer_line(printer, "// The region of %s at line %d", region->function,
                 region->location.line);
    FOR_EACH (const Capture, capture, region->captures)
        printer_line(printer, "%s %s %s = %s;", capture->is_written ? "changes" : "takes",
                     printer_type(printer, capture->variable->type),
                     printer_name(printer, capture->variable, capture->variable->name),
                     capture->text);
    if (region->prologue)
        printer_stmt(printer, region->prologue);
    print_clauses(printer, region->clauses);
    print_part(printer, "body", region->body);
    print_part(printer, "epilogue", region->epilogue);
    puts(text->str);
}

static void print_launch(Printer *printer, const Stmt *launch, void *context)
{
    (void)context;
    const Kernel *kernel = launch->kernel;
    print_part(printer,
               arena_printf("launch %s (%s, %d parallel and %d summed axes)", kernel->name,
                            shape_name(kernel->shape), list_count(kernel->axes),
                            list_count(kernel->sum_axes)),
               kernel_as_loops(kernel));
}

void dump_plans(const Program *program)
{
    GString *text = arena_string();
    Printer *printer = printer_new(&DIALECT_PLAIN, text);
    printer_set_launch(printer, print_launch, NULL);
    printer_line(printer, "// %s", program->name);
    print_clauses(printer, program->clauses);
    print_part(printer, "inspector", program->inspector);
    print_part(printer, "cpu", program->cpu ? program->cpu->host : NULL);
    print_part(printer, "gpu", program->gpu ? program->gpu->host : NULL);
    puts(text->str);
}

void dump_routines(const Plan *plan)
{
    List *routines = list_new();
    FOR_EACH (const Kernel, kernel, plan->kernels)
        FOR_EACH (const Variant, variant, kernel->variants)
            FOR_EACH (const Step, step, variant->steps)
                list_add_once(routines, step->routine);
    FOR_EACH (const Routine, routine, routines) {
        GString *text = arena_string();
        print_part(printer_new(&DIALECT_PLAIN, text), routine->name, routine->body);
        puts(text->str);
    }
}
