// What generated programs call. It is compiled apart, so Heddle sees only the loops under test.
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

// Element types go by the letters of Python's array module.

// An array of seeded values from `low` to `high`, which is reported when the run ends. It begins or
// ends at a page that cannot be touched.
void *fuzz_array(const char *name, char type, long count, double low, double high);
// A table of pointers to the rows of an array, in reverse order and perhaps rotated.
void *fuzz_rows(void *array, long rows, long row_bytes);
// Replaces each count by the sum of those before it.
void fuzz_accumulate(int *counts, long count);
void fuzz_report_integer(const char *name, long value);
void fuzz_report_real(const char *name, double value);

// Defined by the generated file: each program, which takes the number of a set of sizes.
extern void (*const fuzz_programs[])(int run);

#endif
