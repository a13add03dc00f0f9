// Needs a program with predictions; gives their tables, and what the runtime needs to train them.
#include "emit/host_prediction.h"

#include "heddle_runtime.h"

#include <inttypes.h>

uint64_t prediction_hash(const Prediction *prediction)
{
    const char *stencils = stmt_text(stmt_block(prediction->stencils));
    return host_hash(
        arena_printf("%s %d %s", prediction->source->name, prediction->dimension, stencils));
}

void host_print_prediction_tables(HostFunction *function)
{
    const List *predictions = function->region->program->predictions;
    if (list_count(predictions) == 0)
        return;
    Printer *printer = function->printer;
    printer_line(printer, "static const float heddle_tables[][HEDDLE_CORRECTIONS + 1] = {");
    FOR_EACH (const Prediction, prediction, predictions) {
        GString *numbers = arena_string();
        for (int index = 0; index <= HEDDLE_CORRECTIONS && prediction->trained; index++)
            g_string_append_printf(
                numbers, "%s%s", index > 0 ? ", " : "",
                printer_expr(printer, expr_real(type_float, prediction->trained[index])));
        printer_line(printer, "    {%s}, // %s", prediction->trained ? numbers->str : "0",
                     prediction->source->name);
    }
    printer_line(printer, "};");
}

const char *host_prediction_fields(const HostRegion *region)
{
    const Program *program = region->program;
    if (list_count(program->predictions) == 0)
        return "";
    GString *text = arena_string();
    g_string_printf(text,
                    "    .prediction_count = %d, .predictions = (const HeddlePrediction[]){\n",
                    list_count(program->predictions));
    FOR_EACH (const Prediction, prediction, program->predictions)
        g_string_append_printf(
            text, "        {0x%016" PRIx64 ", .source = %d, .kept = %d, .dimension = %d},\n",
            prediction_hash(prediction), host_array_index(region, prediction->source),
            host_array_index(region, prediction->kept), prediction->dimension);
    g_string_append(text, "    },\n");
    return text->str;
}
