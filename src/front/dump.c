// Needs a unit; gives it as text, for --dump-after=front and for tests.
#include "front/front.h"

#include "ir/print.h"
#include "ir/walk.h"

static bool describe_pragmas(Stmt *stmt, void *output)
{
    static const char *const KINDS[] = {[PRAGMA_OFF] = "off",
                                        [PRAGMA_SCOP] = "scop",
                                        [PRAGMA_INDEPENDENT] = "independent",
                                        [PRAGMA_EXTENT] = "extent",
                                        [PRAGMA_RESIDENT] = "resident",
                                        [PRAGMA_HINT] = "hint",
                                        [PRAGMA_FOREIGN] = "foreign"};
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->kind != PRAGMA_SCOP || stmt->kind == STMT_SOURCE_LOOP)
            g_string_append_printf(output, "// line %d, %s: #pragma %s\n",
                                   stmt->source->location.line, KINDS[pragma->kind], pragma->text);
    return true;
}

const char *front_dump(const Unit *unit)
{
    GString *output = arena_string();
    FOR_EACH (const Function, function, unit->functions) {
        Printer *printer = printer_new(&DIALECT_PLAIN, output);
        stmt_visit(function->body, describe_pragmas, output);
        g_string_append_printf(output, "%s %s(", printer_type(printer, function->result),
                               function->name);
        const char *separator = "";
        FOR_EACH (const Variable, parameter, function->parameters) {
            g_string_append_printf(output, "%s%s %s", separator,
                                   printer_type(printer, parameter->type),
                                   printer_name(printer, parameter, parameter->name));
            separator = ", ";
        }
        g_string_append(output, ")\n{\n");
        printer_indent(printer, 1);
        printer_stmt(printer, function->body);
        g_string_append(output, "}\n\n");
    }
    return output->str;
}
