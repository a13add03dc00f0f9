// The passes, in order: from one source file to its spliced copy, its kernels and its report.
#define _GNU_SOURCE
#include "driver/translation.h"

#include "cpu/cpu.h"
#include "driver/nvcc.h"
#include "driver/system.h"
#include "front/front.h"
#include "gpu/gpu.h"
#include "normal/normal.h"
#include "plan/plan.h"
#include "plan/worth.h"
#include "report/report.h"
#include "target/gpu_target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static noreturn void refuse(const Translation *translation, const char *messages)
{
    file_write(job_file(translation->job, JOB_NOTES), messages, -1);
    exit(STATUS_USER_ERROR);
}

static noreturn void refuse_option(const Translation *translation, const char *error)
{
    refuse(translation, arena_printf("heddle: error: %s\n", error));
}

static const char *region_line(const Region *region)
{
    return arena_printf("%d %d %d\n", region->location.line, region->begin, region->end);
}

// Leaves word of the region in hand, so that after a crash the next try can go round it.
static void work_on(const Translation *translation, const Region *region)
{
    file_write(job_file(translation->job, JOB_SUSPECT), region ? region_line(region) : "", -1);
}

static bool has_crashed_on(const Translation *translation, const Region *region)
{
    return strstr(translation->refused, arena_printf("\n%s", region_line(region))) != NULL;
}

