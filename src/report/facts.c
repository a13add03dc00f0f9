// Needs a report; gives its facts as JSON: nests, regions, kernels, routines and measured times.
#include "report/facts.h"

#include "ir/print.h"
#include "ir/walk.h"
#include "report/devices.h"
#include "report/nests.h"
#include "target/gpu_target.h"

#include <stdlib.h>
#include <string.h>

enum {
    FORMAT_VERSION = 1
};

const char *valid_text(const char *text, gssize length)
{
    return arena_adopt(g_utf8_make_valid(text, length), g_free);
}

json_t *text_fact(const char *text)
{
    return text ? json_string(valid_text(text, -1)) : json_null();
}

static void release(void *json)
{
    json_decref(json);
}

static json_t *remark_facts(const Remark *remark)
{
    return json_pack("{so si si so so so}", "file", text_fact(remark->location.file), "line",
                     remark->location.line, "column", remark->location.column, "text",
                     text_fact(remark->text), "advice", text_fact(remark->advice), "optimisation",
                     text_fact(remark->optimisation));
}

static json_t *nest_facts(const Nest *nest)
{
    json_t *facts = remark_facts(nest->verdict);
    json_t *decisions = json_array();
    FOR_EACH (const Remark, decision, nest->decisions)
        json_array_append_new(decisions, remark_facts(decision));
    json_object_del(facts, "optimisation");
    json_object_set_new(facts, "accelerated",
                        json_boolean(nest->verdict->kind == REMARK_ACCELERATED));
    json_object_set_new(facts, "decisions", decisions);
    return facts;
}

static json_t *axis_names(const List *axes)
{
    json_t *names = json_array();
    FOR_EACH (const Axis, axis, axes)
        json_array_append_new(names, text_fact(axis->counter->name));
    return names;
}

static json_t *box_facts(const Footprint *footprint, const Box *box)
{
    if (!box || footprint->is_unbounded)
        return text_fact(box ? "anywhere" : NULL);
    GString *text = arena_string();
    for (int dimension = 0; dimension < footprint->array->rank; dimension++)
        g_string_append_printf(text, "[%s : %s]", expr_text(box->lower[dimension]),
                               expr_text(box->upper[dimension]));
    return text_fact(text->len ? text->str : "the value");
}

static json_t *array_facts(const Kernel *kernel)
{
    json_t *arrays = json_array();
    FOR_EACH (const Footprint, footprint, kernel->footprints)
        json_array_append_new(arrays,
                              json_pack("{so so so}", "name", text_fact(footprint->array->name),
                                        "read", box_facts(footprint, footprint->read), "written",
                                        box_facts(footprint, footprint->written)));
    return arrays;
}

// How full a processor would be with other numbers of registers for each thread.
static json_t *occupancy_facts(const Report *report, const Routine *routine)
{
    enum {
        REGISTER_STEP = 8,
        MOST_REGISTERS = 255
    };
    const GpuTarget *target = gpu_target_chosen(report->module->options);
    BlockNeeds needs = {routine->block[0] * MAX(routine->block[1], 1) * MAX(routine->block[2], 1),
                        routine->registers, routine->shared_bytes};
    Occupancy actual = gpu_occupancy(target, needs);
    json_t *curve = json_array();
    for (int registers = 2 * REGISTER_STEP; registers <= MOST_REGISTERS + 1;
         registers += REGISTER_STEP) {
        needs.registers_per_thread = MIN(registers, MOST_REGISTERS);
        json_array_append_new(curve, json_pack("[ii]", needs.registers_per_thread,
                                               gpu_occupancy(target, needs).percent));
    }
    return json_pack("{ss si si si si ss so}", "architecture", target->name, "registers",
                     routine->registers, "shared_bytes", routine->shared_bytes, "spilled_bytes",
                     routine->spilled_bytes, "percent", actual.percent, "limit", actual.limit,
                     "by_registers", curve);
}

