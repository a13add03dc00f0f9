// Needs a report; gives the lines of --remarks, and the text of `heddle explain`.
#include "report/nests.h"

static void append_verdict(GString *text, const Remark *verdict, const char *label)
{
    Location place = verdict->location;
    g_string_append_printf(
        text, "%s:%d:%d: %s%s%s", place.file, place.line, place.column, label,
        verdict->kind == REMARK_ACCELERATED ? "accelerated " : "not accelerated: ", verdict->text);
}

const char *report_remarks(const Report *report)
{
    GString *text = arena_string();
    FOR_EACH (const Nest, nest, report_nests(report)) {
        append_verdict(text, nest->verdict, "remark: ");
        if (nest->verdict->advice)
            g_string_append_printf(text, "; %s", nest->verdict->advice);
        g_string_append_c(text, '\n');
    }
    return text->str;
}

static void append_axes(GString *text, const char *lead, const List *axes)
{
    FOR_EACH (const Axis, axis, axes)
        g_string_append_printf(text, "%s%s", axis == list_at(axes, 0) ? lead : ", ",
                               axis->counter->name);
}

static void append_kernels(GString *text, const char *device, const Plan *plan)
{
    FOR_EACH (const Kernel, kernel, plan->kernels) {
        g_string_append_printf(text, "    %s kernel %s (line %d): %s", device, kernel->name,
                               kernel->location.line, shape_name(kernel->shape));
        append_axes(text, ", parallel in ", kernel->axes);
        append_axes(text, ", reducing over ", kernel->sum_axes);
        const char *separator = "; variants: ";
        FOR_EACH (const Variant, variant, kernel->variants) {
            g_string_append_printf(text, "%s%s", separator, variant->name);
            separator = ", ";
        }
        g_string_append_c(text, '\n');
    }
}

static void append_nest(GString *text, const Nest *nest)
{
    append_verdict(text, nest->verdict, "");
    g_string_append_c(text, '\n');
    if (nest->verdict->advice)
        g_string_append_printf(text, "    what would help: %s\n", nest->verdict->advice);
    FOR_EACH (const Remark, decision, nest->decisions) {
        g_string_append_printf(text, "    line %d: %s", decision->location.line, decision->text);
        if (decision->optimisation)
            g_string_append_printf(text, " [%s]", decision->optimisation);
        if (decision->advice)
            g_string_append_printf(text, "; %s", decision->advice);
        g_string_append_c(text, '\n');
    }
    if (!nest->program)
        return;
    append_kernels(text, "CPU", nest->program->cpu);
    append_kernels(text, "GPU", nest->program->gpu);
    FOR_EACH (const char, reason, report_guard_reasons(nest->program))
        g_string_append_printf(text, "    the original runs if %s\n", reason);
}

const char *report_text(const Report *report)
{
    GString *text = arena_string();
    List *nests = report_nests(report);
    int accelerated = 0;
    FOR_EACH (const Nest, nest, nests) {
        append_nest(text, nest);
        g_string_append_c(text, '\n');
        accelerated += nest->verdict->kind == REMARK_ACCELERATED;
    }
    g_string_append_printf(text, "%s: %d of %d loop nests accelerated\n", report->unit->path,
                           accelerated, list_count(nests));
    return text->str;
}
