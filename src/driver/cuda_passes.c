// The passes that a CUDA source has in place of finding regions and splicing them.
#include "driver/translation.h"

#include "driver/nvcc.h"
#include "driver/system.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ERRORS = 10
};

// A name of CUDA's that Heddle's headers lack.
static const char MISSING_NAME[] = "(?:undeclared identifier|unknown type name|no template named) "
                                   "'((?:cuda|cu[A-Z]|CU|__|tex|surf|atomic|half|nv_)\\w*)'";

static const char *place_text(Location location)
{
    return arena_printf("%s:%d:%d", location.file, location.line, location.column);
}

static noreturn void leave_to_nvcc(const Translation *translation, Foreign foreign)
{
    nvcc_note_foreign(translation->job, place_text(foreign.location), foreign.what);
    exit(0);
}

static void append_error(GString *text, const SourceError *error)
{
    g_string_append_printf(text, "%s: error: %s\n", place_text(error->location), error->text);
    const char *line = file_text(error->location.file);
    for (int number = 1; number < error->location.line && strchr(line, '\n'); number++)
        line = strchr(line, '\n') + 1;
    int length = (int)strcspn(line, "\r\n");
    g_string_append_printf(text, "%.*s\n", length, line);
    for (int column = 0; column < MIN(error->location.column - 1, length); column++)
        if ((line[column] & 0xC0) != 0x80)
            g_string_append_c(text, line[column] == '\t' ? '\t' : ' ');
    g_string_append(text, "^\n");
}

static const char *cuda_error_text(const List *errors)
{
    GString *text = arena_string();
    for (int index = 0; index < MIN(list_count(errors), MOST_ERRORS); index++)
        append_error(text, list_at(errors, index));
    return text->str;
}

// What libclang refuses is either invalid or beyond Heddle, and nvcc can tell which.
void cuda_check_source(const Translation *translation)
{
    const List *errors = translation->unit->errors;
    GRegex *missing =
        arena_adopt(g_regex_new(MISSING_NAME, 0, 0, NULL), (GDestroyNotify)g_regex_unref);
    FOR_EACH (const SourceError, error, errors) {
        char **parts =
            arena_adopt(g_regex_split(missing, error->text, 0), (GDestroyNotify)g_strfreev);
        if (parts[0] && parts[1])
            leave_to_nvcc(translation, (Foreign){error->location, arena_printf("'%s'", parts[1])});
    }
    if (list_count(errors) == 0)
        return;
    const SourceError *first = list_at(errors, 0);
    file_write(job_file(translation->job, JOB_INVALID), cuda_error_text(errors), -1);
    leave_to_nvcc(translation,
                  (Foreign){first->location, arena_printf("this line (%s)", first->text)});
}

// Why a kernel without a form as written cannot be left to the host compiler, or NULL.
static const char *need_for_nvcc(const Translation *translation, const CudaKernel *kernel)
{
    if (kernel->needs_lockstep)
        return ", which uses volatile memory";
    if (file_exists(job_file(translation->job, JOB_TWO_SIDED)))
        return " in a file that depends on __CUDA_ARCH__";
    bool has_card = file_exists("/dev/nvidiactl") && cuda_card_architecture() && nvcc_program();
    return has_card && !kernel->raised ? " for this machine's GPU" : NULL;
}

void cuda_find_kernels(Translation *translation, FormWatcher *watch)
{
    cuda_check_source(translation);
    const char *text = file_text(job_file(translation->job, JOB_EXPANDED));
    Foreign foreign = {0};
    if (!cuda_rewrite(text, translation->unit, &translation->module, NULL, &foreign))
        leave_to_nvcc(translation, foreign);
    translation->kernels = cuda_translate(translation->unit, &translation->module,
                                          translation->remarks, watch, translation);
    FOR_EACH (const CudaKernel, kernel, translation->kernels) {
        const KernelDefinition *definition = kernel->definition;
        if (kernel->raised && options_dump(&translation->options, "normal"))
            dump_region(kernel->raised->region);
        if (kernel->raised && options_dump(&translation->options, "plan"))
            dump_plans(kernel->raised);
        if (kernel->written)
            continue;
        const char *need = need_for_nvcc(translation, kernel);
        if (need)
            leave_to_nvcc(translation,
                          (Foreign){definition->location,
                                    arena_printf("the kernel '%s'%s (%s)", definition->name, need,
                                                 kernel->why_not_written)});
        if (kernel->raised)
            continue;
        g_string_append_printf(
            translation->notes,
            "%s: warning: the kernel '%s' will always run on the CPU, since %s\n",
            place_text(definition->location), definition->name, kernel->why_not_written);
    }
}

GString *cuda_host_text(const Translation *translation)
{
    const char *text =
        cuda_rewrite(file_text(job_file(translation->job, JOB_EXPANDED)), translation->unit,
                     &translation->module, translation->kernels, &(Foreign){0});
    return g_string_append(arena_string(), text);
}