// A GPU routine's whole definition, cut from the file's CUDA text; or else the plain body.
static const char *routine_code(const Report *report, const Routine *routine)
{
    const char *name =
        report->cuda ? strstr(report->cuda, arena_printf("%s(", routine->name)) : NULL;
    const char *begin =
        name ? g_strrstr_len(report->cuda, name - report->cuda, "extern \"C\"") : NULL;
    const char *end = name ? strstr(name, "\n}\n") : NULL;
    if (routine->block[0] == 0 || !begin || !end)
        return stmt_text(routine->body);
    return arena_printf("%.*s\n}\n", (int)(end - begin), begin);
}

static json_t *routine_facts(const Report *report, const Routine *routine)
{
    json_t *facts =
        json_pack("{so so so}", "name", text_fact(routine->name), "comment",
                  text_fact(routine->comment), "code", text_fact(routine_code(report, routine)));
    if (routine->block[0] > 0)
        json_object_set_new(facts, "block",
                            json_pack("[iii]", routine->block[0], MAX(routine->block[1], 1),
                                      MAX(routine->block[2], 1)));
    if (routine->registers > 0)
        json_object_set_new(facts, "occupancy", occupancy_facts(report, routine));
    return facts;
}

static json_t *variant_facts(const Report *report, const Variant *variant)
{
    json_t *routines = json_array();
    FOR_EACH (const Step, step, variant->steps)
        json_array_append_new(routines, routine_facts(report, step->routine));
    const Expr *bytes = variant->requested_bytes;
    return json_pack("{so so so}", "name", text_fact(variant->name), "requested_bytes",
                     text_fact(bytes ? expr_text(bytes) : NULL), "routines", routines);
}

// The lines of the region's outermost loops that a kernel took work from.
static json_t *source_nests(const Kernel *kernel)
{
    json_t *lines = json_array();
    FOR_EACH (const SourceLoop, nest, stmt_source_nests(kernel_point(kernel)))
        json_array_append_new(lines, json_integer(nest->location.line));
    return lines;
}

static json_t *array_names(const List *arrays)
{
    json_t *names = json_array();
    FOR_EACH (const Array, array, arrays)
        json_array_append_new(names, text_fact(array->name));
    return names;
}

// An array that the code both reads and writes counts only as written.
static json_t *with_flow(json_t *facts, Uses uses)
{
    FOR_EACH (Array, array, uses.arrays_written)
        g_ptr_array_remove(uses.arrays_read, array);
    json_object_set_new(facts, "reads", array_names(uses.arrays_read));
    json_object_set_new(facts, "writes", array_names(uses.arrays_written));
    return facts;
}

static json_t *lines_of(const List *nests, const Kernel *kernel)
{
    json_t *lines = json_array();
    FOR_EACH (const Stmt, nest, nests)
        if (list_has(stmt_source_loops(kernel_point(kernel)), nest->origin))
            json_array_append_new(lines, json_integer(nest->origin->location.line));
    return lines;
}

static json_t *kernel_facts(const Report *report, const Kernel *kernel, const List *nests)
{
    json_t *variants = json_array();
    FOR_EACH (const Variant, variant, kernel->variants)
        json_array_append_new(variants, variant_facts(report, variant));
    json_t *facts = json_pack(
        "{so si ss so so so so so so}", "name", text_fact(kernel->name), "line",
        kernel->location.line, "shape", shape_name(kernel->shape), "nests", source_nests(kernel),
        "lines", lines_of(nests, kernel), "parallel_axes", axis_names(kernel->axes), "summed_axes",
        axis_names(kernel->sum_axes), "arrays", array_facts(kernel), "variants", variants);
    Uses uses = stmt_uses(kernel_point(kernel));
    FOR_EACH (const Footprint, footprint, kernel->footprints)
        list_add_once(footprint->written ? uses.arrays_written : uses.arrays_read,
                      footprint->array);
    return with_flow(facts, uses);
}

static int line_at(const Unit *unit, int offset)
{
    int line = 1;
    for (int at = 0; at < offset; at++)
        line += unit->text[at] == '\n';
    return line;
}

