// The main function of generated programs. Usage: PROGRAM RUNS NUMBER...
// It runs each numbered program on its first RUNS sets of sizes. To standard output go lines of the
// form `program 3`, `run 1`, or `NAME TYPE BYTES` followed by that many bytes.
#include "support.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    MOST_ARRAYS = 256,
    UNTOUCHED = 0x5A,
};

typedef struct {
    const char *name; // NULL if it is not reported
    char type;
    unsigned char *pages, *start;
    size_t page_bytes, size;
} Array;

static Array arrays[MOST_ARRAYS];
static int array_count;
static uint64_t state;

static double random_fraction(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 11) / 0x1p53;
}

static size_t width_of(char type)
{
    return strchr("bB", type) ? 1 : strchr("hH", type) ? 2 : strchr("iIf", type) ? 4 : 8;
}

static void *allocate(const char *name, char type, size_t size)
{
    size_t page_bytes = (size + PAGE - 1) / PAGE * PAGE;
    unsigned char *pages =
        mmap(NULL, page_bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || array_count == MOST_ARRAYS)
        abort();
    pages += PAGE;
    mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
    memset(pages, UNTOUCHED, page_bytes);
    unsigned char *start = random_fraction() < 0.3 ? pages : pages + page_bytes - size;
    arrays[array_count++] = (Array){name, type, pages, start, page_bytes, size};
    return start;
}

void *fuzz_array(const char *name, char type, long count, double low, double high)
{
    size_t width = width_of(type);
    void *start = allocate(name, type, count * width);
    for (long i = 0; i < count; i++) {
        double fraction = random_fraction();
        int64_t integer = (int64_t)low + (int64_t)(fraction * (high - low + 1));
        if (type == 'f')
            ((float *)start)[i] = (float)(low + fraction * (high - low));
        else if (type == 'd')
            ((double *)start)[i] = low + fraction * (high - low);
        else
            memcpy((char *)start + i * width, &integer, width);
    }
    return start;
}

void *fuzz_rows(void *array, long rows, long row_bytes)
{
    char **table = allocate(NULL, 'l', rows * sizeof *table);
    long first = random_fraction() < 0.5 ? 0 : rows / 2;
    for (long i = 0; i < rows; i++)
        table[(first + i) % rows] = (char *)array + (rows - 1 - i) * row_bytes;
    return table;
}

void fuzz_accumulate(int *counts, long count)
{
    for (long i = 0, sum = 0; i < count; i++) {
        int own = counts[i];
        counts[i] = (int)sum;
        sum += own;
    }
}

static void report(const char *name, char type, const void *bytes, size_t size)
{
    printf("%s %c %zu\n", name, type, size);
    fwrite(bytes, 1, size, stdout);
}

void fuzz_report_integer(const char *name, long value)
{
    report(name, 'l', &value, sizeof value);
}

void fuzz_report_real(const char *name, double value)
{
    report(name, 'd', &value, sizeof value);
}

static void end_run(void)
{
    long strays = 0;
    for (const Array *array = arrays; array < arrays + array_count; array++) {
        if (array->name)
            report(array->name, array->type, array->start, array->size);
        for (const unsigned char *byte = array->pages; byte < array->start; byte++)
            strays += *byte != UNTOUCHED;
        for (size_t i = array->start - array->pages + array->size; i < array->page_bytes; i++)
            strays += array->pages[i] != UNTOUCHED;
        munmap(array->pages - PAGE, array->page_bytes + 2 * PAGE);
    }
    fuzz_report_integer("bytes_written_outside_arrays", strays);
    array_count = 0;
}

int main(int count, char **arguments)
{
    for (int i = 2; i < count; i++) {
        printf("program %s\n", arguments[i]);
        for (int run = 0; run < atoi(arguments[1]); run++) {
            printf("run %d\n", run);
            fflush(stdout);
            state = run + 1;
            fuzz_programs[atoi(arguments[i])](run);
            end_run();
        }
    }
    return 0;
}
