// Keeps what tuning has found: the entries built into each module, and the file of HEDDLE_TUNE.
#define _GNU_SOURCE
#include "tuning.h"

#include "partition.h"
#include "prediction.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DECISION_BUCKETS = 64,
    // A kernel whose size changes from launch to launch is explored at no more sizes than this.
    MOST_EXPLORED_SIZES = 8,
    MOST_TRAINING_CALLS = 32,
};

// What a kernel runs on one device at one size class.
typedef struct Decision {
    const HeddleKernel *kernel;
    const Device *device;
    int64_t threads;
    uint64_t size_class;
    int variant;
    struct Decision *next;
} Decision;

typedef struct Trainee {
    uint64_t hash;
    Training training;
    struct Trainee *next;
} Trainee;

typedef struct Tuning {
    Decision *decisions[DECISION_BUCKETS];
    Trainee *trainees;
    bool is_file_read;
    TuningEntry *entries; // Of the file; those from this run have no line
} Tuning;

static TuningEntry make_key(const Launch *launch)
{
    const HeddleKernel *kernel = launch->kernel;
    const Device *device = launch->device;
    TuningEntry key = {.hash = kernel->hash, .size = "0"};
    heddle_tuning_name_file(&key, launch->call->region->module->path);
    snprintf(key.kernel, sizeof key.kernel, "%s", kernel->name);
    for (int axis = 0, length = 0; axis < LEAST(kernel->axis_count + kernel->sum_axis_count, 24);
         axis++)
        length += snprintf(key.size + length, 4, axis > 0 ? ",%d" : "%d",
                           heddle_size_class(launch->values, axis));
    int length =
        snprintf(key.device, sizeof key.device, "%.8s %s", device->backend->name, device->name);
    if (device->runs_cpu_routines)
        snprintf(key.device + length, sizeof key.device - length, ", %d threads",
                 (int)device->limits.thread_limit);
    // Some drivers pad their names, and a line is read without its last blanks.
    for (size_t end = strlen(key.device); key.device[end - 1] == ' ';)
        key.device[--end] = '\0';
    return key;
}

static bool is_same_kernel(const TuningEntry *entry, const TuningEntry *key)
{
    return strcmp(entry->file, key->file) == 0 && strcmp(entry->kernel, key->kernel) == 0;
}

static bool matches(const TuningEntry *entry, const TuningEntry *key)
{
    return is_same_kernel(entry, key) && entry->hash == key->hash &&
           strcmp(entry->size, key->size) == 0 && strcmp(entry->device, key->device) == 0;
}

static int find_variant(const HeddleKernel *kernel, const char *name)
{
    for (int variant = 0; variant < kernel->variant_count; variant++)
        if (strcmp(kernel->variants[variant].name, name) == 0)
            return variant;
    return -1;
}

static int look_up_built_in(const Launch *launch, const TuningEntry *key)
{
    TuningEntry *entries = NULL;
    TuningError error;
    int variant = -1;
    const HeddleModule *module = launch->call->region->module;
    if (!heddle_tuning_parse(module->tuning, strlen(module->tuning), &entries, &error))
        heddle_fail("the tuning that was built into %s cannot be read: %s", module->path,
                    error.text);
    for (const TuningEntry *entry = entries; entry != NULL; entry = entry->next)
        if (matches(entry, key))
            variant = find_variant(launch->kernel, entry->variant);
    heddle_tuning_free(entries);
    return variant;
}

// A damaged file is an error, so that it is not overwritten.
static void read_file(Tuning *tuning, const char *path)
{
    tuning->is_file_read = true;
    FILE *file = fopen(path, "re");
    if (file == NULL && errno != ENOENT)
        heddle_fail("cannot read %s: %s", path, strerror(errno));
    if (file == NULL)
        return;
    char *text = NULL;
    size_t capacity = 0;
    TuningError error;
    // It stops after a NUL, which the parser then refuses.
    ssize_t size = getdelim(&text, &capacity, '\0', file);
    if (ferror(file))
        heddle_fail("cannot read %s: %s", path, strerror(errno));
    if (size > 0 && !heddle_tuning_parse(text, size, &tuning->entries, &error))
        heddle_fail("%s:%d: %s", path, error.line, error.text);
    free(text);
    fclose(file);
}

// Whoever reads the file sees the old one or the new one, never a part.
static void write_file(const Tuning *tuning, const char *path)
{
    char *draft = NULL;
    if (asprintf(&draft, "%s.%d.new", path, (int)getpid()) < 0)
        heddle_fail("out of memory");
    FILE *file = fopen(draft, "we");
    if (file != NULL)
        heddle_tuning_print(file, tuning->entries);
    if (file == NULL || fclose(file) != 0 || rename(draft, path) != 0) {
        int error = errno;
        unlink(draft);
        heddle_fail("cannot write %s: %s", path, strerror(error));
    }
    free(draft);
}