// A CUDA kernel's region has no bytes of its own, so it runs from its name to its closing brace.
static void find_lines(const Unit *unit, const Region *region, int *first, int *last)
{
    *first = line_at(unit, region->begin);
    *last = line_at(unit, region->end);
    if (region->end > region->begin)
        return;
    *first = g_str_equal(region->location.file, unit->path) ? region->location.line : 0;
    *last = 1;
    int depth = 0;
    for (const char *at = unit->text; *at && *first > 0; at++) {
        *last += *at == '\n';
        depth += *last >= *first && *at == '{';
        if (*last >= *first && *at == '}' && --depth <= 0)
            return;
    }
    *last = 0;
}

static json_t *region_facts(const Report *report, const Program *program)
{
    const Region *region = program->region;
    json_t *guard = json_array();
    FOR_EACH (const char, reason, report_guard_reasons(program))
        json_array_append_new(guard, text_fact(reason));
    json_t *written = json_array(), *cpu = json_array(), *gpu = json_array();
    List *nests = report_sibling_nests(region->body);
    FOR_EACH (Stmt, nest, nests)
        json_array_append_new(
            written,
            with_flow(json_pack("{si}", "line", nest->origin->location.line), stmt_uses(nest)));
    FOR_EACH (const Kernel, kernel, program->cpu->kernels)
        json_array_append_new(cpu, kernel_facts(report, kernel, nests));
    int first_line = 0, last_line = 0;
    find_lines(report->unit, region, &first_line, &last_line);
    bool is_fallback = report_is_fallback(report, program);
    const Outcome *outcome = devices_outcome(report, program);
    FOR_EACH (const Kernel, kernel, program->gpu->kernels) {
        json_t *facts = kernel_facts(report, kernel, nests);
        json_object_set_new(facts, "split",
                            is_fallback ? json_null() : devices_facts(outcome, kernel));
        json_array_append_new(gpu, facts);
    }
    return json_pack("{so so si si sb so so so so}", "name", text_fact(program->name), "function",
                     text_fact(region->function), "first_line", first_line, "last_line", last_line,
                     "is_fallback", is_fallback, "original_runs_if", guard, "nests", written, "cpu",
                     cpu, "gpu", gpu);
}

const char *report_read_statistics(Report *report, const char *path, const char *text)
{
    report->statistics = list_new();
    char **lines = arena_adopt(g_strsplit(text, "\n", 0), (GDestroyNotify)g_strfreev);
    for (int index = 0; lines[index]; index++) {
        const char *line = g_strstrip(lines[index]);
        line += g_str_has_prefix(line, "\xEF\xBB\xBF") ? 3 : 0;
        if (!*line)
            continue;
        json_t *record = arena_adopt(json_loads(line, 0, NULL), release);
        const char *name;
        double seconds;
        if (json_unpack(record, "{ss ss sF}", "function", &name, "device", &name, "seconds",
                        &seconds))
            return arena_printf("%s:%d:1: error: this is not a record of a HEDDLE_STATS file\n",
                                path, index + 1);
        list_add(report->statistics, record);
    }
    return NULL;
}

json_t *report_facts(const Report *report)
{
    json_t *nests = json_array(), *regions = json_array(), *statistics = json_array();
    FOR_EACH (const Nest, nest, report_nests(report))
        json_array_append_new(nests, nest_facts(nest));
    FOR_EACH (const Program, program, report->module->programs)
        json_array_append_new(regions, region_facts(report, program));
    FOR_EACH (json_t, record, report->statistics)
        json_array_append(statistics, record);
    return arena_adopt(json_pack("{si so so so so}", "version", FORMAT_VERSION, "file",
                                 text_fact(report->unit->path), "nests", nests, "regions", regions,
                                 "statistics", statistics),
                       release);
}

const char *report_json(const Report *report)
{
    char *text = arena_adopt(json_dumps(report_facts(report), JSON_INDENT(2)), free);
    return arena_printf("%s\n", text);
}
