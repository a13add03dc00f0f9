// Tries a kernel's variants on the data of a real launch. What the kernel writes is saved first and
// put back after each trial, and each variant's output is compared with the default variant's.
#include "tuning.h"

#include "buffer.h"
#include "number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double TRIAL_SECONDS = 0.05; // A variant is run again until this has passed
static const double REQUIRED_GAIN = 0.98; // Less than this may be noise
enum {
    MOST_TRIALS = 9
};

// Copies of a written array's elements on the host: its runs, packed.
typedef struct {
    int array;
    int64_t bytes;
    char *before, *expected, *latest;
} Output;

typedef struct {
    Launch *launch;
    Output *outputs;
    int count;
} Exploration;

static bool is_written(const HeddleKernel *kernel, int array)
{
    for (int v = 0; v < kernel->variant_count; v++) {
        for (int step = 0; step < kernel->variants[v].step_count; step++) {
            const HeddleRoutine *routine = kernel->variants[v].steps[step];
            for (int i = 0; i < routine->parameter_count; i++)
                if (routine->parameters[i].kind == HEDDLE_WRITTEN_WINDOW &&
                    routine->parameters[i].index == array)
                    return true;
        }
    }
    return false;
}

static bool is_in_place(const Launch *launch)
{
    return launch->device->place == 0;
}

// The array as the routines see it.
static CallArray array_at(const Launch *launch, int array)
{
    if (is_in_place(launch) && launch->call->arrays[array].rows != NULL)
        return launch->call->arrays[array];
    return (CallArray){.grid = heddle_window_grid(&launch->windows[array])};
}

// Copies an array's runs to `packed`, or back from it. In the program's own memory only what
// differs from `latest` is stored, as other threads may own the rest. Gives the bytes.
static int64_t copy_runs(const Launch *launch, int index, char *packed, const char *latest)
{
    Device *device = launch->device;
    CallArray array = array_at(launch, index);
    const HeddleBox *box = &launch->boxes[index];
    int64_t at = 0;
    for (int64_t piece = 0; piece < heddle_piece_count(&array, box); piece++) {
        View view = heddle_piece(&array, box, piece);
        int64_t rows = view.rank > 0 ? view.counts[0] : 1, bytes = rows * view.run;
        for (int64_t run = 0; run < heddle_view_run_count(&view); run += rows, at += bytes) {
            Spot there = {launch->windows[index].memory, heddle_view_run_at(&view, run),
                          view.strides[0]};
            Spot here = {packed, at, view.run};
            if (packed != NULL && latest == NULL)
                device->backend->download(device, here, there, view.run, rows);
            else if (packed != NULL && !is_in_place(launch))
                device->backend->upload(device, there, here, view.run, rows);
            if (latest != NULL && is_in_place(launch))
                heddle_merge_on_host(there, here, (Spot){(char *)latest, at, view.run}, view.run,
                                     rows, array.grid.size);
        }
    }
    device->backend->wait(device);
    return at;
}

static void save_outputs(Exploration *exploration)
{
    const Launch *launch = exploration->launch;
    for (int i = 0; i < launch->call->region->array_count; i++) {
        if (!launch->boxes[i].is_touched || !is_written(launch->kernel, i))
            continue;
        Output *output = &exploration->outputs[exploration->count++];
        int64_t bytes = copy_runs(launch, i, NULL, NULL);
        *output = (Output){i, bytes, heddle_allocate(bytes, 3), NULL, NULL};
        output->expected = output->before + bytes;
        output->latest = output->expected + bytes;
        copy_runs(launch, i, output->before, NULL);
    }
}

