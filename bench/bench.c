// Times a benchmark's kernel and checks its results. It is always built by the plain compiler.
//
// Prints one line of JSON. With BENCH_SAVE=FILE the final arrays are written there, and with
// BENCH_EXPECT=FILE each element is compared with that file's.
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_ARRAYS = 16,
    MOST_REPEATS = 15
};
#ifndef ENOUGH_SECONDS
#define ENOUGH_SECONDS 0.15
#endif

typedef enum {
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_INTEGER,
} Kind;

typedef struct {
    Kind kind;
    size_t count, size;
    void *data, *first_data;
    bool is_ignored;
} Buffer;

static Buffer buffers[MOST_ARRAYS];
static int buffer_count;
static double seconds[MOST_REPEATS], moved_bytes, work;

static void fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        fail("out of memory");
    return memory;
}

static void *add_buffer(Kind kind, size_t count, size_t size)
{
    if (buffer_count == MOST_ARRAYS)
        fail("too many arrays");
    buffers[buffer_count] = (Buffer){kind, count, size, allocate(count * size), NULL, false};
    return buffers[buffer_count++].data;
}

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 40);
}

float *bench_floats(size_t count)
{
    float *values = add_buffer(KIND_FLOAT, count, sizeof *values);
    for (size_t index = 0; index < count; index++)
        values[index] = (float)next_random() / (1 << 23) - 1;
    return values;
}

double *bench_doubles(size_t count)
{
    double *values = add_buffer(KIND_DOUBLE, count, sizeof *values);
    for (size_t index = 0; index < count; index++)
        values[index] = (double)next_random() / (1 << 23) - 1;
    return values;
}

int *bench_ints(size_t count, int limit)
{
    int *values = add_buffer(KIND_INTEGER, count, sizeof *values);
    for (size_t index = 0; index < count; index++)
        values[index] = (int)(next_random() % (uint32_t)limit);
    return values;
}

uint8_t *bench_bytes(size_t count)
{
    uint8_t *values = add_buffer(KIND_INTEGER, count, sizeof *values);
    for (size_t index = 0; index < count; index++)
        values[index] = (uint8_t)next_random();
    return values;
}

void bench_ignore(const void *array)
{
    for (int index = 0; index < buffer_count; index++)
        buffers[index].is_ignored |= buffers[index].data == array;
}

int bench_size(int size)
{
    return size;
}

int bench_setting(const char *name, int fallback)
{
    const char *value = getenv(name);
    return value ? atoi(value) : fallback;
}

bool bench_picks(const char *kernel)
{
    const char *picked = getenv("KERNEL");
    if (!picked)
        fail("KERNEL must name a function");
    return strcmp(picked, kernel) == 0;
}

void bench_work(double operations)
{
    work = operations;
}

void bench_moves(double bytes)
{
    moved_bytes = bytes;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double real_at(const Buffer *buffer, const void *data, size_t index)
{
    return buffer->kind == KIND_FLOAT ? ((const float *)data)[index]
                                      : ((const double *)data)[index];
}

// Reals may differ by rounding, measured against the element and the array's typical size.
static bool agrees(const Buffer *buffer, const void *expected)
{
    if (buffer->kind == KIND_INTEGER)
        return memcmp(buffer->data, expected, buffer->count * buffer->size) == 0;
    double tolerance = buffer->kind == KIND_FLOAT ? 1e-3 : 1e-9, typical = 0;
    for (size_t index = 0; index < buffer->count; index++)
        typical += fabs(real_at(buffer, expected, index)) / (double)buffer->count;
    for (size_t index = 0; index < buffer->count; index++) {
        double wanted = real_at(buffer, expected, index);
        if (!(fabs(real_at(buffer, buffer->data, index) - wanted) <=
              tolerance * (fabs(wanted) + typical)))
            return false;
    }
    return true;
}

static void save_or_check(void)
{
    const char *saved = getenv("BENCH_SAVE"), *path = saved ? saved : getenv("BENCH_EXPECT");
    if (!path)
        return;
    FILE *file = fopen(path, saved ? "wb" : "rb");
    if (!file)
        fail("cannot open the file of results");
    for (const Buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
        if (buffer->is_ignored)
            continue;
        size_t done = saved ? fwrite(buffer->data, buffer->size, buffer->count, file)
                            : fread(buffer->first_data, buffer->size, buffer->count, file);
        if (done != buffer->count)
            fail("the file of results is too short");
        if (!saved && !agrees(buffer, buffer->first_data))
            fail("wrong result");
    }
    if (fclose(file) != 0)
        fail("cannot write the file of results");
}

static int compare_seconds(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void restore_data(void)
{
    for (Buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
        size_t bytes = buffer->count * buffer->size;
        if (buffer->first_data)
            memcpy(buffer->data, buffer->first_data, bytes);
        else
            buffer->first_data = memcpy(allocate(bytes), buffer->data, bytes);
    }
}

bool bench_repeat(void)
{
    static int repeats;
    static double started, spent;
    if (started > 0) {
        seconds[repeats] = now() - started;
        spent += seconds[repeats++];
    }
    if (repeats < MOST_REPEATS && spent < ENOUGH_SECONDS) {
        restore_data();
        started = now();
        return true;
    }
    save_or_check();
    qsort(seconds, (size_t)repeats, sizeof *seconds, compare_seconds);
    printf("{\"seconds\": %g, \"bytes\": %g, \"work\": %g}\n", seconds[(repeats - 1) / 2],
           moved_bytes, work);
    return false;
}