static const char *program_name(const Translation *translation, const Region *region)
{
    char *stem = arena_printf("%s_%d", region->function, region->location.line);
    if (region->general)
        stem = arena_printf("%s_by%d", stem, (int)region->version_test->operands[1]->integer);
    g_strcanon(stem, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    const char *name = stem;
    for (int copy = 2; g_hash_table_contains(translation->names, name); copy++)
        name = arena_printf("%s_copy%d", stem, copy);
    return name;
}

static bool judge_region(Region *region, Remark *reason, void *context)
{
    Translation *translation = context;
    if (options_dump(&translation->options, "normal"))
        dump_region(region);
    if (region_is_trivial(region, &translation->options, reason))
        return false;
    if (has_crashed_on(translation, region)) {
        reason->text = "Heddle failed on it";
        return false;
    }
    work_on(translation, region);
    List *decisions = list_new();
    const char *name = program_name(translation, region);
    Program *program = plan_region(region, name, &translation->options, decisions, reason);
    work_on(translation, NULL);
    if (!program || plan_loses_threads(program, reason))
        return false;
    if (options_dump(&translation->options, "plan"))
        dump_plans(program);
    g_hash_table_add(translation->names, (void *)name);
    list_add(translation->module.programs, program);
    if (region->general)
        remark_add(translation->remarks, REMARK_DECISION,
                   ((const SourceLoop *)list_at(region->loops, 0))->location,
                   "region %s is a version for when '%s' is %d", name,
                   place_name(region->version_test->operands[0]),
                   (int)region->version_test->operands[1]->integer)
            ->optimisation = "channel-versions";
    else
        report_add_verdicts(program, translation->remarks);
    list_add_all(translation->remarks, decisions);
    return true;
}

static bool is_cuda(const Translation *translation)
{
    return translation->job->source->language == LANGUAGE_CUDA;
}

static bool watch_form(const Region *region, void *context)
{
    const Translation *translation = context;
    work_on(translation, region);
    return !region || !has_crashed_on(translation, region);
}

static void read_source(Translation *translation)
{
    const Job *job = translation->job;
    FrontRequest request = {.path = job->source->word,
                            .is_cxx = job_is_cxx(job),
                            .flags = is_cuda(translation) ? nvcc_source_flags() : list_new(),
                            .host = job->host,
                            .is_cuda = is_cuda(translation)};
    command_line_add(job->line, ROLE_MEANING, request.flags);
    if (file_exists(job_file(job, JOB_TWO_SIDED)))
        list_add(request.flags, "--cuda-device-only");
    translation->unit = front_read(&request);
    if (!translation->unit)
        fail("libclang cannot read %s", request.path);
    GString *errors = arena_string();
    FOR_EACH (const char, error, request.errors)
        g_string_append_printf(errors, "%s\n", error);
    if (errors->len)
        refuse(translation, errors->str);
    if (options_dump(&translation->options, "front"))
        fputs(front_dump(translation->unit), stdout);
}

static void find_regions(Translation *translation)
{
    if (translation->job->line->task == TASK_OPTIMISE)
        optimise_kernels(translation);
    if (is_cuda(translation)) {
        cuda_find_kernels(translation, watch_form);
        return;
    }
    normal_find_regions(translation->unit, &translation->options, judge_region, translation,
                        translation->remarks);
}

static void place_scopes(Translation *translation)
{
    translation->insertions = normal_place_scopes(translation->unit, translation->module.programs,
                                                  &translation->options, translation->remarks);
}

static void read_tuning(Translation *translation)
{
    const char *error = NULL;
    translation->tuning = tuning_read(&translation->module, &error);
    if (error)
        refuse(translation, error);
}

static void lower_for_cpu(Translation *translation)
{
    const Options *options = &translation->options;
    FOR_EACH (const Program, program, translation->module.programs) {
        work_on(translation, program->region);
        FOR_EACH (Kernel, kernel, program_cpu_kernels(program)) {
            if (kernel->variants)
                continue;
            cpu_lower_kernel(kernel,
                             tuning_options(translation->tuning, kernel, ROUTINE_CPU, options),
                             translation->remarks);
            tuning_apply(translation->tuning, kernel, ROUTINE_CPU, options);
        }
        if (options_dump(&translation->options, "cpu"))
            dump_routines(program->cpu);
    }
    work_on(translation, NULL);
}

static void lower_for_gpu(Translation *translation)
{
    const Module *module = &translation->module;
    Options *options = &translation->options;
    if (!list_count(module->programs) || (!module->has_opencl && !module->has_cuda))
        return;
    const char *card = list_count(options->gpu_architectures) ? NULL : cuda_card_architecture();
    // A page shows registers even where there is no card to build for.
    if (!card && !list_count(options->gpu_architectures) && translation->job->line->html)
        card = gpu_target_chosen(options)->name;
    if (card)
        options->gpu_architectures = list_of(card);
    int number = 0;
    FOR_EACH (const Program, program, module->programs) {
        work_on(translation, program->region);
        FOR_EACH (Kernel, kernel, program->gpu->kernels) {
            if (kernel->variants)
                continue;
            const char *error = gpu_lower_kernel(
                kernel, number++, tuning_options(translation->tuning, kernel, ROUTINE_GPU, options),
                translation->remarks);
            if (error)
                refuse_option(translation, error);
            tuning_apply(translation->tuning, kernel, ROUTINE_GPU, options);
        }
        if (options_dump(options, "gpu"))
            dump_routines(program->gpu);
    }
    work_on(translation, NULL);
}

static void use_quick_functions(Translation *translation)
{
    FOR_EACH (const CudaKernel, kernel,
              translation->options.is_strict ? NULL : translation->kernels)
        cuda_use_quick_functions(kernel);
}

static void finish_tuning(Translation *translation)
{
    tuning_finish(translation->tuning, &translation->module, translation->notes);
}

static void build_cuda(Translation *translation)
{
    Module *module = &translation->module;
    const CommandLine *line = translation->job->line;
    const List *architectures = translation->options.gpu_architectures;
    if (!list_count(module->programs) || !module->has_cuda ||
        (line->task == TASK_EXPLAIN && !list_count(architectures)))
        return;
    const char *text = emit_cuda(module);
    file_write(job_file(translation->job, JOB_CUDA), text, -1);
    if (!cuda_toolkit_is_present()) {
        if (line->target || (line->task == TASK_COMPILE && list_count(architectures)))
            g_string_append_printf(
                translation->notes,
                "%s:1:1: warning: the CUDA toolkit was not found, so the program "
                "holds no CUDA code; set CUDA_PATH to its folder\n",
                module->path);
        return;
    }
    GString *log = arena_string();
    const char *error = cuda_build(text, architectures, line->nvcc_flags, module->cuda_images, log);
    List *resources = gpu_read_resources(module->programs, log->str);
    if (!error && gpu_relieve_spills(resources)) {
        text = emit_cuda(module);
        file_write(job_file(translation->job, JOB_CUDA), text, -1);
        module->cuda_images = list_new();
        error = cuda_build(text, architectures, line->nvcc_flags, module->cuda_images,
                           g_string_truncate(log, 0));
        resources = gpu_read_resources(module->programs, log->str);
    }
    if (error)
        refuse_option(translation, error);
    gpu_note_resources(resources, translation->remarks);
}

static void write_code(Translation *translation)
{
    const Job *job = translation->job;
    const Module *module = &translation->module;
    if (job->line->task == TASK_EXPLAIN ||
        (!list_count(module->programs) && !list_count(translation->insertions) &&
         !is_cuda(translation)))
        return;
    if (module->has_opencl && (job->line->task == TASK_EMIT || g_getenv("HEDDLE_KEEP")))
        file_write(job_file(job, JOB_OPENCL), emit_opencl(module), -1);
    file_write(job_file(job, JOB_KERNELS), list_count(module->programs) ? emit_host(module) : "",
               -1);
    GString *spliced = is_cuda(translation) ? cuda_host_text(translation) : splice(translation);
    if (options_dump(&translation->options, "splice"))
        fputs(spliced->str, stdout);
    file_write(job_file(job, JOB_SPLICED), spliced->str, (gssize)spliced->len);
}

static const char *device_tables(const Translation *translation, const Report *report)
{
    const CommandLine *line = translation->job->line;
    const char *error = NULL, *tables = "";
    if (line->values && !line->device_count)
        error = "--values needs --devices";
    else if (line->device_count)
        tables = report_devices(report, &error);
    if (error)
        refuse_option(translation, error);
    return line->gives_json ? "" : tables;
}

static void write_report(Translation *translation)
{
    const Job *job = translation->job;
    Report report = {.unit = translation->unit,
                     .module = &translation->module,
                     .remarks = translation->remarks,
                     .device_count = job->line->device_count,
                     .sizes = job->line->values};
    if (job->line->shows_remarks)
        g_string_append(translation->notes, report_remarks(&report));
    file_write(job_file(job, JOB_NOTES), translation->notes->str, -1);
    if (job->line->task != TASK_EXPLAIN)
        return;
    if (list_count(translation->module.programs) && (job->line->html || job->line->gives_json))
        report.cuda = emit_cuda(&translation->module);
    const char *path = job->line->statistics;
    const char *error = path ? report_read_statistics(&report, path, file_text(path)) : NULL;
    if (error)
        refuse(translation, error);
    if (job->line->html)
        file_write(job_file(job, JOB_PAGE), report_html(&report), -1);
    const char *text = job->line->gives_json ? report_json(&report) : report_text(&report);
    file_write(job_file(job, JOB_REPORT),
               arena_printf("%s%s", text, device_tables(translation, &report)), -1);
}

typedef struct {
    const char *name;
    void (*run)(Translation *translation);
} Pass;

static const Pass PASSES[] = {
    {"read the source", read_source},
    {"find and plan regions", find_regions},
    {"place residency scopes", place_scopes},
    {"read the tuning file", read_tuning},
    {"lower for the CPU", lower_for_cpu},
    {"lower for GPUs", lower_for_gpu},
    {"use quick functions", use_quick_functions},
    {"build in the tuning", finish_tuning},
    {"build CUDA code", build_cuda},
    {"write the code", write_code},
    {"write the report", write_report},
};

// Differs between any two compilations that can meet in one program, and never by chance.
static const char *unique_prefix(const Job *job)
{
    GChecksum *checksum =
        arena_adopt(g_checksum_new(G_CHECKSUM_MD5), (GDestroyNotify)g_checksum_free);
    const char *output = job->line->task == TASK_COMPILE ? job->line->output : NULL;
    g_checksum_update(checksum, (const guchar *)path_name(output ? output : ""), -1);
    char *text = (char *)file_text(job_file(job, JOB_PREPROCESSED));
    // Line markers are left out, since they hold the build's own folders.
    for (char *line; (line = strsep(&text, "\n"));)
        if (line[0] != '#')
            g_checksum_update(checksum, (const guchar *)line, -1);
    g_checksum_update(checksum, (const guchar *)path_name(job->source->word), -1);
    return arena_printf("heddle_%.10s", g_checksum_get_string(checksum));
}

static int cpu_level(const HostView *host)
{
    if (host_view_macro(host, "__AVX512F__") && host_view_macro(host, "__AVX512VL__") &&
        host_view_macro(host, "__AVX512BW__") && host_view_macro(host, "__AVX512DQ__"))
        return 4;
    return host_view_macro(host, "__AVX2__") && host_view_macro(host, "__FMA__") ? 3 : 1;
}

void translate(const Job *job)
{
    const char *target = job->line->target;
    Translation translation = {.job = job,
                               .options = job->line->options,
                               .module = {.path = job->source->word,
                                          .prefix = unique_prefix(job),
                                          .is_cxx = job_is_cxx(job),
                                          .options = &translation.options,
                                          .programs = list_new(),
                                          .has_cpu = true,
                                          .has_opencl = !target || g_str_equal(target, "opencl"),
                                          .has_cuda = !target || g_str_equal(target, "cuda"),
                                          .cuda_images = list_new()},
                               .remarks = list_new(),
                               .notes = arena_string(),
                               .names = table_new_by_name(),
                               .refused =
                                   arena_printf("\n%s", file_text(job_file(job, JOB_REFUSED)))};
    translation.options.cpu_level = cpu_level(job->host);
    // A baseline such as -march=x86-64 says where the program must run, not where it will.
    translation.options.is_host_tuned &= translation.options.cpu_level > 1;
    for (size_t index = 0; index < G_N_ELEMENTS(PASSES); index++) {
        int64_t start = g_get_monotonic_time();
        PASSES[index].run(&translation);
        fflush(stdout);
        if (g_getenv("HEDDLE_TIME"))
            g_string_append_printf(translation.notes, "heddle: %7.1f ms to %s\n",
                                   (double)(g_get_monotonic_time() - start) / 1000,
                                   PASSES[index].name);
    }
}