// Runs the variant once and undoes it. Its output becomes the latest, if that is to be checked or
// the undoing needs it. Gives the time that it took, or a negative one if it cannot run.
static double run_trial(const Exploration *exploration, int variant, bool will_check)
{
    Launch *launch = exploration->launch;
    double start = heddle_seconds();
    if (!heddle_run_variant(launch, variant))
        return -1;
    launch->device->backend->wait(launch->device);
    double seconds = heddle_seconds() - start;
    for (int i = 0; i < exploration->count && (will_check || is_in_place(launch)); i++)
        copy_runs(launch, exploration->outputs[i].array, exploration->outputs[i].latest, NULL);
    for (int i = 0; i < exploration->count; i++) {
        const Output *output = &exploration->outputs[i];
        copy_runs(launch, output->array, output->before, output->latest);
    }
    return heddle_device_works(launch->device) ? seconds : -1;
}

static bool is_output_right(const Launch *launch, const Output *output)
{
    const HeddleArray *type = &launch->call->region->arrays[output->array];
    if (memcmp(output->expected, output->latest, output->bytes) == 0)
        return true;
    if (type->kind != HEDDLE_REAL)
        return false;
    double total = 0, changed = 0;
    for (int64_t at = 0; at < output->bytes; at += type->size) {
        double value = heddle_number_load(type, output->expected + at).f64;
        if (isfinite(value) &&
            memcmp(output->expected + at, output->before + at, type->size) != 0) {
            total += fabs(value);
            changed++;
        }
    }
    // Each element is made from a share of the points, or from loops inside one.
    double terms = launch->call->iterations / fmax(changed, 1);
    double bound = heddle_rounding_bound(type->size, 64 * sqrt(terms));
    for (int64_t at = 0; at < output->bytes; at += type->size)
        if (!heddle_reals_agree(heddle_number_load(type, output->expected + at).f64,
                                heddle_number_load(type, output->latest + at).f64, bound,
                                total / fmax(changed, 1)))
            return false;
    return true;
}

// The first run also builds code and warms caches, so it only checks. Gives the best time of the
// rest, or a negative one.
static double time_variant(const Exploration *exploration, int variant, bool is_reference)
{
    const Launch *launch = exploration->launch;
    const char *name = launch->kernel->variants[variant].name;
    if (run_trial(exploration, variant, true) < 0)
        return -1;
    for (int i = 0; i < exploration->count; i++) {
        const Output *output = &exploration->outputs[i];
        if (is_reference)
            memcpy(output->expected, output->latest, output->bytes);
        if (!is_output_right(launch, output)) {
            heddle_warn("variant %s gives a different '%s', and is left out", name,
                        launch->call->region->arrays[output->array].name);
            return -1;
        }
    }
    double best = INFINITY, end = heddle_seconds() + TRIAL_SECONDS;
    for (int trial = 0; trial < MOST_TRIALS && best >= 0 && (trial < 2 || heddle_seconds() < end);
         trial++)
        best = fmin(best, run_trial(exploration, variant, false));
    if (best >= 0)
        fprintf(stderr, "  [%d/%d] %-28s %12.1f us%s\n", variant + 1, launch->kernel->variant_count,
                name, best * 1e6, is_reference ? "  (the default)" : "");
    return best;
}

int heddle_explore(Launch *launch, const char *title)
{
    int best = heddle_default_variant(launch), reference = best;
    if (best < 0 || launch->kernel->variant_count == 1)
        return -1;
    Output outputs[launch->call->region->array_count];
    Exploration exploration = {launch, outputs, 0};
    fprintf(stderr, "heddle: tuning %s\n", title);
    save_outputs(&exploration);
    double default_seconds = time_variant(&exploration, reference, true);
    double best_seconds = default_seconds;
    for (int variant = 0; variant < launch->kernel->variant_count && best_seconds >= 0; variant++) {
        double seconds = variant != reference ? time_variant(&exploration, variant, false) : -1;
        if (seconds >= 0 && seconds < fmin(best_seconds, default_seconds * REQUIRED_GAIN)) {
            best = variant;
            best_seconds = seconds;
        }
    }
    for (int i = 0; i < exploration.count; i++)
        free(outputs[i].before);
    if (!heddle_device_works(launch->device))
        return -1;
    fprintf(stderr, "  best: %s, %.2f times as fast as the default\n",
            launch->kernel->variants[best].name, default_seconds / best_seconds);
    return best;
}
