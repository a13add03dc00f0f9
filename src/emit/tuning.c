// Needs a tuning file; gives the entries that still apply. An entry finds its kernel by the hash of
// what that computes, so edits elsewhere in the source leave it good.
#include "emit/tuning.h"

#include "emit/host_prediction.h"
#include "emit/host_split.h"

#include "tuning_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct Tuning {
    const char *path;
    List *entries; // TuningEntry: those of this source file
    List *used;    // Those of them that found a kernel
    TuningEntry *applied, **applied_end;
};

Tuning *tuning_read(const Module *module, const char **error)
{
    const char *path = module->options->tuning;
    char *text = NULL;
    size_t size = 0;
    if (path == NULL)
        return NULL;
    if (!g_file_get_contents(path, &text, &size, NULL)) {
        *error = arena_printf("heddle: error: cannot read the tuning file %s\n", path);
        return NULL;
    }
    TuningEntry *entries = NULL, own = {0};
    TuningError fault;
    if (!heddle_tuning_parse(arena_adopt(text, g_free), size, &entries, &fault)) {
        *error = arena_printf("%s:%d:1: error: %s\n", path, fault.line, fault.text);
        return NULL;
    }
    Tuning *tuning = ARENA_NEW(Tuning);
    *tuning = (Tuning){path, list_new(), list_new(), NULL, &tuning->applied};
    heddle_tuning_name_file(&own, module->path);
    for (const TuningEntry *entry = entries; entry != NULL; entry = entry->next)
        if (strcmp(entry->file, own.file) == 0)
            list_add(tuning->entries, arena_copy(entry, sizeof *entry));
    heddle_tuning_free(entries);
    return tuning;
}

static bool is_for_cpu(const TuningEntry *entry)
{
    return g_str_has_prefix(entry->device, "cpu ");
}

static List *entries_of(const Tuning *tuning, const Kernel *kernel, RoutineTarget target)
{
    List *entries = list_new();
    uint64_t hash = tuning != NULL ? kernel_hash(kernel) : 0;
    FOR_EACH (const TuningEntry, entry, tuning != NULL ? tuning->entries : NULL)
        if (entry->hash == hash && !entry->is_table && is_for_cpu(entry) == (target == ROUTINE_CPU))
            list_add(entries, entry);
    return entries;
}

const Options *tuning_options(const Tuning *tuning, const Kernel *kernel, RoutineTarget target,
                              const Options *options)
{
    if (list_count(entries_of(tuning, kernel, target)) == 0)
        return options;
    Options *exploring = arena_copy(options, sizeof *options);
    exploring->explores = true;
    return exploring;
}

// The runtime looks an entry up by its kernel's present name.
static void use_entry(Tuning *tuning, const TuningEntry *entry, const Kernel *kernel)
{
    TuningEntry *renamed = arena_copy(entry, sizeof *entry);
    g_strlcpy(renamed->kernel, kernel->name, sizeof renamed->kernel);
    renamed->next = NULL;
    *tuning->applied_end = renamed;
    tuning->applied_end = &renamed->next;
    list_add(tuning->used, entry);
}

void tuning_apply(Tuning *tuning, Kernel *kernel, RoutineTarget target, const Options *options)
{
    List *entries = entries_of(tuning, kernel, target), *kept = list_new();
    if (list_count(entries) == 0)
        return;
    FOR_EACH (const Variant, variant, kernel->variants) {
        bool is_kept = options->explores || variant->preference == NULL ||
                       !expr_is_integer(variant->preference, 0);
        FOR_EACH (const TuningEntry, entry, entries) {
            if (strcmp(entry->variant, variant->name) == 0) {
                use_entry(tuning, entry, kernel);
                is_kept = true;
            }
        }
        if (is_kept)
            list_add(kept, variant);
    }
    kernel->variants = kept;
}

static const float *table_numbers(const TuningTable *table)
{
    float *numbers = ARENA_ARRAY(float, HEDDLE_CORRECTIONS + 1);
    for (int index = 0; index < HEDDLE_CORRECTIONS; index++)
        numbers[index] =
            (float)ldexp((double)table->corrections[index] / TUNING_STEP_PARTS, table->step);
    numbers[HEDDLE_CORRECTIONS] = ldexpf(1, -table->step);
    return numbers;
}

// The last entry is the newest.
static void use_table(const Tuning *tuning, Prediction *prediction)
{
    uint64_t hash = prediction_hash(prediction);
    FOR_EACH (const TuningEntry, entry, tuning->entries)
        if (entry->is_table && entry->hash == hash) {
            prediction->trained = table_numbers(&entry->table);
            list_add(tuning->used, entry);
        }
}

static bool is_predicted(const Module *module, const char *name)
{
    FOR_EACH (const Program, program, module->programs)
        FOR_EACH (const Prediction, prediction, program->predictions)
            if (g_str_equal(prediction->source->name, name))
                return true;
    return false;
}

// A build may give the flag to every file, so one without regions hears nothing of it.
static void warn_if_exact(const Module *module, const char *name, GString *notes)
{
    if (list_count(module->programs) == 0 || is_predicted(module, name))
        return;
    const Program *user = NULL;
    FOR_EACH (const Program, program, module->programs)
        FOR_EACH (const Footprint, footprint, user ? NULL : program->footprints)
            user = g_str_equal(footprint->array->name, name) ? program : user;
    Location place = user ? user->region->location : (Location){module->path, 1, 1};
    g_string_append_printf(notes, "%s:%d:%d: warning: '%s' is not approximated: %s\n", place.file,
                           place.line, place.column, name,
                           user ? "that needs a stencil that only reads it, with evenly spaced "
                                  "rows and subscripts that follow its loops"
                                : "no accelerated loop of this file has an array of that name");
}

void tuning_finish(const Tuning *tuning, Module *module, GString *notes)
{
    FOR_EACH (const char, name, module->options->approximated)
        warn_if_exact(module, name, notes);
    if (tuning == NULL)
        return;
    FOR_EACH (const Program, program, module->programs)
        FOR_EACH (Prediction, prediction, program->predictions)
            use_table(tuning, prediction);
    bool approximates = list_count(module->options->approximated) > 0;
    bool has_gpu = module->has_opencl || module->has_cuda;
    FOR_EACH (const TuningEntry, entry, tuning->entries)
        if (!list_has(tuning->used, entry) &&
            (entry->is_table ? approximates : has_gpu || is_for_cpu(entry)))
            g_string_append_printf(notes,
                                   "%s:%d:1: warning: the entry for %s is stale and is skipped: "
                                   "the kernel or its variants have changed; tune again\n",
                                   tuning->path, entry->line, entry->kernel);
    char *text = NULL;
    size_t length = 0;
    FILE *output = tuning->applied != NULL ? open_memstream(&text, &length) : NULL;
    if (output == NULL)
        return;
    heddle_tuning_print(output, tuning->applied);
    fclose(output);
    module->tuning = arena_adopt(text, free);
}
