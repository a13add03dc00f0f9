// Needs a module of lowered programs; gives one C file: the CPU routines, the embedded device code,
// and the tables and entry of each region.
#include "emit/host.h"

#include "emit/cpu.h"

#include <inttypes.h>
#include <string.h>

enum {
    LITERAL_WIDTH = 120
};

static void print_cuda_images(GString *output, const List *images)
{
    for (int i = 0; i < list_count(images); i++) {
        const CudaImage *image = list_at(images, i);
        size_t size = 0;
        const char *bytes = g_bytes_get_data(image->bytes, &size);
        g_string_append_printf(
            output, "static _Alignas(16) const char heddle_cuda_image%d[] =\n    %s;\n\n", i,
            host_literal(bytes, size, LITERAL_WIDTH));
    }
    g_string_append(output, "static const HeddleCudaImage heddle_cuda_images[] = {\n");
    for (int i = 0; i < list_count(images); i++) {
        const CudaImage *image = list_at(images, i);
        g_string_append_printf(output, "    {heddle_cuda_image%d, %d, %s},\n", i,
                               image->architecture, image->is_ptx ? "true" : "false");
    }
    g_string_append(output, "};\n\n");
}

static void print_text_field(GString *output, const char *field, const char *text)
{
    g_string_append_printf(output, "    .%s =\n    %s,\n", field,
                           host_literal(text, strlen(text), LITERAL_WIDTH));
}

static void print_module(const HostFile *file)
{
    const Module *module = file->module;
    GString *output = file->output;
    uint64_t hash = host_hash(arena_printf("%s%s", module->prefix, output->str));
    int image_count = module->has_cuda ? list_count(module->cuda_images) : 0;
    if (image_count > 0)
        print_cuda_images(output, module->cuda_images);
    g_string_append_printf(output,
                           "static const HeddleModule heddle_module = {\n"
                           "    .path = %s, .hash = 0x%016" PRIx64 ",\n"
                           "    .gpu_routine_count = %d, .cpu_routine_count = %d,\n",
                           host_string(module->path), hash, list_count(file->gpu_routines),
                           list_count(file->cpu_routines));
    if (image_count > 0)
        g_string_append_printf(output,
                               "    .cuda_image_count = %d, .cuda_images = heddle_cuda_images,\n",
                               image_count);
    if (module->options->uses_mpi) {
        g_string_append(output, "    .cpu_routines = (const HeddleRoutine *const[]){\n");
        FOR_EACH (Routine, routine, file->cpu_routines)
            g_string_append_printf(output, "        &heddle_%s_routine,\n", routine->name);
        g_string_append(output, "        NULL},\n");
    }
    if (module->tuning != NULL)
        print_text_field(output, "tuning", module->tuning);
    if (module->has_opencl)
        print_text_field(output, "opencl_source", emit_opencl(module));
    g_string_append(output, "};\n");
    if (module->options->uses_mpi)
        g_string_append(output,
                        "\n__attribute__((constructor(200))) static void heddle_register(void)\n"
                        "{\n    heddle_mpi_register(&heddle_module);\n}\n");
}

const char *emit_host(const Module *module)
{
    HostFile file = {module, arena_string(), host_dialect(), list_new(), list_new()};
    g_string_append(file.output, emit_cpu_routines(module));
    g_string_append(file.output, "\n#include \"heddle_runtime.h\"\n\n"
                                 "static const HeddleModule heddle_module;\n\n");
    FOR_EACH (Program, program, module->programs)
        host_print_region(&file, program);
    print_module(&file);
    return file.output->str;
}