// Replaces the entry of the same key, and those of an older form of the kernel.
static void record(Tuning *tuning, const TuningEntry *key)
{
    TuningEntry **link = &tuning->entries;
    while (*link != NULL) {
        TuningEntry *entry = *link;
        if (matches(entry, key) || (is_same_kernel(entry, key) && entry->hash != key->hash)) {
            *link = entry->next;
            free(entry);
        } else {
            link = &entry->next;
        }
    }
    *link = heddle_allocate(1, sizeof **link);
    **link = *key;
}

static int explore(Launch *launch, Tuning *tuning, TuningEntry *key)
{
    const char *path = launch->call->state->settings.tuning_path;
    if (!tuning->is_file_read) {
        read_file(tuning, path);
        write_file(tuning, path);
    }
    int explored = 0;
    for (const TuningEntry *entry = tuning->entries; entry != NULL; entry = entry->next) {
        if (entry->line == 0 && matches(entry, key))
            return find_variant(launch->kernel, entry->variant);
        explored += entry->line == 0 && is_same_kernel(entry, key);
    }
    if (explored >= MOST_EXPLORED_SIZES)
        return -1;
    char title[512];
    snprintf(title, sizeof title, "%s (%s:%d) on %s", key->kernel, key->file,
             launch->call->region->line, key->device);
    int variant = heddle_explore(launch, title);
    if (variant >= 0) {
        snprintf(key->variant, sizeof key->variant, "%s", launch->kernel->variants[variant].name);
        record(tuning, key);
        write_file(tuning, path);
    }
    return variant;
}

static int decide(Launch *launch, Tuning *tuning)
{
    const HeddleKernel *kernel = launch->kernel;
    // Each thread has a host device of its own, but they are alike.
    Decision wanted = {.kernel = kernel,
                       .device = launch->device->place != 0 ? launch->device : NULL,
                       .threads = launch->device->limits.thread_limit,
                       .size_class = heddle_size_key(kernel, launch->values)};
    Decision **bucket = &tuning->decisions[(uintptr_t)kernel / sizeof *kernel % DECISION_BUCKETS];
    for (const Decision *known = *bucket; known != NULL; known = known->next)
        if (known->kernel == kernel && known->device == wanted.device &&
            known->threads == wanted.threads && known->size_class == wanted.size_class)
            return known->variant;
    TuningEntry key = make_key(launch);
    bool explores = launch->call->state->settings.tuning_path != NULL;
    wanted.variant = explores ? explore(launch, tuning, &key) : look_up_built_in(launch, &key);
    wanted.next = *bucket;
    *bucket = heddle_allocate(1, sizeof wanted);
    **bucket = wanted;
    heddle_pin_library(kernel);
    return wanted.variant;
}

static Tuning *lock_tuning(State *state)
{
    pthread_mutex_lock(&state->tuning_lock);
    if (state->tuning == NULL)
        state->tuning = heddle_allocate(1, sizeof(Tuning));
    return state->tuning;
}

static Training *training_of(Tuning *tuning, uint64_t hash)
{
    for (Trainee *trainee = tuning->trainees; trainee != NULL; trainee = trainee->next)
        if (trainee->hash == hash)
            return &trainee->training;
    Trainee *added = heddle_allocate(1, sizeof *added);
    *added = (Trainee){.hash = hash, .next = tuning->trainees};
    tuning->trainees = added;
    return &added->training;
}

static void tune_prediction(Call *call, Tuning *tuning, const HeddlePrediction *prediction)
{
    const HeddleRegion *region = call->region;
    const char *name = region->arrays[prediction->source].name;
    const char *path = call->state->settings.tuning_path;
    Training *training = training_of(tuning, prediction->hash);
    if (call->arrays[prediction->source].is_on_device && training->calls == 0) {
        heddle_warn("'%s' is in a CUDA device's memory, so its table is not trained", name);
        training->calls = MOST_TRAINING_CALLS;
    }
    if (training->calls >= MOST_TRAINING_CALLS || call->arrays[prediction->source].is_on_device ||
        !heddle_train(training, call, prediction))
        return;
    TuningEntry entry = {.hash = prediction->hash, .is_table = true};
    heddle_tuning_name_file(&entry, region->module->path);
    snprintf(entry.kernel, sizeof entry.kernel, "%.90s_%.32s", region->name, name);
    heddle_training_result(training, &entry.table);
    if (!tuning->is_file_read)
        read_file(tuning, path);
    record(tuning, &entry);
    write_file(tuning, path);
    if (training->calls == 1)
        fprintf(stderr, "heddle: training the table for '%s' (%s:%d)\n", name, entry.file,
                region->line);
}

void heddle_tune_predictions(Call *call)
{
    Tuning *tuning = lock_tuning(call->state);
    for (int i = 0; i < call->region->prediction_count; i++)
        tune_prediction(call, tuning, &call->region->predictions[i]);
    pthread_mutex_unlock(&call->state->tuning_lock);
}

int heddle_tuned_variant(Launch *launch)
{
    State *state = launch->call->state;
    if (state->settings.tuning_path == NULL && launch->call->region->module->tuning == NULL)
        return -1;
    int variant = decide(launch, lock_tuning(state));
    pthread_mutex_unlock(&state->tuning_lock);
    return variant;
}
